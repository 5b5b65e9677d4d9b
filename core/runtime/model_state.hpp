// What the copies and sessions of a Model share.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <tenon/tenon.hpp>

#include "core/runtime/routine.hpp"
#include "core/runtime/weights.hpp"

namespace tenon {

class Plans;

struct Model::State : std::enable_shared_from_this<State> {
  struct Callable {
    Signature signature;
    const Routine* routine = nullptr;
  };

  // Throws Error if the recipe breaks a rule of recipe.hpp.
  explicit State(Recipe source);

  // The default signature, with these tensors as its outputs.
  Callable with_outputs(const std::vector<std::string>& names);
  // Of the steps that compute, in any function.
  std::vector<std::string> node_names();
  std::shared_ptr<Plans> plans_on(const std::shared_ptr<const Runtime::State>& runtime);

  Weights weights;
  Recipe recipe;
  std::vector<Signature> signatures;
  std::vector<const Routine*> entries;  // one per signature
  const Routine* initial_state = nullptr;
  std::map<std::string, int64_t> operator_counts;

 private:
  void add_entry(const Entry& entry);

  std::mutex mutex_;
  Routines routines_;
  std::map<const Runtime::State*, std::weak_ptr<Plans>> plans_;
};

}  // namespace tenon
