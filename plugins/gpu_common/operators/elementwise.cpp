// UNARY, BINARY, SELECT and CONVERT, as lines of an epilogue. Quantised ones follow numerics.h.
#include <algorithm>
#include <array>
#include <fmt/core.h>

#include "plugins/gpu_common/epilogue.hpp"
#include "plugins/gpu_common/operators.hpp"

namespace tenon::gpu {
namespace {

// A kind that kernels/functions.kernel computes. A common one is compiled into the kernel that uses
// it; the rest are told apart at run time, and so share kernels.
struct Function {
  int kind = 0;
  const char* macro = nullptr;
  bool is_common = false;
};

constexpr auto kUnaries = std::to_array<Function>({
    {TENON_UNARY_ABS, "ABS"},
    {TENON_UNARY_NEG, "NEG"},
    {TENON_UNARY_SIGN, "SIGN"},
    {TENON_UNARY_FLOOR, "FLOOR"},
    {TENON_UNARY_CEIL, "CEIL"},
    {TENON_UNARY_ROUND, "ROUND"},
    {TENON_UNARY_SQUARE, "SQUARE"},
    {TENON_UNARY_SQRT, "SQRT"},
    {TENON_UNARY_RSQRT, "RSQRT"},
    {TENON_UNARY_RECIPROCAL, "RECIPROCAL"},
    {TENON_UNARY_EXP, "EXP"},
    {TENON_UNARY_LOG, "LOG"},
    {TENON_UNARY_SIGMOID, "SIGMOID", true},
    {TENON_UNARY_TANH, "TANH"},
    {TENON_UNARY_ERF, "ERF"},
    {TENON_UNARY_GELU, "GELU", true},
    {TENON_UNARY_GELU_TANH, "GELU_TANH", true},
    {TENON_UNARY_SILU, "SILU", true},
    {TENON_UNARY_SOFTPLUS, "SOFTPLUS"},
    {TENON_UNARY_LEAKY_RELU, "LEAKY_RELU", true},
    {TENON_UNARY_ELU, "ELU"},
    {TENON_UNARY_HARD_SIGMOID, "HARD_SIGMOID", true},
    {TENON_UNARY_HARD_SWISH, "HARD_SWISH", true},
    {TENON_UNARY_NOT, "NOT"},
});

constexpr auto kBinaries = std::to_array<Function>({
    {TENON_BINARY_DIV, "DIV"},
    {TENON_BINARY_MIN, "MINIMUM"},
    {TENON_BINARY_MAX, "MAXIMUM"},
    {TENON_BINARY_SQUARED_DIFFERENCE, "SQUARED_DIFFERENCE"},
    {TENON_BINARY_PRELU, "PRELU", true},
    {TENON_BINARY_POW, "POW"},
    {TENON_BINARY_AND, "AND"},
    {TENON_BINARY_OR, "OR"},
    {TENON_BINARY_XOR, "XOR"},
    {TENON_BINARY_EQUAL, "EQUAL"},
    {TENON_BINARY_NOT_EQUAL, "NOT_EQUAL"},
    {TENON_BINARY_LESS, "LESS"},
    {TENON_BINARY_LESS_EQUAL, "LESS_EQUAL"},
});

const Function* find(std::span<const Function> functions, int kind) {
  const auto found = std::ranges::find(functions, kind, &Function::kind);
  return found == functions.end() ? nullptr : &*found;
}

bool is_arithmetic(TenonBinaryKind kind) { return kind <= TENON_BINARY_MUL; }

void check_unary(const Node& node) {
  const TenonUnaryKind kind = node.attributes<TenonUnary>().kind;
  const Tensor x = node.input(0);
  if (kind == TENON_UNARY_NOT) return require(x.type() == TENON_BOOL, "NOT takes only bool");
  if (is_codes(x) && is_codes(node.output())) return;
  require(is_real(x), "the input is neither float32 nor 8-bit codes");
  require(kind == TENON_UNARY_IDENTITY || find(kUnaries, kind) != nullptr,
          "GPUs compute this function too roughly");
}

void check_binary(const Node& node) {
  const TenonBinaryKind kind = node.attributes<TenonBinary>().kind;
  const Tensor a = node.input(0);
  require(is_arithmetic(kind) || find(kBinaries, kind) != nullptr, "no kernel has this function");
  if (kind >= TENON_BINARY_AND && kind <= TENON_BINARY_XOR) {
    return require(a.type() == TENON_BOOL, "logic takes only bool");
  }
  require(is_real(a) || (is_codes(a) && kind != TENON_BINARY_POW) ||
              (is_small_integer(a) && kind >= TENON_BINARY_EQUAL),
          "the inputs are neither float32 nor 8-bit codes");
}

// The centred result of a quantised UNARY for each code, from the lowest.
std::vector<float> unary_table(const Node& node) {
  const numerics::Codes in = node.input(0).codes();
  const numerics::Codes out = node.output_codes();
  std::vector<float> table;
  for (int32_t code = in.lowest; code <= in.highest; ++code) {
    const double real = numerics::unary(node.attributes<TenonUnary>(),
                                        numerics::dequantize(code, in.scale, in.zero_point));
    table.push_back(
        static_cast<float>(numerics::quantize(static_cast<float>(real), out) - out.zero_point));
  }
  return table;
}

}  // namespace

void check_elementwise(const Node& node) {
  for (int i = 0; i < node.input_count(); ++i) {
    require(is_held(node.input(i)), "the GPU does not hold an input's type");
  }
  const Tensor y = node.output();
  require(is_held(y), "the GPU does not hold the output's type");
  if (node.op() == TENON_OP_UNARY) check_unary(node);
  if (node.op() == TENON_OP_BINARY) check_binary(node);
  if (node.op() == TENON_OP_SELECT) require(!is_int32(y), "no kernel selects int32");
  if (node.op() == TENON_OP_CONVERT) {
    require(is_real_or_codes(y), "no kernel converts to plain integers");
  }
}

void lower_elementwise(Lowering& lowering, const Node& node) {
  Epilogue::add_elementwise(lowering, node);
}

void Epilogue::include_functions(Launch& launch) {
  for (const Function& function : kUnaries) launch.define(function.macro, function.kind);
  for (const Function& function : kBinaries) launch.define(function.macro, function.kind);
  launch.include("functions");
}

void Epilogue::apply(Lowering& lowering, const Node& node, const Tensor& current) {
  std::vector<std::string> in;
  for (int i = 0; i < node.input_count(); ++i) {
    const Tensor input = node.input(i);
    in.push_back(input.index() == current.index() ? "v" : operand(lowering, input));
  }
  switch (node.op()) {
    case TENON_OP_UNARY: assign(unary(lowering, node, in[0])); break;
    case TENON_OP_BINARY: assign(binary(node, in[0], in[1])); break;
    case TENON_OP_CONVERT: assign(converted(node, in[0])); break;
    default: assign(fmt::format("choose4({}, {}, {})", in[0], in[1], in[2]));
  }
  bound(node);
}

void Epilogue::bound(const Node& node) {
  const auto limit = [&](const char* function, float low, float high) {
    const std::string lowest = number(low);
    assign(fmt::format("{}(v, {}, {})", function, lowest, number(high)));
  };
  if (is_codes(node.output())) {
    const numerics::Codes out = node.output_codes();
    limit("round_into4", static_cast<float>(out.lowest - out.zero_point),
          static_cast<float>(out.highest - out.zero_point));
  } else if (is_real(node.output())) {
    limit("bound4", node.clamp_min(), node.clamp_max());
  }
}

std::string Epilogue::kind(int value, bool is_common) {
  calls_functions_ = true;
  if (is_common) return std::to_string(value);
  kinds_.push_back(value);
  return fmt::format("p.{{0}}kind{}", kinds_.size() - 1);
}

std::string Epilogue::unary(Lowering& lowering, const Node& node, const std::string& x) {
  const auto& op = node.attributes<TenonUnary>();
  if (is_codes(node.input(0))) {
    const numerics::Codes in = node.input(0).codes();
    const std::vector<float> table = unary_table(node);
    tables_.push_back(lowering.table({std::ssize(table)}, table));
    assign(x + " + " + number(static_cast<float>(in.zero_point - in.lowest)));
    return fmt::format("LOOK_UP4({{0}}table{}_read, v)", tables_.size() - 1);
  }
  if (op.kind == TENON_UNARY_IDENTITY) return x;
  const std::string alpha = number(op.alpha);
  return fmt::format("unary4({}, {}, {}, {})", kind(op.kind, find(kUnaries, op.kind)->is_common), x,
                     alpha, number(op.beta));
}

std::string Epilogue::binary(const Node& node, const std::string& a, const std::string& b) {
  const TenonBinaryKind op = node.attributes<TenonBinary>().kind;
  const auto call = [&](const std::string& left, const std::string& right) {
    return fmt::format("binary4({}, {}, {})", kind(op, find(kBinaries, op)->is_common), left,
                       right);
  };
  if (!is_codes(node.input(0))) {
    return is_arithmetic(op) ? fmt::format("{} {} {}", a, "+-*"[op], b) : call(a, b);
  }

  const float a_scale = node.input(0).codes().scale;
  const float b_scale = node.input(1).codes().scale;
  if (!is_arithmetic(op)) {
    const std::string left = fmt::format("scaled4({}, {})", a, number(a_scale));
    return quantized(node, call(left, fmt::format("scaled4({}, {})", b, number(b_scale))));
  }
  const float scale = node.output().codes().scale;
  if (op == TENON_BINARY_MUL) {
    return fmt::format("scaled4({} * {}, {})", a, b,
                       number(numerics::product_multiplier(a_scale, b_scale, scale)));
  }
  const float sign = op == TENON_BINARY_SUB ? -1 : 1;
  const std::string a_multiplier = number(numerics::rescale_multiplier(a_scale, scale));
  return fmt::format("weighted_sum4({}, {}, {}, {})", a, a_multiplier, b,
                     number(sign * numerics::rescale_multiplier(b_scale, scale)));
}

std::string Epilogue::converted(const Node& node, const std::string& x) {
  const Tensor from = node.input(0);
  if (is_int32(from)) return quantized(node, "to_float4(as_int4_bits(" + x + "))");
  if (!is_codes(from)) return quantized(node, x);
  const float scale = from.codes().scale;
  const Tensor to = node.output();
  return fmt::format(
      "scaled4({}, {})", x,
      number(is_codes(to) ? numerics::rescale_multiplier(scale, to.codes().scale) : scale));
}

std::string Epilogue::quantized(const Node& node, const std::string& real) {
  if (!is_codes(node.output())) return real;
  calls_functions_ = true;
  return fmt::format("quotient4({}, {})", real, number(node.output().codes().scale));
}

}  // namespace tenon::gpu
