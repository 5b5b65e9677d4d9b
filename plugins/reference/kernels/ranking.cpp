// Operators that pick the best elements.
#include "plugins/reference/arithmetic.hpp"
#include "plugins/reference/kernels.hpp"
#include "plugins/reference/walk.hpp"

namespace tenon::reference {
namespace {

// Boxes are opposite corners (y, x, y, x), in any order.
float intersection_over_union(const float* a, const float* b) {
  float area_a = 1;
  float area_b = 1;
  float intersection = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    area_a *= a_high - a_low;
    area_b *= b_high - b_low;
    intersection *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
  }
  return area_a > 0 && area_b > 0 ? intersection / (area_a + area_b - intersection) : 0;
}

struct Candidate {
  int64_t box;
  float score;
};

// Fills `kept` and `kept_scores` from candidates in order of position, and returns how many.
int64_t suppress(const TenonSuppression& op, const float* boxes, std::span<Candidate> candidates,
                 int64_t* kept, float* kept_scores) {
  int64_t count = 0;
  for (; count < op.limit && !candidates.empty(); ++count) {
    const Candidate best =
        *std::max_element(candidates.begin(), candidates.end(),
                          [](const Candidate& a, const Candidate& b) { return a.score < b.score; });
    kept[count] = best.box;
    kept_scores[count] = best.score;
    size_t left = 0;
    for (Candidate other : candidates) {
      const float overlap = intersection_over_union(boxes + 4 * best.box, boxes + 4 * other.box);
      if (other.box == best.box || overlap > op.overlap_threshold) continue;
      if (op.soft_sigma > 0) other.score *= std::exp(-0.5F / op.soft_sigma * overlap * overlap);
      if (other.score > op.score_threshold) candidates[left++] = other;
    }
    candidates = candidates.first(left);
  }
  return count;
}

}  // namespace

void emit_arg_reduce(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonArgReduce>();
  const AxisSplit split(node.input(0), op.axis);
  with_wide_type(node.input(0).type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, int64_t* y) {
          const auto beats = [&](T a, T b) {
            return op.kind == TENON_REDUCE_MAX ? is_above(a, b) : is_above(b, a);
          };
          for (int64_t line = 0; line < split.lines(); ++line) {
            const T* values = x + split.start(line);
            int64_t best = 0;
            for (int64_t i = 1; i < split.size; ++i) {
              const T value = values[i * split.inner];
              const T leader = values[best * split.inner];
              if (op.last != 0 ? !beats(leader, value) : beats(value, leader)) best = i;
            }
            y[line] = best;
          }
        },
        compiler.read<T>(node.input(0)), compiler.write<int64_t>(node.output()));
  });
}

void emit_top_k(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonTopK>();
  const AxisSplit rows(node.input(0), node.input(0).rank() - 1);
  with_wide_type(node.input(0).type(), [&]<class T>(T) {
    compiler.emit(
        [=](const T* x, T* y, int64_t* positions, int64_t* order) {
          const auto precedes = [&](int64_t a, int64_t b) {
            if (is_above(x[a], x[b])) return op.smallest == 0;
            return is_above(x[b], x[a]) ? op.smallest != 0 : a < b;
          };
          for (int64_t row = 0; row < rows.outer; ++row, x += rows.size) {
            std::iota(order, order + rows.size, 0);
            std::partial_sort(order, order + op.k, order + rows.size, precedes);
            for (int64_t i = 0; i < op.k; ++i) {
              *y++ = x[order[i]];
              *positions++ = order[i];
            }
          }
        },
        compiler.read<T>(node.input(0)), compiler.write<T>(node.output(0)),
        compiler.write<int64_t>(node.output(1)), compiler.temporary<int64_t>(rows.size));
  });
}

void emit_non_max_suppression(Compiler& compiler, const Node& node) {
  const auto op = node.attributes<TenonSuppression>();
  const int64_t classes = node.input(1).dim(0);
  const int64_t box_count = node.input(1).dim(1);
  compiler.emit(
      [=](const float* boxes, const float* scores, int64_t* kept, float* kept_scores,
          int64_t* counts, Candidate* candidates) {
        std::fill_n(kept, classes * op.limit, 0);
        std::fill_n(kept_scores, classes * op.limit, 0);
        for (int64_t c = 0; c < classes; ++c) {
          size_t size = 0;
          for (int64_t box = 0; box < box_count; ++box) {
            const float score = scores[c * box_count + box];
            if (score > op.score_threshold) candidates[size++] = {box, score};
          }
          counts[c] = suppress(op, boxes, {candidates, size}, kept + c * op.limit,
                               kept_scores + c * op.limit);
        }
      },
      compiler.read<float>(node.input(0)), compiler.read<float>(node.input(1)),
      compiler.write<int64_t>(node.output(0)), compiler.write<float>(node.output(1)),
      compiler.write<int64_t>(node.output(2)), compiler.temporary<Candidate>(box_count));
}

}  // namespace tenon::reference
