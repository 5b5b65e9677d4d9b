// A partition as launches on blocks of memory, before kernels are compiled and blocks are placed.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <tenon/plugin.hpp>

#include "plugins/gpu_common/launch.hpp"

namespace tenon::gpu {

// Working blocks that no launch touches take no memory.
struct Block {
  Role role = Role::kWorking;
  size_t bytes = 0;
  const Buffer* constant = nullptr;
};

// One way to do a step. Its launches are built only if it is tried.
struct Method {
  std::string name;
  std::function<std::vector<Launch>()> launches;
};

// One node's work, with whatever is fused into it, and the ways to do it.
struct Step {
  static Step of(Launch launch) {
    std::string kernel = launch.kernel();
    return {
        .methods = {{std::move(kernel), [only = std::move(launch)] { return std::vector{only}; }}}};
  }

  std::string name;
  int64_t multiply_accumulates = 0;
  // Equal for steps that are best done in the same way. Empty if there is only one.
  std::string problem;
  std::vector<Method> methods;  // the likeliest first
};

// A tensor that crosses the partition's edge, dense in a block of its own.
struct Edge {
  plugin::Tensor tensor;
  int32_t block = 0;
};

// An int32 in an output block: the run has failed unless it is 0.
struct Verdict {
  int32_t block = 0;
  std::string failure;
};

struct Pipeline {
  std::vector<Block> blocks;
  std::vector<Step> steps;  // in dependency order
  std::vector<Edge> inputs;
  std::vector<Edge> outputs;
  std::vector<Verdict> verdicts;
  std::vector<std::unique_ptr<Buffer>> tables;  // behind some of the constant blocks
};

}  // namespace tenon::gpu
