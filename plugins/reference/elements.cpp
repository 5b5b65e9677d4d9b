#include "plugins/reference/elements.hpp"

#include <array>

#include "plugins/reference/short_floats.hpp"

namespace tenon::reference {
namespace {

constexpr int64_t kChunk = 512;

// Calls body(std::type_identity<Stored>) for a type of 8 bits or more.
template <class Body>
void with_stored_type(Type type, const Body& body) {
  switch (type) {
    case TENON_FLOAT32: return body(std::type_identity<float>{});
    case TENON_FLOAT16: return body(std::type_identity<Float16>{});
    case TENON_BFLOAT16: return body(std::type_identity<BFloat16>{});
    case TENON_FLOAT64: return body(std::type_identity<double>{});
    case TENON_INT8: return body(std::type_identity<int8_t>{});
    case TENON_INT16: return body(std::type_identity<int16_t>{});
    case TENON_INT32: return body(std::type_identity<int32_t>{});
    case TENON_INT64: return body(std::type_identity<int64_t>{});
    case TENON_UINT8: return body(std::type_identity<uint8_t>{});
    case TENON_UINT16: return body(std::type_identity<uint16_t>{});
    case TENON_UINT32: return body(std::type_identity<uint32_t>{});
    case TENON_UINT64: return body(std::type_identity<uint64_t>{});
    case TENON_BOOL: return body(std::type_identity<bool>{});
    case TENON_INT4:
    case TENON_UINT4: break;
  }
  throw std::logic_error("a 4-bit element has no C++ type");
}

// Floats truncate, and then wrap as integers do. NaN and floats beyond 64 bits give zero.
template <class To, class From>
To cast(From from) {
  if constexpr (std::is_class_v<From>) {
    return cast<To>(from.value());
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<double>(from));
  } else if constexpr (std::is_same_v<To, bool>) {
    return from != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (from >= 0 && from < 0x1p64) return static_cast<To>(static_cast<uint64_t>(from));
    return from < 0 && from >= -0x1p63 ? static_cast<To>(static_cast<int64_t>(from)) : 0;
  } else {
    return static_cast<To>(from);
  }
}

int read_nibble(Type type, const std::byte* packed, int64_t i) {
  const int code = std::to_integer<int>(packed[i / 2] >> (i % 2 * 4)) & 15;
  return type == TENON_INT4 ? (code ^ 8) - 8 : code;
}

// Nibbles must be written in order.
void write_nibble(std::byte* packed, int64_t i, int code) {
  const auto bits = static_cast<std::byte>(code & 15);
  packed[i / 2] = i % 2 == 0 ? bits : packed[i / 2] | bits << 4;
}

template <class T>
void read_plain(Type type, const std::byte* stored, int64_t first, int64_t count, T* wide) {
  if (bit_width(type) == 4) {
    for (int64_t i = 0; i < count; ++i) wide[i] = cast<T>(read_nibble(type, stored, first + i));
    return;
  }
  // A caller's bools may be any byte.
  if (type == TENON_BOOL) {
    for (int64_t i = 0; i < count; ++i) wide[i] = stored[first + i] == std::byte{0} ? 0 : 1;
    return;
  }
  with_stored_type(type, [=]<class Stored>(std::type_identity<Stored>) {
    const auto* from = reinterpret_cast<const Stored*>(stored) + first;
    for (int64_t i = 0; i < count; ++i) wide[i] = cast<T>(from[i]);
  });
}

template <class T>
void write_plain(Type type, const T* wide, int64_t first, int64_t count, std::byte* stored) {
  if (bit_width(type) == 4) {
    for (int64_t i = 0; i < count; ++i) write_nibble(stored, first + i, cast<int>(wide[i]));
    return;
  }
  with_stored_type(type, [=]<class Stored>(std::type_identity<Stored>) {
    auto* to = reinterpret_cast<Stored*>(stored) + first;
    for (int64_t i = 0; i < count; ++i) to[i] = cast<Stored>(wide[i]);
  });
}

// The element nearest to a bound.
template <class Stored>
Stored saturate(float bound) {
  if constexpr (std::is_integral_v<Stored>) {
    using Limits = std::numeric_limits<Stored>;
    if (bound <= static_cast<float>(Limits::min())) return Limits::min();
    if (bound >= static_cast<float>(Limits::max())) return Limits::max();
  }
  return cast<Stored>(bound);
}

// Runs on stored elements because an integer wraps before it is clamped. NaN passes.
void clamp_plain(const Tensor& tensor, std::byte* stored, Bounds bounds) {
  const int64_t count = tensor.count();
  with_stored_type(tensor.type(), [=]<class Stored>(std::type_identity<Stored>) {
    using Number = std::conditional_t<std::is_class_v<Stored>, float, Stored>;
    const auto low = saturate<Number>(bounds.min);
    const auto high = saturate<Number>(bounds.max);
    auto* values = reinterpret_cast<Stored*>(stored);
    for (int64_t i = 0; i < count; ++i) {
      values[i] = cast<Stored>(std::min(std::max(cast<Number>(values[i]), low), high));
    }
  });
}

template <class T>
int64_t code_of(T wide, const numerics::Codes& codes) {
  if constexpr (std::is_floating_point_v<T>) {
    return numerics::quantize(static_cast<float>(wide), codes);
  } else {
    const int64_t zero = codes.zero_point;
    return std::clamp(static_cast<int64_t>(wide), codes.lowest - zero, codes.highest - zero) + zero;
  }
}

}  // namespace

