#include "plugins/cpu_common/elements.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace tenon::cpu {
namespace {

// Calls body(element), where element(i) gives a stored value as a C++ number.
template <class Body>
void with_elements(Type type, const std::byte* data, const Body& body) {
  const auto as = [&]<class T>(T*) {
    body([values = reinterpret_cast<const T*>(data)](int64_t i) { return values[i]; });
  };
  const auto nibble = [data](int64_t i) {
    return static_cast<int>(data[i / 2]) >> (i % 2 * 4) & 15;
  };
  switch (type) {
    case TENON_FLOAT32: return as(static_cast<float*>(nullptr));

    case TENON_INT4: return body([&](int64_t i) { return (nibble(i) ^ 8) - 8; });
    case TENON_UINT4: return body(nibble);
    case TENON_INT8: return as(static_cast<int8_t*>(nullptr));
    case TENON_UINT8:
    case TENON_BOOL: return as(static_cast<uint8_t*>(nullptr));
    case TENON_INT16: return as(static_cast<int16_t*>(nullptr));
    case TENON_INT32: return as(static_cast<int32_t*>(nullptr));
    case TENON_INT64: return as(static_cast<int64_t*>(nullptr));
    default: throw plugin::Refusal("no kernel reads " + std::string(type_name(type)));
  }
}

struct ScaleRun {
  int64_t position;  // among the tensor's scales
  int64_t length;    // how many elements, `stride` apart, are known to share it
};

ScaleRun scale_run(const Tensor& tensor, int64_t index, int64_t stride) {
  const TenonQuantization& q = *tensor.quantization();
  if (q.count == 1) return {0, INT64_MAX};
  const int64_t inner = tensor.extent(q.axis + 1, tensor.rank());
  const int64_t size = tensor.dim(q.axis);
  const int64_t along = index / inner % size;
  if (q.block_size == 0) {
    return {along,
            stride % (inner * size) == 0 ? INT64_MAX : divide_up(inner - index % inner, stride)};
  }
  const int64_t block = index / inner / size * divide_up(size, q.block_size) + along / q.block_size;
  const int64_t rest = std::min(q.block_size - along % q.block_size, size - along);
  return {block * inner + index % inner, stride == inner ? rest : 1};
}

}  // namespace

bool is_eight_bit(const Tensor& tensor) {
  return tensor.type() == TENON_INT8 || tensor.type() == TENON_UINT8;
}

bool is_codes(const Tensor& tensor) {
  return (is_eight_bit(tensor) || tensor.type() == TENON_INT16) &&
         tensor.quantization() != nullptr && tensor.quantization()->count == 1;
}

numerics::Codes codes_of(const Tensor& tensor) {
  if (is_codes(tensor)) return tensor.codes();
  return {1, 0, lowest_code(tensor.type()), highest_code(tensor.type())};
}

Format native_format(const Tensor& tensor) {
  const int32_t zero = codes_of(tensor).zero_point;
  switch (tensor.type()) {
    case TENON_FLOAT32: return {};
    case TENON_INT8: return {Storage::kInt8, 1, zero};
    case TENON_UINT8:
    case TENON_BOOL: return {Storage::kUint8, 1, zero};
    case TENON_INT16: return {Storage::kInt16, 2, zero};
    case TENON_INT32: return {Storage::kInt32, 4, 0};
    default: return {Storage::kOpaque, bit_width(tensor.type()) / 8, 0};
  }
}

Format working_format(const Tensor& tensor, const KernelSet& kernels) {
  if (!is_eight_bit(tensor)) return native_format(tensor);
  const numerics::Codes codes = codes_of(tensor);
  if (kernels.codes == Storage::kInt16) return {Storage::kInt16, 2, 0};
  return {Storage::kUint8, 1, codes.zero_point - codes.lowest};
}

int64_t scale_position(const Tensor& tensor, int64_t index) {
  return scale_run(tensor, index, 1).position;
}

void read_centred(const Tensor& tensor, const std::byte* data, int64_t first, int64_t stride,
                  int64_t count, int64_t position, int16_t* values) {
  const int32_t zero = tensor.quantization() != nullptr ? tensor.codes(position).zero_point : 0;
  with_elements(tensor.type(), data, [=](auto element) {
    for (int64_t i = 0; i < count; ++i) {
      values[i] = static_cast<int16_t>(static_cast<int32_t>(element(first + i * stride)) - zero);
    }
  });
}

void read_reals(const Tensor& tensor, const std::byte* data, int64_t first, int64_t stride,
                int64_t count, float* values) {
  with_elements(tensor.type(), data, [&](auto element) {
    if (tensor.quantization() == nullptr) {
      for (int64_t i = 0; i < count; ++i)
        values[i] = static_cast<float>(element(first + i * stride));
      return;
    }
    for (int64_t i = 0; i < count;) {
      const ScaleRun run = scale_run(tensor, first + i * stride, stride);
      const numerics::Codes codes = tensor.codes(run.position);
      for (const int64_t end = i + std::min(run.length, count - i); i < end; ++i) {
        values[i] = numerics::dequantize(static_cast<int32_t>(element(first + i * stride)),
                                         codes.scale, codes.zero_point);
      }
    }
  });
}

int64_t read_integer(const Tensor& tensor, const std::byte* data, int64_t index) {
  int64_t value = 0;
  with_elements(tensor.type(), data,
                [&](auto element) { value = static_cast<int64_t>(element(index)); });
  return value;
}

float lowest_stored(const Tensor& tensor, Format format) {
  const numerics::Codes codes = codes_of(tensor);
  return is_real(tensor) ? -INFINITY
                         : static_cast<float>(codes.lowest - codes.zero_point + format.zero);
}

std::vector<std::byte> filled(Format format, int64_t count, float value) {
  std::vector<std::byte> bytes(count * format.bytes + kSlack);
  if (format.storage == Storage::kFloat) {
    std::fill_n(reinterpret_cast<float*>(bytes.data()), count, value);
  } else if (format.storage == Storage::kInt16) {
    std::fill_n(reinterpret_cast<int16_t*>(bytes.data()), count, static_cast<int16_t>(value));
  } else if (format.storage == Storage::kUint8) {
    std::fill_n(reinterpret_cast<uint8_t*>(bytes.data()), count, static_cast<uint8_t>(value));
  }
  return bytes;
}

}  // namespace tenon::cpu
