#include "frontends/conformance/deviation.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>
#include <type_traits>
#include <utility>
#include <vector>

#include <tenon/half.hpp>

#include "frontends/conformance/random.hpp"

namespace tenon::conformance {
namespace {

// A long double holds every 64-bit integer.
using Numbers = std::vector<long double>;

template <class T>
Numbers numbers_at(const void* data, int64_t count) {
  return Numbers(static_cast<const T*>(data), static_cast<const T*>(data) + count);
}

Numbers numbers_of(const Tensor& tensor) {
  const Type type = tensor.type();
  const int64_t count = element_count(tensor.shape());
  if (type == TENON_FLOAT16) return numbers_at<Half>(tensor.data(), count);
  if (type == TENON_FLOAT32) return numbers_at<float>(tensor.data(), count);
  if (type == TENON_FLOAT64) return numbers_at<double>(tensor.data(), count);
  Numbers numbers;
  with_unsigned(type, [&]<class T>(T) {
    numbers = is_signed_integer(type) ? numbers_at<std::make_signed_t<T>>(tensor.data(), count)
                                      : numbers_at<T>(tensor.data(), count);
  });
  if (type == TENON_BFLOAT16) {
    for (long double& x : numbers) x = std::bit_cast<float>(static_cast<uint32_t>(x) << 16);
  }
  return numbers;
}

Shape position_of(int64_t index, Shape shape) {
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    index /= std::exchange(shape[axis], index % shape[axis]);
  }
  return shape;
}

}  // namespace

Deviation::Deviation(const Tensor& got, const Tensor& expected, Magnitudes magnitudes) {
  const auto* bytes = static_cast<const uint8_t*>(got.data());
  if (std::equal(bytes, bytes + got.bytes(), static_cast<const uint8_t*>(expected.data()))) return;
  const Numbers a = numbers_of(got);
  const Numbers b = numbers_of(expected);
  long double largest = magnitudes.least;
  for (const long double x : b)
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  largest = std::min<long double>(largest, magnitudes.most);

  size_t worst = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const long double unit = is_float(got.type()) ? std::max(largest, std::abs(b[i])) : 1;
    const auto share = static_cast<double>(std::abs(a[i] - b[i]) / unit);
    const double own = std::isnan(share) ? HUGE_VAL : share;
    if (own > error) worst = i;
    error = std::max(error, own);
  }
  if (error == 0) return;
  const int digits = is_float(got.type()) ? 8 : 20;
  text = fmt::format("element {} of {} {} is {:.{}g}, not {:.{}g}",
                     to_string(position_of(static_cast<int64_t>(worst), got.shape())),
                     type_name(got.type()), to_string(got.shape()), a[worst], digits, b[worst],
                     digits);
}

double tolerance_in(Type type, double tolerance) {
  // Four units in the last place.
  const double rounding = type == TENON_FLOAT16 ? 4e-3 : type == TENON_BFLOAT16 ? 3.2e-2 : 0;
  return tolerance == 0 ? 0 : std::max(tolerance, rounding);
}

}  // namespace tenon::conformance
