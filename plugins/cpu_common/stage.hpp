// A stage computes any range of its output's rows, and says which input rows that takes. That is
// all the scheduler knows of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <tenon/plugin.h>

#include "plugins/cpu_common/map.hpp"

namespace tenon::cpu {

// A piece of the memory that a stage may use during one job.
template <class T>
struct Scratch {
  size_t offset = 0;
};

struct Job {
  RowRange rows;
  int part = 0;  // this job covers share `part` of `parts` of the output's channels
  int parts = 1;
  const View* inputs = nullptr;
  const View* outputs = nullptr;
  Pointer scratch = nullptr;

  template <class T>
  T* operator[](Scratch<T> piece) const {
    return reinterpret_cast<T*>(scratch + piece.offset);
  }
};

// The input rows that a non-empty range of output rows reads.
using Needs = std::function<RowRange(RowRange)>;

struct Stage {
  struct Input {
    Map map;
    Needs needs;  // if null, the same rows

    RowRange rows_for(RowRange rows) const { return needs && !rows.empty() ? needs(rows) : rows; }
  };

  std::string name;
  std::vector<Input> inputs;
  std::vector<Map> outputs;  // all with the same number of rows
  std::function<void(const Job&)> run;
  size_t scratch_bytes = 0;

  // Jobs start and end at multiples of row_block within an image, or at its end.
  int64_t row_block = 1;
  int64_t image_rows = 1;
  // A job of fewer pixels wastes its tiles.
  int64_t efficient_pixels = 1;
  int max_parts = 1;

  double cycles = 0;           // an estimate, for all rows, with everything in cache
  double repeated_cycles = 0;  // those of them that every part spends again
  size_t weight_bytes = 0;     // read by every job
  int64_t multiply_accumulates = 0;

  int64_t rows() const { return outputs.front().rows; }

  // Gives the input's position.
  int read(const Map& map, Needs needs = nullptr) {
    inputs.push_back({map, std::move(needs)});
    return static_cast<int>(inputs.size()) - 1;
  }
  int read_whole(const Map& map) {
    return read(map, [rows = map.rows](RowRange) { return RowRange{0, rows}; });
  }

  template <class T>
  Scratch<T> reserve(size_t count) {
    const Scratch<T> piece{scratch_bytes};
    scratch_bytes += round_up(static_cast<int64_t>(count * sizeof(T) + kSlack), TENON_ALIGNMENT);
    return piece;
  }

  int64_t block_floor(int64_t y) const {
    return row_block == 1 ? y : y - y % image_rows % row_block;
  }
  int64_t block_ceiling(int64_t y) const {
    if (row_block == 1) return y;
    const int64_t within = y % image_rows;
    return y - within + std::min(round_up(within, row_block), image_rows);
  }
};

// Gathers runs of pixels into tables of `capacity` entries, and calls flush(count) on each.
template <class Flush>
class Chunks {
 public:
  Chunks(int64_t capacity, Flush flush) : capacity_(capacity), flush_(flush) {}

  // Calls fill(entry, x, n) to enter pixels [x, x + n) of a run of `count`.
  template <class Fill>
  void add(int64_t count, const Fill& fill) {
    for (int64_t x = 0; x < count;) {
      const int64_t n = std::min(count - x, capacity_ - used_);
      fill(used_, x, n);
      x += n;
      used_ += n;
      if (used_ == capacity_) finish();
    }
  }

  void finish() {
    if (used_ > 0) flush_(static_cast<int32_t>(used_));
    used_ = 0;
  }

 private:
  int64_t capacity_;
  int64_t used_ = 0;
  Flush flush_;
};

}  // namespace tenon::cpu
