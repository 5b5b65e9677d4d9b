#include "core/runtime/weight_loans.hpp"

#include <fmt/core.h>

#include "core/runtime/pages.hpp"

namespace tenon {
namespace {

std::string_view as_text(const void* key, size_t size) {
  return {static_cast<const char*>(key), size};
}

}  // namespace

template <class Service>
std::invoke_result_t<Service, WeightLoans&> WeightLoans::answer(const TenonGraph* graph,
                                                                const Service& service) noexcept {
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
                           TenonStatus (*fill)(void*, void*), void* data) -> const void* {
    const auto make = [&]() -> std::shared_ptr<void> {
      const auto pages = std::make_shared<Pages>(bytes);
      if (fill(data, pages->data()) != TENON_OK) return nullptr;
      return {pages, pages->data()};
    };
    return answer(graph, [&](WeightLoans& loans) {
      // With the size in the key, a plugin whose keys collide still stays within its memory.
      return loans.cached(
          fmt::format("weights {} {}{}", bytes, loans.identity_, as_text(key, key_size)), bytes,
          make);
    });
  };
  host.cached_object = [](const TenonGraph* graph, const void* key, size_t key_size, size_t bytes,
                          void* (*make_object)(void*), void (*dispose)(void*), void* data) {
    const auto make = [&]() -> std::shared_ptr<void> {
      void* object = make_object(data);
      if (object == nullptr) return nullptr;
      return {object, dispose};
    };
    return answer(graph, [&](WeightLoans& loans) {
      return loans.cached(fmt::format("object {} {}", loans.opened_, as_text(key, key_size)), bytes,
                          make);
    });
  };
}

WeightLoans::WeightLoans(const graph::Graph& graph, graph::GraphView& view, Weights& weights,
                         std::string_view identity, const void* opened)
    : graph_(&graph), view_(&view), weights_(&weights), identity_(identity), opened_(opened) {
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

void* WeightLoans::cached(std::string key, size_t bytes, const WeightCache::Make& make) {
  const std::shared_ptr<void> entry = weights_->cache.get(std::move(key), bytes, make);
  weights_->shed_file_pages();
  const std::lock_guard lock(mutex_);
  packed_.push_back({entry, bytes});
  return entry.get();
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
