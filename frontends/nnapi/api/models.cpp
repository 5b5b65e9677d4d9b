// The entry points for models and memory.
#include "frontends/nnapi/api/api.hpp"
#include "frontends/nnapi/compilation.hpp"
#include "frontends/nnapi/memory.hpp"
#include "frontends/nnapi/model.hpp"

namespace tenon::nnapi {

struct ChannelScales {
  uint32_t axis;
  uint32_t count;
  const float* scales;
};

TENON_NNAPI int ANeuralNetworksModel_create(Model** model) {
  return create(model, [] { return Model(); });
}

TENON_NNAPI void ANeuralNetworksModel_free(Model* model) { delete model; }

TENON_NNAPI int ANeuralNetworksModel_addOperand(Model* model, const OperandDescription* type) {
  return result_of([&] { not_null(model).add_operand(not_null(type)); });
}

TENON_NNAPI int ANeuralNetworksModel_setOperandValue(Model* model, int32_t index,
                                                     const void* elements, size_t length) {
  return result_of([&] { not_null(model).set_value(index, elements, length); });
}

TENON_NNAPI int ANeuralNetworksModel_setOperandValueFromMemory(Model* model, int32_t index,
                                                               const Memory* memory, size_t offset,
                                                               size_t length) {
  return result_of([&] { not_null(model).set_value(index, not_null(memory), offset, length); });
}

TENON_NNAPI int ANeuralNetworksModel_setOperandValueFromModel(Model* model, int32_t index,
                                                              const Model* value) {
  return result_of([&] { not_null(model).set_value(index, not_null(value)); });
}

TENON_NNAPI int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    Model* model, int32_t index, const ChannelScales* channels) {
  return result_of([&] {
    const ChannelScales& given = not_null(channels);
    not_null(model).set_channel_scales(index, given.axis, array_of(given.scales, given.count));
  });
}

TENON_NNAPI int ANeuralNetworksModel_addOperation(Model* model, int32_t code, uint32_t input_count,
                                                  const uint32_t* inputs, uint32_t output_count,
                                                  const uint32_t* outputs) {
  return result_of([&] {
    not_null(model).add_operation(code, array_of(inputs, input_count),
                                  array_of(outputs, output_count));
  });
}

TENON_NNAPI int ANeuralNetworksModel_identifyInputsAndOutputs(Model* model, uint32_t input_count,
                                                              const uint32_t* inputs,
                                                              uint32_t output_count,
                                                              const uint32_t* outputs) {
  return result_of([&] {
    not_null(model).identify(array_of(inputs, input_count), array_of(outputs, output_count));
  });
}

// This only permits a lower precision, so float32 stays float32.
TENON_NNAPI int ANeuralNetworksModel_relaxComputationFloat32toFloat16(Model* model,
                                                                      bool /*allow*/) {
  return result_of([&] { not_null(model).require_unfinished(); });
}

TENON_NNAPI int ANeuralNetworksModel_finish(Model* model) {
  return result_of([&] { not_null(model).finish(); });
}

TENON_NNAPI int ANeuralNetworksMemory_createFromFd(size_t size, int protection, int file,
                                                   size_t offset, Memory** memory) {
  return create(memory, [&] { return Memory(size, protection, file, offset); });
}

TENON_NNAPI int ANeuralNetworksMemory_createFromDesc(const MemoryDescription* description,
                                                     Memory** memory) {
  return create(memory, [&] { return Memory(not_null(description).type()); });
}

TENON_NNAPI int ANeuralNetworksMemory_createFromAHardwareBuffer(const void* /*buffer*/,
                                                                Memory** memory) {
  return create(memory, []() -> Memory {
    throw Failure(Status::kUnmappable, "only Android has hardware buffers");
  });
}

TENON_NNAPI int ANeuralNetworksMemory_copy(const Memory* source, const Memory* destination) {
  return result_of([&] { not_null(destination).copy_from(not_null(source)); });
}

TENON_NNAPI void ANeuralNetworksMemory_free(Memory* memory) { delete memory; }

TENON_NNAPI int ANeuralNetworksMemoryDesc_create(MemoryDescription** description) {
  return create(description, [] { return MemoryDescription(); });
}

TENON_NNAPI void ANeuralNetworksMemoryDesc_free(MemoryDescription* description) {
  delete description;
}

TENON_NNAPI int ANeuralNetworksMemoryDesc_addInputRole(MemoryDescription* description,
                                                       const Compilation* compilation,
                                                       uint32_t index, float frequency) {
  return result_of(
      [&] { not_null(description).add_role(not_null(compilation).input(index), frequency); });
}

TENON_NNAPI int ANeuralNetworksMemoryDesc_addOutputRole(MemoryDescription* description,
                                                        const Compilation* compilation,
                                                        uint32_t index, float frequency) {
  return result_of(
      [&] { not_null(description).add_role(not_null(compilation).output(index), frequency); });
}

TENON_NNAPI int ANeuralNetworksMemoryDesc_setDimensions(MemoryDescription* description,
                                                        uint32_t rank, const uint32_t* sizes) {
  return result_of(
      [&] { not_null(description).set_dimensions(shape_of(array_of(sizes, rank).data(), rank)); });
}

TENON_NNAPI int ANeuralNetworksMemoryDesc_finish(MemoryDescription* description) {
  return result_of([&] { not_null(description).finish(); });
}

}  // namespace tenon::nnapi
