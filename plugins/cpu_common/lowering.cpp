#include "plugins/cpu_common/lowering.hpp"

#include <algorithm>
#include <array>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/stages/copy.hpp"
#include "plugins/cpu_common/stages/elementwise.hpp"

namespace tenon::cpu {
namespace {

// How far a tensor looks ahead for its place, through reshapes and concatenations.
constexpr int kMaxPlacementDepth = 6;

// Kernels read past the end of codes, so those never stay in the caller's memory.
bool works_in_callers_memory(const Tensor& tensor) {
  return !is_eight_bit(tensor) && tensor.type() != TENON_INT16;
}

const KernelSet& kernels_for(const Machine& machine, const Tensor& result) {
  const int64_t channels = Extent::of(result.dims()).channels;
  const auto covered = [channels](const KernelSet& kernels) {
    return static_cast<double>(round_up(channels, kernels.lanes));
  };
  const bool wastes_lanes =
      channels < machine.kernels.lanes ||
      covered(machine.kernels) > machine.wide_speed * covered(machine.narrow_kernels);
  return wastes_lanes ? machine.narrow_kernels : machine.kernels;
}

bool keeps_zeros(TenonOp op) {
  return op == TENON_OP_POOL || op == TENON_OP_RESHAPE || op == TENON_OP_TRANSPOSE ||
         op == TENON_OP_SLICE || op == TENON_OP_CONCAT || op == TENON_OP_PAD ||
         op == TENON_OP_CONVERT;
}

// Whether the node only sets its inputs side by side along the channels.
bool joins_channels(const Node& node) {
  const int last = node.output().rank() - 1;
  if (node.op() == TENON_OP_CONCAT) return node.attributes<TenonAxis>().axis == last;
  return node.op() == TENON_OP_PAD && node.attributes<TenonPad>().mode == TENON_PAD_CONSTANT &&
         last >= 0 && node.input(0).extent(0, last) == node.output().extent(0, last);
}

}  // namespace

Lowering::Lowering(const plugin::Graph& graph, const Machine& machine, const Tuning& tuning)
    : graph(graph),
      machine(machine),
      tuning(tuning),
      kernels_(&machine.kernels),
      places_(graph.tensor_count()),
      absorbed_(graph.node_count()) {
  for (int32_t index = 0; index < graph.node_count(); ++index) {
    const Node node = graph.node(index);
    for (int i = 0; i < node.input_count(); ++i) {
      if (!node.input(i)) continue;
      std::vector<int32_t>& readers = places_[node.input(i).index()].readers;
      if (readers.empty() || readers.back() != index) readers.push_back(index);
    }
    if (joins_channels(node)) note_join(index);
    places_[node.output().index()].rectified =
        node.clamp_min() == 0 || (keeps_zeros(node.op()) && is_rectified(node.input(0)));
  }
  for (int32_t position = 0; const int32_t index : graph.inputs()) {
    const Tensor tensor = graph.tensor(index);
    Place& place = places_[index];
    place.native = add_buffer(Extent::of(tensor.dims()), native_format(tensor),
                              {.kind = Buffer::Kind::kInput, .position = position++});
    if (works_in_callers_memory(tensor)) place.working = place.native;
  }
  for (int32_t position = 0; const int32_t index : graph.outputs()) {
    places_[index].output_position = position++;
  }
}

void Lowering::note_join(int32_t index) {
  const Node node = graph.node(index);
  const bool is_pad = node.op() == TENON_OP_PAD;
  int64_t first = is_pad ? node.attributes<TenonPad>().begin[node.output().rank() - 1] : 0;
  for (int i = 0; i < (is_pad ? 1 : node.input_count()); ++i) {
    Place& place = places_[node.input(i).index()];
    if (place.joined_by < 0) {
      place.joined_by = index;
      place.first_channel = first;
    }
    first += node.input(i).dim(-1);
  }
}

Pipeline Lowering::lower(const plugin::Graph& graph, const Machine& machine, const Tuning& tuning) {
  Lowering lowering(graph, machine, tuning);
  for (int32_t index = 0; index < graph.node_count(); ++index) {
    if (lowering.absorbed_[index]) continue;
    const Node node = graph.node(index);
    lowering.node_name_ = node.name();
    lowering.kernels_ = &kernels_for(machine, node.output());
    lower_node(lowering, node);
    for (const Tensor& tensor : std::exchange(lowering.undelivered_, {})) lowering.deliver(tensor);
  }
  return std::move(lowering.pipeline_);
}

Map Lowering::add_buffer(Extent extent, Format format, Buffer buffer) {
  buffer.bytes = extent.elements() * format.bytes;
  pipeline_.buffers.push_back(buffer);
  return {extent, format, static_cast<int32_t>(pipeline_.buffers.size()) - 1, 0,
          static_cast<size_t>(extent.channels * format.bytes)};
}

Map Lowering::temporary(Extent extent, Format format) { return add_buffer(extent, format, {}); }

Map Lowering::fixed(Extent extent, Format format, const std::byte* data) {
  return add_buffer(extent, format, {.kind = Buffer::Kind::kFixed, .data = data});
}

Map Lowering::table(Extent extent, Format format, std::vector<std::byte> data) {
  return fixed(extent, format, pipeline_.tables.emplace_back(std::move(data)).data());
}

Map Lowering::dense(const Map& map) {
  if (map.dense()) return map;
  const Map copy = temporary(map, map.format);
  add_copy(*this, map, copy);
  return copy;
}

Map Lowering::constant(const Tensor& tensor) {
  const Extent extent = Extent::of(tensor.dims());
  const Format format = working_format(tensor, kernels());
  if (works_in_callers_memory(tensor)) return fixed(extent, format, graph.keep(tensor));
  const std::array<int64_t, 6> key{'c',           static_cast<int64_t>(tensor.constant()),
                                   tensor.type(), tensor.count(),
                                   format.bytes,  codes_of(tensor).zero_point};
  const auto convert = [&](std::byte* bytes) {
    const plugin::Borrowed data = graph.borrow(tensor);
    if (!is_eight_bit(tensor)) return void(std::copy_n(data.get(), tensor.bytes(), bytes));
    const int flip = tensor.type() == TENON_INT8 ? 128 : 0;
    const int shift = format.zero - codes_of(tensor).zero_point - flip;
    const auto store = [&](auto* codes) {
      std::transform(data.get(), data.get() + tensor.count(), codes,
                     [=](std::byte code) { return (static_cast<int>(code) ^ flip) + shift; });
    };
    format.bytes == 2 ? store(reinterpret_cast<int16_t*>(bytes))
                      : store(reinterpret_cast<uint8_t*>(bytes));
  };
  return fixed(extent, format,
               graph.cached(key, extent.elements() * format.bytes + kSlack, convert));
}

bool Lowering::is_available(const Tensor& tensor) const {
  const Place& place = places_[tensor.index()];
  return tensor.constant() != 0 || place.working || place.native || place.floats;
}

bool Lowering::is_rectified(const Tensor& tensor) const {
  const bool starts_at_zero =
      is_codes(tensor) && tensor.codes().zero_point == tensor.codes().lowest;
  return (starts_at_zero || places_[tensor.index()].rectified) &&
         working_format(tensor, kernels()).zero == 0;
}

Map Lowering::input(const Tensor& tensor) {
  Place& place = places_[tensor.index()];
  if (place.working) return *place.working;
  if (tensor.constant() != 0) return place.working.emplace(constant(tensor));
  place.working = plan_place(tensor, 0);
  add_conversion(*this, tensor, *place.native, *place.working);
  return *place.working;
}

Map Lowering::any_input(const Tensor& tensor) {
  const Place& place = places_[tensor.index()];
  return !place.working && place.native ? *place.native : input(tensor);
}

Map Lowering::float_input(const Tensor& tensor) {
  if (is_real(tensor)) return input(tensor);
  Place& place = places_[tensor.index()];
  if (place.floats) return *place.floats;
  const Map codes = any_input(tensor);
  place.floats = temporary(codes, {});
  add_conversion(*this, tensor, codes, *place.floats);
  return *place.floats;
}

Map Lowering::native_input(const Tensor& tensor) {
  Place& place = places_[tensor.index()];
  if (place.native) return *place.native;
  const Extent extent = Extent::of(tensor.dims());
  const Format format = native_format(tensor);
  if (tensor.constant() != 0)
    return place.native.emplace(fixed(extent, format, graph.keep(tensor)));
  if (place.working->format == format) return place.native.emplace(dense(*place.working));
  place.native = temporary(extent, format);
  add_conversion(*this, tensor, *place.working, *place.native);
  return *place.native;
}

Map Lowering::caller_output(const Tensor& tensor) {
  return add_buffer(
      Extent::of(tensor.dims()), native_format(tensor),
      {.kind = Buffer::Kind::kOutput, .position = places_[tensor.index()].output_position});
}

Map Lowering::plan_place(const Tensor& tensor, int depth) {
  Place& place = places_[tensor.index()];
  if (place.planned) return *place.planned;
  if (place.output_position >= 0 && works_in_callers_memory(tensor)) {
    return place.planned.emplace(caller_output(tensor));
  }
  const Extent extent = Extent::of(tensor.dims());
  const Format format = working_format(tensor, kernels());
  for (const int32_t index : place.readers) {
    const Node reader = graph.node(index);
    const Tensor result = reader.output();
    if (depth == kMaxPlacementDepth || is_available(result)) continue;
    if (reader.op() == TENON_OP_RESHAPE && places_[result.index()].output_position >= 0 &&
        works_in_callers_memory(result)) {
      return place.planned.emplace(plan_place(result, depth + 1).regrouped(extent));
    }
    if (index == place.joined_by) {
      return place.planned.emplace(
          plan_place(result, depth + 1).channel_range(place.first_channel, extent.channels));
    }
  }
  return place.planned.emplace(temporary(extent, format));
}

Map Lowering::output(const Tensor& tensor, Stores stores) {
  Place& place = places_[tensor.index()];
  if (stores == Stores::kAnyStorage && place.output_position >= 0 && place.readers.empty() &&
      !place.planned) {
    return place.native.emplace(caller_output(tensor));
  }
  const auto wants_floats = [&](int32_t index) {
    const Node reader = graph.node(index);
    return is_depthwise(reader) && reader.input(0).index() == tensor.index() &&
           reader.input(1).index() != tensor.index();
  };
  if (stores >= Stores::kOrFloats && is_codes(tensor) && place.output_position < 0 &&
      std::ranges::all_of(place.readers, wants_floats)) {
    return place.floats.emplace(temporary(Extent::of(tensor.dims()), {}));
  }
  Map map = plan_place(tensor, 0);
  if (stores == Stores::kDense && !map.dense()) map = temporary(map, map.format);
  alias(tensor, map);
  return map;
}

void Lowering::alias(const Tensor& tensor, const Map& map) {
  Place& place = places_[tensor.index()];
  place.working = map;
  if (place.output_position >= 0) undelivered_.push_back(tensor);
}

void Lowering::deliver(const Tensor& tensor) {
  Place& place = places_[tensor.index()];
  if (!works_in_callers_memory(tensor)) {
    return add_conversion(*this, tensor, *place.working, caller_output(tensor));
  }
  const Map target = plan_place(tensor, 0);
  if (*place.working != target) add_copy(*this, *place.working, target);
}

std::optional<int32_t> Lowering::sole_reader(const Tensor& tensor) const {
  const Place& place = places_[tensor.index()];
  if (place.output_position >= 0 || place.readers.size() != 1) return std::nullopt;
  return place.readers.front();
}

void Lowering::add(const std::string& kind, Stage stage) {
  const Map& map = stage.outputs.front();
  stage.name = kind + " " + std::to_string(map.rows) + "x" + std::to_string(map.width) + "x" +
               std::to_string(map.channels) + " " + node_name_;
  pipeline_.stages.push_back(std::move(stage));
}

}  // namespace tenon::cpu
