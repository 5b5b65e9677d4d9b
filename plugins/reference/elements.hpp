// Between a tensor's stored elements and the few wide types that kernels compute in.
//
// In a floating-point wide type, a quantised element is its real value. In an integer one it is
// centred: its code less its zero point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <tenon/plugin.hpp>

namespace tenon::reference {

using plugin::Node;
using plugin::Tensor;

struct Bounds {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool operator==(const Bounds&) const = default;
};

// T is float, double, int64_t, uint64_t or, for 8-bit tensors, int16_t.
template <class T>
void widen(const Tensor& tensor, const std::byte* stored, T* wide);

// T is float, double, int64_t or uint64_t. If it is the tensor's own type, the two may be one
// buffer.
template <class T>
void narrow(const Tensor& tensor, const T* wide, std::byte* stored, Bounds bounds);

// Between 4-bit codes and one byte each.
void unpack_nibbles(const Tensor& tensor, const std::byte* packed, std::byte* bytes);
void pack_nibbles(const Tensor& tensor, const std::byte* bytes, std::byte* packed);

// Calls body(T{}) with the wide type that holds every element of `type` exactly.
template <class Body>
void with_wide_type(Type type, const Body& body) {
  if (is_float(type)) return body(double{});
  if (type == TENON_UINT64) return body(uint64_t{});
  body(int64_t{});
}

// A wide value that no element of `tensor` is above, and that narrows to the highest of them.
template <class T>
T highest(const Tensor& tensor) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::numeric_limits<T>::infinity();
  } else {
    if (tensor.quantization() != nullptr) return std::numeric_limits<T>::max();
    const int bits = bit_width(tensor.type()) - (is_signed_integer(tensor.type()) ? 1 : 0);
    return static_cast<T>(UINT64_MAX >> (64 - bits));
  }
}

template <class T>
T lowest(const Tensor& tensor) {
  if constexpr (std::is_floating_point_v<T>) {
    return -highest<T>(tensor);
  } else {
    const bool is_signed = tensor.quantization() != nullptr || is_signed_integer(tensor.type());
    return is_signed ? -highest<T>(tensor) - 1 : 0;
  }
}

// Gives the quantisation of each element of a tensor in turn, with the codes that `bounds` leave.
class CodesCursor {
 public:
  explicit CodesCursor(const Tensor& tensor, Bounds bounds = {});

  const numerics::Codes& next() {
    if (left_in_run_ == 0) start_run();
    --left_in_run_;
    return codes_;
  }

 private:
  void start_run();

  const TenonQuantization* quantization_;
  Bounds bounds_;
  numerics::Codes unbounded_;
  numerics::Codes codes_;
  int64_t axis_size_ = 1;
  int64_t inner_size_;
  int64_t left_in_run_ = 0;
  // The next run's first element, as its indices before, along and after the quantised axis.
  int64_t outer_ = 0;
  int64_t along_ = 0;
  int64_t inner_ = 0;
};

}  // namespace tenon::reference
