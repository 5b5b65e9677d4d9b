#include "plugins/gpu_common/products/product.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

#include "plugins/gpu_common/context.hpp"
#include "plugins/gpu_common/products/matrix_probe.hpp"

namespace tenon::gpu {
namespace {

// Sizes that agree in their three leading bits share a tuning.
int64_t coarse(int64_t size) {
  const int dropped =
      std::max(0, static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) - 3);
  return size >> dropped << dropped;
}

class Product {
 public:
  Product(Lowering& lowering, const Node& node, Operands operands)
      : context_(lowering.context), in_(std::move(operands)), completion_(lowering, node) {
    in_.problem.is_ragged = !source().has_aligned_quads();
  }

  const Problem& problem() const { return in_.problem; }
  // The result as [rows, columns rounded up to quads].
  Dims padded_dims() const;
  std::string label() const;
  // `partials` is [splits, padded dims...] if the tiling splits the depth.
  std::vector<Launch> launches(const Tiling& tiling, const std::optional<View>& partials) const;

 private:
  const View& source() const { return in_.window ? in_.window->source() : in_.a; }
  // Of A: the run of the depth that lies together.
  int64_t channels() const { return problem().depth / (in_.window ? in_.window->taps() : 1); }

  void attach_operands(Launch& launch, const Tiling& tiling) const;
  void attach_loop(Launch& launch, const Tiling& tiling) const;
  void attach_grid(Launch& launch, const Tiling& tiling) const;
  Launch merge(const View& partials) const;

