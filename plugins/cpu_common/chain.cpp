#include "plugins/cpu_common/chain.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "plugins/cpu_common/stages/cast.hpp"
#include "plugins/cpu_common/stages/copy.hpp"

namespace tenon::cpu {
namespace {

constexpr size_t kMaxLinks = 16;

bool same_shape(const Tensor& a, const Tensor& b) { return std::ranges::equal(a.dims(), b.dims()); }

bool is_channel_constant(const Tensor& tensor) {
  return tensor.constant() != 0 && (tensor.rank() == 0 || tensor.count() == tensor.dim(-1));
}

bool is_sum(TenonBinaryKind kind) { return kind == TENON_BINARY_ADD || kind == TENON_BINARY_SUB; }

Operand broadcast_operand(Lowering& lowering, const Tensor& tensor, const Tensor& result) {
  const Extent whole = Extent::of(result.dims());
  const int64_t width = Extent::of(tensor.dims()).width;
  if (width != 1 && width != whole.width) return {add_broadcast(lowering, tensor, result)};
  const int rank = row_rank(result.rank());
  if (rank == 0) return {lowering.input(tensor), 1, false, false, false};
  return {lowering.input(tensor), result.dim(rank - 1), rank == 2 && tensor.dim(0) > 1,
          tensor.dim(rank - 1) > 1, width > 1};
}

}  // namespace

Chain::Chain(const Tensor& tensor) : origin_(tensor), result_(tensor), codes_(codes_of(tensor)) {}

Chain::Chain(const Node& node) : origin_(node.output()) { conclude(node); }

void Chain::check(const Node& node) {
  const Tensor x = node.input(0);
  const Tensor y = node.output();
  if (node.op() == TENON_OP_SELECT) return require(is_real(y), "the kernel selects float32");
  if (node.op() == TENON_OP_CONVERT) {
    const auto is_plain_byte = [](const Tensor& t) {
      return is_eight_bit(t) && t.quantization() == nullptr;
    };
    const bool from_number = is_real(x) || is_codes(x) || is_plain_byte(x) || is_plain_int32(x) ||
                             x.type() == TENON_BOOL;
    const bool is_plain_cast =
        (is_real(x) && is_plain_byte(y)) || (is_plain_byte(x) && is_plain_int32(y));
    return require(
        (from_number && (is_real(y) || is_codes(y))) || (is_plain_cast && !is_clamped(node)),
        "no kernel converts between these types");
  }
  if (node.op() == TENON_OP_BINARY && is_plain_int32(x)) {
    const TenonBinaryKind kind = node.attributes<TenonBinary>().kind;
    return require(
        (is_sum(kind) || kind == TENON_BINARY_MUL) && is_plain_int32(y) && !is_clamped(node),
        "int32 kernels only add, subtract and multiply");
  }
  require(is_real(x) || is_codes(x), "elementwise kernels take float32 and quantised tensors");
  const bool compares = node.op() == TENON_OP_BINARY && y.type() == TENON_BOOL;
  require(compares || (is_real(x) ? is_real(y) : is_codes(y)), "the output's type has no kernel");
  require(node.op() != TENON_OP_BINARY || node.input(1).type() == x.type(),
          "the operands' types differ");
}

Map Chain::as_lanes(Map map) {
  if (map.format.storage == Storage::kInt32) map.format.storage = Storage::kFloat;
  return map;
}

Tensor Chain::other_input(const Node& node) const {
  const int first = node.input_count() - 2;
  return node.input(node.input(first).index() == result_.index() ? first + 1 : first);
}

bool Chain::fits(const Lowering& lowering, const Node& node, Repertoire repertoire) const {
  const TenonOp op = node.op();
  if (op < TENON_OP_UNARY || op > TENON_OP_CONVERT || is_cast(node)) return false;
  if (!same_shape(node.output(), result_) || links_.size() >= kMaxLinks) return false;
  if (operands_.size() + node.input_count() - 1 > kMaxOperands) return false;
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i).index() != result_.index() && !lowering.is_available(node.input(i)))
      return false;
  }
  if (op == TENON_OP_SELECT) return repertoire == Repertoire::kAll && is_real(result_);
  if (op == TENON_OP_BINARY) {
    const Tensor other = other_input(node);
    const bool is_self = other.index() == result_.index();
    if (repertoire == Repertoire::kAll) return true;
    const TenonBinaryKind kind = node.attributes<TenonBinary>().kind;
    const bool is_map = !is_self && !is_channel_constant(other) && same_shape(other, result_);
    if (repertoire == Repertoire::kCodes) {
      return is_codes(result_) && is_sum(kind) && is_map && node.output().type() == result_.type();
    }
    // Only a matrix product, whose pixels are the tensor's own, can broadcast an operand.
    const bool has_channels = !is_self && !is_channel_constant(other) &&
                              other.dim(-1) == result_.dim(-1) && other.dim(-1) > 1;
    if (kind == TENON_BINARY_ADD || kind == TENON_BINARY_MUL)
      return is_map || (repertoire == Repertoire::kBroadcastFloat && has_channels);
    return kind == TENON_BINARY_PRELU && is_channel_constant(other) &&
           node.input(1).index() == other.index();
  }
  if (repertoire == Repertoire::kAll) return true;
  if (op == TENON_OP_CONVERT) {
    const Tensor y = node.output();

    return repertoire == Repertoire::kCodes && is_codes(result_) &&
           (is_real(y) ? !is_clamped(node) : is_eight_bit(y) == is_eight_bit(result_));
  }
  // A long formula should not run on a vector that is mostly idle lanes.
  const TenonUnaryKind kind = node.attributes<TenonUnary>().kind;
  return repertoire != Repertoire::kCodes &&
         (kind == TENON_UNARY_IDENTITY || kind == TENON_UNARY_LEAKY_RELU ||
          kind == TENON_UNARY_HARD_SWISH ||
          Extent::of(result_.dims()).channels >= lowering.kernels().lanes);
}

