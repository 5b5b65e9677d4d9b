// A vector whose elements stay in place as it grows.
//
// std::deque has that too, but its blocks hold only a node or two. That costs an allocation for
// each, and a division for every index.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace tenon::graph {

template <class T>
class StableVector {
 public:
  struct Iterator {
    using value_type = T;
    using difference_type = ptrdiff_t;

    const T& operator*() const { return (*items)[index]; }
    Iterator& operator++() { return ++index, *this; }
    Iterator operator++(int) { return {items, index++}; }
    bool operator==(const Iterator&) const = default;

    const StableVector* items = nullptr;
    size_t index = 0;
  };

  StableVector() = default;
  StableVector(StableVector&& other) noexcept { *this = std::move(other); }
  StableVector& operator=(StableVector&& other) noexcept {
    blocks_ = std::exchange(other.blocks_, {});
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t i) { return blocks_[i / kBlock][i % kBlock]; }
  const T& operator[](size_t i) const { return blocks_[i / kBlock][i % kBlock]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size_ - 1]; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

  T& push_back(T item) {
    if (size_ == blocks_.size() * kBlock) blocks_.emplace_back().reserve(kBlock);
    return blocks_[size_++ / kBlock].emplace_back(std::move(item));
  }

  // Keeps the first `count`.
  void truncate(size_t count) {
    while (size_ > count) blocks_[--size_ / kBlock].pop_back();
  }

 private:
  static constexpr size_t kBlock = 32;

  std::vector<std::vector<T>> blocks_;
  size_t size_ = 0;
};

}  // namespace tenon::graph
