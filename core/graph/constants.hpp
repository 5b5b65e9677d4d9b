// A model's constants. Each is a description (bytes of the file, a literal, or an operation on
// other constants) whose elements are computed only when asked for. Equal descriptions are one
// constant with one id, so every specialisation of a model names its weights alike without reading
// them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon::graph {

// A constant's elements, aligned for their type and never null. Dropping the last copy releases
// them.
using Bytes = std::shared_ptr<const std::byte>;

struct Derivation {
  Operation operation;
  std::vector<ConstantPtr> inputs;  // null where absent
  std::vector<Form> outputs;
};

class Constant : public Form {
 public:
  // Never 0, and never reused within a store. It stands for the form as well as the elements.
  uint64_t id() const { return id_; }
  // Null unless this is the result of an operation.
  const Derivation* derivation() const { return derivation_.get(); }

 private:
  friend class ConstantStore;

  uint64_t id_ = 0;
  const std::byte* stored_ = nullptr;
  Bytes literal_;
  std::unique_ptr<const Derivation> derivation_;
  size_t output_ = 0;  // which of the derivation's

  // Guarded by the store's mutex.
  mutable Bytes memo_;
  mutable std::weak_ptr<const std::byte> lent_;
  mutable std::unordered_map<int, std::vector<int32_t>> findings_;
  mutable bool recently_used_ = true;
};

// Any thread may call any method. The store must outlive the graphs that use it, and stored bytes
// must outlive the store. It forgets a constant that nothing holds and no recent graph asked for.
class ConstantStore {
 public:
  ConstantStore() = default;
  ConstantStore(const ConstantStore&) = delete;
  ConstantStore& operator=(const ConstantStore&) = delete;
  ~ConstantStore();

  // Identified by address, which need not be aligned.
  ConstantPtr stored(const Form& form, const std::byte* bytes);
  // Copied, and identified by content.
  ConstantPtr literal(const Form& form, const void* bytes);
  // One output of a valid operation.
  ConstantPtr derived(const Derivation& derivation, size_t output);

  // Computes the elements unless someone holds them already; small results are kept. Throws Error
  // if a kernel fails, as on an index out of range.
  Bytes acquire(const Constant& constant);

  // What `inspect` finds in the elements. It is asked once for each `question`, so that later
  // specialisations do not read the weights.
  using Inspection = std::function<std::vector<int32_t>(const std::byte*)>;
  std::vector<int32_t> finding(const Constant& constant, int question, const Inspection& inspect);

  // How many constants it remembers.
  size_t size() const;
  // Forgets every constant that nothing holds, however recently it was asked for.
  void release_unused();

 private:
  template <class Matches, class Fill>
  ConstantPtr intern(const Form& form, uint64_t hash, const Matches& matches, const Fill& fill);
  void forget_unused();
  Bytes available(const Constant& constant) const;
  Bytes publish(const Constant& constant, Bytes bytes);

  mutable std::mutex mutex_;
  std::unordered_multimap<uint64_t, ConstantPtr> by_hash_;
  uint64_t last_id_ = 0;
  size_t bytes_since_sweep_ = 0;
};

}  // namespace tenon::graph