void Chain::extend(Lowering& lowering, Repertoire repertoire) {
  while (const std::optional<int32_t> reader = lowering.sole_reader(result_)) {
    const Node node = lowering.graph.node(*reader);
    if (!fits(lowering, node, repertoire)) return;
    append(lowering, node);
    lowering.absorb(*reader);
  }
}

void Chain::push(Step step, std::vector<float> values) {
  links_.push_back({step, std::move(values)});
}

void Chain::scale(float factor) {
  if (factor != 1) push({.kind = StepKind::kScale, .a = factor});
}

void Chain::divide(float divisor) {
  if (divisor == 1) return;
  push({.kind = StepKind::kBinary,
        .source = Source::kScalar,
        .function = TENON_BINARY_DIV,
        .a = divisor});
}

void Chain::scale_first(float factor) {
  if (factor != 1) links_.insert(links_.begin(), {{.kind = StepKind::kScale, .a = factor}});
}

void Chain::multiply_first(const Operand& factors) {
  links_.insert(links_.begin(),
                {{.kind = StepKind::kBinary,
                  .source = Extent::of(result_.dims()).channels > 1 ? Source::kPixel : Source::kMap,
                  .function = TENON_BINARY_MUL,
                  .operand = static_cast<int32_t>(operands_.size())}});
  operands_.push_back(factors);
}

void Chain::settle() {
  if (std::exchange(settled_, true)) return;
  push({.kind = StepKind::kRound,
        .a = static_cast<float>(codes_.lowest - codes_.zero_point),
        .b = static_cast<float>(codes_.highest - codes_.zero_point)});
}

void Chain::conclude(const Node& node) {
  result_ = node.output();
  const float low = node.clamp_min();
  const float high = node.clamp_max();
  codes_ = numerics::clamped(codes_of(result_), low, high);
  settled_ = is_real(result_) || is_plain_int32(result_);
  if (!is_real(result_) || (low == -INFINITY && high == INFINITY)) return;
  push({.kind = StepKind::kClamp, .a = low, .b = high});
}

void Chain::append(Lowering& lowering, const Node& node) {
  settle();
  if (node.op() == TENON_OP_UNARY) append_unary(node);
  if (node.op() == TENON_OP_CONVERT) append_convert(node);
  if (node.op() == TENON_OP_BINARY) append_binary(lowering, node);
  if (node.op() == TENON_OP_SELECT) append_select(lowering, node);
  conclude(node);
}

void Chain::append_unary(const Node& node) {
  const auto& op = node.attributes<TenonUnary>();
  if (is_real(result_)) {
    if (op.kind == TENON_UNARY_IDENTITY) return;
    if (op.kind == TENON_UNARY_LEAKY_RELU) return push({.kind = StepKind::kPrelu}, {op.alpha});
    const StepKind kind =
        op.kind == TENON_UNARY_HARD_SWISH ? StepKind::kHardSwish : StepKind::kUnary;
    return push({.kind = kind, .function = op.kind, .a = op.alpha, .b = op.beta});
  }
  const numerics::Codes in = codes_of(result_);
  const numerics::Codes out = codes_of(node.output());
  if (op.kind == TENON_UNARY_IDENTITY) {
    scale(in.scale);
    return divide(out.scale);
  }
  std::vector<float> table(in.highest - in.lowest + 1);
  for (int32_t code = in.lowest; code <= in.highest; ++code) {
    const double real = numerics::unary(op, numerics::dequantize(code, in.scale, in.zero_point));
    table[code - in.lowest] =
        static_cast<float>(numerics::quantize(static_cast<float>(real), out) - out.zero_point);
  }
  const int32_t mask = in.highest - in.lowest;
  push({.kind = StepKind::kLookup, .function = mask, .zero = in.zero_point - in.lowest},
       std::move(table));
}

