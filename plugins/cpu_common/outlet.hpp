// The end of a stage that has an epilogue: a chain bound to the map that receives its result.
#pragma once

#include <memory>

#include "plugins/cpu_common/chain.hpp"

namespace tenon::cpu {

class Outlet {
 public:
  // Makes `result` the stage's output and the chain's operands its inputs. The kernel sees `fold`
  // adjacent pixels as one, with `fold` times the channels. `result` may regroup the pixels of the
  // chain's tensor only if every operand is whole.
  Outlet(const KernelSet& kernels, Stage& stage, Chain chain, const Map& result, int64_t fold = 1);
  // Stores the lanes as they are.
  Outlet(const KernelSet& kernels, Stage& stage, const Map& result);

  // Whether adjacent pixels of the result and of each operand are adjacent in memory.
  static bool can_fold(const Chain& chain, const Map& result);

  // The rows of a sink's table.
  size_t slots() const { return 1 + operands_.size(); }
  Sink sink(const Pointer* table, size_t stride) const { return {epilogue_, table, stride}; }

  const Epilogue& epilogue() const { return epilogue_; }

  // Enters `count` pixels of row y, `step` apart from x on.
  void point(const Job& job, Pointer* table, size_t stride, int64_t y, int64_t x, int64_t step,
             int64_t count) const {
    for_slots(job, y, [&](Pointer row, size_t pixel_stride) {
      const Pointer first = row + x * pixel_stride;
      if (count == 1) {
        *table = first;
      } else {
        sequence_(table, first, static_cast<ptrdiff_t>(step * pixel_stride), count);
      }
      table += stride;  // NOLINT(clang-analyzer-deadcode.DeadStores): the next call reads it.
    });
  }

  // The pixels of row y, `step` apart from x on.
  void aim(const Job& job, LineSink& sink, int64_t y, int64_t x, int64_t step) const {
    for_slots(job, y, [&, slot = 0](Pointer row, size_t pixel_stride) mutable {
      sink.first[slot] = row + x * pixel_stride;
      sink.step[slot++] = step * pixel_stride;
    });
  }

  // Enters pixels that only fill up a tile. `dump` has room for one pixel of floats.
  void discard(Pointer* table, size_t stride, int64_t count, Pointer dump) const {
    for (size_t slot = 0; slot < slots(); ++slot) std::fill_n(table + slot * stride, count, dump);
  }

  // The end of the rows from y on whose pixels are evenly spaced in the result and in each operand.
  int64_t run_end(const Job& job, int64_t y) const;

  // An estimate for one vector.
  double cycles() const;

 private:
  struct Program {
    std::vector<Step> steps;
    std::vector<std::vector<float>> values;
  };

  // Calls body(row, pixel stride) for row y of the result, and then of each operand.
  template <class Body>
  void for_slots(const Job& job, int64_t y, Body body) const {
    body(job.outputs[0].row(y), job.outputs[0].pixel_stride);
    for (const View* view = job.inputs + first_operand_; const Operand& operand : operands_) {
      body(view->row(operand.row(y)), operand.by_column ? view->pixel_stride : 0);
      ++view;
    }
  }

  decltype(KernelSet::sequence) sequence_;
  std::shared_ptr<const Program> program_;  // shared, so that copies keep the epilogue's pointers
  Epilogue epilogue_;
  std::vector<Operand> operands_;
  int first_operand_ = 0;
};

}  // namespace tenon::cpu
