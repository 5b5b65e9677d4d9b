// One partition, compiled by its backend.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph_view.hpp"
#include "core/runtime/backend.hpp"
#include "core/runtime/weight_loans.hpp"

namespace tenon {

// Immutable. The backend, graph and weights must outlive it, and it must outlive its instances.
class Program {
 public:
  // The backend would not or could not create the program, though another might.
  struct NotCreated : Error {
    NotCreated(const std::string& message, std::string plugins_reason, bool refused)
        : Error(message), reason(std::move(plugins_reason)), is_refusal(refused) {}

    std::string reason;
    bool is_refusal;  // and not a fault
  };
  using Instance = std::unique_ptr<TenonInstance, void (*)(TenonInstance*)>;

  // `uses` is use_counts(graph).
  Program(const Backend& backend, const graph::Graph& graph, std::vector<graph::NodeId> nodes,
          std::span<const int32_t> uses, Weights& weights);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { backend_->table().destroy(handle_); }

  const Backend& backend() const { return *backend_; }
  const graph::GraphView& view() const { return view_; }
  size_t scratch_bytes() const { return scratch_bytes_; }
  size_t exclusive_weight_bytes() const { return loans_.exclusive_bytes(); }
  // As "node 'a' (conv)" or "3 nodes from 'a' to 'c'".
  std::string description() const;

  Instance setup(std::byte* scratch) const;
  void run(TenonInstance* instance, const TenonRun& run) const;

 private:
  std::string failure_to(std::string_view verb, const TenonReason& reason) const;

  const Backend* backend_;
  const graph::Graph* graph_;
  std::vector<graph::NodeId> nodes_;
  graph::GraphView view_;
  WeightLoans loans_;
  TenonProgram* handle_ = nullptr;
  size_t scratch_bytes_ = 0;
};

}  // namespace tenon
