// A model before its input shapes are known: steps, each of which can lower itself onto a Builder.
// Importers and front ends write recipes, and the core follows one for each new set of shapes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <tenon/builder.hpp>

namespace tenon {

// Names a value within one Function, or is TENON_ABSENT. Each is written once.
using Slot = int32_t;

struct Function;

// Gives a step's outputs from its inputs. It is a pure function of their shapes and of what it
// reads, and may be called many times, from several threads at once. It may Builder::read() its
// own inputs and constants. So a result whose size depends on data takes two steps: one gives it
// padded, with a count, and the next reads the count and slices. It lets every exception through.
using Lowering = std::function<Values(Builder&, const Values& inputs)>;

// The step's inputs are a condition of one element, then the inputs of either branch.
struct Branch {
  std::shared_ptr<const Function> if_true;
  std::shared_ptr<const Function> if_false;
};

// The step's inputs:  trip limit?, condition?, carried values..., fixed values...
// The body's inputs:  int64 trip number, bool condition, carried values..., fixed values...
// The body's outputs: condition, carried values..., scanned values...
// The step's outputs: carried values..., the scanned values stacked on a new first axis...
// Carried values may change shape from trip to trip.
struct Loop {
  std::shared_ptr<const Function> body;
  int32_t carried_count = 0;
  std::vector<TensorInfo> scanned;  // as declared, for the result of no trips
};

struct Step {
  std::string name;  // as the file has it, or ""
  std::string op;    // the file's name for the operator; "" for constants and glue
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;  // an absent one, or one past the last, is dropped
  std::variant<Lowering, Branch, Loop> action;
};

struct Function {
  std::vector<std::string> slot_names;  // one per slot; "" for none
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Step> steps;  // in dependency order
};

// One way to run a model. Its function takes `inputs` and then every state of the recipe, and
// gives `outputs` and then every state's next value.
struct Entry {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::shared_ptr<const Function> function;
};

struct Recipe {
  std::string format;          // "tflite", "onnx", or "" if built in code
  std::vector<Entry> entries;  // the first is the default
  // No inputs; gives the first value of each state that a session keeps between runs. Null if none.
  std::shared_ptr<const Function> initial_state;
  std::map<std::string, std::string> metadata;  // values may be any bytes
  std::shared_ptr<const void> storage;          // keeps the bytes of every StoredConstant
  // Those that its steps give to Builder::custom(), so that one message can list the unknown ones.
  std::set<std::string> custom_operators;
};

}  // namespace tenon
