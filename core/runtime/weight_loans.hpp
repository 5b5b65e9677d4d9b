// The constants and cached weights that the host has lent to one program.
#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/graph/graph_view.hpp"
#include "core/runtime/weights.hpp"

namespace tenon {

class WeightLoans {
 public:
  // Fills in the host's services for weights, which find their loans through a graph's host_data.
  static void serve(TenonHost& host);

  // Lends through `view` of `graph`. Packed weights are shared by all loans with the same
  // `identity`, and a plugin's own objects by those with the same `opened`.
  WeightLoans(const graph::Graph& graph, graph::GraphView& view, Weights& weights,
              std::string_view identity, const void* opened);

  // Throws the host's own failure, if it had to answer a request with null.
  void rethrow_failure() const;
  // The memory that only these loans keep alive.
  size_t exclusive_bytes() const;

 private:
  struct Loan {
    std::shared_ptr<const void> bytes;
    size_t size = 0;  // 0 for part of the model's file
  };

  const void* acquire(int32_t tensor);
  void release(int32_t tensor);
  void* cached(std::string key, size_t bytes, const WeightCache::Make& make);
  template <class Service>
  static std::invoke_result_t<Service, WeightLoans&> answer(const TenonGraph* graph,
                                                            const Service& service) noexcept;

  const graph::Graph* graph_;
  const graph::GraphView* view_;
  Weights* weights_;
  std::string_view identity_;
  const void* opened_;

  std::mutex mutex_;  // a plugin may pack on several workers
  std::multimap<int32_t, Loan> constants_;
  std::vector<Loan> packed_;
  std::exception_ptr failure_;
};

}  // namespace tenon
