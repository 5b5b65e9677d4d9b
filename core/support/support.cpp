#include <algorithm>
#include <fmt/core.h>

#include <tenon/support.hpp>

namespace tenon {
namespace {

// For a free axis other than the first, if 1 will not do: a network may halve its input many times.
constexpr int64_t kRoomySize = 256;

// Makes `under_way` point at the step being lowered. One that throws stays there.
void watch(Function& function, const Step*& under_way) {
  for (Step& step : function.steps) {
    auto* lowering = std::get_if<Lowering>(&step.action);
    if (lowering == nullptr) continue;
    *lowering = [&under_way, &step, lower = *lowering](Builder& b, const Values& inputs) {
      under_way = &step;
      Values outputs = lower(b, inputs);
      under_way = nullptr;
      return outputs;
    };
  }
}

std::vector<Shape> settled(std::vector<Shape> shapes, int64_t size) {
  for (Shape& shape : shapes) {
    if (!shape.empty() && shape[0] == kFreeDimension) shape[0] = 1;
    std::ranges::replace(shape, kFreeDimension, size);
  }
  return shapes;
}

Refusals stranded_nodes(const Plan& plan) {
  Refusals refusals;
  for (const PlannedNode& node : plan.nodes) {
    if (!node.backend.empty()) continue;
    std::string text = "no backend takes " + node.op;
    for (const auto& [backend, reason] : node.refusals) {
      text += fmt::format("; {}: {}", backend, reason);
    }
    refusals.emplace(node.name, text);
  }
  return refusals;
}

}  // namespace

Refusals find_refusals(const Runtime& runtime, Recipe recipe,
                       const std::vector<Shape>& input_shapes) {
  const Step* under_way = nullptr;
  const auto function = std::make_shared<Function>(*recipe.entries.at(0).function);
  watch(*function, under_way);
  recipe.entries[0].function = function;
  const Model model(std::move(recipe));

  Refusals broken;
  for (const int64_t size : {int64_t{1}, kRoomySize}) {
    under_way = nullptr;
    try {
      const Plan plan = runtime.survey(model, settled(input_shapes, size));
      Refusals refusals = stranded_nodes(plan);
      if (under_way != nullptr && !runs_everything(runtime)) {
        refusals.emplace(under_way->name, "its shapes depend on a run's data");
      }
      return refusals;
    } catch (const Error& error) {
      if (under_way == nullptr) throw;
      const std::string message = error.what();
      broken = {{under_way->name, message.substr(0, message.find('\n'))}};
    }
  }
  return broken;
}

bool runs_everything(const Runtime& runtime) {
  return std::ranges::count(runtime.chosen(), "reference", &BackendInfo::name) != 0;
}

}  // namespace tenon
