// The API has every loop fail once it has run for too long, so loops look at the clock.
#pragma once

#include <exception>

#include "frontends/nnapi/host/operators.hpp"

namespace tenon::nnapi {

// int64 nanoseconds, and the loop's first condition, which only says when -> the int64 deadline
struct SetDeadline {
  static constexpr std::string_view kName = "nnapi.set_deadline";

  static std::vector<TensorInfo> shapes(Declared inputs);
  static void run(Inputs inputs, Outputs outputs);
};

// the loop's condition, the deadline -> the condition. Throws if the loop would go on past it.
struct CheckDeadline {
  static constexpr std::string_view kName = "nnapi.check_deadline";

  static std::vector<TensorInfo> shapes(Declared inputs);
  static void run(Inputs inputs, Outputs outputs);
};

// Whether a run failed because of that.
bool is_loop_timeout(const std::exception& error);

}  // namespace tenon::nnapi
