// The errors that kernels/math.hpp states, against the C library in double precision.
#include <cfloat>
#include <cmath>
#include <gtest/gtest.h>

#include <tenon/numerics.h>
#include <tenon/tenon.hpp>

#include "tests/cpu/trials.hpp"
#include "tests/support/tensors.hpp"

namespace tenon::test {
namespace {

// Both signs, evenly spread in logarithm from 2^-30 to 85.
std::vector<float> sweep() {
  std::vector<float> values;
  for (int i = 0; i < 50000; ++i) {
    const auto x = static_cast<float>(85 * std::exp2(-36.4 * i / 50000));
    values.insert(values.end(), {x, -x});
  }
  return values;
}

// The largest error, in units of unit(x, exact result), on the narrowest and the widest kernels.
template <class Unit>
double worst_error(TenonUnaryKind kind, const Unit& unit, const std::vector<float>& x = sweep()) {
  const TenonUnary op{kind, 1, 0};
  const Model model = Model::build({{"x", TENON_FLOAT32, {std::ssize(x)}}}, {"y"},
                                   [op](Builder& builder, const Values& inputs) {
                                     return Values{builder.unary(op, inputs[0])};
                                   });
  double worst = 0;
  for (const std::string& isa : {kInstructionSets.front(), kInstructionSets.back()}) {
    const Session session(Runtime({{kCpuBackend}, 1, {}, {{kCpuBackend, {{"max_isa", isa}}}}}),
                          model);
    const std::vector<float> y = values_of(session.run({tensor_of(x)}).front());
    for (size_t i = 0; i < x.size(); ++i) {
      const double exact = numerics::unary(op, x[i]);
      const double error = std::abs(y[i] - exact) / unit(x[i], exact);
      worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
  }
  return worst;
}

double ulp(double /*x*/, double exact) { return std::ldexp(1.0, std::ilogb(exact) - 23); }
double size_of_x(double x, double /*exact*/) { return std::abs(x); }

TEST(Math, ErrorsAreAsStated) {
  EXPECT_LE(worst_error(TENON_UNARY_EXP, ulp), 6);
  EXPECT_LE(worst_error(TENON_UNARY_ELU, ulp), 8);
  EXPECT_LE(worst_error(TENON_UNARY_SIGMOID, ulp), 6);
  EXPECT_LE(worst_error(TENON_UNARY_TANH, ulp), 8);
  EXPECT_LE(worst_error(TENON_UNARY_ERF, ulp), 16);
  EXPECT_LE(worst_error(TENON_UNARY_GELU, size_of_x), 4e-7);
  const auto size_in_tail = [](double x, double exact) { return x < -6 ? 1 : std::abs(exact); };
  EXPECT_LE(worst_error(TENON_UNARY_GELU, size_in_tail), 6e-4);
  EXPECT_LE(worst_error(TENON_UNARY_GELU_TANH, size_of_x), 4e-7);
}

// Masks stand for minus infinity with numbers like these.
TEST(Math, GatedUnitsVanishFarBelowZero) {
  const std::vector<float> x{-100, -1e9F, -1e35F, -1e38F, -FLT_MAX};
  const auto one = [](double /*x*/, double /*exact*/) { return 1.0; };
  EXPECT_LE(worst_error(TENON_UNARY_SILU, one, x), FLT_MIN);
  EXPECT_LE(worst_error(TENON_UNARY_GELU_TANH, one, x), FLT_MIN);
}

}  // namespace
}  // namespace tenon::test
