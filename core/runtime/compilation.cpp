#include "core/runtime/compilation.hpp"

#include <map>
#include <utility>

#include "core/runtime/log.hpp"
#include "core/runtime/runtime_state.hpp"

namespace tenon {
namespace {

using planner::Partition;

class Compiler {
 public:
  Compiler(const graph::Graph& graph, const Runtime::State& runtime, Weights& weights)
      : graph_(graph),
        runtime_(runtime),
        weights_(weights),
        uses_(graph::use_counts(graph)),
        whole_(graph),
        assignment_(runtime.assign(graph, whole_)) {}

  Compilation run() && {
    for (;;) {
      assignment_.require_takers();
      const std::vector<int> backends = assignment_.choose();
      bool stands = true;
      for (Partition& partition : planner::partition(graph_, backends))
        stands &= create(std::move(partition));
      if (stands) {
        result_.decisions = assignment_.decisions(backends);
        return std::move(result_);
      }
      set_aside_programs();
    }
  }

 private:
  // Returns whether the backend keeps every node.
  bool create(Partition partition) {
    try {
      result_.programs.push_back(program_for(partition));
      result_.partitions.push_back(std::move(partition));
      return true;
    } catch (const Program::NotCreated& failure) {
      const std::vector<graph::NodeId>& nodes = partition.nodes;
      log(runtime_.config, failure.is_refusal ? TENON_LOG_INFO : TENON_LOG_WARNING, failure.what());
      if (!failure.is_refusal || nodes.size() == 1) {
        assignment_.withdraw(nodes, partition.backend, failure.reason);
        return false;
      }
      const auto middle = nodes.begin() + std::ssize(nodes) / 2;
      const bool keeps_first = create({partition.backend, {nodes.begin(), middle}});
      return create({partition.backend, {middle, nodes.end()}}) && keeps_first;
    }
  }

  std::unique_ptr<const Program> program_for(const Partition& partition) {
    if (auto earlier = last_attempt_.extract(partition)) return std::move(earlier.mapped());
    return std::make_unique<Program>(*runtime_.chosen[partition.backend], graph_, partition.nodes,
                                     uses_, weights_);
  }

  void set_aside_programs() {
    last_attempt_.clear();
    for (size_t i = 0; i < result_.programs.size(); ++i) {
      last_attempt_.emplace(std::move(result_.partitions[i]), std::move(result_.programs[i]));
    }
    result_ = {};
  }

  const graph::Graph& graph_;
  const Runtime::State& runtime_;
  Weights& weights_;
  std::vector<int32_t> uses_;
  graph::GraphView whole_;
  planner::Assignment assignment_;
  Compilation result_;
  // For partitions that have not changed. The others keep their weights in the cache meanwhile.
  std::map<Partition, std::unique_ptr<const Program>> last_attempt_;
};

}  // namespace

Compilation compile_graph(const graph::Graph& graph, const Runtime::State& runtime,
                          Weights& weights) {
  return Compiler(graph, runtime, weights).run();
}

}  // namespace tenon
