// The plans of one model on one runtime, which their sessions share.
//
// A run is a chain of stages. Each begins at a site, and is specialised for the values live there.
// Every site has its own bound, so a loop whose shapes keep changing cannot evict the rest.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/runtime/executable.hpp"
#include "core/runtime/recent.hpp"
#include "core/runtime/specializer.hpp"

namespace tenon {

struct Site;

// Immutable. Its first fields are those of a Specialization, compiled.
struct Stage {
  // The port that holds a result, or kNoPort if its datum has all that is needed.
  Port port_of(const Binding& result) const {
    return result.datum.is_tensor() ? executable.port_of(executable.graph().outputs[result.output])
                                    : kNoPort;
  }

  Executable executable;
  std::vector<Binding> results;
  Site* next = nullptr;  // null at the routine's end
  const Instruction* loop = nullptr;
  Site* loop_body = nullptr;
  size_t footprint = 0;
};

struct Site {
  size_t number = 0;  // counts from 0 within its Plans
  Position position;
  std::mutex mutex;
  Recent<std::shared_ptr<const Stage>> stages;
};

// Any thread may call any method. It must outlive its sites and stages.
class Plans {
 public:
  Plans(std::shared_ptr<Model::State> model, std::shared_ptr<const Runtime::State> runtime)
      : model_(std::move(model)), runtime_(std::move(runtime)) {}

  Model::State& model() const { return *model_; }
  Workshop workshop() const;
  // Throws Error if the model needs a custom operator that the runtime lacks, or is a file without
  // a node that the config names.
  void check_fit() const;

  Site& entry_of(const Routine& routine) { return site_at({{&routine, 0}}); }

  // Specialises and compiles it, unless it is known. `key` is that of `live`.
  std::shared_ptr<const Stage> stage(Site& site, const Key& key, std::span<const Datum> live);

  // Forgets the stages that no session holds, and the constants that only they used.
  void release_unused();

 private:
  Site& site_at(const Position& position);
  bool checks_node_overrides() const;
  void check_node_overrides(std::vector<std::string> names) const;
  void optimize_whole_model(graph::Graph& graph);
  std::shared_ptr<const Stage> compile(const Site& site, Specialization specialization);

  std::shared_ptr<Model::State> model_;
  std::shared_ptr<const Runtime::State> runtime_;
  std::atomic<bool> has_checked_node_overrides_ = false;
  std::mutex mutex_;  // taken after a site's
  std::map<Position, Site> sites_;
};

}  // namespace tenon
