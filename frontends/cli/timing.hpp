// Measuring runs.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace tenon::cli {

using Clock = std::chrono::steady_clock;

inline double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Reorders `values`. The fraction is below 1.
inline double quantile(std::vector<double>& values, double fraction) {
  const auto nth = values.begin() + static_cast<ptrdiff_t>(fraction * std::ssize(values));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

}  // namespace tenon::cli