template <class T>
void widen(const Tensor& tensor, const std::byte* stored, T* wide) {
  const int64_t count = tensor.count();
  if (tensor.quantization() == nullptr) return read_plain(tensor.type(), stored, 0, count, wide);
  if (count == 0) return;
  CodesCursor cursor(tensor);
  std::array<int64_t, kChunk> chunk;
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t size = std::min(kChunk, count - first);
    read_plain(tensor.type(), stored, first, size, chunk.data());
    for (int64_t i = 0; i < size; ++i) {
      const numerics::Codes& codes = cursor.next();
      const int64_t centred = chunk[i] - codes.zero_point;
      if constexpr (std::is_floating_point_v<T>) {
        wide[first + i] = static_cast<float>(centred) * codes.scale;
      } else {
        wide[first + i] = static_cast<T>(centred);
      }
    }
  }
}

template <class T>
void narrow(const Tensor& tensor, const T* wide, std::byte* stored, Bounds bounds) {
  const int64_t count = tensor.count();
  if (tensor.quantization() == nullptr) {
    if (static_cast<const void*>(wide) != stored)
      write_plain(tensor.type(), wide, 0, count, stored);
    if (bounds != Bounds{}) clamp_plain(tensor, stored, bounds);
    return;
  }
  if (count == 0) return;
  CodesCursor cursor(tensor, bounds);
  std::array<int64_t, kChunk> chunk;
  for (int64_t first = 0; first < count; first += kChunk) {
    const int64_t size = std::min(kChunk, count - first);
    for (int64_t i = 0; i < size; ++i) {
      chunk[i] = code_of(wide[first + i], cursor.next());
    }
    write_plain(tensor.type(), chunk.data(), first, size, stored);
  }
}

template void widen(const Tensor&, const std::byte*, float*);
template void widen(const Tensor&, const std::byte*, double*);
template void widen(const Tensor&, const std::byte*, int16_t*);
template void widen(const Tensor&, const std::byte*, int64_t*);
template void widen(const Tensor&, const std::byte*, uint64_t*);
template void narrow(const Tensor&, const float*, std::byte*, Bounds);
template void narrow(const Tensor&, const double*, std::byte*, Bounds);
template void narrow(const Tensor&, const int64_t*, std::byte*, Bounds);
template void narrow(const Tensor&, const uint64_t*, std::byte*, Bounds);

void unpack_nibbles(const Tensor& tensor, const std::byte* packed, std::byte* bytes) {
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    bytes[i] = static_cast<std::byte>(read_nibble(TENON_UINT4, packed, i));
  }
}

void pack_nibbles(const Tensor& tensor, const std::byte* bytes, std::byte* packed) {
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    write_nibble(packed, i, std::to_integer<int>(bytes[i]));
  }
}

CodesCursor::CodesCursor(const Tensor& tensor, Bounds bounds)
    : quantization_(tensor.quantization()),
      bounds_(bounds),
      unbounded_(tensor.codes()),
      inner_size_(tensor.count()) {
  if (quantization_->count == 1) return;
  axis_size_ = tensor.dim(quantization_->axis);
  inner_size_ = tensor.extent(quantization_->axis + 1, tensor.rank());
}

void CodesCursor::start_run() {
  int64_t position = along_;
  left_in_run_ = inner_size_;
  if (const int64_t block = quantization_->block_size; block > 0 && quantization_->count > 1) {
    const int64_t blocks = (axis_size_ - 1) / block + 1;
    position = (outer_ * blocks + along_ / block) * inner_size_ + inner_;
    left_in_run_ = 1;
  }
  codes_ = {quantization_->scales[position], quantization_->zero_points[position],
            unbounded_.lowest, unbounded_.highest};
  if (bounds_ != Bounds{}) codes_ = numerics::clamped(codes_, bounds_.min, bounds_.max);

  inner_ += left_in_run_;
  if (inner_ < inner_size_) return;
  inner_ = 0;
  if (++along_ < axis_size_) return;
  along_ = 0;
  ++outer_;
}

}  // namespace tenon::reference
