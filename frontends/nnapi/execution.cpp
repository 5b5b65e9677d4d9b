#include "frontends/nnapi/execution.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fmt/core.h>

#include "frontends/nnapi/host/clock.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

constexpr std::array<int64_t, 1> kOmittedShape{0};

}  // namespace

Execution::Execution(const Compilation& compilation)
    : compilation_(&compilation),
      session_(compilation.session()),
      has_one_device_(compilation.has_one_device()) {
  const Graph& graph = *compilation.graph();
  for (const uint32_t index : graph.inputs) inputs_.push_back({graph.operands[index].type});
  for (const uint32_t index : graph.outputs) outputs_.push_back({graph.operands[index].type});
}

Execution::~Execution() {
  if (under_way_.valid()) under_way_.wait();
}

void Execution::require_preparing() const {
  require_state(phase_ == Phase::kPreparing, "the execution has started already");
}

void Execution::require_completed() const {
  require_state(phase_ == Phase::kCompleted, "the execution has not completed");
}

void Execution::require_device_setting() const {
  require(has_one_device_, "this setting needs a compilation for exactly one device");
  require_preparing();
}

void Execution::bind(Argument& argument, Access access, const OperandDescription* type,
                     const Location& location) const {
  require_state(!argument.is_set, "the input or output is set already");
  Argument bound{argument.type, true};
  if (type != nullptr) bound.type.merge(OperandType(*type));

  if (const Memory* memory = location.memory) {
    size_t length = location.length;
    if (const auto& described = memory->type()) {
      require(location.offset == 0 && length == 0,
              "memory made from a description takes the offset 0 and the length 0");
      bound.type.merge(*described);
      length = memory->size();
    }
    bound.bytes = memory->region(location.offset, length, access);
    bound.storage = memory->storage();
  } else if (location.buffer != nullptr || location.length != 0) {
    // An input's bytes are only read.
    auto* buffer = static_cast<std::byte*>(const_cast<void*>(location.buffer));
    bound.bytes = {&not_null(buffer), location.length};
  }

  if (bound.bytes.data() != nullptr && bound.type.is_fully_known()) {
    const size_t needed = bound.type.bytes();
    if (allows_padding_ ? bound.bytes.size() < needed : bound.bytes.size() != needed) {
      throw Error(fmt::format("an operand of shape {} takes {} bytes, but was given {}",
                              to_string(bound.type.shape), needed, bound.bytes.size()));
    }
  } else {
    require(bound.bytes.data() == nullptr || access == Access::kWrite,
            "an input needs all of its dimensions");
  }
  argument = std::move(bound);
}

void Execution::set_input(int32_t index, const OperandDescription* type, const Location& location) {
  require_preparing();
  bind(item(inputs_, index), Access::kRead, type, location);
}

void Execution::set_output(int32_t index, const OperandDescription* type,
                           const Location& location) {
  require_preparing();
  bind(item(outputs_, index), Access::kWrite, type, location);
}

void Execution::set_reusable(bool reusable) {
  require_preparing();
  is_reusable_ = reusable;
}

void Execution::allow_padding(bool allowed) {
  require_preparing();
  require_state(std::ranges::none_of(inputs_, &Argument::is_set) &&
                    std::ranges::none_of(outputs_, &Argument::is_set),
                "padding must be allowed before any input or output is set");
  allows_padding_ = allowed;
}

void Execution::measure_timing(bool measured) {
  require_device_setting();
  measures_timing_ = measured;
}

void Execution::set_loop_timeout(uint64_t nanoseconds) {
  require_preparing();
  loop_timeout_ =
      static_cast<int64_t>(std::min<uint64_t>(nanoseconds, kLongestLoopTimeout.count()));
}

bool Execution::has_known_output_shapes() const {
  return std::ranges::all_of(outputs_, [](const Argument& output) {
    return output.bytes.data() == nullptr || output.type.is_fully_known();
  });
}

void Execution::begin() {
  require(std::ranges::all_of(inputs_, &Argument::is_set) &&
              std::ranges::all_of(outputs_, &Argument::is_set),
          "not every input and output is set");
  Phase before = phase_;
  require_state((before == Phase::kPreparing || (before == Phase::kCompleted && is_reusable_)) &&
                    phase_.compare_exchange_strong(before, Phase::kComputing),
                "the execution is under way, or has run and is not reusable");
}

// Points the session's arguments at the caller's memory, which no later call can change.
void Execution::connect() {
  views_.clear();
  for (const Argument& input : inputs_) {
    const std::byte* data = input.bytes.data();
    const std::span<const int64_t> shape = input.type.shape;
    views_.push_back({input.type.encoding.type, data == nullptr ? kOmittedShape : shape, data});
  }
  views_.push_back({TENON_INT64, {}, &loop_timeout_});

  results_.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Argument& output = outputs_[i];
    if (output.bytes.data() == nullptr || !output.type.is_fully_known()) continue;
    results_[i] = Tensor(output.type.encoding.type, output.type.shape,
                         std::shared_ptr<void>(output.storage, output.bytes.data()));
  }
}

void Execution::deliver_outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Argument& output = outputs_[i];
    const Tensor& result = results_[i];
    if (!output.type.admits(result.shape())) {
      throw Error(fmt::format("output {} has shape {}, but is set as {}", i,
                              to_string(result.shape()), to_string(output.type.shape)));
    }
    if (result.data() != output.bytes.data() && result.bytes() != 0 &&
        result.bytes() <= output.bytes.size()) {
      std::memcpy(output.bytes.data(), result.data(), result.bytes());
    }
  }
}

void Execution::run(std::span<const Event> dependencies) {
  using Clock = std::chrono::steady_clock;
  has_results_ = false;
  nanoseconds_ = UINT64_MAX;
  try {
    for (const Event& dependency : dependencies) {
      require(dependency.wait() == 0, "an execution that this one depends on failed");
    }
    const Clock::time_point start = Clock::now();
    if (!is_connected_) connect();
    is_connected_ = true;
    session_.run(views_, results_);
    deliver_outputs();
    if (measures_timing_) nanoseconds_ = std::chrono::nanoseconds(Clock::now() - start).count();
  } catch (const std::exception& error) {
    phase_ = Phase::kCompleted;
    throw Failure(is_loop_timeout(error) ? Status::kMissedDeadline : Status::kOperationFailed,
                  error.what());
  }
  has_results_ = true;
  bool all_fit = true;
  for (size_t i = 0; i < outputs_.size(); ++i) all_fit &= fits(i);
  phase_ = Phase::kCompleted;
  require(all_fit, "an output's buffer is too small", Status::kOutputTooSmall);
}

void Execution::compute() {
  begin();
  run({});
}

Event Execution::start(std::vector<Event> dependencies) {
  begin();
  // The event keeps this closure. Were the dependencies left in it, it would keep theirs in turn.
  under_way_ = std::async(std::launch::async, [this, given = std::move(dependencies)]() mutable {
    const std::vector<Event> awaited = std::move(given);
    return result_of([&] { run(awaited); });
  });
  return Event(under_way_);
}

bool Execution::fits(size_t output) const {
  const std::span<std::byte> bytes = outputs_[output].bytes;
  return bytes.data() == nullptr || results_[output].bytes() <= bytes.size();
}

Execution::OutputShape Execution::output_shape(int32_t index) const {
  require_completed();
  require_state(has_results_, "the execution failed");
  return {item(results_, index).shape(), fits(index)};
}

uint64_t Execution::nanoseconds() const {
  require_completed();
  return nanoseconds_;
}

}  // namespace tenon::nnapi
