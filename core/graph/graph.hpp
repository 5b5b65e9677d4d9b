// A graph whose shapes are all known: what the builder makes, the passes rewrite and the planner
// cuts into partitions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include <tenon/builder.hpp>

#include "core/graph/stable_vector.hpp"

namespace tenon::graph {

class Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

// Indices into Graph::tensors and Graph::nodes, or TENON_ABSENT.
using TensorId = int32_t;
using NodeId = int32_t;

// All that is known of a tensor but its elements.
struct Form {
  Encoding encoding;
  Shape shape;

  Type type() const { return encoding.type; }
  int rank() const { return static_cast<int>(shape.size()); }
  int64_t count() const { return element_count(shape); }
  size_t bytes() const { return byte_count(type(), count()); }
  bool operator==(const Form&) const = default;
};

struct GraphTensor : Form {
  std::string name;
  ConstantPtr constant;            // null unless constant; it has this tensor's form
  NodeId producer = TENON_ABSENT;  // absent for inputs and constants
};

// Holds any attribute struct of operators.h, followed by zeros.
class Attributes {
 public:
  Attributes() = default;
  template <class Struct>
  explicit Attributes(const Struct& value) : size_(sizeof value) {
    static_assert(sizeof value <= sizeof bytes_);
    std::memcpy(bytes_.data(), &value, sizeof value);
  }

  template <class Struct>
  const Struct& as() const {
    return *std::launder(reinterpret_cast<const Struct*>(bytes_.data()));
  }
  // Empty for an operator without attributes.
  std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }
  bool operator==(const Attributes& other) const {
    return size_ == other.size_ && std::memcmp(bytes_.data(), other.bytes_.data(), size_) == 0;
  }

 private:
  alignas(int64_t) std::array<std::byte, sizeof(TenonSlice)> bytes_{};
  size_t size_ = 0;
};

// What the pointers of a TenonCustom refer to.
struct Custom {
  std::string name;
  std::string options;
};

// What a node does, apart from the tensors that it does it to.
struct Operation {
  TenonOp op = TENON_OP_RESHAPE;
  Attributes attributes;
  Clamp clamp;
  std::shared_ptr<const Custom> custom;  // null for Tenon's own operators

  template <class Struct>
  const Struct& as() const {
    return attributes.as<Struct>();
  }
  bool operator==(const Operation&) const = default;
};

struct Node : Operation {
  std::string name;
  std::vector<TensorId> inputs;  // optional ones are present, as TENON_ABSENT
  std::vector<TensorId> outputs;
};

// Every node is valid and follows those that it depends on. Unless custom, it has an input that is
// not constant. The containers keep references valid as they grow.
struct Graph {
  StableVector<GraphTensor> tensors;
  StableVector<Node> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;  // may repeat, and may be inputs or constants
};

// The outputs of a custom node, from a graph of that node alone, which has none yet. Throws Error.
using ShapeRule = std::function<std::vector<TensorInfo>(const Graph&)>;

// As "conv" or "binary".
std::string_view operator_name(TenonOp op);
// As "conv", "binary.add" or "custom.NAME".
std::string display_name(const Operation& operation);
// All that those two can give, but for the names of custom operators.
std::vector<std::string> operator_names();

// For each tensor, how many node inputs and graph outputs it is.
std::vector<int32_t> use_counts(const Graph& graph);

}  // namespace tenon::graph
