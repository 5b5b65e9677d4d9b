#include "core/planner/arena.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include <tenon/tensor.hpp>

namespace tenon::planner {
namespace {

constexpr size_t kMaxBytes = PTRDIFF_MAX / 2;

// A best-fit allocator of offsets.
class Space {
 public:
  size_t take(size_t bytes) {
    const auto best = gaps_by_size_.lower_bound({bytes, 0});
    if (best == gaps_by_size_.end()) return std::exchange(top_, top_ + bytes);
    const auto [size, offset] = *best;
    remove_gap(gaps_.find(offset));
    if (size > bytes) add_gap(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    size_t end = offset + bytes;
    if (const auto after = gaps_.find(end); after != gaps_.end()) end += remove_gap(after);
    if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
      --before;
      if (before->first + before->second == offset) offset -= remove_gap(before);
    }
    if (end == top_) {
      top_ = offset;
    } else {
      add_gap(offset, end - offset);
    }
  }

  size_t top() const { return top_; }

 private:
  using Gaps = std::map<size_t, size_t>;  // offset -> size

  void add_gap(size_t offset, size_t size) {
    gaps_.emplace(offset, size);
    gaps_by_size_.emplace(size, offset);
  }
  size_t remove_gap(Gaps::iterator gap) {
    const auto [offset, size] = *gap;
    gaps_by_size_.erase({size, offset});
    gaps_.erase(gap);
    return size;
  }

  Gaps gaps_;
  std::set<std::pair<size_t, size_t>> gaps_by_size_;
  size_t top_ = 0;
};

size_t padded_size(const Block& block) {
  return (block.bytes + TENON_ALIGNMENT - 1) / TENON_ALIGNMENT * TENON_ALIGNMENT;
}

}  // namespace

Arena plan_arena(std::span<const Block> blocks) {
  // Of blocks that begin together the longest-lived goes lowest, so the others leave no gap.
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    return std::tie(blocks[a].first, blocks[b].last, a) <
           std::tie(blocks[b].first, blocks[a].last, b);
  });

  Arena arena{0, std::vector<size_t>(blocks.size())};
  Space space;
  std::multimap<size_t, size_t> in_use;  // last partition -> block
  for (const size_t index : order) {
    const Block& block = blocks[index];
    if (block.bytes == 0) continue;
    if (block.bytes > kMaxBytes || space.top() > kMaxBytes) {
      throw Error("the model needs more working memory than can be addressed");
    }
    while (!in_use.empty() && in_use.begin()->first < block.first) {
      const size_t ended = in_use.extract(in_use.begin()).mapped();
      space.give_back(arena.offsets[ended], padded_size(blocks[ended]));
    }
    arena.offsets[index] = space.take(padded_size(block));
    arena.bytes = std::max(arena.bytes, space.top());
    in_use.emplace(block.last, index);
  }
  return arena;
}

}  // namespace tenon::planner
