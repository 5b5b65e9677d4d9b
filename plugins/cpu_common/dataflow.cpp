#include "plugins/cpu_common/dataflow.hpp"

#include <algorithm>

namespace tenon::cpu {
namespace {

// False only for different channels of the same pixels.
bool may_overlap(const Map& a, const Map& b) {
  if (a.pixel_stride != b.pixel_stride) return true;
  return a.offset < b.offset + b.pixel_bytes() && b.offset < a.offset + a.pixel_bytes();
}

}  // namespace

Dataflow::Dataflow(const Pipeline& pipeline)
    : stages(pipeline.stages),
      into(stages.size()),
      out_of(stages.size()),
      lifetimes(pipeline.buffers.size()) {
  std::vector<std::vector<std::pair<int32_t, const Map*>>> writers(pipeline.buffers.size());
  for (int32_t index = 0; index < std::ssize(stages); ++index) {
    const auto touch = [&](const Map& map) {
      Lifetime& lifetime = lifetimes[map.buffer];
      const bool is_internal = pipeline.buffers[map.buffer].kind == Buffer::Kind::kInternal;
      lifetime = {std::min(lifetime.first, index), is_internal ? index : INT32_MAX,
                  lifetime.rows == 0 || lifetime.rows == map.rows ? map.rows : -1};
    };
    for (const Stage::Input& input : stages[index].inputs) {
      touch(input.map);
      for (const auto& [writer, map] : writers[input.map.buffer]) {
        if (!may_overlap(*map, input.map)) continue;
        out_of[writer].push_back(into[index].emplace_back(Edge{writer, index, &input}));
      }
    }
    for (const Map& output : stages[index].outputs) {
      touch(output);
      writers[output.buffer].emplace_back(index, &output);
    }
  }
}

bool Dataflow::is_sink(int32_t stage, int32_t last) const {
  return std::ranges::any_of(stages[stage].outputs,
                             [&](const Map& map) { return lifetimes[map.buffer].last > last; });
}

RowRange Dataflow::band_rows(int32_t stage, int32_t last, int band, int bands,
                             std::span<const RowRange> later) const {
  const Stage& self = stages[stage];
  RowRange rows;
  if (is_sink(stage, last)) {
    const auto edge = [&](int i) {
      const int64_t y = self.rows() * i / bands;
      const int64_t below = self.block_floor(y);
      const int64_t above = self.block_ceiling(y);
      return y - below < above - y ? below : above;
    };
    rows = {edge(band), edge(band + 1)};
  }
  for (const Edge& edge : out_of[stage]) {
    if (edge.consumer <= last) rows = rows.hull(edge.input->rows_for(later[last - edge.consumer]));
  }
  return rows.empty() ? RowRange{}
                      : RowRange{self.block_floor(rows.begin), self.block_ceiling(rows.end)};
}

}  // namespace tenon::cpu
