#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <tenon/tenon.hpp>

#include "frontends/nnapi/devices.hpp"

namespace tenon::nnapi {

class Compilation {
 public:
  // For no devices, Tenon chooses.
  Compilation(std::shared_ptr<const Program> program, std::span<const Device* const> devices);

  // Plans at once if the inputs' shapes are known, and otherwise leaves that to each execution.
  void finish();

  void require_unfinished() const;
  // The API allows timing and timeouts only then.
  bool has_one_device() const { return has_one_device_; }

  // These throw unless it is finished.
  const Session& session() const;
  const std::shared_ptr<const Graph>& graph() const;
  const OperandType& input(int64_t index) const;
  const OperandType& output(int64_t index) const;

 private:
  std::shared_ptr<const Program> program_;
  const Runtime* runtime_;
  bool has_one_device_;
  std::optional<Session> session_;
};

}  // namespace tenon::nnapi
