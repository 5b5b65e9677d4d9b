// Recurrent cells over a sequence whose inputs are already projected.
#include "plugins/reference/kernels.hpp"

namespace tenon::reference {
namespace {

double sigmoid(double x) { return numerics::unary({TENON_UNARY_SIGMOID}, x); }

class Recurrence {
 public:
  explicit Recurrence(const Node& node)
      : op(node.attributes<TenonRecurrent>()),
        units(node.input(1).dim(1)),
        gates(node.input(1).dim(0)),
        steps_(node.input(0).dim(0)),
        batch_(node.input(0).dim(1)) {}

  // For each step of each batch item, sets `products` to weights . h and calls
  // cell(the step's inputs, the offset of the item's state), which updates h.
  template <class Cell>
  void run(const double* x, const double* weights, const double* h, double* products, double* y,
           const Cell& cell) const {
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t time = op.reverse != 0 ? steps_ - 1 - step : step;
      for (int64_t item = 0; item < batch_; ++item) {
        const double* state = h + item * units;
        for (int64_t g = 0; g < gates; ++g) {
          products[g] = std::inner_product(state, state + units, weights + g * units, 0.0);
        }
        cell(x + (time * batch_ + item) * gates, item * units);
        std::copy_n(state, units, y + (time * batch_ + item) * units);
      }
    }
  }

  TenonRecurrent op;
  int64_t units;
  int64_t gates;  // all of them: 3 or 4 for each unit

 private:
  int64_t steps_;
  int64_t batch_;
};

// An output that starts as a copy of an input.
Array<double> emit_state(Compiler& compiler, const Tensor& first, const Tensor& last) {
  const auto state = compiler.write<double>(last);
  compiler.copy(first, state);
  return state;
}

}  // namespace

void emit_lstm(Compiler& compiler, const Node& node) {
  const Recurrence loop(node);
  const double clip =
      loop.op.cell_clip > 0 ? loop.op.cell_clip : std::numeric_limits<double>::infinity();
  compiler.emit(
      [=](const double* x, const double* weights, double* h, double* c, double* products,
          double* y) {
        loop.run(x, weights, h, products, y, [&](const double* inputs, int64_t state) {
          for (int64_t u = 0; u < loop.units; ++u) {
            const auto gate = [&](int64_t g) {
              return inputs[g * loop.units + u] + products[g * loop.units + u];
            };
            const double cell =
                sigmoid(gate(1)) * c[state + u] + sigmoid(gate(0)) * std::tanh(gate(2));
            c[state + u] = std::clamp(cell, -clip, clip);
            h[state + u] = sigmoid(gate(3)) * std::tanh(c[state + u]);
          }
        });
      },
      compiler.read<double>(node.input(0)), compiler.read<double>(node.input(1)),
      emit_state(compiler, node.input(2), node.output(1)),
      emit_state(compiler, node.input(3), node.output(2)), compiler.temporary<double>(loop.gates),
      compiler.write<double>(node.output(0)));
}

void emit_gru(Compiler& compiler, const Node& node) {
  const Recurrence loop(node);
  compiler.emit(
      [=](const double* x, const double* weights, const double* bias, double* h, double* products,
          double* y) {
        loop.run(x, weights, h, products, y, [&](const double* inputs, int64_t state) {
          for (int64_t g = 0; bias != nullptr && g < loop.gates; ++g) products[g] += bias[g];
          for (int64_t u = 0; u < loop.units; ++u) {
            const int64_t r = loop.units + u;
            const int64_t n = 2 * loop.units + u;
            const double update = sigmoid(inputs[u] + products[u]);
            const double reset = sigmoid(inputs[r] + products[r]);
            const double candidate = std::tanh(inputs[n] + reset * products[n]);
            h[state + u] = (1 - update) * candidate + update * h[state + u];
          }
        });
      },
      compiler.read<double>(node.input(0)), compiler.read<double>(node.input(1)),
      compiler.read<double>(node.input(2)), emit_state(compiler, node.input(3), node.output(1)),
      compiler.temporary<double>(loop.gates), compiler.write<double>(node.output(0)));
}

}  // namespace tenon::reference
