// Weights in plugins' own formats, shared by all of a model's programs.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace tenon {

// An entry lives for as long as someone holds it, so it goes with the last plan that used it.
class WeightCache {
 public:
  // Gives null if it fails. It may ask for other entries.
  using Make = std::function<std::shared_ptr<void>()>;

  // Null if `make` fails. Of several threads that want one entry, one makes it and the rest wait.
  // `bytes` is its size.
  std::shared_ptr<void> get(std::string key, size_t bytes, const Make& make);

  // The size of all the entries ever filled.
  size_t bytes_filled() const { return bytes_filled_; }

 private:
  struct Entry;

  std::shared_ptr<Entry> find_or_add(std::string key);

  std::mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<Entry>> entries_;
  size_t size_after_sweep_ = 0;
  std::atomic<size_t> bytes_filled_ = 0;
};

}  // namespace tenon
