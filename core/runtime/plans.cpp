#include "core/runtime/plans.hpp"

#include <fmt/core.h>

#include "core/config/nearest.hpp"
#include "core/passes/optimize.hpp"
#include "core/runtime/custom_operators.hpp"
#include "core/runtime/log.hpp"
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

std::vector<std::string> node_names(const graph::Graph& graph) {
  std::vector<std::string> names(graph.nodes.size());
  std::ranges::transform(graph.nodes, names.begin(), &graph::Node::name);
  return names;
}

}  // namespace

Workshop Plans::workshop() const { return {model_->weights.constants, &runtime_->custom_shapes}; }

void Plans::check_fit() const {
  require_custom_operators(model_->recipe.custom_operators, runtime_->custom_operators);
  if (!model_->recipe.format.empty() && checks_node_overrides()) check_node_overrides({});
}

bool Plans::checks_node_overrides() const {
  return !runtime_->config.node_backends.empty() && !runtime_->config.allow_unknown_nodes &&
         !has_checked_node_overrides_;
}

// `names` are valid too, besides those of the model's steps.
void Plans::check_node_overrides(std::vector<std::string> names) const {
  std::ranges::move(model_->node_names(), std::back_inserter(names));
  std::ranges::sort(names);
  for (const auto& [name, backends] : runtime_->config.node_backends) {
    if (std::ranges::binary_search(names, name)) continue;
    throw runtime_->config_error(
        name, fmt::format("the model has no node '{}'{}", name, did_you_mean(name, names)));
  }
}

// Only the graph of a whole model shows every node, and so the overrides that have no effect.
void Plans::optimize_whole_model(graph::Graph& graph) {
  check_node_overrides(node_names(graph));
  passes::optimize(graph, model_->weights.constants);
  std::vector<std::string> names = node_names(graph);
  std::ranges::sort(names);
  for (const auto& [name, backends] : runtime_->config.node_backends) {
    if (std::ranges::binary_search(names, name)) continue;
    const std::string note =
        fmt::format("node '{}' was fused or folded away, so its override has no effect", name);
    log(runtime_->config, TENON_LOG_WARNING, runtime_->config_error(name, note).what());
  }
  has_checked_node_overrides_ = true;
}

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

std::shared_ptr<const Stage> Plans::compile(const Site& site, Specialization specialization) {
  Weights& weights = model_->weights;
  if (checks_node_overrides() && specialization.next.empty() &&
      site.position == Position{{model_->entries[0], 0}}) {
    optimize_whole_model(specialization.graph);
  } else {
    passes::optimize(specialization.graph, weights.constants);
  }
  note_constants(specialization.results, specialization.graph);

  std::shared_ptr<Stage> stage(
      new Stage{Executable(std::move(specialization.graph), *runtime_, weights),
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
  auto stage = compile(site, specialize(site.position, live, workshop()));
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
  model_->weights.constants.release_unused();
}

}  // namespace tenon
