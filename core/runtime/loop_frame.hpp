// The bookkeeping of one running Loop, done on the runner's stack.
#pragma once

#include <memory_resource>
#include <vector>

#include "core/runtime/datum.hpp"
#include "core/runtime/routine.hpp"

namespace tenon {

//   LoopFrame loop(instruction, stack, memory);
//   while (loop.begin_trip()) { run the body on stack[loop.body_base()...]; loop.end_trip(); }
//   loop.finish();
class LoopFrame {
 public:
  // The loop's inputs are on top of the stack.
  LoopFrame(const Instruction& instruction, std::vector<Datum>& stack,
            std::pmr::memory_resource& memory);

  // Pushes the body's inputs, or returns false if the loop is over.
  bool begin_trip();
  size_t body_base() const { return scans_ + loop_->scanned.size(); }
  // Pops the body's outputs.
  void end_trip();
  // Replaces the loop's inputs with those of its outputs that are used.
  void finish();

 private:
  template <class T>
  T scalar(const Datum& value, std::string_view role) const;
  template <class T>
  void push_scalar(T value);
  void append_row(Datum& rows, const Datum& row) const;
  [[noreturn]] void fail(std::string_view fault) const;

  const Instruction* instruction_;
  const Loop* loop_;
  std::vector<Datum>* stack_;
  std::pmr::memory_resource* memory_;
  // The stack holds the loop's inputs from base_, and the scanned rows so far from scans_.
  size_t base_;
  size_t scans_;
  int64_t trip_ = 0;
  int64_t limit_ = INT64_MAX;
  bool goes_on_ = true;
};

}  // namespace tenon
