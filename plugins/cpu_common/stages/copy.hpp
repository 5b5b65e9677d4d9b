// Stages that move elements along straight lines.
#pragma once

#include <span>

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

// Copies blocks of `bytes` bytes over any nest of axes, outermost first. Reorders `axes`.
void copy_strided(const KernelSet& kernels, const std::byte* from, Pointer to, size_t bytes,
                  std::span<CopyAxis> axes);

// Between maps of one extent and format.
void add_copy(Lowering& lowering, const Map& from, const Map& to);

// A dense map of `dims`, where `from` holds `from_dims` and those differ only by being 1.
Map add_broadcast(Lowering& lowering, const Map& from, std::span<const int64_t> from_dims,
                  std::span<const int64_t> dims);
inline Map add_broadcast(Lowering& lowering, const Tensor& tensor, const Tensor& like) {
  return add_broadcast(lowering, lowering.input(tensor), tensor.dims(), like.dims());
}

}  // namespace tenon::cpu
