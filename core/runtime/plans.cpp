#include "core/runtime/plans.hpp"

#include "core/passes/optimize.hpp"
#include "core/runtime/model_state.hpp"
#include "core/runtime/pages.hpp"
#include "core/runtime/runtime_state.hpp"

namespace tenon {
namespace {

void note_constants(std::span<Binding> results, const graph::Graph& graph) {
  for (Binding& result : results) {
    note_constants(result.items, graph);
    if (!result.datum.is_tensor()) continue;
    result.datum.constant = graph.tensors[graph.outputs[result.output]].constant;
    if (result.datum.constant) result.datum.is_read = false;
  }
}

// The results whose elements the runner itself reads. Any other constant, such as weights on their
// way to a later stage, stays uncomputed.
std::span<Binding> results_read_by_runner(Stage& stage) {
  const std::span results(stage.results);
  if (stage.next == nullptr) return results;
  if (stage.loop == nullptr) return {};
  const Step& step = *stage.loop->step;
  return results.last(step.inputs.size())
      .first(kLoopControls + std::get<Loop>(step.action).carried_count);
}

}  // namespace

Site& Plans::site_at(const Position& position) {
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = sites_.try_emplace(position);
  Site& site = found->second;
  if (is_new) {
    site.number = sites_.size() - 1;
    site.position = position;
  }
  return site;
}

std::shared_ptr<const Stage> Plans::compile(Specialization specialization) {
  Weights& weights = model_->weights;
  passes::optimize(specialization.graph, weights.constants);
  note_constants(specialization.results, specialization.graph);

  std::shared_ptr<Stage> stage(
      new Stage{Executable(std::move(specialization.graph), runtime_->chosen, weights),
                std::move(specialization.results)});
  stage->footprint = stage->executable.footprint();
  if (!specialization.next.empty()) stage->next = &site_at(specialization.next);
  stage->loop = specialization.loop;
  if (stage->loop != nullptr) stage->loop_body = &entry_of(*stage->loop->callees[0]);

  for (Binding& result : results_read_by_runner(*stage)) {
    if (!result.datum.constant) continue;
    result.datum.data = weights.constants.acquire(*result.datum.constant);
    if (result.datum.data.use_count() == 1) stage->footprint += result.datum.bytes();
  }
  return stage;
}

std::shared_ptr<const Stage> Plans::stage(Site& site, const Key& key, std::span<const Datum> live) {
  const std::lock_guard lock(site.mutex);
  if (const auto* known = site.stages.find(key)) return *known;
  const size_t packed_before = model_->weights.cache.bytes_filled();
  auto stage = compile(specialize(site.position, live, model_->weights.constants));
  // The allocator would keep the transposed or converted copies that packing has freed.
  constexpr size_t kWorthTrimming = size_t{1} << 20;
  if (model_->weights.cache.bytes_filled() - packed_before > kWorthTrimming) trim_heap();
  return site.stages.add(key, stage, stage->footprint);
}

void Plans::release_unused() {
  std::vector<Site*> sites;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [position, site] : sites_) sites.push_back(&site);
  }
  for (Site* site : sites) {
    const std::lock_guard lock(site->mutex);
    site->stages.forget_if([](const auto& stage) { return stage.use_count() == 1; });
  }
}

}  // namespace tenon
