#include "frontends/cli/agreement.hpp"

#include <algorithm>
#include <fmt/core.h>

#include "frontends/conformance/deviation.hpp"

namespace tenon::cli {

Agreement::Agreement(const Options& options, const Runtime& one, const Runtime& other)
    : tolerance_(conformance::kFloat32Tolerance) {
  // A backend declares one node's precision, and errors add up from node to node.
  constexpr int kGrowth = 10;
  for (const Runtime* runtime : {&one, &other}) {
    for (const BackendInfo& backend : runtime->chosen()) {
      tolerance_ = std::max(tolerance_, kGrowth * backend.float_tolerance);
      steps_ = std::max(steps_, kGrowth * backend.code_tolerance);
    }
  }
  tolerance_ = options.tolerance.value_or(tolerance_);
  steps_ = options.steps.value_or(steps_);
}

bool Agreement::holds(const std::vector<Tensor>& got, const std::vector<Tensor>& expected,
                      Parting& parting) {
  for (size_t i = 0; i < got.size(); ++i) {
    const Type type = got[i].type();
    if (got[i].shape() != expected[i].shape()) {
      parting.deviation = fmt::format("its shape is {}, not {}", to_string(got[i].shape()),
                                      to_string(expected[i].shape()));
      return false;
    }
    const conformance::Deviation deviation(got[i], expected[i], {.least = 1e-6});
    parting.deviation = deviation.text;
    parting.error = deviation.error;
    parting.allowed = is_float(type) ? conformance::tolerance_in(type, tolerance_) : steps_;
    if (parting.error > parting.allowed) return false;
    if (is_float(type)) largest_error_ = std::max(largest_error_, parting.error);
  }
  return true;
}

}  // namespace tenon::cli
