#pragma once

#include <memory>
#include <span>

#include "frontends/nnapi/graph.hpp"

namespace tenon::nnapi {

class Memory;

// A model under construction. Each method checks what the API says that it must.
class Model {
 public:
  void add_operand(const OperandDescription& description);
  // Copies a small value, and keeps a pointer to a large one. Null with length 0 omits the operand.
  void set_value(int32_t index, const void* elements, size_t length);
  void set_value(int32_t index, const Memory& memory, size_t offset, size_t length);
  void set_value(int32_t index, const Model& model);
  void set_channel_scales(int32_t index, uint32_t axis, std::span<const float> scales);
  void add_operation(int32_t code, std::span<const uint32_t> inputs,
                     std::span<const uint32_t> outputs);
  void identify(std::span<const uint32_t> inputs, std::span<const uint32_t> outputs);
  void finish();

  void require_unfinished() const;
  // Throws unless it is finished.
  const std::shared_ptr<const Program>& program() const;

 private:
  Operand& operand(int64_t index);
  Operand& settable_operand(int32_t index);
  void set_constant(int32_t index, std::span<const std::byte> elements,
                    std::shared_ptr<const void> storage);

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::shared_ptr<const Program> program_;
};

}  // namespace tenon::nnapi
