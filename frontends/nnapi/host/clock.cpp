#include "frontends/nnapi/host/clock.hpp"

#include <chrono>

namespace tenon::nnapi {
namespace {

constexpr const char* kTimeoutMessage = "a loop ran for longer than its timeout";

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

std::vector<TensorInfo> SetDeadline::shapes(Declared /*inputs*/) { return {{"", TENON_INT64}}; }

void SetDeadline::run(Inputs inputs, Outputs outputs) {
  outputs[0].values<int64_t>()[0] = now() + elements<int64_t>(inputs[0])[0];
}

std::vector<TensorInfo> CheckDeadline::shapes(Declared inputs) {
  if (element_count(inputs[0].shape) != 1) throw Error("a loop's condition must have one element");
  return {{"", TENON_BOOL, inputs[0].shape}};
}

void CheckDeadline::run(Inputs inputs, Outputs outputs) {
  const bool goes_on = elements<uint8_t>(inputs[0])[0] != 0;
  if (goes_on && now() > elements<int64_t>(inputs[1])[0]) throw Error(kTimeoutMessage);
  outputs[0].values<bool>()[0] = goes_on;
}

bool is_loop_timeout(const std::exception& error) {
  return std::string_view(error.what()).find(kTimeoutMessage) != std::string_view::npos;
}

}  // namespace tenon::nnapi
