// REDUCE and ARG_REDUCE.
#include "plugins/gpu_common/operators/reduce.hpp"

#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/operators/team.hpp"

namespace tenon::gpu {
namespace {

// A second pass costs about as much as this many steps.
constexpr int64_t kStepsWorthAPass = 32;

constexpr std::string_view kFinishChunk = R"(
void finish(BOUND float4 v, int row, int column) {
  totals_write4(totals_at(row, column), p.columns - column, v);
}
)";

// The input as [rows, terms, columns].
View gather_terms(Lowering& lowering, const Node& node, uint32_t axes) {
  const Tensor x = node.input(0);
  const int last = x.rank() - 1;
  std::vector<int32_t> order;
  for (const uint32_t reduced : {0, 1}) {
    for (int axis = 0; axis < last; ++axis) {
      if ((axes >> axis & 1) == reduced) order.push_back(axis);
    }
  }
  order.push_back(last);
  const Tensor y = node.output();
  return lowering.reshaped(lowering.input(x).permuted(order),
                           {y.count() / y.dim(-1), x.count() / y.count(), y.dim(-1)});
}

// One pass over x [rows, terms, columns], in chunks of terms.
class Pass {
 public:
  Pass(const Lowering& lowering, const View& x, int64_t chunk_terms)
      : x_(x),
        chunk_terms_(chunk_terms),
        team_(lowering, x.dims[0] * chunks() * quads(), divide_up(chunk_terms, width()), quads()) {}

  // The terms in a chunk of a pass that should come first, or 0 if this one does as well alone.
  int64_t better_chunk() const {
    const int64_t round = team_.size() * width();
    const int64_t limit = team_.leaves_room() ? kStepsWorthAPass : Team::kMaxSteps;
    return chunk_terms_ > round * limit ? round * limit / 4 : 0;
  }
  int64_t chunks() const { return divide_up(x_.dims[1], chunk_terms_); }

  // It still lacks finish().
  Launch launch(TenonReduceKind kind, float factor) const {
    Launch launch = team_.launch("reduce", kind);
    launch.define("ALONG_ROWS", static_cast<int>(along_rows()));
    launch.reads("x", along_rows() ? *x_.reshaped({x_.dims[0], x_.dims[1]}) : x_);
    launch.divisor("quads", quads());
    launch.divisor("chunks", chunks());
    launch.integer("chunk_terms", chunk_terms_);
    launch.integer("terms", x_.dims[1]);
    launch.real("factor", factor);
    return launch;
  }

 private:
  bool along_rows() const { return x_.dims[2] == 1; }
  int64_t width() const { return along_rows() ? 4 : 1; }
  int64_t quads() const { return divide_up(x_.dims[2], 4); }

  View x_;
  int64_t chunk_terms_;
  Team team_;
};

}  // namespace

float mean_factor(const Node& node, int64_t count) {
  if (!is_codes(node.output())) return 1 / static_cast<float>(count);
  return numerics::mean_multiplier(node.input(0).codes().scale, node.output().codes().scale, count);
}

void add_reduction(Lowering& lowering, const Node& node, const TenonReduce& op) {
  View x = gather_terms(lowering, node, op.axes);
  const int64_t rows = x.dims[0];
  const int64_t columns = x.dims[2];
  float factor = 1;
  if (op.kind == TENON_REDUCE_SUM) factor = mean_factor(node, 1);
  if (op.kind == TENON_REDUCE_MEAN) factor = mean_factor(node, x.dims[1]);

  while (const int64_t chunk_terms = Pass(lowering, x, x.dims[1]).better_chunk()) {
    const Pass pass(lowering, x, chunk_terms);
    x = lowering.temporary({rows, pass.chunks(), columns});
    Launch launch = pass.launch(op.kind, 1);
    launch.writes("totals", *x.as_rows());
    launch.integer("columns", columns);
    launch.append(kFinishChunk);
    lowering.add(std::move(launch));
  }
  Launch launch = Pass(lowering, x, x.dims[1]).launch(op.kind, factor);
  Epilogue::of(lowering, node).attach(launch);
  lowering.add(std::move(launch));
}

void check_reduce(const Node& node) {
  const TenonReduceKind kind = node.attributes<TenonReduce>().kind;
  const bool is_extreme = kind == TENON_REDUCE_MAX || kind == TENON_REDUCE_MIN;
  const Tensor x = node.input(0);
  require(is_real(x) || (is_codes(x) && kind != TENON_REDUCE_PRODUCT) ||
              (is_small_integer(x) && is_extreme),
          "the GPU does not reduce this type in this way");
}

void lower_reduce(Lowering& lowering, const Node& node) {
  add_reduction(lowering, node, node.attributes<TenonReduce>());
}

void check_arg_reduce(const Node& node) {
  const Tensor x = node.input(0);
  require(is_real_or_codes(x) || is_small_integer(x), "the GPU does not compare this type");
  require(x.dim(node.attributes<TenonArgReduce>().axis) <= Team::kMaxWork,
          "the axis is too long for one work group");
}

void lower_arg_reduce(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonArgReduce>();
  const Tensor x = node.input(0);
  const int64_t terms = x.dim(op.axis);
  const int64_t inner = x.extent(op.axis + 1, x.rank());
  const int64_t lines = x.count() / terms;
  Launch launch = Team(lowering, lines, terms, inner).launch("arg_reduce");
  launch.reads("x", lowering.input(x, {lines / inner, terms, inner}));
  launch.writes("y", lowering.output(node.output(), {lines}));
  launch.divisor("inners", inner);
  launch.integer("terms", terms);
  launch.integer("greatest", static_cast<int>(op.kind == TENON_REDUCE_MAX));
  launch.integer("last", op.last);
  lowering.add(std::move(launch));
}

}  // namespace tenon::gpu