  const Context& context_;
  Operands in_;
  Completion completion_;
};

Dims Product::padded_dims() const {
  const Tensor& result = completion_.epilogue.tensor();
  return {result.count() / result.dim(-1), round_up(result.dim(-1), 4)};
}

std::string Product::label() const {
  const Problem& p = problem();
  std::string text = fmt::format("{}x{}x{}x{} {}", coarse(p.batches), coarse(p.rows),
                                 coarse(p.depth), coarse(p.width),
                                 completion_.exact         ? "int8"
                                 : context_.options.halves ? "fp16"
                                                           : "fp32");
  if (in_.window) text += ", " + in_.window->label();
  if (in_.feed) text += ", after " + in_.feed->window().label();
  if (p.is_ragged) text += ", ragged";
  if (!in_.is_packed) text += ", unpacked";
  if (p.has_fragments) text += ", matrices";
  return text;
}

std::vector<Launch> Product::launches(const Tiling& tiling,
                                      const std::optional<View>& partials) const {
  Launch launch("product", tiling.tile.threads());
  completion_.define_sums(launch);
  attach_operands(launch, tiling);
  attach_loop(launch, tiling);
  attach_grid(launch, tiling);
  if (!completion_.exact) launch.reads("bias", completion_.bias);
  launch.define("SPLIT", static_cast<int>(partials.has_value()));
  if (partials) {
    launch.writes("partials", *partials);
  } else {
    completion_.epilogue.attach(launch);
  }

  std::vector<Launch> all;
  if (in_.feed && !tiling.is_fed) all.push_back(in_.feed->launch());
  all.push_back(std::move(launch));
  if (partials) all.push_back(merge(*partials));
  return all;
}

void Product::attach_operands(Launch& launch, const Tiling& tiling) const {
  const bool is_batched = problem().batches > 1;
  launch.define("FED", static_cast<int>(tiling.is_fed));
  launch.define("WINDOWED", static_cast<int>(in_.window.has_value()));
  launch.define("BATCHED", static_cast<int>(is_batched));
  launch.define("PACKED", static_cast<int>(in_.is_packed));
  launch.define("WHOLE_QUADS", static_cast<int>(channels() % 4 == 0));
  if (tiling.is_fed) {
    in_.feed->attach_as_feed(launch);
  } else if (in_.window) {
    in_.window->attach(launch);
    launch.divisor("channels", channels());
  } else {
    launch.reads("source", in_.a);
  }
  launch.reads("weights", tiling.tile.loop == Loop::kMatrix ? in_.fragments : in_.b);
  launch.integer("rows", problem().rows);
  launch.integer("depth", problem().depth);
  launch.integer("width", problem().width);
  if (is_batched) {
    launch.divisor("inner_batches", in_.inner_batches);
    launch.integer("batch_rows", in_.window ? 0 : problem().rows);
    launch.integer("batch_columns", in_.window ? problem().width : 0);
  }
  launch.include("operands");
}

void Product::attach_loop(Launch& launch, const Tiling& tiling) const {
  const Tile& tile = tiling.tile;
  launch.define("DOWN", tile.down);
  launch.define("ACROSS", tile.across);
  launch.define("SLICES", tile.slices);
  launch.define("ROWS", tile.rows);
  launch.define("QUADS", tile.quads);
  launch.define("STEPS", tile.steps);
  launch.include("tile");

  auto room = static_cast<int64_t>(context_.traits().shared_bytes / 16);
  if (tile.loop == Loop::kMatrix) {
    const bool has_octets = source().storage == Storage::kHalf && source().has_aligned_runs(8);
    launch.define("WHOLE_OCTETS", static_cast<int>(has_octets && !tiling.is_fed));
    room -= attach_matrices(launch, context_, tile.threads());
    launch.include("loop_matrix");
  } else if (tile.loop == Loop::kDirect) {
    launch.include("loop_direct");
  } else {
    launch.define("STAGES_B", static_cast<int>(tile.loop == Loop::kStaged));
    launch.include("loop_staged");
  }

  const int64_t passes = divide_up(tile.cells(), std::max<int64_t>(1, room / tile.threads()));
  const int64_t pass_cells = tile.slices == 1 ? 0 : divide_up(tile.cells(), passes);
  launch.define("PASS_CELLS", pass_cells);
  if (const int64_t quads = std::max<int64_t>(tile.staged_quads(), pass_cells * tile.threads())) {
    launch.shared(completion_.exact ? "int4" : "float4", "pool", quads);
  }
}

void Product::attach_grid(Launch& launch, const Tiling& tiling) const {
  const int64_t across = divide_up(problem().width, tiling.tile.width());
  const int64_t down = divide_up(problem().rows, tiling.tile.height());
  const int64_t splits = divide_up(problem().depth, tiling.span);
  launch.divisor("tiles_across", across);
  if (problem().batches * splits > 1) {
    launch.divisor("tiles_down", down);
    launch.divisor("splits", splits);
    launch.integer("span", tiling.span);
  }
  launch.set_groups(across * down * splits * problem().batches);
}

Launch Product::merge(const View& partials) const {
  Launch launch("merge");
  completion_.define_sums(launch);
  completion_.epilogue.attach(launch);
  launch.reads("partials", partials);
  launch.integer("splits", partials.dims[0]);
  launch.cover_quads(padded_dims());
  return launch;
}

}  // namespace

void add_product(Lowering& lowering, const Node& node, Operands operands) {
  Step step;
  step.multiply_accumulates =
      node.multiply_accumulates() + (operands.feed ? operands.feed->multiply_accumulates() : 0);
  const auto shared = std::make_shared<const Product>(lowering, node, std::move(operands));
  step.problem = shared->label();
  for (const Tiling& tiling : rank_tilings(shared->problem(), lowering.context.traits())) {
    std::optional<View> partials;
    if (const int64_t splits = divide_up(shared->problem().depth, tiling.span); splits > 1) {
      const Dims dims = shared->padded_dims();
      partials = lowering.temporary({splits, dims[0], dims[1]});
    }
    step.methods.push_back({tiling.name, [=] { return shared->launches(tiling, partials); }});
  }
  lowering.add(std::move(step));
}

}  // namespace tenon::gpu
