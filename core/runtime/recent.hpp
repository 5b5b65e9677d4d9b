// The bound on how many plans are kept for one place in a model.
#pragma once

#include <algorithm>
#include <list>

#include "core/runtime/datum.hpp"

namespace tenon {

// Forgets the least recently used. Entries do not move, and finding one allocates nothing.
template <class Value>
class Recent {
 public:
  static constexpr size_t kAlwaysKept = 4;
  static constexpr size_t kMaxCount = 256;
  static constexpr size_t kMaxBytes = size_t{64} << 20;

  Value* find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->value;
  }

  Value& add(const Key& key, Value value, size_t bytes) {
    entries_.push_front({key, std::move(value), bytes + std::span(key).size_bytes()});
    size_t total = 0;
    for (const Entry& entry : entries_) total += entry.bytes;
    while (entries_.size() > kMaxCount || (total > kMaxBytes && entries_.size() > kAlwaysKept)) {
      total -= entries_.back().bytes;
      entries_.pop_back();
    }
    return entries_.front().value;
  }

  template <class Visit>
  void for_each(const Visit& visit) {
    for (Entry& entry : entries_) visit(entry.value);
  }

  template <class Predicate>
  void forget_if(const Predicate& holds) {
    entries_.remove_if([&](const Entry& entry) { return holds(entry.value); });
  }

 private:
  struct Entry {
    Key key;
    Value value;
    size_t bytes;
  };

  std::list<Entry> entries_;
};

}  // namespace tenon
