#include "frontends/conformance/trial.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <future>

#include "frontends/conformance/deviation.hpp"
#include "frontends/conformance/watched_plugin.hpp"

namespace tenon::conformance {
namespace {

std::vector<TensorView> views_of(const std::vector<Tensor>& tensors) {
  return {tensors.begin(), tensors.end()};
}

// Other values that suit the same graph.
std::vector<Tensor> reversed(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    tensor = guarded_copy(tensor);
    with_unsigned(tensor.type(), [&]<class T>(T) {
      std::ranges::reverse(std::span(static_cast<T*>(tensor.data()), tensor.bytes() / sizeof(T)));
    });
  }
  return tensors;
}

void raise_complaint() {
  if (const auto complaint = watched_plugin::take_complaint()) throw Error(*complaint);
}

}  // namespace

Trial::Trial(const Contest& contest, const Case& one)
    : contest_(&contest),
      rule_(one.family->rule),
      drawn_(one.draw(contest.plugin.float_tolerance > 0)) {}

Plan Trial::survey() const { return contest_->runtime.survey(drawn_.model, drawn_.shapes()); }

const Plan& Trial::prepare() {
  raise_complaint();
  session_.emplace(contest_->runtime, drawn_.model);
  plan_ = session_->prepare(drawn_.shapes());
  raise_complaint();
  return plan_;
}

bool Trial::is_comparable() const {
  const BackendInfo& plugin = contest_->plugin;
  const auto gives_codes = [&](const PlannedNode& node) {
    return node.backend == plugin.name && node.outputs[0].encoding.quantization;
  };
  return plugin.code_tolerance == 0 ||
         std::none_of(plan_.nodes.begin(), plan_.nodes.end() - 1, gives_codes);
}

Trial::Example Trial::example(const Session& oracle, std::vector<Tensor> inputs) const {
  std::vector<Tensor> outputs = oracle.run(views_of(inputs));
  return {std::move(inputs), std::move(outputs)};
}

std::vector<Tensor> Trial::run_on_device(const Example& example) const {
  const auto allocate = [this](const std::vector<Tensor>& tensors) {
    std::vector<Tensor> twins(tensors.size());
    std::ranges::transform(tensors, twins.begin(), [this](const Tensor& tensor) {
      return contest_->runtime.allocate(contest_->plugin.name, tensor.type(), tensor.shape());
    });
    return twins;
  };
  const std::vector<Tensor> inputs = allocate(example.inputs);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].assign(example.inputs[i]);
  std::vector<Tensor> outputs = allocate(example.outputs);
  session_->run_into(views_of(inputs), outputs);
  for (Tensor& output : outputs) output = Tensor::copy_of(output);
  return outputs;
}

void Trial::expect(const Session& session, const Example& example,
                   std::string_view occasion) const {
  expect(session.run(views_of(example.inputs)), example, occasion);
}

void Trial::expect(const std::vector<Tensor>& outputs, const Example& example,
                   std::string_view occasion) const {
  raise_complaint();
  if (!is_comparable()) return;
  const BackendInfo& plugin = contest_->plugin;
  const auto claimed = std::ranges::count(plan_.nodes, plugin.name, &PlannedNode::backend);
  const double tolerance = std::max(rule_ == Rule::kExact ? 0 : kFloat32Tolerance,
                                    plugin.float_tolerance * static_cast<double>(claimed));
  const bool is_near_each = rule_ == Rule::kNearEach && plugin.float_tolerance == 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Deviation deviation(outputs[i], example.outputs[i],
                              {.most = is_near_each ? 1 : HUGE_VAL});
    const Encoding& encoding = plan_.outputs[i].encoding;
    const double allowed = is_float(encoding.type) ? tolerance_in(encoding.type, tolerance)
                           : encoding.quantization ? plugin.code_tolerance
                                                   : 0;
    if (deviation.error > allowed) {
      throw Error(fmt::format(
          "wrong result {}: in output {}, {} (an error of {:.3g}, where {:g} is allowed)", occasion,
          i, deviation.text, deviation.error, allowed));
    }
  }
}

void Trial::expect_failure() const {
  try {
    session_->run(views_of(drawn_.inputs));
  } catch (const Error&) {
    return raise_complaint();
  }
  throw Error(
      "run() succeeded, but an index out of range or an integer division by zero must fail");
}

void Trial::run() const {
  if (rule_ == Rule::kFails) return expect_failure();
  const Session oracle(contest_->oracle, drawn_.model);
  const Example first = example(oracle, drawn_.inputs);
  const Example second = example(oracle, reversed(drawn_.inputs));
  expect(*session_, first, "on the first run");
  expect(*session_, second, "on a second run, with other inputs");
  if (contest_->plugin.has_memory) {
    expect(run_on_device(first), first, "with tensors in the plugin's own memory");
  }
  Session(contest_->runtime, drawn_.model).profile(views_of(second.inputs));
  const Session other(contest_->runtime, drawn_.model);
  expect(other, first, "after setting the program up again");

  const auto alternate = [this](const Session& session, const Example& a, const Example& b) {
    for (const Example* example : {&a, &b}) expect(session, *example, "with two sessions at once");
  };
  watched_plugin::pair_runs(true);
  auto partner = std::async(std::launch::async, [&] { alternate(other, second, first); });
  alternate(*session_, first, second);
  partner.get();
}

}  // namespace tenon::conformance
