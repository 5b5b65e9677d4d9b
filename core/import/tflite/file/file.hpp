// A .tflite file as plain structs, with every tensor index and buffer size checked.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/import/tflite/budget.hpp"
#include "core/import/tflite/lower/operator.hpp"

namespace tenon::tflite {

enum class Content : uint8_t { kNumbers, kComplex, kVariableHandle };

struct FileTensor {
  TensorInfo info;  // with the shape signature, if there is one
  Shape shape;
  Content content = Content::kNumbers;
  std::string unsupported;  // what Tenon cannot take about it, if anything
  bool is_state = false;    // keeps its value between runs
  bool is_constant = false;
  std::span<const std::byte> elements;                  // a constant's
  std::shared_ptr<const std::vector<std::byte>> dense;  // owns them if the file's are sparse
};

struct FileOperator {
  std::string name;
  Operator op;
  std::string unsupported;      // what Tenon cannot take about its options, if anything
  std::vector<int32_t> inputs;  // TENON_ABSENT for one left out
  std::vector<int32_t> outputs;
};

// Tensors of a subgraph, under the names that a caller knows them by.
struct Port {
  std::string name;
  int32_t tensor = 0;
};

struct Subgraph {
  std::vector<FileTensor> tensors;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<FileOperator> operators;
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
