// A recipe's Function, checked and made ready to follow.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tenon/recipe.hpp>

namespace tenon {

inline constexpr int kMaxNesting = 64;
inline constexpr int64_t kMaxInlinedSteps = 10'000'000;

// Where things stand among the inputs and outputs of a Loop and of its body (see recipe.hpp).
inline constexpr size_t kLoopControls = 2;        // the inputs before the carried values
inline constexpr size_t kLoopBodyConditions = 1;  // the body's outputs before the carried values

struct Routine;

struct Instruction {
  const Step* step = nullptr;
  std::string name;                     // the step's, or else a stable one such as "Conv_12"
  std::vector<Slot> outputs;            // the step's, but absent where nothing uses them
  std::vector<const Routine*> callees;  // a Branch's two, true first, or a Loop's body

  // As "node 'stem' (Conv)".
  std::string description() const;
};

struct Routine {
  // The slots, in order of birth, that are written before instruction `written_before` and read at
  // or after `read_from`. The outputs are read after the last instruction, and every input counts
  // as read at the first.
  std::vector<Slot> live_slots(size_t written_before, size_t read_from) const;

  struct Lifetime {
    Slot slot;
    size_t available_from;
    size_t last_read;
  };

  const Function* function = nullptr;
  std::vector<Slot> outputs;
  // Only the steps that the outputs need. Constants come just before their first use, so that few
  // have to be carried from one stage to the next.
  std::vector<Instruction> instructions;
  std::vector<Lifetime> lifetimes;
  int nesting = 1;
  int64_t inlined_steps = 0;
};

// The routines of a recipe, which must outlive them.
class Routines {
 public:
  // These throw Error if the function, or one that it calls, breaks a rule of recipe.hpp.
  const Routine& add(const Function* function);
  // With outputs other than the function's own.
  const Routine& add(const Function* function, const std::vector<Slot>& outputs);

  // How many steps of the functions added have each operator.
  std::map<std::string, int64_t> operator_counts() const;
  // Of their instructions, but for constants.
  std::vector<std::string> node_names() const;

 private:
  const Routine& add(const Function& function, const std::vector<Slot>& outputs,
                     const std::string& scope, int depth);
  std::vector<const Routine*> add_callees(const Instruction& instruction, int depth);

  std::map<std::pair<const Function*, std::vector<Slot>>, Routine> routines_;
};

}  // namespace tenon
