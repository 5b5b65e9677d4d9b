// Turns subgraphs into a recipe's Functions.
//
// A called subgraph is written in place, so a variable's handle is always known while importing.
// Every function takes all the model's states after its own inputs, and gives their next values
// after its own outputs.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <tenon/recipe.hpp>

#include "core/import/tflite/states.hpp"

namespace tenon::tflite {

// What all the functions of one model share.
struct Import {
  std::shared_ptr<const File> file;
  States states;
  Budget& budget;
  std::set<std::string> unsupported;
  std::set<std::string> custom_operators;  // which the host or a plugin must bring
  std::vector<int32_t> initializers;       // the subgraphs that CALL_ONCE names
  int depth = 0;                           // of calls
};

// What a tensor holds at some point of a function.
struct Binding {
  Slot slot = TENON_ABSENT;
  int32_t variable = TENON_ABSENT;  // instead of a slot: the state that this is a handle to
  Slot positions = TENON_ABSENT;    // the int32 form of an arg-max pool's float indices
};
using Bindings = std::vector<Binding>;

class FunctionWriter {
 public:
  explicit FunctionWriter(Import& import) : import_(import) {}

  Binding add_input(const std::string& name = "");
  // Either of these comes after the last input, and before the first call.
  void take_states();
  void start_states();

  // Gives the subgraph's outputs.
  Bindings call(int32_t subgraph, const Bindings& arguments);
  std::shared_ptr<const Function> finish(const Bindings& outputs);

 private:
  // One call of a subgraph.
  struct Frame {
    const Subgraph& graph;
    Bindings tensors;
  };

  Slot add_slot(const std::string& name = "");
  void add_step(Step step);
  Binding read(Frame& frame, int32_t index);
  Bindings read_inputs(Frame& frame, const FileOperator& node);
  void write(Frame& frame, int32_t index, const Binding& value);
  Bindings new_outputs(const Frame& frame, const FileOperator& node);

  // These give the operator's outputs.
  Bindings add_operator(Frame& frame, const FileOperator& node);
  Bindings add_custom(Frame& frame, const FileOperator& node);
  Bindings add_lowering(Frame& frame, const FileOperator& node);
  // In control_flow.cpp.
  Bindings add_if(Frame& frame, const FileOperator& node);
  Bindings add_while(Frame& frame, const FileOperator& node);
  Bindings add_variable_operator(Frame& frame, const FileOperator& node);
  Bindings take_like(const Bindings& arguments);
  void add_control_step(Step step);

  Import& import_;
  Function function_;
  std::vector<Slot> states_;  // the latest value of each
};

// The slots of the bindings that are not handles.
std::vector<Slot> slots_of(const Bindings& bindings);

// A step is known by its first output's name.
std::string step_name(const Subgraph& graph, const FileOperator& node);

}  // namespace tenon::tflite
