#include "plugins/reference/compiler.hpp"

#include <algorithm>

namespace tenon::reference {
namespace {

constexpr int64_t kMaxBytes = int64_t{1} << 56;

template <class Visit>
void for_each_operand(const Node& node, const Visit& visit) {
  for (int i = 0; i < node.input_count(); ++i) {
    if (node.input(i)) visit(node.input(i).index());
  }
  for (int i = 0; i < node.output_count(); ++i) visit(node.output(i).index());
}

}  // namespace

int64_t checked_product(int64_t a, int64_t b) {
  if (b != 0 && a > kMaxBytes / b) throw std::length_error("a working buffer is too large");
  return a * b;
}

std::byte* Place::address(const Frame& frame) const {
  switch (region) {
    case kScratch: return frame.scratch + position;
    case kInput: return plugin::host_bytes(frame.run->inputs[position]);
    case kOutput: return plugin::host_bytes(frame.run->outputs[position]);
    case kFixed: break;
  }
  return const_cast<std::byte*>(fixed);
}

Compiler::Compiler(const plugin::Graph& graph)
    : graph_(graph), places_(graph.tensor_count()), last_uses_(graph.tensor_count()) {
  for (size_t i = 0; i < graph.inputs().size(); ++i)
    places_[graph.inputs()[i]] = {Place::kInput, i};
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    places_[graph.outputs()[i]] = {Place::kOutput, i};
  }
  for (int32_t node = 0; node < graph.node_count(); ++node) {
    for_each_operand(graph.node(node), [&](int32_t tensor) { last_uses_[tensor] = node; });
  }
}

void Compiler::begin(int32_t node) {
  node_ = node;
  const Node current = graph_.node(node);
  bounds_ = {current.clamp_min(), current.clamp_max()};
  for (int i = 0; i < current.output_count(); ++i) {
    Place& place = places_[current.output(i).index()];
    if (place.region != Place::kOutput) place = reserve(current.output(i).bytes());
  }
}

Steps Compiler::end() {
  for (const size_t offset : std::exchange(temporaries_, {})) release(offset);
  for_each_operand(graph_.node(node_), [this](int32_t tensor) {
    const Place& place = places_[tensor];
    if (place.region == Place::kScratch && last_uses_[tensor] == node_) release(place.position);
  });
  for (auto& store : std::exchange(stores_, {})) steps_.push_back(std::move(store));
  return std::exchange(steps_, {});
}

Bytes Compiler::stored(const Tensor& tensor) {
  Place& place = places_[tensor.index()];
  if (place.region == Place::kFixed && place.fixed == nullptr && tensor.count() > 0) {
    place.fixed = graph_.keep(tensor);
  }
  return {place};
}

Bytes Compiler::read_elements(const Tensor& input) {
  if (!input) return {};
  if (bit_width(input.type()) != 4) return stored(input);
  const auto unpacked = temporary<std::byte>(input.count());
  emit([input](const std::byte* from, std::byte* to) { unpack_nibbles(input, from, to); },
       stored(input), unpacked);
  return unpacked;
}

Bytes Compiler::write_elements(const Tensor& output) {
  if (bit_width(output.type()) != 4) return stored(output);
  const auto unpacked = temporary<std::byte>(output.count());
  stores_.push_back(
      make_step([output](const std::byte* from, std::byte* to) { pack_nibbles(output, from, to); },
                unpacked, stored(output)));
  return unpacked;
}

// First fit. An empty array takes room too, so that offsets tell arrays apart.
Place Compiler::reserve(size_t bytes) {
  const size_t size = (bytes / TENON_ALIGNMENT + 1) * TENON_ALIGNMENT;
  const auto gap = std::ranges::find_if(
      gaps_, [size](const auto& range) { return range.second - range.first >= size; });
  if (gap == gaps_.end() || gap->first + size > kMaxBytes) {
    throw std::length_error("the working buffers are too large");
  }
  const auto [offset, end] = *gap;
  gaps_.erase(gap);
  if (offset + size < end) gaps_.emplace(offset + size, end);
  live_.emplace(offset, size);
  scratch_bytes_ = std::max(scratch_bytes_, offset + size);
  return {Place::kScratch, offset};
}

// Does nothing the second time, as a node may read one tensor twice.
void Compiler::release(size_t offset) {
  const auto array = live_.extract(offset);
  if (!array) return;
  size_t end = offset + array.mapped();
  if (const auto after = gaps_.extract(end)) end = after.mapped();
  const auto next = gaps_.lower_bound(offset);
  if (next != gaps_.begin() && std::prev(next)->second == offset) offset = std::prev(next)->first;
  gaps_[offset] = end;
}

Place Compiler::reserve_temporary(int64_t count, size_t width) {
  const Place place = reserve(checked_product(count, static_cast<int64_t>(width)));
  temporaries_.push_back(place.position);
  return place;
}

}  // namespace tenon::reference
