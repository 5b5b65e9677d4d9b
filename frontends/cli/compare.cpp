// tenon compare
#include <algorithm>
#include <fmt/core.h>

#include "frontends/cli/agreement.hpp"
#include "frontends/cli/setup.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

class Comparer {
 public:
  explicit Comparer(const Options& options)
      : options_(&options),
        model_(Model::load(options.model)),
        ours_(make_runtime(options)),
        theirs_(make_runtime(other_side(options))),
        tensors_(Inputs(session_on(ours_, options.outputs), options).given_or_made_up()),
        inputs_(tensors_.begin(), tensors_.end()),
        agreement_(options, ours_, theirs_) {}

  Comparison compare() {
    compare_nodes_alone();
    const auto is_on_one_backend = [](const Parting& layer) {
      return layer.node.backend == layer.against;
    };
    if (!result_.parting && std::ranges::all_of(layers_, is_on_one_backend)) {
      tell("note: every node ran on the same backend on both sides; `tenon plan` says why");
    }
    if (!result_.parting && !layers_.empty()) compare_whole_runs();
    result_.largest_error = agreement_.largest_error();
    return result_;
  }

 private:
  static Options other_side(Options options) {
    options.backends = options.against;
    if (options.backends.empty()) options.backends = {"reference"};
    return options;
  }

  Session session_on(const Runtime& runtime, const std::vector<std::string>& outputs) const {
    return {runtime, model_, {.outputs = outputs}};
  }

  void compare_nodes_alone() {
    const ProgressBar bar;
    std::vector<TracedNode> expected;
    session_on(theirs_, options_->outputs)
        .trace(
            inputs_, [&](const TracedNode& traced) { expected.push_back(traced); },
            options_->signature);
    const auto check = [&](const TracedNode& traced) {
      if (result_.parting) return;
      bar.show(result_.nodes, expected.size(), traced.node.name);
      Parting layer{traced.node, "", "the other side takes another path through the model"};
      if (result_.nodes < expected.size() && expected[result_.nodes].node.op == traced.node.op &&
          expected[result_.nodes].outputs.size() == traced.outputs.size()) {
        layer.against = expected[result_.nodes].node.backend;
        if (agreement_.holds(traced.outputs, expected[result_.nodes].outputs, layer)) {
          ++result_.nodes;
          layers_.push_back(layer);
          return;
        }
      }
      result_.parting = layer;
    };
    try {
      session_on(ours_, options_->outputs).trace(inputs_, check, options_->signature);
    } catch (const Error&) {
      // Wrong values may well fail a later node.
      if (!result_.parting) throw;
    }
  }

  bool whole_runs_agree(const std::vector<std::string>& outputs, Parting& parting) {
    return agreement_.holds(session_on(ours_, outputs).run(inputs_, options_->signature),
                            session_on(theirs_, outputs).run(inputs_, options_->signature),
                            parting);
  }

  // A fault of fusion shows only here. Bisects, running the model as far as one named tensor.
  void compare_whole_runs() {
    Parting parting = layers_.back();
    if (whole_runs_agree(options_->outputs, parting)) return;
    // Only the default signature's tensors can be asked for.
    if (options_->signature.empty()) {
      std::erase_if(layers_,
                    [](const Parting& layer) { return layer.node.outputs[0].name.empty(); });
      for (size_t low = 0, high = layers_.size(); low < high;) {
        const size_t middle = (low + high) / 2;
        Parting& layer = layers_[middle];
        if (whole_runs_agree({layer.node.outputs[0].name}, layer)) {
          low = middle + 1;
        } else {
          high = middle;
          parting = layer;
        }
      }
    }
    parting.only_together = true;
    result_.parting = parting;
  }

  const Options* options_;
  Model model_;
  Runtime ours_;
  Runtime theirs_;
  std::vector<Tensor> tensors_;
  std::vector<TensorView> inputs_;
  Agreement agreement_;
  std::vector<Parting> layers_;  // that agree alone
  Comparison result_;
};

}  // namespace

void print_text(const Comparison& comparison) {
  const auto& parting = comparison.parting;
  if (!parting) {
    return fmt::print(
        "They agree at {} and at the outputs. The largest error of a float is {:.2g}.\n",
        counted(comparison.nodes, "node"), comparison.largest_error);
  }
  const PlannedNode& node = parting->node;
  fmt::print("They part at node '{}' ({}), on {} against {}.\n", printable(node.name),
             printable(node.op), printable(node.backend), printable(parting->against));
  Table table("ll");
  if (!node.outputs[0].name.empty()) table.add({"tensor", node.outputs[0].name});
  table.add({"worst", parting->deviation});
  table.add(
      {"error", fmt::format("{:.3g}, where {:g} is allowed", parting->error, parting->allowed)});
  table.print("  ");
  if (parting->only_together) {
    fmt::print("Every node is right when it runs alone, so look at how they are fused.\n");
  } else {
    fmt::print("Before it, {} agreed.\n", counted(comparison.nodes, "node"));
  }
}

void compare(const Options& options) {
  const Comparison comparison = Comparer(options).compare();
  report(comparison, options.json);
  if (comparison.parting) throw Error("the backends' results differ");
}

}  // namespace tenon::cli
