// The entry points for executions, bursts and events.
#include <algorithm>

#include "frontends/nnapi/api/api.hpp"
#include "frontends/nnapi/execution.hpp"

namespace tenon::nnapi {

// A compilation's session already keeps all that a run of executions could share.
struct Burst {
  const Compilation* compilation;
};

namespace {

// Shows the shape of a tensor output, and then fails if its buffer was too small for it.
template <class Show>
int show_output_shape(const Execution* execution, int32_t index, const Show& show) {
  return result_of([&] {
    const Execution::OutputShape shape = not_null(execution).output_shape(index);
    show(shape.sizes);
    require(shape.fits, "the output's buffer is too small", Status::kOutputTooSmall);
  });
}

}  // namespace

TENON_NNAPI int ANeuralNetworksExecution_create(const Compilation* compilation,
                                                Execution** execution) {
  return create(execution, [&] { return Execution(not_null(compilation)); });
}

TENON_NNAPI void ANeuralNetworksExecution_free(Execution* execution) { delete execution; }

TENON_NNAPI int ANeuralNetworksExecution_setInput(Execution* execution, int32_t index,
                                                  const OperandDescription* type,
                                                  const void* buffer, size_t length) {
  return result_of(
      [&] { not_null(execution).set_input(index, type, {buffer, nullptr, 0, length}); });
}

TENON_NNAPI int ANeuralNetworksExecution_setOutput(Execution* execution, int32_t index,
                                                   const OperandDescription* type, void* buffer,
                                                   size_t length) {
  return result_of(
      [&] { not_null(execution).set_output(index, type, {buffer, nullptr, 0, length}); });
}

TENON_NNAPI int ANeuralNetworksExecution_setInputFromMemory(Execution* execution, int32_t index,
                                                            const OperandDescription* type,
                                                            const Memory* memory, size_t offset,
                                                            size_t length) {
  return result_of([&] {
    not_null(execution).set_input(index, type, {nullptr, &not_null(memory), offset, length});
  });
}

TENON_NNAPI int ANeuralNetworksExecution_setOutputFromMemory(Execution* execution, int32_t index,
                                                             const OperandDescription* type,
                                                             const Memory* memory, size_t offset,
                                                             size_t length) {
  return result_of([&] {
    not_null(execution).set_output(index, type, {nullptr, &not_null(memory), offset, length});
  });
}

TENON_NNAPI int ANeuralNetworksExecution_setReusable(Execution* execution, bool reusable) {
  return result_of([&] { not_null(execution).set_reusable(reusable); });
}

TENON_NNAPI int ANeuralNetworksExecution_enableInputAndOutputPadding(Execution* execution,
                                                                     bool enable) {
  return result_of([&] { not_null(execution).allow_padding(enable); });
}

TENON_NNAPI int ANeuralNetworksExecution_setMeasureTiming(Execution* execution, bool measure) {
  return result_of([&] { not_null(execution).measure_timing(measure); });
}

// The API lets a device run on past this, and Tenon does.
TENON_NNAPI int ANeuralNetworksExecution_setTimeout(Execution* execution,
                                                    uint64_t /*nanoseconds*/) {
  return result_of([&] { not_null(execution).require_device_setting(); });
}

TENON_NNAPI int ANeuralNetworksExecution_setLoopTimeout(Execution* execution,
                                                        uint64_t nanoseconds) {
  return result_of([&] { not_null(execution).set_loop_timeout(nanoseconds); });
}

TENON_NNAPI uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return kDefaultLoopTimeout.count(); }
TENON_NNAPI uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return kLongestLoopTimeout.count(); }

TENON_NNAPI int ANeuralNetworksExecution_compute(Execution* execution) {
  return result_of([&] { not_null(execution).compute(); });
}

TENON_NNAPI int ANeuralNetworksExecution_startCompute(Execution* execution, Event** event) {
  return create(event, [&] { return not_null(execution).start({}); });
}

TENON_NNAPI int ANeuralNetworksExecution_startComputeWithDependencies(
    Execution* execution, const Event* const* dependencies, uint32_t count, uint64_t timeout,
    Event** event) {
  return create(event, [&] {
    require(not_null(execution).has_known_output_shapes(),
            "an execution with dependencies needs all the dimensions of its outputs");
    require(timeout == 0 || execution->has_one_device(),
            "a timeout needs a compilation for exactly one device");
    std::vector<Event> awaited;
    for (const Event* each : array_of(dependencies, count)) awaited.push_back(not_null(each));
    return execution->start(std::move(awaited));
  });
}

TENON_NNAPI int ANeuralNetworksBurst_create(const Compilation* compilation, Burst** burst) {
  return create(burst, [&] {
    not_null(compilation).session();
    return Burst{compilation};
  });
}

TENON_NNAPI void ANeuralNetworksBurst_free(Burst* burst) { delete burst; }

TENON_NNAPI int ANeuralNetworksExecution_burstCompute(Execution* execution, const Burst* burst) {
  return result_of([&] {
    require(not_null(execution).belongs_to(not_null(burst).compilation),
            "the burst and the execution are of different compilations");
    execution->compute();
  });
}

TENON_NNAPI int ANeuralNetworksExecution_getOutputOperandRank(const Execution* execution,
                                                              int32_t index, uint32_t* rank) {
  return show_output_shape(execution, index, [&](std::span<const int64_t> sizes) {
    not_null(rank) = static_cast<uint32_t>(sizes.size());
  });
}

TENON_NNAPI int ANeuralNetworksExecution_getOutputOperandDimensions(const Execution* execution,
                                                                    int32_t index,
                                                                    uint32_t* dimensions) {
  return show_output_shape(execution, index, [&](std::span<const int64_t> sizes) {
    require(!sizes.empty(), "a scalar has no dimensions");
    std::ranges::copy(sizes, &not_null(dimensions));
  });
}

// All four of the API's durations are the run's own.
TENON_NNAPI int ANeuralNetworksExecution_getDuration(const Execution* execution, int32_t which,
                                                     uint64_t* nanoseconds) {
  return result_of([&] {
    require(which >= 0 && which <= 3, "there is no such duration");
    not_null(nanoseconds) = not_null(execution).nanoseconds();
  });
}

TENON_NNAPI int ANeuralNetworksEvent_createFromSyncFenceFd(int fence, Event** event) {
  return create(event, [&] { return Event::from_fence(fence); });
}

TENON_NNAPI int ANeuralNetworksEvent_getSyncFenceFd(const Event* event, int* fence) {
  return result_of([&] {
    not_null(fence) = -1;
    *fence = not_null(event).duplicate_fence();
  });
}

TENON_NNAPI int ANeuralNetworksEvent_wait(const Event* event) {
  return event == nullptr ? static_cast<int>(Status::kUnexpectedNull) : event->wait();
}

TENON_NNAPI void ANeuralNetworksEvent_free(Event* event) {
  if (event != nullptr && !event->is_fence()) event->wait();
  delete event;
}

}  // namespace tenon::nnapi
