#include "core/import/onnx/scope.hpp"

#include "core/import/onnx/custom.hpp"
#include "core/import/onnx/operators/table.hpp"

namespace tenon::onnx {
namespace {

// An Error that already says which node it is about.
struct NodeError : Error {
  using Error::Error;
};

bool is_constant_node(const Node& node) { return node.domain.empty() && node.op == "Constant"; }

std::string qualified_name(const Node& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op);
}

// Unnamed nodes go by their first output.
std::string_view label(const Node& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

template <class Action>
void about(const Node& node, const Action& action) {
  try {
    action();
  } catch (const NodeError&) {
    throw;
  } catch (const Error& error) {
    throw NodeError(fmt::format("node '{}' ({}): {}", label(node), node.op, error.what()));
  }
}

template <class T>
Lowering literal(const std::vector<T>& elements, bool is_list) {
  return [&elements, is_list](Builder& b, const Values&) -> Values {
    return {b.constant(elements, is_list ? Shape{std::ssize(elements)} : Shape{})};
  };
}

Lowering bound(Lower lower, const std::shared_ptr<const NodeFacts>& facts) {
  return [lower, facts](Builder& b, const Values& values) {
    return lower(b, Call(b, *facts, values));
  };
}

Lowering giving_every_output(Lowering lowering, const std::shared_ptr<const NodeFacts>& facts) {
  return [lowering = std::move(lowering), facts](Builder& b, const Values& values) {
    Values outputs = lowering(b, values);
    outputs.resize(facts->outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      require(outputs[i] || !facts->outputs[i], "output {} is not supported", i);
    }
    return outputs;
  };
}

}  // namespace

Scope::Scope(Import& import, Draft& draft)
    : import_(import), draft_(draft), opsets_(&import.file.opsets) {}

Scope::Scope(Scope& outer, Draft& draft)
    : import_(outer.import_),
      draft_(draft),
      outer_(&outer),
      depth_(outer.depth_ + 1),
      opsets_(outer.opsets_),
      function_(outer.function_),
      arguments_(outer.arguments_),
      prefix_(outer.prefix_) {}

Scope::Scope(Scope& caller, const LocalFunction& function, const ResolvedNode& call)
    : import_(caller.import_),
      draft_(caller.draft_),
      depth_(caller.depth_ + 1),
      opsets_(&function.opsets),
      function_(&function),
      arguments_(&call.facts.attributes),
      prefix_(call.step.name + "/") {}

Slots Scope::add_inputs(const Graph& graph) {
  Slots inputs;
  for (const Declaration& input : graph.inputs) {
    inputs.push_back(draft_.add_slot(prefix_ + input.info.name));
  }
  return inputs;
}

Slots Scope::add_graph(const Graph& graph, const Slots& inputs) {
  require(inputs.size() == graph.inputs.size(), "its graph takes {} inputs, but is given {}",
          graph.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) bind(graph.inputs[i].info.name, {inputs[i]});
  for (const Constant& constant : graph.initializers) {
    bind(constant.name, {.constant = lowering_of(constant)});
  }
  add_nodes(graph.nodes);
  Slots outputs;
  for (const Declaration& output : graph.outputs) {
    outputs.push_back(slot(output.info.name));
    require(outputs.back() != TENON_ABSENT, "the graph's output '{}' has no value",
            output.info.name);
  }
  return outputs;
}

void Scope::bind(std::string_view name, Binding binding) {
  budget().spend(name.size());
  require(!name.empty(), "a tensor of the graph has no name");
  require(bindings_.emplace(name, std::move(binding)).second, "tensor '{}' is defined twice", name);
}

Lowering Scope::lowering_of(const Constant& constant) {
  if (!constant.unsupported.empty()) import_.unsupported.insert(constant.unsupported);
  return [&constant](Builder& b, const Values&) { return Values{constant.build(b)}; };
}

Scope::Binding& Scope::binding(std::string_view name) {
  if (const auto found = bindings_.find(name); found != bindings_.end()) return found->second;
  if (outer_ == nullptr) fail("tensor '{}' is not defined", name);
  Binding seen = outer_->binding(name);
  if (seen.constant) {
    seen.slot = TENON_ABSENT;
  } else if (seen.slot != TENON_ABSENT) {
    seen.slot = draft_.capture(seen.slot, prefix_ + std::string(name));
  }
  return bindings_[name] = std::move(seen);
}

Slot Scope::slot(std::string_view name) {
  budget().spend(name.size());
  if (name.empty()) return TENON_ABSENT;
  Binding& found = binding(name);
  if (found.constant && found.slot == TENON_ABSENT) {
    found.slot = draft_.add_slot(prefix_ + std::string(name));
    draft_.add_step({.name = std::string(name), .outputs = {found.slot}, .action = found.constant});
  }
  return found.slot;
}

Attributes Scope::attributes_of(const Node& node) {
  Attributes::Map map;
  for (const auto& [name, attribute] : node.attributes) {
    budget().spend(name.size());
    const std::string_view reference = attribute.reference;
    if (reference.empty()) {
      map.emplace(name, &attribute);
    } else if (function_ == nullptr) {
      fail("attribute '{}' refers to a function's, outside of any", name);
    } else if (arguments_->has(reference)) {
      map.emplace(name, &arguments_->attribute(reference));
    } else if (function_->defaults.contains(reference)) {
      map.emplace(name, &function_->defaults.at(reference));
    }
  }
  return Attributes(std::move(map));
}

// Files should list nodes in dependency order, but not all do. So every output is declared first.
void Scope::add_nodes(const std::vector<Node>& nodes) {
  require(depth_ <= kMaxNesting, "graphs and function calls nest more than {} deep", kMaxNesting);
  for (const Node& node : nodes) {
    budget().spend(node.domain.size() + node.op.size() + node.overload.size() +
                   node.outputs.size());
    about(node, [&] {
      if (is_constant_node(node)) return declare_constant(node);
      for (const std::string_view name : node.outputs) {
        if (!name.empty()) bind(name, {draft_.add_slot(prefix_ + std::string(name))});
      }
    });
  }
  for (const Node& node : nodes) {
    if (!is_constant_node(node)) about(node, [&] { add_node(node); });
  }
}

void Scope::declare_constant(const Node& node) {
  const Attributes attributes = attributes_of(node);
  require(attributes.all().size() == 1 && node.outputs.size() == 1,
          "a constant has one attribute and one output");
  const auto [name, value] = *attributes.all().begin();
  Lowering lowering;
  if (value->tensor) {
    lowering = lowering_of(*value->tensor);
  } else if (name == "value_int" || name == "value_ints") {
    lowering = literal(value->integers, name.ends_with('s'));
  } else if (name == "value_float" || name == "value_floats") {
    lowering = literal(value->reals, name.ends_with('s'));
  } else {
    import_.unsupported.insert(fmt::format("Constant with attribute '{}'", name));
  }
  bind(node.outputs[0], lowering ? Binding{.constant = lowering} : Binding{draft_.add_slot()});
}

void Scope::add_node(const Node& node) {
  ResolvedNode resolved{{.name = prefix_ + std::string(label(node)), .op = qualified_name(node)},
                        {.attributes = attributes_of(node)}};
  Step& step = resolved.step;
  for (const std::string_view name : node.inputs) {
    step.inputs.push_back(slot(name));
    resolved.facts.fixed.push_back(name.empty() || binding(name).constant);
  }
  for (const std::string_view name : node.outputs) {
    step.outputs.push_back(slot(name));
    resolved.facts.outputs.push_back(!name.empty());
  }

  const auto& functions = import_.file.functions;
  if (const auto local = functions.find({node.domain, node.op, node.overload});
      local != functions.end()) {
    add_call(local->second, std::move(resolved));
  } else if (const auto flow = control_flow_operators().find(step.op);
             flow != control_flow_operators().end()) {
    if (check_opset(node, resolved, 1)) flow->second(*this, std::move(resolved));
  } else if (const auto row = operator_table().find(step.op); row != operator_table().end()) {
    const Operator& op = *row->second;
    if (check_opset(node, resolved, op.first_opset)) add_operator(op, std::move(resolved));
  } else if (!node.domain.empty()) {
    add_custom(std::move(resolved));
  } else {
    import_.unsupported.insert(step.op);
  }
}

// Notes the opset in force for the node, and tells whether Tenon knows the operator in it.
bool Scope::check_opset(const Node& node, ResolvedNode& resolved, int64_t first_opset) {
  const Opsets& opsets = opsets_->contains(node.domain) ? *opsets_ : import_.file.opsets;
  require(opsets.contains(node.domain), "the model names no opset for its domain");
  const int64_t opset = resolved.facts.opset = opsets.at(node.domain);
  const int64_t newest = newest_opset(node.domain);
  if (opset > newest) {
    import_.unsupported.insert(fmt::format("opset {} of {} (the newest that it knows is {})", opset,
                                           node.domain.empty() ? "ai.onnx" : node.domain, newest));
  } else if (opset < first_opset) {
    import_.unsupported.insert(fmt::format("{} in opset {} (it runs from opset {})",
                                           resolved.step.op, opset, first_opset));
  }
  return opset >= first_opset && opset <= newest;
}

void Scope::add_operator(const Operator& op, ResolvedNode node) {
  Step& step = node.step;
  for (const auto& [name, value] : node.facts.attributes.all()) {
    const bool is_type = name == "to" || name.ends_with("dtype");
    if (!op.takes(name)) {
      import_.unsupported.insert(fmt::format("{} with attribute '{}'", op.name, name));
    } else if (value->tensor && !value->tensor->unsupported.empty()) {
      import_.unsupported.insert(value->tensor->unsupported);
    } else if (const int64_t type = is_type ? node.facts.attributes.integer(name) : 0;
               type != 0 && !element_type(type)) {
      import_.unsupported.insert(describe_foreign_type(type));
    }
  }
  for (size_t i = op.max_inputs; i < step.inputs.size(); ++i) {
    if (step.inputs[i] == TENON_ABSENT) continue;
    import_.unsupported.insert(fmt::format("{} with more than {} inputs", op.name, op.max_inputs));
  }

  const auto facts = std::make_shared<const NodeFacts>(std::move(node.facts));
  if (op.preparation.lower != nullptr) {
    const Slots prepared = draft_.add_slots(op.preparation.value_count);
    draft_.add_step({step.name, "", step.inputs, prepared, bound(op.preparation.lower, facts)});
    step.inputs.insert(step.inputs.end(), prepared.begin(), prepared.end());
  }
  step.action = giving_every_output(bound(op.lower, facts), facts);
  draft_.add_step(std::move(step));
}

void Scope::add_custom(ResolvedNode node) {
  Step& step = node.step;
  const std::optional<std::string> options = custom_options(node.facts.attributes);
  if (!options) {
    import_.unsupported.insert(step.op);
    return;
  }
  budget().spend(options->size());
  import_.custom_operators.insert(step.op);
  step.action = [name = step.op, text = *options](Builder& b, const Values& inputs) {
    return b.custom(name, inputs, text);
  };
  draft_.add_step(std::move(step));
}

void Scope::add_call(const LocalFunction& function, ResolvedNode call) {
  Step& step = call.step;
  require(step.inputs.size() <= function.inputs.size() &&
              step.outputs.size() <= function.outputs.size(),
          "the function has only {} inputs and {} outputs", function.inputs.size(),
          function.outputs.size());
  for (const auto& [name, value] : call.facts.attributes.all()) {
    if (value->graph) import_.unsupported.insert("a graph as a local function's attribute");
  }
  Scope body(*this, function, call);
  step.inputs.resize(function.inputs.size(), TENON_ABSENT);
  for (size_t i = 0; i < step.inputs.size(); ++i) body.bind(function.inputs[i], {step.inputs[i]});
  body.add_nodes(function.nodes);

  // What is left of the call hands the body's results on.
  step.op.clear();
  step.inputs.clear();
  std::erase(step.outputs, TENON_ABSENT);
  for (size_t i = 0; i < call.facts.outputs.size(); ++i) {
    if (!call.facts.outputs[i]) continue;
    step.inputs.push_back(body.slot(function.outputs[i]));
    require(step.inputs.back() != TENON_ABSENT, "the function gives no output {}", i);
  }
  step.action = [](Builder&, const Values& results) { return results; };
  draft_.add_step(std::move(step));
}

}  // namespace tenon::onnx
