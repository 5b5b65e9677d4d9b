#include "core/import/onnx/call.hpp"

namespace tenon::onnx {
namespace {

using compose::require;

template <class T>
T single_attribute(const std::vector<T>& values, std::string_view name, std::string_view kind) {
  require(values.size() == 1, "attribute '{}' must be one {}", name, kind);
  return values[0];
}

template <class T>
T single_element(const std::vector<T>& values, size_t input) {
  require(values.size() == 1, "input {} must have one element, not {}", input, values.size());
  return values[0];
}

}  // namespace

const Attribute& Attributes::attribute(std::string_view name) const {
  const auto found = map_.find(name);
  require(found != map_.end(), "attribute '{}' is missing", name);
  return *found->second;
}

int64_t Attributes::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  if (otherwise && !has(name)) return *otherwise;
  return single_attribute(attribute(name).integers, name, "integer");
}

float Attributes::real(std::string_view name, std::optional<float> otherwise) const {
  if (otherwise && !has(name)) return *otherwise;
  return single_attribute(attribute(name).reals, name, "float");
}

std::string_view Attributes::text(std::string_view name,
                                  std::optional<std::string_view> otherwise) const {
  if (otherwise && !has(name)) return *otherwise;
  return single_attribute(attribute(name).texts, name, "string");
}

Shape Attributes::integers(std::string_view name, std::optional<Shape> otherwise) const {
  if (otherwise && !has(name)) return *std::move(otherwise);
  const Attribute& list = attribute(name);
  require(list.reals.empty() && list.texts.empty(), "attribute '{}' must be integers", name);
  return list.integers;
}

std::span<const float> Attributes::reals(std::string_view name) const {
  return has(name) ? std::span(attribute(name).reals) : std::span<const float>();
}

Type Attributes::type(std::string_view name, std::optional<Type> otherwise) const {
  if (otherwise && integer(name, 0) == 0) return *otherwise;
  const std::optional<Type> type = element_type(integer(name));
  if (!type) compose::fail("{} is not supported", describe_foreign_type(integer(name)));
  return *type;
}

const Graph& Attributes::graph(std::string_view name) const {
  const Graph* graph = attribute(name).graph.get();
  if (graph == nullptr) compose::fail("attribute '{}' must be a graph", name);
  return *graph;
}

Call::Call(Builder& builder, const NodeFacts& node, const Values& values)
    : builder_(&builder),
      node_(&node),
      inputs_(values.begin(), values.begin() + std::ssize(node.fixed)),
      prepared_(values.begin() + std::ssize(node.fixed), values.end()) {}

Value Call::operator[](size_t input) const {
  const Value value = optional(input);
  require(static_cast<bool>(value), "input {} is missing", input);
  return value;
}

const Values& Call::inputs() const {
  for (size_t input = 0; input == 0 || input < inputs_.size(); ++input) (*this)[input];
  return inputs_;
}

int64_t Call::read_integer(size_t input, std::optional<int64_t> otherwise) const {
  if (otherwise && !optional(input)) return *otherwise;
  return single_element(builder_->read_integers((*this)[input]), input);
}

double Call::read_real(size_t input, std::optional<double> otherwise) const {
  if (otherwise && !optional(input)) return *otherwise;
  return single_element(builder_->read_reals((*this)[input]), input);
}

std::optional<Shape> Call::read_integers(size_t input, std::string_view attribute) const {
  if (const Value value = optional(input)) return builder_->read_integers(value);
  if (!node_->attributes.has(attribute)) return std::nullopt;
  return node_->attributes.integers(attribute);
}

EncodingMemo* Call::memo(std::initializer_list<size_t> inputs) const {
  for (const size_t input : inputs) {
    if (input < node_->fixed.size() && !node_->fixed[input]) return nullptr;
  }
  return node_->memo.get();
}

Call Call::widened() const {
  Call wide = *this;
  for (Value& input : wide.inputs_) {
    if (input && is_float(builder_->type(input)) && bit_width(builder_->type(input)) == 16) {
      input = builder_->convert(input, TENON_FLOAT32);
    }
  }
  return wide;
}

}  // namespace tenon::onnx
