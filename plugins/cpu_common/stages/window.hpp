// The stage that runs a window kernel over each line of its output, for depthwise convolution and
// for pooling.
#pragma once

#include <string>
#include <vector>

#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/geometry.hpp"

namespace tenon::cpu {

class WindowStage {
 public:
  using Kernel = void (*)(const WindowArgs&);

  // `scales` are Scaling's.
  WindowStage(const KernelSet& kernels, Stage& stage, const Geometry& geometry, const Map& input,
              std::vector<float> scales);

  // For a kernel that needs no parameters.
  void add_piece(Stage& stage, Piece piece, Kernel kernel);
  // `parameters` holds header(channels) starts, as many high biases, and then the weights.
  void add_piece(Stage& stage, Piece piece, Kernel kernel, const Map& parameters,
                 bool has_high_bias);
  static int64_t header(int64_t channels) { return round_up(channels, kMaxLanes); }

  // Moves this object into the stage, and adds that.
  void finish(Lowering& lowering, const std::string& kind, Stage stage, Outlet outlet) &&;

  void operator()(const Job& job) const;

 private:
  struct Part {
    Piece piece;
    Kernel kernel;
    int parameters = -1;
    bool has_high_bias = false;
  };

  int lanes_;
  Geometry geometry_;
  Map input_;
  std::vector<float> scales_;
  std::vector<Part> parts_;
  std::optional<Outlet> outlet_;
  Scratch<Pointer> lines_;
};

}  // namespace tenon::cpu
