#include "frontends/nnapi/compilation.hpp"

#include <algorithm>
#include <fmt/core.h>

#include "frontends/nnapi/operations/table.hpp"
#include "frontends/nnapi/recipe.hpp"
#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {

Compilation::Compilation(std::shared_ptr<const Program> program,
                         std::span<const Device* const> devices)
    : program_(std::move(program)),
      runtime_(&runtime_on(devices)),
      has_one_device_(devices.size() == 1) {}

void Compilation::finish() {
  require_unfinished();
  const Graph& graph = *program_->graph;
  const std::vector<std::string> reasons = refusals(*runtime_, *program_);
  std::string refused;
  for (size_t i = 0; i < reasons.size(); ++i) {
    if (reasons[i].empty()) continue;
    refused +=
        fmt::format("\n  operation {} ({}): {}", i, graph.operations[i].kind->name, reasons[i]);
  }
  if (!refused.empty()) throw Error("the devices cannot run the model:" + refused);

  const Session session(*runtime_, tenon::Model(program_->recipe));
  const auto is_known = [&](uint32_t input) { return graph.operands[input].type.is_fully_known(); };
  if (std::ranges::all_of(graph.inputs, is_known)) {
    session.prepare(declared_shapes(graph, graph.inputs));
  }
  session_ = session;
}

void Compilation::require_unfinished() const {
  require_state(!session_, "the compilation is finished already");
}

const Session& Compilation::session() const {
  if (!session_) throw Failure(Status::kBadState, "the compilation is not finished");
  return *session_;
}

const std::shared_ptr<const Graph>& Compilation::graph() const {
  session();
  return program_->graph;
}

const OperandType& Compilation::input(int64_t index) const {
  return graph()->operands[item(graph()->inputs, index)].type;
}

const OperandType& Compilation::output(int64_t index) const {
  return graph()->operands[item(graph()->outputs, index)].type;
}

}  // namespace tenon::nnapi
