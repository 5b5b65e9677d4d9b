// Gathers an epilogue's nodes and operands, and puts it into a launch.
#include "plugins/gpu_common/epilogue.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace tenon::gpu {
namespace {

// These bound a kernel's bindings, parameters and compile time.
constexpr size_t kMaxBuffers = 4;
constexpr int kMaxFollowers = 8;

bool is_elementwise(const Node& node) {
  return node.op() == TENON_OP_UNARY || node.op() == TENON_OP_BINARY ||
         node.op() == TENON_OP_SELECT || node.op() == TENON_OP_CONVERT;
}

// Whether a node can be computed from each quad of `current` and tensors that are at hand.
bool can_follow(Lowering& lowering, const Node& node, const Tensor& current, bool as_rows) {
  const Dims dims = dims_of(current);
  if (!is_elementwise(node) || dims_of(node.output()) != dims) return false;
  for (int i = 0; i < node.input_count(); ++i) {
    const Tensor input = node.input(i);
    if (input.index() == current.index() || (input.constant() != 0 && input.count() == 1)) continue;
    if (!lowering.is_available(input)) return false;
    if (as_rows && !lowering.input(input).broadcast(dims).as_rows()) return false;
  }
  return true;
}

// The fewest axes that all the views can take, padded to one of a few ranks.
Dims merged_dims(const std::vector<View>& views) {
  Dims dims;
  int previous = -1;
  for (int axis = 0; axis < views.front().rank(); ++axis) {
    const int64_t size = views.front().dims[axis];
    if (size == 1) continue;
    const auto continues = [&](const View& view) {
      return view.strides[previous] == view.strides[axis] * size;
    };
    if (previous >= 0 && std::ranges::all_of(views, continues)) {
      dims.back() *= size;
    } else {
      dims.push_back(size);
    }
    previous = axis;
  }
  const size_t rank = dims.size() <= 2 ? 2 : dims.size() <= 4 ? 4 : TENON_MAX_RANK;
  dims.insert(dims.begin(), rank - dims.size(), 1);
  return dims;
}

// A list of one name for each axis, each after `type`.
std::string coordinates(const Dims& dims, const char* type) {
  std::string list;
  for (size_t axis = 0; axis + 1 < dims.size(); ++axis) list += fmt::format("{}i{}, ", type, axis);
  return list + type + "column";
}

}  // namespace

Epilogue Epilogue::of(Lowering& lowering, const Node& node) {
  Epilogue epilogue(dims_of(node.output()));
  epilogue.follow_kernel(lowering, node);
  return epilogue;
}

Epilogue Epilogue::of_exact_sums(Lowering& lowering, const Node& node, const View& bias,
                                 const View& multipliers) {
  Epilogue epilogue(dims_of(node.output()));
  epilogue.assign("wide_sum4(v, " + epilogue.operand(bias) + ")");
  epilogue.assign("v * " + epilogue.operand(multipliers));
  epilogue.follow_kernel(lowering, node);
  return epilogue;
}

void Epilogue::follow_kernel(Lowering& lowering, const Node& node) {
  bound(node);
  absorb_followers(lowering, node.output(), true);
  result_ = lowering.output(tensor_);
}

void Epilogue::add_elementwise(Lowering& lowering, const Node& node) {
  Epilogue epilogue(dims_of(node.output()));
  epilogue.apply(lowering, node, {});
  epilogue.absorb_followers(lowering, node.output(), false);
  epilogue.result_ = lowering.any_output(epilogue.tensor_);
  epilogue.launch_alone(lowering);
}

void Epilogue::add_copy(Lowering& lowering, const View& from, const View& to,
                        const std::optional<View>& factors) {
  Epilogue epilogue(to.dims);
  epilogue.assign(epilogue.operand(from));
  if (factors) epilogue.assign("v * " + epilogue.operand(*factors));
  epilogue.result_ = to;
  epilogue.launch_alone(lowering);
}

