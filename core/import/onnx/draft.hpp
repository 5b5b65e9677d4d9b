// A recipe's Function while it is being written.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tenon/recipe.hpp>

namespace tenon::onnx {

using Slots = std::vector<Slot>;

// Keeps a recipe's size linear in its file's, though functions that call each other are inlined.
class Budget {
 public:
  explicit Budget(size_t file_bytes) : limit_(kAllowance + kGrowth * file_bytes) {}

  // For one slot, step or the like, with `bytes` of its own. Throws past the limit.
  void spend(size_t bytes);

 private:
  static constexpr size_t kAllowance = size_t{1} << 26;
  static constexpr size_t kGrowth = 64;

  size_t limit_;
  size_t spent_ = 0;
};

// Steps may be added in any order.
class Draft {
 public:
  explicit Draft(Budget& budget) : budget_(&budget) {}

  Slot add_slot(std::string name = "");
  Slots add_slots(size_t count);
  void add_step(Step step);
  // A step that stands for no node of the file. Gives its outputs, which are new slots.
  Slots add_glue(Slots inputs, size_t output_count, Lowering lowering);

  // The slot here for one of the enclosing function, which becomes an input.
  Slot capture(Slot outer, std::string name = "");
  const Slots& captured() const { return captured_outer_; }

  // The function takes `inputs`, and then what it captured. Throws if steps depend on themselves.
  std::shared_ptr<const Function> finish(Slots inputs, Slots outputs);

 private:
  Budget* budget_;
  Function function_;
  Slots captured_outer_;
  Slots captured_inner_;
  std::map<Slot, Slot> inner_of_;
};

}  // namespace tenon::onnx
