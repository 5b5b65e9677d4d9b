#include "frontends/conformance/sketch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <tenon/half.hpp>

namespace tenon::conformance {
namespace {

uint16_t upper_half(float value) { return std::bit_cast<uint32_t>(value) >> 16; }

template <class Stored, class Convert>
void store_each(const Tensor& floats, const Tensor& stored, const Convert& convert) {
  std::ranges::transform(floats.values<float>(), static_cast<Stored*>(stored.data()), convert);
}

std::string describe(const std::vector<PlannedTensor>& tensors) {
  std::string text;
  for (const PlannedTensor& tensor : tensors) {
    text += text.empty() ? "" : ", ";
    text += (tensor.constant ? "constant " : "") + conformance::describe(tensor.encoding) +
            to_string(tensor.shape);
  }
  return text;
}

}  // namespace

Encoding Sketch::encoding(float range) {
  if (!is_quantized()) return type;
  const int32_t low = lowest_code(type);
  const int32_t high = highest_code(type);
  // Powers of two make exact ties.
  const float steps = static_cast<float>(high - low + 1) / (chance(0.3F) ? 2 : real(1, 3));
  const int64_t zero = type == TENON_INT16 ? 0 : chance(0.2F) ? low : integer(low, high);
  return {type, range / steps, static_cast<int32_t>(zero)};
}

Shape Sketch::shape(int rank, int64_t largest) {
  Shape dims(rank);
  for (int64_t& dim : dims) dim = integer(1, largest);
  if (rank > 2) dims.front() = pick({1, 1, 2});
  if (rank > 0) dims.back() = channels();
  return dims;
}

Result Sketch::result(float range) {
  return {encoding(range), pick<Clamp>({{}, {}, {.min = 0}, {0, 1.5F}, {-0.5F, 0.75F}})};
}

Tensor Sketch::stored_as(Type element_type, const Tensor& floats) const {
  if (activations_.coarse) {
    store_each<uint32_t>(floats, floats, [](float x) { return uint32_t{upper_half(x)} << 16; });
  }
  if (element_type == TENON_FLOAT32) return floats;
  Tensor stored = guarded_tensor(element_type, floats.shape());
  const auto whole = [](float x) { return static_cast<int64_t>(std::floor(x)); };
  if (element_type == TENON_FLOAT16) {
    store_each<Half>(floats, stored, [](float x) { return static_cast<Half>(x); });
  } else if (element_type == TENON_BFLOAT16) {
    store_each<uint16_t>(floats, stored, upper_half);
  } else if (element_type == TENON_FLOAT64) {
    store_each<double>(floats, stored, std::identity());
  } else {
    with_unsigned(element_type, [&]<class T>(T) { store_each<T>(floats, stored, whole); });
  }
  return stored;
}

Tensor Sketch::elements(const Shape& shape, Type element_type) {
  Random own(integer(0, INT32_MAX));
  if (is_float(element_type)) return stored_as(element_type, own.reals(shape));
  Tensor values = own.tensor(element_type, shape);
  // Extremes everywhere are what saturates a careless kernel.
  if (bit_width(element_type) == 8 && element_type != TENON_BOOL && own.chance(0.15F)) {
    const uint8_t flip = element_type == TENON_INT8 ? 0x80 : 0;
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(values.data()), values.bytes()))
      byte = (byte < 200 ? 0xFF : 0) ^ flip;
  }
  return values;
}

Value Sketch::as_constant(const Tensor& elements, const Encoding& encoding) {
  return builder.reinterpret(builder.constant(elements), encoding);
}

Value Sketch::input(const Shape& shape, const Encoding& encoding) {
  return input(elements(shape, encoding.type), encoding);
}

Value Sketch::input(const Shape& shape, float low, float high) {
  return input(stored_as(type, reals(shape, low, high)), type);
}

Value Sketch::input(const Tensor& elements, const Encoding& encoding) {
  data.push_back(elements);
  declared.push_back({"x" + std::to_string(declared.size()), encoding, elements.shape()});
  return inputs_ != nullptr ? (*inputs_)[data.size() - 1] : as_constant(elements, encoding);
}

Value Sketch::constant(const Shape& shape, const Encoding& encoding) {
  return as_constant(elements(shape, encoding.type), encoding);
}

std::vector<Shape> Drawn::shapes() const {
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  return shapes;
}

Drawn draw(const Drawing& drawing, uint64_t seed, Activations activations) {
  std::vector<TensorInfo> declared;
  std::vector<Tensor> data;
  std::vector<std::string> names;
  Model::build({}, {"probe"}, [&](Builder& builder, const Values&) {
    Sketch sketch(seed, builder, activations, nullptr);
    names.resize(drawing(sketch).size());
    declared = sketch.declared;
    data = sketch.data;
    return Values{builder.scalar(0)};
  });
  for (size_t i = 0; i < names.size(); ++i) names[i] = "y" + std::to_string(i);
  return {Model::build(declared, names,
                       [=](Builder& builder, const Values& inputs) {
                         Sketch sketch(seed, builder, activations, &inputs);
                         return drawing(sketch);
                       }),
          data};
}

std::string describe(const Encoding& encoding) {
  return std::string(type_name(encoding.type)) + (encoding.quantization ? "q" : "");
}

std::string describe(const Plan& plan) {
  std::string text;
  for (const PlannedNode& node : plan.nodes) {
    text += node.op + "(" + describe(node.inputs) + ") -> " + describe(node.outputs) + " on " +
            node.backend + "\n";
  }
  return text;
}

}  // namespace tenon::conformance
