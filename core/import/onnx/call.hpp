// One use of an operator, as its lowering sees it.
#pragma once

#include <initializer_list>
#include <mutex>

#include "core/compose/checks.hpp"
#include "core/import/onnx/file.hpp"

namespace tenon::onnx {

// A node's attributes. One that is missing and has no default, or is of another kind, is an Error.
class Attributes {
 public:
  using Map = std::map<std::string_view, const Attribute*>;
  template <class T>
  using Choices = std::initializer_list<std::pair<std::string_view, T>>;

  Attributes() = default;
  explicit Attributes(Map map) : map_(std::move(map)) {}

  const Map& all() const { return map_; }
  bool has(std::string_view name) const { return map_.contains(name); }
  const Attribute& attribute(std::string_view name) const;

  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  float real(std::string_view name, std::optional<float> otherwise = {}) const;
  std::string_view text(std::string_view name,
                        std::optional<std::string_view> otherwise = {}) const;
  Shape integers(std::string_view name, std::optional<Shape> otherwise = {}) const;
  // Empty if missing.
  std::span<const float> reals(std::string_view name) const;
  // An element type, for which 0 also means the default.
  Type type(std::string_view name, std::optional<Type> otherwise = {}) const;
  const Graph& graph(std::string_view name) const;

  // What a text attribute's value stands for. The first choice is the default.
  template <class T>
  T choice(std::string_view name, Choices<T> choices) const {
    const std::string_view given = text(name, choices.begin()->first);
    for (const auto& [spelling, meaning] : choices) {
      if (spelling == given) return meaning;
    }
    compose::fail("{} \"{}\" is not supported", name, given);
  }

 private:
  Map map_;
};

// Keeps the encoding of a node's weights from one set of shapes to the next. With a scale for each
// block, reading it anew would be nearly as slow as reading the weights.
struct EncodingMemo {
  std::mutex mutex;
  std::optional<Encoding> encoding;
};

// What is known of a node before shapes are.
struct NodeFacts {
  Attributes attributes;
  int64_t opset = 0;          // of the operator's domain
  std::vector<bool> fixed;    // whether each input is absent or a constant of the file
  std::vector<bool> outputs;  // whether the node names each
  std::unique_ptr<EncodingMemo> memo = std::make_unique<EncodingMemo>();
};

class Call {
 public:
  // `values` are the node's inputs, and then what the operator's preparation gave.
  Call(Builder& builder, const NodeFacts& node, const Values& values);

  const Attributes* operator->() const { return &node_->attributes; }
  int64_t opset() const { return node_->opset; }
  size_t output_count() const { return node_->outputs.size(); }
  bool wants(size_t output) const { return output < output_count() && node_->outputs[output]; }

  // An Error if absent.
  Value operator[](size_t input) const;
  Value optional(size_t input) const { return input < inputs_.size() ? inputs_[input] : Value{}; }
  // At least one, with none absent.
  const Values& inputs() const;
  const Values& prepared() const { return prepared_; }

  // These read an input's elements. The first two take exactly one.
  int64_t read_integer(size_t input, std::optional<int64_t> otherwise = {}) const;
  double read_real(size_t input, std::optional<double> otherwise = {}) const;
  // For arguments that were attributes in early opsets, and are inputs in later ones.
  std::optional<Shape> read_integers(size_t input, std::string_view attribute = "") const;

  // Null unless these inputs are the same for every set of shapes.
  EncodingMemo* memo(std::initializer_list<size_t> inputs) const;

  // The same call with its 16-bit float inputs as float32.
  Call widened() const;

 private:
  Builder* builder_;
  const NodeFacts* node_;
  Values inputs_;
  Values prepared_;
};

}  // namespace tenon::onnx
