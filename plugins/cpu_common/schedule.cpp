#include "plugins/cpu_common/schedule.hpp"

#include <algorithm>

#include "plugins/cpu_common/grouping.hpp"

namespace tenon::cpu {
namespace {

// Plays one band of a group through, to learn its strips and how many rows each ring must hold.
class Band {
 public:
  Band(const Dataflow& flow, const Tuning& tuning, const Cut& cut, int band,
       std::vector<int64_t>& ring_rows)
      : flow_(flow), tuning_(tuning), cut_(cut), ring_rows_(ring_rows) {
    for (int32_t stage = cut.last_stage; stage >= cut.first_stage; --stage) {
      pending_.push_back(flow.band_rows(stage, cut.last_stage, band, cut.bands, pending_));
    }
  }

  // Sinks advance in step, so that the rings that feed several of them stay short.
  std::vector<Strip> play() && {
    if (cut_.first_stage == cut_.last_stage) {
      if (!pending_.front().empty()) strips_.push_back({cut_.first_stage, pending_.front()});
      return std::move(strips_);
    }
    std::vector<Strip> sinks;
    int64_t turns = 1;
    for (int32_t stage = cut_.last_stage; stage >= cut_.first_stage; --stage) {
      if (!flow_.is_sink(stage, cut_.last_stage)) continue;
      sinks.push_back({stage, pending(stage)});
      turns = std::max(turns,
                       divide_up(pending(stage).size(), strip_rows(flow_.stages[stage], tuning_)));
    }
    for (int64_t turn = 1; turn <= turns; ++turn) {
      for (const Strip& sink : sinks)
        pull(sink.stage, sink.rows.begin + sink.rows.size() * turn / turns);
    }
    return std::move(strips_);
  }

 private:
  RowRange& pending(int32_t stage) { return pending_[cut_.last_stage - stage]; }

  bool is_ring(int32_t buffer) const {
    const Lifetime& lifetime = flow_.lifetimes[buffer];
    return lifetime.first >= cut_.first_stage && lifetime.last <= cut_.last_stage &&
           lifetime.rows > 0;
  }

  void hold(int32_t buffer, int64_t rows) {
    if (is_ring(buffer)) ring_rows_[buffer] = std::max(ring_rows_[buffer], rows);
  }

  // Computes the stage's rows up to at least `end`.
  void pull(int32_t index, int64_t end) {
    const Stage& stage = flow_.stages[index];
    const int64_t height = strip_rows(stage, tuning_);
    RowRange& rest = pending(index);
    while (rest.begin < std::min(end, rest.end)) {
      const int64_t wanted =
          end - rest.begin < 2 * height ? std::max(end, rest.begin + height) : rest.begin + height;
      const int64_t stop = rest.end - wanted < height / 2
                               ? rest.end
                               : stage.block_ceiling(std::min(wanted, rest.end));
      const RowRange rows{rest.begin, stop};
      const auto for_sources = [&](const auto& body) {
        for (const Edge& edge : flow_.into[index]) {
          const RowRange needed = edge.input->rows_for(rows);
          if (edge.producer >= cut_.first_stage && !needed.empty()) body(edge, needed);
        }
      };
      for_sources([&](const Edge& edge, RowRange needed) { pull(edge.producer, needed.end); });
      for_sources([&](const Edge& edge, RowRange needed) {
        hold(edge.input->map.buffer, pending(edge.producer).begin - needed.begin);
      });
      for (const Map& output : stage.outputs) hold(output.buffer, rows.size());
      strips_.push_back({index, rows});
      rest.begin = rows.end;
    }
  }

  const Dataflow& flow_;
  const Tuning& tuning_;
  const Cut& cut_;
  std::vector<int64_t>& ring_rows_;
  std::vector<RowRange> pending_;  // from the last stage back
  std::vector<Strip> strips_;
};

}  // namespace

size_t Schedule::workers() const {
  size_t most = 1;
  for (const Group& group : groups) most = std::max(most, group.tasks.size());
  return most;
}

Schedule make_schedule(const Dataflow& flow, const Machine& machine, const Tuning& tuning,
                       int threads) {
  Schedule schedule{{}, std::vector<int64_t>(flow.lifetimes.size())};
  for (const Cut& cut : choose_cuts(flow, machine, tuning, threads)) {
    Group group{cut.first_stage, cut.last_stage, {}};
    for (int band = 0; band < cut.bands; ++band) {
      const std::vector<Strip> strips = Band(flow, tuning, cut, band, schedule.ring_rows).play();
      for (int part = 0; part < cut.parts && !strips.empty(); ++part)
        group.tasks.push_back({strips, part, cut.parts});
    }
    schedule.groups.push_back(std::move(group));
  }
  return schedule;
}

}  // namespace tenon::cpu
