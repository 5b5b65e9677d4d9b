#include "core/runtime/program.hpp"

#include <fmt/core.h>

#include "core/runtime/plugin_answers.hpp"

namespace tenon {

Program::Program(const Backend& backend, const graph::Graph& graph,
                 std::vector<graph::NodeId> nodes, std::span<const int32_t> uses, Weights& weights)
    : backend_(&backend),
      graph_(&graph),
      nodes_(std::move(nodes)),
      view_(graph, nodes_, uses),
      loans_(graph, view_, weights, backend.identity(), &backend) {
  TenonReason reason{};
  const TenonStatus status =
      backend.table().create(backend.handle(), &view_.abi(), &handle_, &scratch_bytes_, &reason);
  if (status == TENON_OK) return;
  loans_.rethrow_failure();
  throw NotCreated(failure_to("create", reason), text_of(reason), status == TENON_REFUSED);
}

std::string Program::description() const {
  const graph::Node& first = graph_->nodes[nodes_.front()];
  if (nodes_.size() == 1) return fmt::format("node '{}' ({})", first.name, display_name(first));
  return fmt::format("{} nodes from '{}' to '{}'", nodes_.size(), first.name,
                     graph_->nodes[nodes_.back()].name);
}

std::string Program::failure_to(std::string_view verb, const TenonReason& reason) const {
  return fmt::format("backend '{}' failed to {} {}: {}", backend_->name(), verb, description(),
                     text_of(reason));
}

Program::Instance Program::setup(std::byte* scratch) const {
  TenonInstance* instance = nullptr;
  TenonReason reason{};
  if (backend_->table().setup(handle_, scratch, &instance, &reason) != TENON_OK) {
    throw Error(failure_to("set up", reason));
  }
  return {instance, backend_->table().release};
}

void Program::run(TenonInstance* instance, const TenonRun& run) const {
  TenonReason reason;
  reason.text[0] = '\0';
  if (backend_->table().run(instance, &run, &reason) != TENON_OK) {
    throw Error(failure_to("run", reason));
  }
}

}  // namespace tenon
