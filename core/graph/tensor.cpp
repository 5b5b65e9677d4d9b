#include <algorithm>
#include <cmath>
#include <cstring>
#include <new>

#include <tenon/tensor.hpp>

#include "core/graph/device.hpp"
#include "core/graph/require.hpp"

namespace tenon {

using graph::require;

int64_t element_count(std::span<const int64_t> shape) {
  // Leaves room to count the bits of the widest type.
  constexpr int64_t kLimit = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) graph::fail("shape {} has a negative size", to_string(shape));
    if (__builtin_mul_overflow(count, size, &count) || count > kLimit) {
      graph::fail("shape {} is too large", to_string(shape));
    }
  }
  return count;
}

std::string to_string(std::span<const int64_t> shape) {
  std::string text = "[";
  for (const int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += size == kFreeDimension ? "?" : std::to_string(size);
  }
  return text + "]";
}

Encoding::Encoding(Type codes, float scale, int32_t zero_point)
    : Encoding(codes, Quantization{{scale}, {zero_point}}) {}

Encoding::Encoding(Type codes, Quantization parameters) : type(codes) {
  auto& [scales, zero_points, axis, block_size] = parameters;
  require(is_integer(codes), "{} cannot be quantised", type_name(codes));
  require(!scales.empty(), "a quantisation has no scale");
  if (zero_points.size() <= 1) {
    zero_points.resize(scales.size(), zero_points.empty() ? 0 : int32_t{zero_points[0]});
  }
  require(zero_points.size() == scales.size(), "a quantisation has {} scales but {} zero points",
          scales.size(), zero_points.size());
  for (const float scale : scales) {
    require(scale > 0 && std::isfinite(scale), "scale {} is not positive and finite", scale);
  }
  const int32_t lowest = lowest_code(codes);
  const int32_t highest = highest_code(codes);
  for (const int32_t zero_point : zero_points) {
    if (zero_point < lowest || zero_point > highest) {
      graph::fail("zero point {} is outside {}", zero_point, type_name(codes));
    }
  }
  if (scales.size() == 1) {
    axis = 0;
    block_size = 0;
  }
  require(axis >= 0 && block_size >= 0, "the quantised axis {} or block size {} is negative", axis,
          block_size);
  quantization = std::make_shared<const Quantization>(std::move(parameters));
}

bool Encoding::operator==(const Encoding& other) const {
  return type == other.type &&
         (quantization == other.quantization ||
          (quantization && other.quantization && *quantization == *other.quantization));
}

Tensor::Tensor(Type type, Shape shape) : type_(type), shape_(std::move(shape)) {
  static constexpr std::align_val_t kAlignment{TENON_ALIGNMENT};
  void* memory = operator new(bytes(), kAlignment, std::nothrow);
  if (memory == nullptr) graph::fail("out of memory for {} {}", type_name(type_), shape_);
  data_ = {memory, [](void* data) { operator delete(data, kAlignment); }};
}

Tensor::Tensor(Type type, Shape shape, std::shared_ptr<void> data, const Device* device)
    : type_(type), shape_(std::move(shape)), data_(std::move(data)), device_(device) {
  require(bytes() == 0 || data_ != nullptr, "a tensor of shape {} has no data", shape_);
}

Tensor Tensor::copy_of(const TensorView& view) {
  Tensor copy(view.type, Shape(view.shape.begin(), view.shape.end()));
  copy.assign(view);
  return copy;
}

void Tensor::assign(const TensorView& from) const {
  if (from.type != type_ || !std::ranges::equal(from.shape, shape_)) {
    graph::fail("{} {} cannot be copied into {} {}", type_name(from.type), to_string(from.shape),
                type_name(type_), shape_);
  }
  const size_t size = bytes();
  if (size == 0) return;
  require(data() != nullptr && from.data != nullptr, "a tensor of shape {} has no data", shape_);
  if (device_ != nullptr) {
    device_->upload(data(), from.device != nullptr ? copy_of(from).data() : from.data, size);
  } else if (from.device != nullptr) {
    from.device->download(const_cast<void*>(from.data), data(), size);
  } else {
    std::memmove(data(), from.data, size);
  }
}

void Tensor::expect(Type type) const {
  require(type == type_, "a tensor of {} was read as {}", type_name(type_), type_name(type));
  require(device_ == nullptr, "a tensor on a device can be read only through Tensor::copy_of()");
}

}  // namespace tenon
