// The graph behind a Builder, and the specialiser's side of it:
//
//   Builder::State state(constants);
//   Builder builder(state);
//   Value x = state.add_input("image", TENON_FLOAT32, shape);
//   state.begin_step("first layer");
//   try { y = lowering(builder, {x}); } catch (const DataDependence& need) { state.abandon_step();
//   } state.add_output(y[0]); optimize(state.graph, constants);
//
// A Value that is not a list has the id of its tensor, until the graph is optimised.
#pragma once

#include <deque>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <tenon/builder.hpp>

#include "core/graph/constants.hpp"
#include "core/graph/graph.hpp"

namespace tenon {

// Thrown by Builder::read() for a value that depends on a run's data. Once the step is abandoned
// and `values` are computed, lower it again with State::add_literal() of each in their place.
struct DataDependence : std::exception {
  explicit DataDependence(Values needed) : values(std::move(needed)) {}
  const char* what() const noexcept override { return "a value depends on a run's data"; }

  Values values;  // distinct tensors, all older than the step
};

struct Builder::State {
  explicit State(graph::ConstantStore& store) : constants(&store) {}

  Value add_input(std::string_view name, const Encoding& encoding, Shape shape);
  void add_output(Value x);
  // A constant that copies `bytes`.
  Value add_literal(const graph::Form& form, const void* bytes);
  // A constant of the same store, as another graph's tensor holds it.
  Value add_constant(graph::ConstantPtr constant);

  // Nodes added from here on take this name.
  void begin_step(std::string_view name);
  // As Builder::name_nodes().
  void name_nodes(std::string_view name);
  // Removes every node, tensor and list added since begin_step().
  void abandon_step();
  // Does nothing to a list, an absent value or a tensor that has a name.
  void set_name(Value x, std::string_view name);

  // Throws Error for a list or an absent value.
  const graph::GraphTensor& tensor(Value x) const;

  // Adds a node whose operands and outputs are valid, and gives its first output; the others have
  // the ids that follow. Constant inputs or empty outputs give constants instead.
  Value add_node(const graph::Operation& operation, std::span<const Value> inputs,
                 std::span<graph::Form> outputs);
  // What x depends on, among the run-time tensors older than the step.
  Values sources_before_step(Value x) const;

  graph::ConstantStore* constants;
  const graph::ShapeRule* custom_shapes = nullptr;
  graph::Graph graph;
  std::deque<Values> lists;

 private:
  // Bounds the memory that a small file can claim by unrolling.
  static constexpr size_t kMaxTensors = size_t{1} << 22;

  Value add_tensor(graph::GraphTensor tensor);

  struct Step {
    std::string name;
    bool numbers_nodes = false;
    size_t first_tensor = 0;
    size_t first_node = 0;
    size_t first_list = 0;
  } step_;
};

}  // namespace tenon
