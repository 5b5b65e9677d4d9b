// Turns a graph's or a local function's nodes into steps, and keeps track of what names mean.
#pragma once

#include <set>
#include <string>

#include "core/import/onnx/call.hpp"
#include "core/import/onnx/draft.hpp"

namespace tenon::onnx {

struct Operator;

// What all scopes of one model share.
struct Import {
  const File& file;
  Budget budget;
  std::set<std::string> unsupported;  // import goes on past these, so that it finds them all
  std::set<std::string> custom_operators;
};

// A node whose names and attribute references have been looked up. Its action is yet to be set.
struct ResolvedNode {
  Step step;
  NodeFacts facts;
};

class Scope {
 public:
  // Of the model's own graph.
  Scope(Import& import, Draft& draft);
  // Of a graph within one of `outer`'s nodes, which sees its names.
  Scope(Scope& outer, Draft& draft);

  Draft& draft() { return draft_; }
  Budget& budget() { return import_.budget; }

  // New slots, named as the graph's inputs.
  Slots add_inputs(const Graph& graph);
  // Adds the graph's nodes on these inputs, and gives its outputs.
  Slots add_graph(const Graph& graph, const Slots& inputs);

 private:
  // A constant gets a step in each function that uses it, and so is never captured.
  struct Binding {
    Slot slot = TENON_ABSENT;
    Lowering constant;
  };

  // Of one call of a local function.
  Scope(Scope& caller, const LocalFunction& function, const ResolvedNode& call);

  void bind(std::string_view name, Binding binding);
  Lowering lowering_of(const Constant& constant);
  Binding& binding(std::string_view name);
  Slot slot(std::string_view name);

  Attributes attributes_of(const Node& node);
  void add_nodes(const std::vector<Node>& nodes);
  void declare_constant(const Node& node);
  void add_node(const Node& node);
  bool check_opset(const Node& node, ResolvedNode& resolved, int64_t first_opset);
  void add_operator(const Operator& op, ResolvedNode node);
  void add_custom(ResolvedNode node);
  void add_call(const LocalFunction& function, ResolvedNode call);

  Import& import_;
  Draft& draft_;
  Scope* outer_ = nullptr;
  int depth_ = 0;
  const Opsets* opsets_;
  // Within a local function: itself, its caller's attributes, and what goes before its names.
  const LocalFunction* function_ = nullptr;
  const Attributes* arguments_ = nullptr;
  std::string prefix_;
  std::map<std::string_view, Binding> bindings_;
};

// The operators that hold graphs, in control_flow.cpp.
using AddControlFlow = void (*)(Scope& scope, ResolvedNode node);
const std::map<std::string_view, AddControlFlow>& control_flow_operators();

}  // namespace tenon::onnx
