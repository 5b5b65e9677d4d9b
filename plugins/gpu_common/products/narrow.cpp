#include "plugins/gpu_common/products/narrow.hpp"

namespace tenon::gpu {

bool NarrowConvolution::suits(const Node& node) {
  const int64_t groups = node.attributes<TenonConv>().groups;
  const int64_t width = node.output().dim(-1) / groups;
  return groups > 1 && (width % 4 != 0 || node.input(1).dim(-1) < 4);
}

NarrowConvolution::NarrowConvolution(Lowering& lowering, const Node& node)
    : window_(lowering, node),
      filters_(filters_by_tap(lowering, node)),
      pixels_(node.output().count() / node.output().dim(-1)),
      group_depth_(node.input(1).dim(-1)),
      group_width_(node.output().dim(-1) / node.attributes<TenonConv>().groups),
      completion_(lowering, node) {}

Launch NarrowConvolution::launch() const {
  Launch launch("narrow");
  completion_.define_sums(launch);
  attach_sum(launch);
  completion_.epilogue.attach(launch);
  launch.cover_quads({pixels_, filters_.dims[1]});
  return launch;
}

bool NarrowConvolution::can_feed(bool exact) const {
  return is_depthwise() && window_.small_side() != 0 && window_.source().has_aligned_quads() &&
         filters_.has_aligned_quads() && completion_.exact == exact;
}

void NarrowConvolution::attach_as_feed(Launch& launch) const {
  attach_sum(launch);
  completion_.epilogue.attach_as_feed(launch);
}

void NarrowConvolution::attach_sum(Launch& launch) const {
  window_.attach(launch);
  launch.define("DEPTHWISE", static_cast<int>(is_depthwise()));
  launch.define("SIDE", is_depthwise() ? window_.small_side() : 0);
  launch.reads("filters", filters_);
  if (!completion_.exact) launch.reads("filter_bias", completion_.bias);
  launch.integer("channels", filters_.dims[1]);
  if (!is_depthwise()) {
    launch.integer("group_depth", group_depth_);
    launch.divisor("group_width", group_width_);
  }
  launch.include("narrow_sum");
}

}  // namespace tenon::gpu
