#include "core/runtime/weight_cache.hpp"

namespace tenon {

struct WeightCache::Entry {
  std::mutex filling;
  std::shared_ptr<void> weights;  // null until filled
};

std::shared_ptr<WeightCache::Entry> WeightCache::find_or_add(std::string key) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() > 2 * size_after_sweep_) {
    std::erase_if(entries_, [](const auto& item) { return item.second.expired(); });
    size_after_sweep_ = entries_.size();
  }
  std::weak_ptr<Entry>& known = entries_[std::move(key)];
  std::shared_ptr<Entry> entry = known.lock();
  if (!entry) known = entry = std::make_shared<Entry>();
  return entry;
}

std::shared_ptr<void> WeightCache::get(std::string key, size_t bytes, const Make& make) {
  const std::shared_ptr<Entry> entry = find_or_add(std::move(key));
  const std::lock_guard lock(entry->filling);
  if (!entry->weights) {
    entry->weights = make();
    if (!entry->weights) return nullptr;
    bytes_filled_ += bytes;
  }
  return {entry, entry->weights.get()};
}

}  // namespace tenon
