// LSTM, GRU, FOURIER and NON_MAX_SUPPRESSION.
#include <cmath>

#include "core/graph/operators/schema.hpp"

namespace tenon {

using namespace graph;

namespace {

Value operand(State& state, Value x, const Form& form, std::string_view role) {
  require(state.tensor(x).shape == form.shape, "{} {} must have shape {}", role, state.tensor(x),
          form.shape);
  return store(state, floats(state, x, role), form.encoding);
}

// The operands that the recurrent cells share, all of one float type.
struct Cell {
  Cell(State& state, int64_t gates, Value given_projected, Value given_weights)
      : projected(floats(state, given_projected, "the projected input")) {
    const GraphTensor& in = state.tensor(projected);
    require(in.rank() == 3 && in.shape[2] % gates == 0,
            "the projected input {} must be [steps, batch, {} * units]", in, gates);
    const int64_t units = in.shape[2] / gates;
    weights =
        operand(state, given_weights, {in.type(), {in.shape[2], units}}, "the recurrent weights");
    state_form = {in.type(), {in.shape[1], units}};
    history = {in.type(), {in.shape[0], in.shape[1], units}};
  }

  Value projected;
  Value weights;
  Form state_form;
  Form history;
};

Operation recurrent(TenonOp op, const TenonRecurrent& given) {
  return operation(
      op, TenonRecurrent{given.reverse != 0 ? 1 : 0, given.cell_clip > 0 ? given.cell_clip : 0});
}

}  // namespace

std::array<Value, 3> Builder::lstm(Value projected, Value weights, Value h, Value c,
                                   const TenonRecurrent& op) {
  const Cell cell(*state_, 4, projected, weights);
  h = operand(*state_, h, cell.state_form, "the hidden state");
  c = operand(*state_, c, cell.state_form, "the cell state");
  if (cell.history.count() == 0) return {state_->add_literal(cell.history, nullptr), h, c};
  return emit_all<3>(*state_, recurrent(TENON_OP_LSTM, op), {cell.projected, cell.weights, h, c},
                     {cell.history, cell.state_form, cell.state_form});
}

std::array<Value, 2> Builder::gru(Value projected, Value weights, Value bias, Value h,
                                  const TenonRecurrent& op) {
  const Cell cell(*state_, 3, projected, weights);
  h = operand(*state_, h, cell.state_form, "the hidden state");
  if (bias) bias = operand(*state_, bias, {type(h), {dim(projected, 2)}}, "the recurrent bias");
  if (cell.history.count() == 0) return {state_->add_literal(cell.history, nullptr), h};
  return emit_all<2>(*state_, recurrent(TENON_OP_GRU, op), {cell.projected, cell.weights, bias, h},
                     {cell.history, cell.state_form});
}

Value Builder::fourier(Value x, bool inverse) {
  x = floats(*state_, x, "a Fourier transform's input");
  const GraphTensor& in = state_->tensor(x);
  require(in.rank() >= 2 && in.shape.back() == 2, "{} must be [..., points, 2]", in);
  return emit(*state_, operation(TENON_OP_FOURIER, TenonFourier{inverse ? 1 : 0}), {x}, in);
}

std::array<Value, 3> Builder::non_max_suppression(Value boxes, Value scores,
                                                  const TenonSuppression& op) {
  require(rank(scores) == 2, "the scores {} must be [classes, boxes]", state_->tensor(scores));
  require(op.limit >= 0, "the limit of {} boxes is negative", op.limit);
  require(
      !std::isnan(op.overlap_threshold) && !std::isnan(op.score_threshold) && op.soft_sigma >= 0,
      "a suppression threshold is NaN, or its sigma is negative");
  const int64_t classes = dim(scores, 0);
  const int64_t candidates = dim(scores, 1);
  boxes = operand(*state_, boxes, {TENON_FLOAT32, {candidates, 4}}, "the boxes");
  scores = operand(*state_, scores, {TENON_FLOAT32, shape(scores)}, "the scores");
  const std::array<Form, 3> outputs{{{TENON_INT32, {classes, op.limit}},
                                     {TENON_FLOAT32, {classes, op.limit}},
                                     {TENON_INT32, {classes}}}};
  if (candidates == 0 || op.limit == 0) {
    return {filled(*state_, 0, outputs[0]), filled(*state_, 0, outputs[1]),
            filled(*state_, 0, outputs[2])};
  }
  return emit_all(*state_, operation(TENON_OP_NON_MAX_SUPPRESSION, op), {boxes, scores}, outputs);
}

}  // namespace tenon
