#include "core/runtime/custom_operators.hpp"

#include <algorithm>
#include <fmt/format.h>

#include <tenon/custom_options.hpp>
#include <tenon/node_program.hpp>

#include "core/graph/graph_view.hpp"

namespace tenon {
namespace {

const CustomOperator* find_operator(std::span<const CustomOperator> operators,
                                    std::string_view name) {
  const auto found = std::ranges::find(operators, name, &CustomOperator::name);
  return found == operators.end() ? nullptr : &*found;
}

std::vector<TensorInfo> shapes_by_host(const CustomOperator& op, const graph::Graph& graph) {
  const graph::Node& node = graph.nodes.front();
  std::vector<TensorInfo> inputs;
  for (const graph::TensorId id : node.inputs) {
    TensorInfo& input = inputs.emplace_back(TensorInfo{.has_rank = false});
    if (id == TENON_ABSENT) continue;
    const graph::GraphTensor& tensor = graph.tensors[id];
    input = {tensor.name, tensor.encoding, tensor.shape};
  }
  return op.shapes(inputs, node.custom->options);
}

void run_by_host(const CustomOperator& op, const plugin::Node& node,
                 const plugin::Operands& operands) {
  std::vector<TensorView> inputs(node.input_count());
  for (int i = 0; i < node.input_count(); ++i) {
    const plugin::Tensor input = node.input(i);
    if (input) inputs[i] = {input.type(), input.dims(), operands.input<std::byte>(i).data()};
  }
  std::vector<Tensor> outputs;
  for (int i = 0; i < node.output_count(); ++i) {
    plugin::Form form = plugin::Form::of(node.output(i));
    const std::shared_ptr<void> borrowed(std::shared_ptr<void>(),
                                         operands.output<std::byte>(i).data());
    outputs.emplace_back(form.type, std::move(form.dims), borrowed);
  }
  op.run(inputs, outputs, options_of(node.attributes<TenonCustom>()));
}

class HostBackend {
 public:
  HostBackend(const TenonHost& host, std::span<const TenonOption> options)
      : operators_(Backend::of(host).config().custom_operators) {
    if (!options.empty()) throw Error("it takes no options");
  }

  void check(const plugin::Node& node) const { operator_of(node); }

  std::unique_ptr<plugin::NodeProgram> create(const plugin::Graph& graph) const {
    return std::make_unique<plugin::NodeProgram>(graph, [&](const plugin::Node& node) {
      return [&op = operator_of(node), node](const plugin::Operands& operands) {
        run_by_host(op, node, operands);
      };
    });
  }

 private:
  const CustomOperator& operator_of(const plugin::Node& node) const {
    plugin::require(node.op() == TENON_OP_CUSTOM, "it runs only custom operators");
    const CustomOperator* op = find_operator(operators_, node.attributes<TenonCustom>().name);
    if (op == nullptr || !op->run) throw plugin::Refusal("the host has no function that runs it");
    return *op;
  }

  std::span<const CustomOperator> operators_;
};

}  // namespace

void check_custom_operators(std::span<const CustomOperator> operators) {
  for (const CustomOperator& op : operators) {
    if (!op.shapes) throw Error(fmt::format("custom operator '{}' has no shape rule", op.name));
    if (find_operator(operators, op.name) != &op) {
      throw Error(fmt::format("custom operator '{}' is registered twice", op.name));
    }
  }
}

bool needs_host_backend(const Config& config) {
  return std::ranges::any_of(config.custom_operators,
                             [](const CustomOperator& op) { return op.run != nullptr; });
}

const TenonPlugin* host_plugin(uint32_t host_abi_version) {
  return plugin::table<HostBackend>(kHostBackend, host_abi_version);
}

std::vector<std::string> custom_operator_names(const Config& config, Backends backends) {
  std::vector<std::string> names(config.custom_operators.size());
  std::ranges::transform(config.custom_operators, names.begin(), &CustomOperator::name);
  for (const auto& backend : backends) {
    std::ranges::copy(backend->info().custom_operators, std::back_inserter(names));
  }
  return names;
}

std::vector<TensorInfo> find_custom_shapes(const Config& config, Backends backends,
                                           const graph::Graph& node) {
  const std::string& name = node.nodes.front().custom->name;
  require_custom_operators({name}, custom_operator_names(config, backends));
  if (const CustomOperator* op = find_operator(config.custom_operators, name))
    return shapes_by_host(*op, node);
  const auto bringer = std::ranges::find_if(backends, [&](const auto& backend) {
    return std::ranges::count(backend->info().custom_operators, name) != 0;
  });
  return (*bringer)->custom_shapes(graph::GraphView(node).abi());
}

void require_custom_operators(const std::set<std::string>& needed,
                              std::span<const std::string> known) {
  std::vector<std::string> missing;
  std::ranges::copy_if(needed, std::back_inserter(missing), [&](const std::string& name) {
    return std::ranges::count(known, name) == 0;
  });
  if (missing.empty()) return;
  throw Error(
      fmt::format("the model needs custom operators that Tenon does not support, and that neither "
                  "the host nor a chosen "
                  "plugin brings: {}",
                  fmt::join(missing, ", ")));
}

}  // namespace tenon
