// A static graph, planned and compiled.
//
// Its ports are the tensors that live outside its arena: the graph's inputs, in order, and then
// each distinct output that a node computes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/runtime/compilation.hpp"

namespace tenon {

class Watcher;

using Port = int32_t;
inline constexpr Port kNoPort = -1;

// What a port holds during a run.
struct Elements {
  std::shared_ptr<const void> data;
  const Device* device = nullptr;  // if not null, `data` is its handle
};

// Immutable, and shared by sessions.
class Executable {
 public:
  // Throws Error if any node has no backend.
  Executable(graph::Graph graph, const Runtime::State& runtime, Weights& weights);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  const graph::Graph& graph() const { return graph_; }
  Port port_of(graph::TensorId tensor) const { return locations_[tensor].port; }
  const std::vector<size_t>& port_bytes() const { return port_bytes_; }
  // The one device that may hold a port, since no other backend touches it; or null.
  const Device* device_of(Port port) const { return port_devices_[port]; }
  const Backend& backend_of(int partition) const {
    return compiled_.programs[partition]->backend();
  }
  size_t arena_bytes() const { return arena_bytes_; }
  // Roughly the memory that destroying it would free.
  size_t footprint() const;
  Plan explain() const;

  // The programs set up on one arena, for one thread at a time.
  class Instance {
   public:
    Instance(const Executable& executable, std::byte* arena);
    // `watcher` may be null.
    void run(std::span<const Elements> ports, Watcher* watcher);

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

  void assign_ports();
  void find_port_devices();
  void lay_out_arena();

  graph::Graph graph_;
  Backends backends_;
  Compilation compiled_;
  std::vector<Location> locations_;  // by tensor
  std::vector<size_t> port_bytes_;
  std::vector<const Device*> port_devices_;
  std::vector<size_t> scratch_offsets_;  // by program
  size_t arena_bytes_ = 0;
};

}  // namespace tenon
