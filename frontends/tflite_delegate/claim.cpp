#include "frontends/tflite_delegate/claim.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <set>
#include <utility>

#include <tenon/support.hpp>

namespace tenon::delegate {

using tflite::FileOperator;
using tflite::FileTensor;

Claim::Claim(HostGraph graph) : graph_(std::move(graph)) {
  for (int place = 0; place < std::ssize(graph_.operators); ++place) {
    positions_[graph_.node_indices[place]] = place;
    const FileOperator& node = graph_.operators[place];
    const bool has_lowering = node.op.kind != nullptr && node.op.kind->lowering != nullptr;
    if (node.name == "DELEGATE") {
      refusals_[place] = "an earlier delegate has taken these nodes";
    } else if (!has_lowering && node.op.kind != nullptr && node.op.kind->is_supported()) {
      refusals_[place] = "LiteRT keeps control flow and variables";
    } else if (const std::string what = tflite::refusal(graph_, node); !what.empty()) {
      refusals_[place] = "Tenon does not support " + what;
    }
  }
  trace_tensors();
}

void Claim::trace_tensors() {
  folded_by_.assign(graph_.tensors.size(), kNotFolded);
  litert_reads_.assign(graph_.tensors.size(), false);
  for (const int32_t output : graph_.outputs) litert_reads_[output] = true;
  const auto is_fixed = [&](int32_t input) {
    return input == TENON_ABSENT || graph_.tensors[input].is_constant ||
           folded_by_[input] != kNotFolded;
  };
  for (int place = 0; place < std::ssize(graph_.operators); ++place) {
    const FileOperator& node = graph_.operators[place];
    if (refusals_.contains(place)) {
      for (const int32_t input : node.inputs) {
        if (input != TENON_ABSENT) litert_reads_[input] = true;
      }
    } else if (std::ranges::all_of(node.inputs, is_fixed)) {
      for (const int32_t output : node.outputs) folded_by_[output] = place;
    }
  }
}

// A refusal may hide others, so what is left is asked about again.
void Claim::narrow_to(const Runtime& runtime) {
  for (size_t before = SIZE_MAX; std::exchange(before, refusals_.size()) != refusals_.size();) {
    const std::vector<int> nodes = taken();
    std::vector<int> results;
    for (const int index : nodes) {
      std::ranges::copy_if(graph_.operators[positions_.at(index)].outputs,
                           std::back_inserter(results), [&](int t) { return litert_reads_[t]; });
    }
    if (results.empty()) return;
    const Part whole = cut(nodes, results);
    std::vector<Shape> shapes;
    shapes.reserve(whole.inputs.size());
    for (const int input : whole.inputs) shapes.push_back(graph_.tensors[input].info.shape);
    const Refusals found = find_refusals(runtime, whole.recipe, shapes);
    for (const int index : nodes) {
      const int place = positions_.at(index);
      const auto refusal = found.find(name_of(graph_.operators[place]));
      if (refusal != found.end()) refusals_[place] = refusal->second;
    }
    trace_tensors();
  }
}

std::vector<int> Claim::taken() const {
  std::vector<int> nodes;
  for (int place = 0; place < std::ssize(graph_.operators); ++place) {
    if (!refusals_.contains(place)) nodes.push_back(graph_.node_indices[place]);
  }
  return nodes;
}

std::vector<std::string> Claim::refusals() const {
  std::vector<std::string> lines;
  for (const auto& [place, reason] : refusals_) {
    const FileOperator& node = graph_.operators[place];
    lines.push_back(fmt::format("{} {:?}: {}", node.name, name_of(node), reason));
    std::ranges::replace(lines.back(), '\n', ' ');
  }
  return lines;
}

const std::string& Claim::name_of(const FileOperator& node) const {
  return node.outputs.empty() ? node.name : graph_.tensors[node.outputs[0]].info.name;
}

// Gives places, in order.
std::vector<int> Claim::with_folded_sources(std::span<const int> nodes) const {
  std::set<int> places;
  std::vector<int> pending;
  for (const int index : nodes) pending.push_back(positions_.at(index));
  while (!pending.empty()) {
    const int place = pending.back();
    pending.pop_back();
    if (place == kNotFolded || !places.insert(place).second) continue;
    for (const int32_t input : graph_.operators[place].inputs) {
      if (input != TENON_ABSENT) pending.push_back(folded_by_[input]);
    }
  }
  return {places.begin(), places.end()};
}

Part Claim::cut(std::span<const int> nodes, std::span<const int> results) const {
  Part part;
  tflite::Subgraph inner;
  std::map<int, int32_t> inner_index;
  const auto admit = [&](int32_t& index, bool is_read) {
    if (index == TENON_ABSENT) return;
    const auto [known, is_new] = inner_index.emplace(index, inner.tensors.size());
    if (is_new) {
      const FileTensor& tensor = inner.tensors.emplace_back(graph_.tensors[index]);
      if (tensor.is_state || (is_read && !tensor.is_constant)) {
        part.inputs.push_back(index);
        inner.inputs.push_back(known->second);
      }
      if (tensor.is_state) part.outputs.push_back(index);
    }
    index = known->second;
  };
  for (const int place : with_folded_sources(nodes)) {
    FileOperator& node = inner.operators.emplace_back(graph_.operators[place]);
    for (int32_t& input : node.inputs) admit(input, true);
    for (int32_t& output : node.outputs) admit(output, false);
  }
  std::ranges::copy_if(results, std::back_inserter(part.outputs), [&](int index) {
    return !graph_.tensors[index].is_state &&
           (folded_by_[index] == kNotFolded || litert_reads_[index]);
  });
  for (const int index : part.outputs) inner.outputs.push_back(inner_index.at(index));
  part.recipe = tflite::make_recipe(std::move(inner));
  return part;
}

}  // namespace tenon::delegate