void Epilogue::absorb_followers(Lowering& lowering, const Tensor& first, bool as_rows) {
  tensor_ = first;
  for (int count = 0; count < kMaxFollowers; ++count) {
    const std::optional<int32_t> reader = lowering.sole_reader(tensor_);
    if (!reader) break;
    const Node node = lowering.graph.node(*reader);
    const size_t new_buffers = std::max(1, node.input_count() - 1);
    if (operands_.size() + tables_.size() + new_buffers > kMaxBuffers ||
        !can_follow(lowering, node, tensor_, as_rows)) {
      break;
    }
    apply(lowering, node, tensor_);
    lowering.absorb(*reader);
    tensor_ = node.output();
  }
}

std::string Epilogue::number(float value) {
  numbers_.push_back(value);
  return fmt::format("p.{{0}}number{}", numbers_.size() - 1);
}

std::string Epilogue::operand(const View& view) {
  operands_.push_back(view.broadcast(dims_));
  return fmt::format("quad{}", operands_.size() - 1);
}

std::string Epilogue::operand(Lowering& lowering, const Tensor& tensor) {
  if (tensor.constant() == 0 || tensor.count() != 1) return operand(lowering.input(tensor));
  return "splat(" + number(held_values(tensor, lowering.graph.borrow(tensor).get())[0]) + ")";
}

void Epilogue::assign(const std::string& value) {
  if (value != "v") code_ += "  v = " + value + ";\n";
}

void Epilogue::attach(Launch& launch) const { attach(launch, result_.as_rows()->dims); }

void Epilogue::attach(Launch& launch, const Dims& dims) const {
  const std::string code = bind(launch, dims, "");
  launch.writes("result", *result_.reshaped(dims));
  launch.append(
      fmt::format("void finish(BOUND float4 v, {}) {{\n{}  result_write4(result_at({}), p.columns "
                  "- column, v);\n}}\n",
                  coordinates(dims, "int "), code, coordinates(dims, "")));
}

void Epilogue::attach_as_feed(Launch& launch) const {
  const Dims dims = result_.as_rows()->dims;
  const std::string code = bind(launch, dims, "feed_");
  launch.append(fmt::format("float4 feed(BOUND float4 v, {}) {{\n{}  return v;\n}}\n",
                            coordinates(dims, "int "), code));
}

std::string Epilogue::bind(Launch& launch, const Dims& dims, const std::string& prefix) const {
  const auto name = [&](const char* kind, size_t i) { return prefix + kind + std::to_string(i); };
  std::string loads;
  for (size_t i = 0; i < operands_.size(); ++i) {
    launch.reads(name("operand", i), *operands_[i].reshaped(dims));
    loads += fmt::format("  float4 quad{0} = {1}_read4({1}_at({2}), p.{3}columns - column);\n", i,
                         name("operand", i), coordinates(dims, ""), prefix);
  }
  for (size_t i = 0; i < tables_.size(); ++i) launch.reads(name("table", i), tables_[i]);
  for (size_t i = 0; i < numbers_.size(); ++i) launch.real(name("number", i), numbers_[i]);
  for (size_t i = 0; i < kinds_.size(); ++i) launch.integer(name("kind", i), kinds_[i]);
  launch.integer(prefix + "columns", dims.back());
  if (calls_functions_ && !launch.includes("functions")) include_functions(launch);
  return loads + fmt::format(fmt::runtime(code_), prefix);
}

void Epilogue::launch_alone(Lowering& lowering) {
  std::vector<View> views = operands_;
  views.push_back(result_);
  const Dims dims = merged_dims(views);

  Launch launch("elementwise");
  launch.define("RANK", std::ssize(dims));
  for (size_t axis = 1; axis + 1 < dims.size(); ++axis) {
    launch.divisor(fmt::format("size{}", axis), dims[axis]);
  }
  launch.cover_quads(dims);
  attach(launch, dims);
  lowering.add(std::move(launch));
}

}  // namespace tenon::gpu
