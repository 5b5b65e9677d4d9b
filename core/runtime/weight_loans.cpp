#include "core/runtime/weight_loans.hpp"

namespace tenon {

template <class Service>
const void* WeightLoans::answer(const TenonGraph* graph, const Service& service) noexcept {
  auto* loans = static_cast<WeightLoans*>(graph->host_data);
  if (loans == nullptr) return nullptr;  // the graph of a support query
  try {
    return service(*loans);
  } catch (...) {
    const std::lock_guard lock(loans->mutex_);
    loans->failure_ = std::current_exception();
    return nullptr;
  }
}

void WeightLoans::serve(TenonHost& host) {
  host.acquire_constant = [](const TenonGraph* graph, int32_t tensor) {
    return answer(graph, [&](WeightLoans& loans) { return loans.acquire(tensor); });
  };
  host.release_constant = [](const TenonGraph* graph, int32_t tensor) {
    if (auto* loans = static_cast<WeightLoans*>(graph->host_data)) loans->release(tensor);
  };
  host.cached_weights = [](const TenonGraph* graph, const void* key, size_t key_size, size_t bytes,
                           TenonStatus (*fill)(void*, void*), void* data) {
    return answer(graph, [&](WeightLoans& loans) {
      return loans.cached({static_cast<const char*>(key), key_size}, bytes,
                          [&](std::byte* weights) { return fill(data, weights) == TENON_OK; });
    });
  };
}

WeightLoans::WeightLoans(const graph::Graph& graph, graph::GraphView& view, Weights& weights,
                         std::string_view borrower)
    : graph_(&graph), view_(&view), weights_(&weights), borrower_(borrower) {
  view.set_host_data(this);
}

const void* WeightLoans::acquire(int32_t tensor) {
  const graph::ConstantPtr& constant = graph_->tensors[view_->tensor_id(tensor)].constant;
  if (!constant) return nullptr;
  Loan loan{weights_->constants.acquire(*constant), constant->derivation() ? constant->bytes() : 0};
  const std::lock_guard lock(mutex_);
  return constants_.emplace(tensor, std::move(loan))->second.bytes.get();
}

void WeightLoans::release(int32_t tensor) {
  const std::lock_guard lock(mutex_);
  if (const auto loan = constants_.find(tensor); loan != constants_.end()) constants_.erase(loan);
}

const void* WeightLoans::cached(std::string_view key, size_t bytes, const WeightCache::Fill& fill) {
  Loan loan{weights_->cache.get(std::string(borrower_).append(key), bytes, fill), bytes};
  weights_->shed_file_pages();
  const std::lock_guard lock(mutex_);
  return packed_.emplace_back(std::move(loan)).bytes.get();
}

void WeightLoans::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

size_t WeightLoans::exclusive_bytes() const {
  const auto exclusive = [](const Loan& loan) {
    return loan.bytes.use_count() == 1 ? loan.size : 0;
  };
  size_t total = 0;
  for (const auto& [tensor, loan] : constants_) total += exclusive(loan);
  for (const Loan& loan : packed_) total += exclusive(loan);
  return total;
}

}  // namespace tenon
