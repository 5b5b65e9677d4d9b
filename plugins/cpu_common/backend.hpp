// The part of a CPU plugin's backend that is the same for every instruction set.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "plugins/cpu_common/program.hpp"

namespace tenon::cpu {

// An instruction set that a plugin has kernels for. Lists of them run from narrow to wide.
struct InstructionSet {
  std::string_view name;
  bool is_present;
  void (*add_kernels)(KernelSet&);
  void (*add_narrow_kernels)(KernelSet&) = add_kernels;  // see Machine
  void (*add_bfloat16_kernels)(KernelSet&) = nullptr;
};

// Later functions replace the kernels of earlier ones.
template <void (*... kAdd)(KernelSet&)>
void add_kernels(KernelSet& set) {
  (kAdd(set), ...);
}

class Backend {
 public:
  // Takes the last present set, up to the one that the option "max_isa" or else TENON_MAX_ISA
  // names. The option "precision" may allow bfloat16 products. The others are Tuning's.
  Backend(const TenonHost& host, std::span<const TenonOption> options,
          std::span<const InstructionSet> sets, const Machine& machine);

  static void check(const Node& node);
  // Rough rates for one AVX2 core. `tenon tune` measures instead.
  double estimate(const Node& node) const {
    return node.seconds_at(3e10, 3e10) / host_.thread_count;
  }
  plugin::Properties properties() const {
    return {.partition_seconds = 1e-6, .float_tolerance = float_tolerance_, .device = device_};
  }
  std::unique_ptr<Program> create(const plugin::Graph& graph) const {
    return std::make_unique<Program>(graph, host_, machine_, tuning_);
  }

 private:
  const TenonHost& host_;
  Machine machine_;
  Tuning tuning_;
  std::string device_;
  double float_tolerance_ = 0;
};

}  // namespace tenon::cpu
