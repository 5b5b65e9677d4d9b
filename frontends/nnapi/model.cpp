#include "frontends/nnapi/model.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <set>
#include <utility>

#include "frontends/nnapi/memory.hpp"
#include "frontends/nnapi/operations/table.hpp"
#include "frontends/nnapi/recipe.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

constexpr size_t kLargestCopiedValue = 128;
constexpr int kDeepestModel = 16;

// Kahn's algorithm. Throws unless every operand that is used has exactly one source.
std::vector<size_t> running_order(const Graph& graph) {
  std::vector<bool> written(graph.operands.size());
  std::vector<std::vector<size_t>> readers(graph.operands.size());
  std::vector<size_t> awaited(graph.operations.size());
  std::vector<size_t> order;
  for (size_t i = 0; i < graph.operations.size(); ++i) {
    for (const uint32_t output : graph.operations[i].outputs) {
      if (graph.operands[output].source != Source::kOperation || written[output]) {
        throw Error(fmt::format("operand {} is written, but has another source too", output));
      }
      written[output] = true;
    }
    for (const uint32_t input : graph.operations[i].inputs) {
      if (graph.operands[input].source != Source::kOperation) continue;
      readers[input].push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) order.push_back(i);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (const uint32_t output : graph.operations[order[done]].outputs) {
      for (const size_t reader : readers[output]) {
        if (--awaited[reader] == 0) order.push_back(reader);
      }
    }
  }
  require(order.size() == graph.operations.size(),
          "an operation reads an operand that has no value, or operations form a cycle");
  require(std::ranges::all_of(graph.outputs, [&](uint32_t output) { return written[output]; }),
          "no operation writes one of the model's outputs");
  return order;
}

}  // namespace

void Model::require_unfinished() const {
  require_state(!program_, "the model is finished already");
}

const std::shared_ptr<const Program>& Model::program() const {
  require_state(program_ != nullptr, "the model is not finished");
  return program_;
}

Operand& Model::operand(int64_t index) {
  require_unfinished();
  return item(graph_->operands, index);
}

Operand& Model::settable_operand(int32_t index) {
  Operand& target = operand(index);
  require(target.source != Source::kInput, "an input of the model cannot have a value");
  return target;
}

void Model::add_operand(const OperandDescription& description) {
  require_unfinished();
  graph_->operands.push_back({OperandType(description)});
}

void Model::set_constant(int32_t index, std::span<const std::byte> elements,
                         std::shared_ptr<const void> storage) {
  Operand& target = settable_operand(index);
  require(target.type.kind != Kind::kModel && target.type.is_fully_known(),
          "a constant's type must give all its dimensions");
  if (elements.size() != target.type.bytes()) {
    throw Error(fmt::format("operand {} takes {} bytes, but was given {}", index,
                            target.type.bytes(), elements.size()));
  }
  target = {target.type, Source::kConstant, elements, std::move(storage)};
}

void Model::set_value(int32_t index, const void* elements, size_t length) {
  if (elements == nullptr && length == 0) {
    settable_operand(index).source = Source::kOmitted;
    return;
  }
  const std::span given(&not_null(static_cast<const std::byte*>(elements)), length);
  if (length > kLargestCopiedValue) {
    set_constant(index, given, nullptr);
  } else {
    const auto copy = std::make_shared<const std::vector<std::byte>>(given.begin(), given.end());
    set_constant(index, *copy, copy);
  }
}

void Model::set_value(int32_t index, const Memory& memory, size_t offset, size_t length) {
  require(!memory.type(), "memory made from a description cannot hold a constant");
  set_constant(index, memory.region(offset, length, Access::kRead), memory.storage());
}

void Model::set_value(int32_t index, const Model& model) {
  Operand& target = settable_operand(index);
  require(target.type.kind == Kind::kModel, "the operand's type is not that of a model");
  target = {.type = target.type, .source = Source::kModel, .model = model.program()};
}

void Model::set_channel_scales(int32_t index, uint32_t axis, std::span<const float> scales) {
  OperandType& type = operand(index).type;
  require(type.kind == Kind::kPerChannelCodes, "the operand is not quantised per channel");
  require(std::cmp_equal(item(type.shape, axis), scales.size()),
          "there must be one scale for each channel");
  type.encoding = {TENON_INT8, Quantization{{scales.begin(), scales.end()},
                                            std::vector<int32_t>(scales.size()),
                                            scales.size() == 1 ? 0 : static_cast<int32_t>(axis)}};
}

void Model::add_operation(int32_t code, std::span<const uint32_t> inputs,
                          std::span<const uint32_t> outputs) {
  require_unfinished();
  const auto letters = [&](std::span<const uint32_t> indices) {
    std::string kinds;
    for (const uint32_t index : indices) kinds += static_cast<char>(operand(index).type.kind);
    return kinds;
  };
  const OperationKind& kind = operation_kind(code);
  check_operands(kind, letters(inputs), letters(outputs));
  graph_->operations.push_back(
      {&kind, {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}});
}

void Model::identify(std::span<const uint32_t> inputs, std::span<const uint32_t> outputs) {
  require_unfinished();
  std::set<uint32_t> seen;
  for (const auto indices : {inputs, outputs}) {
    for (const uint32_t index : indices) {
      const Operand& port = operand(index);
      require(port.source == Source::kOperation && port.type.kind != Kind::kModel &&
                  seen.insert(index).second,
              "an input or output must have no value, and be named only once");
    }
  }
  for (const uint32_t index : graph_->inputs) graph_->operands[index].source = Source::kOperation;
  for (const uint32_t index : inputs) graph_->operands[index].source = Source::kInput;
  graph_->inputs.assign(inputs.begin(), inputs.end());
  graph_->outputs.assign(outputs.begin(), outputs.end());
}

void Model::finish() {
  require_unfinished();
  require(!graph_->outputs.empty(), "the model has no outputs");
  Program program{graph_};
  program.is_supported = std::ranges::all_of(
      graph_->operations, [](const Operation& each) { return each.kind->is_supported(); });
  for (const Operand& each : graph_->operands) {
    require(each.type.kind != Kind::kPerChannelCodes || each.type.encoding.quantization,
            "an operand that is quantised per channel has no scales");
    if (each.source != Source::kModel) continue;
    program.depth = std::max(program.depth, each.model->depth + 1);
    program.is_supported &= each.model->is_supported;
  }
  require(program.depth <= kDeepestModel, "models may refer to each other at most 16 deep");
  program.recipe = write_recipe(graph_, running_order(*graph_), graph_->inputs, graph_->outputs);
  program_ = std::make_shared<const Program>(std::move(program));
}

}  // namespace tenon::nnapi