void Chain::append_convert(const Node& node) {
  const Tensor y = node.output();
  const float in_scale = codes_of(result_).scale;
  if (is_plain_int32(result_)) push({.kind = StepKind::kIntegerToFloat});
  if (is_plain_int32(y)) return push({.kind = StepKind::kFloatToInteger});
  if (is_real(y)) return scale(in_scale);
  if (!is_codes(y)) return push({.kind = StepKind::kTruncate});
  if (is_codes(result_)) return scale(numerics::rescale_multiplier(in_scale, y.codes().scale));
  divide(y.codes().scale);
}

// A step whose operand is the other input's centred values, or its real ones, times `factor`.
Link Chain::binary_link(Lowering& lowering, const Node& node, float factor) {
  const Tensor other = other_input(node);
  Link link{{.kind = StepKind::kBinary, .source = Source::kSelf}};
  if (other.index() == result_.index()) return link;
  if (is_channel_constant(other)) {
    const plugin::Borrowed data = lowering.graph.borrow(other);
    link.values.resize(other.count());
    if (is_real(other) || is_plain_int32(other)) {
      std::memcpy(link.values.data(), data.get(), other.bytes());
    } else {
      for (int64_t i = 0; i < other.count(); ++i) {
        const auto code = static_cast<int32_t>(read_integer(other, data.get(), i));
        link.values[i] = numerics::dequantize(code, factor, other.codes().zero_point);
      }
    }
    link.step.source = other.count() == 1 ? Source::kScalar : Source::kChannels;
    link.step.a = link.values.front();
    return link;
  }
  const Operand operand = broadcast_operand(lowering, other, node.output());
  const bool by_channel =
      operand.map.channels > 1 || operand.is_whole(Extent::of(node.output().dims()));
  link.step.source = by_channel ? Source::kMap : Source::kPixel;
  link.step.storage = as_lanes(operand.map).format.storage;
  link.step.zero = operand.map.format.zero;
  link.step.b = factor;
  link.step.operand = static_cast<int32_t>(operands_.size());
  operands_.push_back(operand);
  return link;
}

void Chain::append_select(Lowering& lowering, const Node& node) {
  Link link = binary_link(lowering, node, 1);
  link.step.kind = StepKind::kSelect;
  link.step.swapped = node.input(1).index() != result_.index();
  link.step.function = static_cast<int32_t>(operands_.size());
  links_.push_back(std::move(link));
  const Tensor condition = node.input(0);
  // The step reads a condition for each lane.
  const bool by_lane = condition.count() == node.output().count() || condition.dim(-1) > 1;
  operands_.push_back(by_lane ? broadcast_operand(lowering, condition, node.output())
                              : Operand{add_broadcast(lowering, condition, node.output())});
}

void Chain::append_binary(Lowering& lowering, const Node& node) {
  TenonBinaryKind kind = node.attributes<TenonBinary>().kind;
  const Tensor other = other_input(node);
  const bool swapped = node.input(0).index() != result_.index();
  const float own_scale = codes_of(result_).scale;
  const float other_scale = codes_of(other).scale;
  const float out_scale = codes_of(node.output()).scale;

  // result = (lanes * before) op (operand * factor), and then the output's scale.
  float before = own_scale;
  float factor = other_scale;
  const bool sums_codes = is_codes(result_) && is_sum(kind);
  const bool multiplies_codes = is_codes(result_) && kind == TENON_BINARY_MUL;
  if (sums_codes) {
    before = numerics::rescale_multiplier(own_scale, out_scale);
    factor = numerics::rescale_multiplier(other_scale, out_scale);
    if (kind == TENON_BINARY_SUB && other.index() != result_.index()) {
      (swapped ? before : factor) *= -1;
      kind = TENON_BINARY_ADD;
    }
  } else if (multiplies_codes) {
    before = factor = 1;
  }

  Link link = binary_link(lowering, node, factor);
  Step& step = link.step;
  step.function = kind;
  step.swapped = swapped;
  if (is_plain_int32(result_)) {
    step.kind = StepKind::kIntegerBinary;
  } else if (step.source == Source::kMap && kind == TENON_BINARY_ADD) {
    step.kind = sums_codes ? StepKind::kAddCodes : StepKind::kAddMap;
    step.a = std::exchange(before, 1.0F);
  } else if (step.source == Source::kMap && kind == TENON_BINARY_MUL && is_real(result_)) {
    step.kind = StepKind::kMultiplyMap;
  } else if (is_real(result_) && kind == TENON_BINARY_PRELU && !swapped && !link.values.empty()) {
    step.kind = StepKind::kPrelu;
  }
  scale(before);
  links_.push_back(std::move(link));
  if (multiplies_codes) {
    scale(numerics::product_multiplier(own_scale, other_scale, out_scale));
  } else if (!sums_codes) {
    divide(out_scale);
  }
}

}  // namespace tenon::cpu
