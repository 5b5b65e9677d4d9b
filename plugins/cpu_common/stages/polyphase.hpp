// A float convolution of stride 2, as one of stride 1 over pixels that each hold a 2x2 block of the
// padded input. Its window is half as wide, and so suits Winograd's method.
#pragma once

#include <optional>
#include <vector>

#include "plugins/cpu_common/lowering.hpp"
#include "plugins/cpu_common/stages/geometry.hpp"

namespace tenon::cpu {

class Polyphase {
 public:
  // Nothing unless both axes have a stride of 2. Blocks are padded to at least `lanes` channels.
  static std::optional<Polyphase> of(const Geometry& strided, int64_t channels, int64_t lanes);

  // Over the blocks.
  const Geometry& geometry() const { return geometry_; }
  Extent blocks() const {
    return {geometry_.images * geometry_.rows.in_size, geometry_.columns.in_size, block_channels_};
  }
  double cycles() const;
  // For each weight of a window of blocks, its place in the filter's row, or -1 for zero.
  std::vector<int64_t> weight_order() const;

  Map add_blocks(Lowering& lowering, const Map& input) const;

 private:
  Polyphase(const Geometry& strided, int64_t channels, int64_t lanes);

  void copy_row(const KernelSet& kernels, const Job& job, int64_t y) const;

  Geometry strided_;
  Geometry geometry_;
  int64_t channels_;
  int64_t block_channels_;
};

}  // namespace tenon::cpu
