#include "plugins/cpu_common/outlet.hpp"

#include <algorithm>

namespace tenon::cpu {

Outlet::Outlet(const KernelSet& kernels, Stage& stage, const Map& result)
    : sequence_(kernels.sequence), epilogue_{.storage = result.format.storage} {
  stage.outputs = {result};
}

Outlet::Outlet(const KernelSet& kernels, Stage& stage, Chain chain, const Map& result, int64_t fold)
    : Outlet(kernels, stage, result) {
  if (result.format.storage == Storage::kFloat) chain.settle();
  auto program = std::make_shared<Program>();
  for (const Link& link : chain.links()) {
    Step& step = program->steps.emplace_back(link.step);
    if (step.kind == StepKind::kLookup) {
      step.values = program->values.emplace_back(link.values).data();
    } else if (step.kind == StepKind::kPrelu || step.source == Source::kChannels) {
      std::vector<float>& values = program->values.emplace_back(result.channels * fold + kMaxLanes);
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = i < link.values.size() ? link.values[i] : values[i - link.values.size()];
      }
      step.values = values.data();
    }
  }
  epilogue_.steps = program->steps.data();
  epilogue_.step_count = static_cast<int32_t>(program->steps.size());
  epilogue_.low = static_cast<float>(int64_t{chain.codes().lowest} - chain.codes().zero_point);
  epilogue_.high = static_cast<float>(int64_t{chain.codes().highest} - chain.codes().zero_point);
  epilogue_.zero = result.format.zero;
  program_ = std::move(program);

  first_operand_ = static_cast<int>(stage.inputs.size());
  const Extent natural = Extent::of(chain.result().dims());
  for (Operand operand : chain.operands()) {
    if (operand.is_whole(natural)) {
      operand = {operand.map.regrouped(result)};
      stage.read(operand.map);
    } else if (operand.by_row && !operand.by_image) {
      stage.read_whole(operand.map);
    } else {
      stage.read(operand.map, [operand](RowRange rows) {
        return RowRange{operand.row(rows.begin), operand.row(rows.end - 1) + 1};
      });
    }
    // In rows of one pixel, the next pixel is the next row.
    if (result.width == 1) operand.by_column = operand.by_row;
    operands_.push_back(operand);
  }
}

bool Outlet::can_fold(const Chain& chain, const Map& result) {
  return result.dense() && std::ranges::all_of(chain.operands(), [&](const Operand& operand) {
           return operand.map.dense() && operand.map.elements() == result.elements();
         });
}

int64_t Outlet::run_end(const Job& job, int64_t y) const {
  int64_t end = job.outputs[0].run_end(y, job.rows.end);
  for (const View* view = job.inputs + first_operand_; const Operand& operand : operands_) {
    if (operand.by_row != operand.by_column) {
      end = y + 1;
    } else if (operand.by_row && operand.by_image) {
      end = view->run_end(y, end);
    } else if (operand.by_row || operand.by_image) {
      end = std::min(end, round_up(y + 1, operand.image_rows));
    }
    ++view;
  }
  return end;
}

double Outlet::cycles() const {
  double total = epilogue_.storage == Storage::kFloat ? 1 : 2;
  for (int i = 0; i < epilogue_.step_count; ++i) {
    const StepKind kind = epilogue_.steps[i].kind;
    total += kind == StepKind::kUnary || kind == StepKind::kLookup ? 10 : 1;
  }
  return total;
}

}  // namespace tenon::cpu
