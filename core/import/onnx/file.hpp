// What Tenon needs of an .onnx file, parsed. Names and elements are views of the file's bytes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/import/onnx/tensors.hpp"

namespace tenon::onnx {

// How deep graphs, types and function calls may nest.
inline constexpr int kMaxNesting = 64;

struct Graph;

// A single value is a list of one.
struct Attribute {
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string_view> texts;
  std::unique_ptr<Constant> tensor;
  std::unique_ptr<Graph> graph;
  std::string_view reference;  // in a function: the caller's attribute that this one stands for
};

using AttributeMap = std::map<std::string_view, Attribute>;
using Names = std::vector<std::string_view>;         // "" is an input or output that is left out
using Opsets = std::map<std::string_view, int64_t>;  // domain -> version

struct Node {
  std::string_view name;
  std::string_view domain;  // "" for ONNX's own
  std::string_view op;
  std::string_view overload;
  Names inputs;
  Names outputs;
  AttributeMap attributes;
};

struct Declaration {
  TensorInfo info;
  std::string unsupported;  // what it is, if Tenon cannot take or give such a value
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Constant> initializers;
  std::vector<Declaration> inputs;  // without those that have an initialiser
  std::vector<Declaration> outputs;
};

struct LocalFunction {
  Names inputs;
  Names outputs;
  AttributeMap defaults;
  std::vector<Node> nodes;
  Opsets opsets;
};

struct File {
  using FunctionKey = std::array<std::string_view, 3>;  // domain, name, overload

  Opsets opsets;
  Graph graph;
  std::map<FunctionKey, LocalFunction> functions;
  std::map<std::string, std::string> metadata;
};

// Throws an Error if the bytes are truncated or malformed.
File parse_file(std::string_view bytes, TensorReader& tensors);

}  // namespace tenon::onnx
