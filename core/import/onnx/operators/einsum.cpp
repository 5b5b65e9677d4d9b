// Einsum, as transposes and one matrix product for each further operand.
#include <algorithm>
#include <array>
#include <cctype>

#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

// One character for each axis: its letter, or a digit for those that an ellipsis stands for.
using Labels = std::string;

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kEllipsisLabels = "01234567";

bool has(std::string_view labels, char label) { return labels.find(label) != Labels::npos; }

// Those of `labels` that are in `others`, or that are not.
Labels filtered(Labels labels, std::string_view others, bool present) {
  std::erase_if(labels, [&](char label) { return has(others, label) != present; });
  return labels;
}

// `ellipsis_rank` is how many axes an ellipsis stands for. They align at the end, to broadcast.
Labels parse_term(std::string_view term, size_t ellipsis_rank) {
  Labels labels(term);
  const size_t ellipsis = labels.find(kEllipsis);
  if (ellipsis != Labels::npos) labels.erase(ellipsis, kEllipsis.size());
  require(std::ranges::all_of(labels, [](uint8_t letter) { return std::isalpha(letter) != 0; }),
          "\"{}\" is not a term of an equation", term);
  if (ellipsis != Labels::npos && ellipsis_rank <= kEllipsisLabels.size()) {
    labels.insert(ellipsis, kEllipsisLabels.substr(kEllipsisLabels.size() - ellipsis_rank));
  }
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parse_equation(Builder& b, std::string text, const Values& operands) {
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view rest = std::string_view(text).substr(0, arrow);
  require(std::ranges::count(rest, ',') + 1 == std::ssize(operands),
          "the equation \"{}\" is not for {} inputs", text, operands.size());
  Equation equation;
  Labels all;
  for (const Value x : operands) {
    const std::string_view term = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(term.size() + 1, rest.size()));
    const size_t rank = b.rank(x);
    all += equation.inputs.emplace_back(parse_term(term, rank + kEllipsis.size() - term.size()));
    require(equation.inputs.back().size() == rank, "\"{}\" does not fit a tensor of rank {}", term,
            rank);
  }
  const Labels broadcast = filtered(Labels(kEllipsisLabels), all, true);
  if (arrow != std::string::npos) {
    equation.output = parse_term(text.substr(arrow + 2), broadcast.size());
  } else {
    equation.output = broadcast;
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (std::ranges::count(all, letter) == 1) equation.output += letter;
    }
  }
  for (const char label : equation.output) {
    require(has(all, label) && std::ranges::count(equation.output, label) == 1,
            "the output's '{}' must be in an input, and not repeated", label);
  }
  return equation;
}

struct Term {
  Value value;
  Labels labels;  // distinct
};

class Contraction {
 public:
  explicit Contraction(Builder& b) : b_(b) { sizes_.fill(1); }

  // Drops axes of size 1, which is how they broadcast, and takes diagonals for repeated labels.
  Term operand(Value x, const Labels& labels) {
    Term term{squeeze(b_, x), ""};
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const int64_t size = b_.shape(x)[axis];
      if (size == 1) continue;
      int64_t& known = sizes_[static_cast<uint8_t>(labels[axis])];
      require(known == 1 || known == size, "'{}' has sizes {} and {}", labels[axis], known, size);
      known = size;
      term.labels += labels[axis];
    }
    for (size_t i = 0; i < term.labels.size();) {
      const size_t twin = term.labels.find(term.labels[i], i + 1);
      if (twin == Labels::npos) {
        ++i;
        continue;
      }
      const Value pairs = move_axis(b_, move_axis(b_, term.value, i, 0), twin, 1);
      const Value steps = iota(b_, b_.dim(pairs, 0));
      term.value = move_axis(b_, b_.gather_nd(pairs, stack(b_, {steps, steps}, 1)), 0, i);
      term.labels.erase(twin, 1);
    }
    return term;
  }

  // Sums over the labels that are not `needed`.
  Term summed(const Term& term, const Labels& needed) {
    const Axes axes = positions(term, filtered(term.labels, needed, false));
    return {b_.reduce(TENON_REDUCE_SUM, term.value, axes, false),
            filtered(term.labels, needed, true)};
  }

  Term product(Term x, Term y, const Labels& needed) {
    x = summed(x, y.labels + needed);
    y = summed(y, x.labels + needed);
    const Labels shared = filtered(x.labels, y.labels, true);
    const Labels batch = filtered(shared, needed, true);
    const Labels depth = filtered(shared, needed, false);
    const Labels rows = filtered(x.labels, shared, false);
    const Labels columns = filtered(y.labels, shared, false);
    const auto matrices = [&](const Term& term, const Labels& first, const Labels& second) {
      Shape shape{element_count(shape_of(first)), element_count(shape_of(second))};
      if (!batch.empty()) shape.insert(shape.begin(), element_count(shape_of(batch)));
      return b_.reshape(arranged(term, batch + first + second), shape);
    };
    const Labels labels = batch + rows + columns;
    const Value product = b_.matmul(matrices(x, rows, depth), matrices(y, depth, columns));
    return {b_.reshape(product, shape_of(labels)), labels};
  }

  // `labels` are the term's, in any order, and perhaps some of size 1.
  Value arranged(const Term& term, const Labels& labels) {
    const Axes order = positions(term, filtered(labels, term.labels, true));
    return b_.reshape(b_.transpose(term.value, order), shape_of(labels));
  }

 private:
  static Axes positions(const Term& term, const Labels& labels) {
    Axes axes;
    for (const char label : labels) axes.push_back(static_cast<int64_t>(term.labels.find(label)));
    return axes;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const uint8_t label : labels) shape.push_back(sizes_[label]);
    return shape;
  }

  Builder& b_;
  std::array<int64_t, UINT8_MAX + 1> sizes_;
};

Values einsum(Builder& b, const Call& c) {
  const Equation equation = parse_equation(b, std::string(c->text("equation")), c.inputs());
  Contraction contraction(b);
  Term result = contraction.operand(c[0], equation.inputs[0]);
  for (size_t i = 1; i < equation.inputs.size(); ++i) {
    Labels needed = equation.output;
    for (size_t later = i + 1; later < equation.inputs.size(); ++later)
      needed += equation.inputs[later];
    result = contraction.product(result, contraction.operand(c[i], equation.inputs[i]), needed);
  }
  return {contraction.arranged(contraction.summed(result, equation.output), equation.output)};
}

constexpr size_t kMaxOperands = 64;

constexpr Operator kOperators[] = {{"Einsum", 12, kMaxOperands, widened<einsum>, "equation"}};

}  // namespace

Family einsum_operators() { return kOperators; }

}  // namespace tenon::onnx
