// The entry points for devices and compilations.
#include <algorithm>

#include "frontends/nnapi/api/api.hpp"
#include "frontends/nnapi/compilation.hpp"
#include "frontends/nnapi/model.hpp"

namespace tenon::nnapi {
namespace {

constexpr uint32_t kCacheLine = 64;

std::span<const Device* const> one_or_more(const Device* const* chosen, uint32_t count) {
  const std::span given(&not_null(chosen), count);
  require(count != 0, "there must be at least one device");
  return given;
}

// A preference, priority, timeout or cache is a hint that Tenon checks and has no use for.
int take_hint(const Compilation* compilation, bool is_valid, std::string_view rule) {
  return result_of([&] {
    not_null(compilation).require_unfinished();
    require(is_valid, rule);
  });
}

using Port = const OperandType& (Compilation::*)(int64_t) const;

int answer_for(const Compilation* compilation, Port port, uint32_t index, uint32_t* answer,
               uint32_t value) {
  return result_of([&] {
    uint32_t& stored = not_null(answer);
    (not_null(compilation).*port)(index);
    stored = value;
  });
}

}  // namespace

TENON_NNAPI int64_t ANeuralNetworks_getRuntimeFeatureLevel() { return kFeatureLevel; }

TENON_NNAPI int ANeuralNetworks_getDeviceCount(uint32_t* count) {
  return result_of([&] { not_null(count) = static_cast<uint32_t>(devices().size()); });
}

TENON_NNAPI int ANeuralNetworks_getDevice(uint32_t index, const Device** device) {
  return result_of([&] { not_null(device) = &item(devices(), index); });
}

TENON_NNAPI int ANeuralNetworksDevice_getName(const Device* device, const char** name) {
  return result_of([&] { not_null(name) = not_null(device).name.c_str(); });
}

TENON_NNAPI int ANeuralNetworksDevice_getVersion(const Device* device, const char** version) {
  return result_of([&] { not_null(version) = not_null(device).version.c_str(); });
}

TENON_NNAPI int ANeuralNetworksDevice_getType(const Device* device, int32_t* type) {
  return result_of([&] { not_null(type) = static_cast<int32_t>(not_null(device).type); });
}

TENON_NNAPI int ANeuralNetworksDevice_getFeatureLevel(const Device* device, int64_t* level) {
  return result_of([&] {
    not_null(device);
    not_null(level) = kFeatureLevel;
  });
}

TENON_NNAPI int ANeuralNetworksDevice_wait(const Device* device) {
  return result_of([&] { runtime_on({&device, 1}); });
}

TENON_NNAPI int ANeuralNetworksModel_getSupportedOperationsForDevices(const Model* model,
                                                                      const Device* const* chosen,
                                                                      uint32_t count,
                                                                      bool* supported) {
  return result_of([&] {
    bool* answers = &not_null(supported);
    const Program& program = *not_null(model).program();
    std::ranges::transform(refusals(runtime_on(one_or_more(chosen, count)), program), answers,
                           [](const std::string& reason) { return reason.empty(); });
  });
}

TENON_NNAPI int ANeuralNetworksCompilation_create(const Model* model, Compilation** compilation) {
  return create(compilation, [&] { return Compilation(not_null(model).program(), {}); });
}

TENON_NNAPI int ANeuralNetworksCompilation_createForDevices(const Model* model,
                                                            const Device* const* chosen,
                                                            uint32_t count,
                                                            Compilation** compilation) {
  return create(compilation,
                [&] { return Compilation(not_null(model).program(), one_or_more(chosen, count)); });
}

TENON_NNAPI void ANeuralNetworksCompilation_free(Compilation* compilation) { delete compilation; }

TENON_NNAPI int ANeuralNetworksCompilation_setPreference(Compilation* compilation,
                                                         int32_t preference) {
  return take_hint(compilation, preference >= 0 && preference <= 2, "there is no such preference");
}

TENON_NNAPI int ANeuralNetworksCompilation_setPriority(Compilation* compilation, int priority) {
  return take_hint(compilation, priority == 90 || priority == 100 || priority == 110,
                   "there is no such priority");
}

TENON_NNAPI int ANeuralNetworksCompilation_setTimeout(Compilation* compilation,
                                                      uint64_t /*nanoseconds*/) {
  return take_hint(compilation, compilation != nullptr && compilation->has_one_device(),
                   "a timeout needs a compilation for exactly one device");
}

TENON_NNAPI int ANeuralNetworksCompilation_setCaching(Compilation* compilation, const char* folder,
                                                      const uint8_t* token) {
  return result_of([&] {
    not_null(folder);
    not_null(token);
    not_null(compilation).require_unfinished();
  });
}

TENON_NNAPI int ANeuralNetworksCompilation_finish(Compilation* compilation) {
  return result_of([&] { not_null(compilation).finish(); });
}

TENON_NNAPI int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput(
    const Compilation* compilation, uint32_t index, uint32_t* alignment) {
  return answer_for(compilation, &Compilation::input, index, alignment, kCacheLine);
}

TENON_NNAPI int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput(
    const Compilation* compilation, uint32_t index, uint32_t* alignment) {
  return answer_for(compilation, &Compilation::output, index, alignment, kCacheLine);
}

TENON_NNAPI int ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput(
    const Compilation* compilation, uint32_t index, uint32_t* padding) {
  return answer_for(compilation, &Compilation::input, index, padding, 1);
}

TENON_NNAPI int ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput(
    const Compilation* compilation, uint32_t index, uint32_t* padding) {
  return answer_for(compilation, &Compilation::output, index, padding, 1);
}

}  // namespace tenon::nnapi
