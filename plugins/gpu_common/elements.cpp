#include "plugins/gpu_common/elements.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

namespace tenon::gpu {
namespace {

// Calls visit(first, last, position) on each run of elements that share a scale and a zero point.
template <class Visit>
void for_each_scale(const Tensor& tensor, Stretch part, const Visit& visit) {
  const TenonQuantization* q = tensor.quantization();
  if (q == nullptr || q->count == 1) return visit(part.first, part.last, 0);
  const int64_t inner = tensor.extent(q->axis + 1, tensor.rank());
  const int64_t size = tensor.dim(q->axis);
  for (int64_t first = part.first, last = 0; first < part.last; first = last) {
    const int64_t line = first / inner;
    if (q->block_size == 0) {
      last = std::min(part.last, (line + 1) * inner);
      visit(first, last, line % size);
    } else {
      last = first + 1;
      const int64_t block =
          line / size * divide_up(size, q->block_size) + line % size / q->block_size;
      visit(first, last, block * inner + first % inner);
    }
  }
}

template <class Element>
void centre(const Tensor& tensor, Stretch part, float* held, const Element& element) {
  for_each_scale(tensor, part, [&](int64_t first, int64_t last, int64_t position) {
    const int32_t zero = tensor.quantization() != nullptr ? tensor.codes(position).zero_point : 0;
    for (int64_t i = first; i < last; ++i) held[i] = static_cast<float>(element(i) - zero);
  });
}

void copy_words(Stretch part, const void* from, void* to) {
  std::memcpy(static_cast<float*>(to) + part.first, static_cast<const float*>(from) + part.first,
              (part.last - part.first) * sizeof(float));
}

// Rounds ties to even. Free of branches, so that loops over weights vectorise.
uint16_t half_bits(float value) {
  constexpr int32_t kRebias = (127 - 15) << 23;
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t magnitude = std::min(bits & INT32_MAX, 0x7f800001);
  const int32_t normal =
      std::min((magnitude - kRebias + 0xfff + (magnitude >> 13 & 1)) >> 13, 0x7c00);
  // A float near one half has the spacing of the subnormal halves.
  const int32_t subnormal = std::bit_cast<int32_t>(std::abs(value) + 0.5F) & 0x7ff;
  const int32_t is_subnormal = -static_cast<int32_t>(magnitude < kRebias + (1 << 23));
  const int32_t nan = static_cast<int32_t>(magnitude > 0x7f800000) << 9;
  return (bits >> 16 & 0x8000) | (is_subnormal & subnormal) | (~is_subnormal & normal) | nan;
}

template <class T>
int64_t digest(const T* values, int64_t count) {
  const std::string_view bytes(reinterpret_cast<const char*>(values), count * sizeof(T));
  return static_cast<int64_t>(std::hash<std::string_view>{}(bytes));
}

}  // namespace

bool is_codes(const Tensor& tensor) {
  return is_eight_bit(tensor) && tensor.quantization() != nullptr &&
         tensor.quantization()->count == 1;
}

bool is_small_integer(const Tensor& tensor) {
  return tensor.type() == TENON_BOOL || (is_eight_bit(tensor) && tensor.quantization() == nullptr);
}

void widen(const Tensor& tensor, Stretch part, const std::byte* elements, float* held) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(elements);
  const auto nibble = [bytes](int64_t i) { return bytes[i / 2] >> (i % 2 * 4) & 15; };
  switch (tensor.type()) {
    case TENON_FLOAT32:
    case TENON_INT32: return copy_words(part, elements, held);
    case TENON_INT4:
      return centre(tensor, part, held, [&](int64_t i) { return (nibble(i) ^ 8) - 8; });
    case TENON_UINT4: return centre(tensor, part, held, nibble);
    case TENON_INT8:
      return centre(tensor, part, held,
                    [bytes](int64_t i) { return static_cast<int8_t>(bytes[i]); });
    case TENON_UINT8:
    case TENON_BOOL: return centre(tensor, part, held, [bytes](int64_t i) { return bytes[i]; });
    case TENON_INT64: {
      const auto* indices = reinterpret_cast<const int64_t*>(elements);
      std::transform(indices + part.first, indices + part.last, held + part.first,
                     [](int64_t index) {
                       return std::bit_cast<float>(
                           static_cast<int32_t>(std::clamp<int64_t>(index, INT32_MIN, INT32_MAX)));
                     });
      return;
    }
    default: throw plugin::Refusal("the GPU holds no " + std::string(type_name(tensor.type())));
  }
}

void narrow(const Tensor& tensor, Stretch part, const float* held, std::byte* elements) {
  if (bit_width(tensor.type()) == 32) return copy_words(part, held, elements);
  const int32_t zero = is_codes(tensor) ? tensor.codes().zero_point : 0;
  std::transform(held + part.first, held + part.last, elements + part.first, [zero](float value) {
    return static_cast<std::byte>(static_cast<int32_t>(value) + zero);
  });
}

std::vector<float> held_values(const Tensor& tensor, const std::byte* elements) {
  std::vector<float> values(tensor.count());
  widen(tensor, {0, tensor.count()}, elements, values.data());
  return values;
}

std::vector<float> real_values(const Tensor& tensor, const std::byte* elements) {
  std::vector<float> values = held_values(tensor, elements);
  if (tensor.quantization() == nullptr) return values;
  for_each_scale(tensor, {0, tensor.count()}, [&](int64_t first, int64_t last, int64_t position) {
    const float scale = tensor.codes(position).scale;
    for (int64_t i = first; i < last; ++i) values[i] *= scale;
  });
  return values;
}

std::vector<int64_t> key_of(const Tensor& constant) {
  std::vector<int64_t> key{static_cast<int64_t>(constant.constant()), constant.type()};
  if (const TenonQuantization* q = constant.quantization()) {
    key.insert(key.end(), {q->axis, q->block_size, digest(q->scales, q->count),
                           digest(q->zero_points, q->count)});
  }
  key.insert(key.end(), constant.dims().begin(), constant.dims().end());
  return key;
}

std::unique_ptr<Buffer> upload(Device& device, std::span<const float> values, Storage storage) {
  const size_t padded = block_bytes(std::ssize(values), storage);
  if (storage == Storage::kFloat && padded == values.size_bytes()) {
    return device.constant(std::as_bytes(values));
  }
  std::vector<std::byte> bytes(padded);
  if (storage == Storage::kHalf) {
    std::ranges::transform(values, reinterpret_cast<uint16_t*>(bytes.data()), half_bits);
  } else {
    std::memcpy(bytes.data(), values.data(), values.size_bytes());
  }
  return device.constant(bytes);
}

}  // namespace tenon::gpu
