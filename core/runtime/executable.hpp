// A static graph, planned and compiled.
//
// Its ports are the tensors that live outside its arena: the graph's inputs, in order, and then
// each distinct output that a node computes.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/planner/assignment.hpp"
#include "core/runtime/program.hpp"

namespace tenon {

class Profiler;

using Port = int32_t;
inline constexpr Port kNoPort = -1;

// Immutable, and shared by sessions.
class Executable {
 public:
  // Throws Error if any node has no backend.
  Executable(graph::Graph graph, std::span<const std::unique_ptr<const Backend>> backends,
             Weights& weights);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  const graph::Graph& graph() const { return graph_; }
  Port port_of(graph::TensorId tensor) const { return locations_[tensor].port; }
  const std::vector<size_t>& port_bytes() const { return port_bytes_; }
  size_t arena_bytes() const { return arena_bytes_; }
  // Roughly the memory that destroying it would free.
  size_t footprint() const;
  std::vector<PlannedNode> explain() const;

  // The programs set up on one arena, for one thread at a time.
  class Instance {
   public:
    Instance(const Executable& executable, std::byte* arena);
    // `profiler` may be null.
    void run(std::span<const std::shared_ptr<const void>> ports, Profiler* profiler);

   private:
    struct Call {
      const Program* program;
      Program::Instance instance;
      size_t first_input;  // in buffers_
      size_t first_output;
    };

    std::vector<Call> calls_;
    std::vector<TenonBuffer> buffers_;
    std::vector<std::pair<size_t, Port>> ports_of_buffers_;
  };

 private:
  struct Location {
    Port port = kNoPort;
    size_t offset = 0;  // in the arena, if there is no port
  };

  void create_programs(std::span<const std::unique_ptr<const Backend>> backends, Weights& weights);
  void assign_ports();
  void lay_out_arena();

  graph::Graph graph_;
  std::map<graph::NodeId, planner::Refusals> refusals_;
  std::vector<std::unique_ptr<const Program>> programs_;  // in the order that they run
  std::vector<Location> locations_;                       // by tensor
  std::vector<size_t> port_bytes_;
  std::vector<size_t> scratch_offsets_;  // by program
  size_t arena_bytes_ = 0;
};

}  // namespace tenon
