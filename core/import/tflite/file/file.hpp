// A .tflite file as plain structs, with every tensor index and buffer size checked.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <tenon/tflite_graph.hpp>

#include "core/import/tflite/budget.hpp"

namespace tenon::tflite {

// Tensors of a subgraph, under the names that a caller knows them by.
struct Port {
  std::string name;
  int32_t tensor = 0;
};

struct FileSignature {
  std::string name;
  int32_t subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct File {
  std::vector<Subgraph> subgraphs;  // at least one
  std::vector<FileSignature> signatures;
  std::map<std::string, std::string> metadata;
};

// The result points into `bytes`.
File read_file(std::span<const std::byte> bytes, Budget& budget);

// Returns `index`, or throws that there is no such `noun`.
int32_t checked_index(int64_t index, size_t count, std::string_view noun);

}  // namespace tenon::tflite
