#include "core/runtime/trial.hpp"

#include <algorithm>

#include "core/runtime/input_check.hpp"
#include "core/runtime/loop_frame.hpp"

namespace tenon {
namespace {

constexpr size_t kMaxMadeUpBytes = size_t{1} << 20;

// Follows routines without running them: every value read is zero, and every loop makes no trips.
class Trial {
 public:
  explicit Trial(const Workshop& workshop) : workshop_(workshop) {}

  std::vector<Datum> follow(const Routine& routine, std::vector<Datum> live) {
    for (Position position{{&routine, 0}}; !position.empty();) {
      const Specialization stage = specialize(position, live, workshop_);
      live.clear();
      for (const Binding& result : stage.results) live.push_back(stand_in(result, stage.graph));
      if (stage.loop != nullptr) skip(*stage.loop, live);
      position = stage.next;
      made_up_data_ |= !position.empty();
    }
    return live;
  }

  void append_state(const Routine* initial_state, std::vector<Datum>& arguments) {
    if (initial_state == nullptr) return;
    for (Datum& state : follow(*initial_state, {})) {
      state.constant = nullptr;
      arguments.push_back(std::move(state));
    }
  }

  bool made_up_data() const { return made_up_data_; }

 private:
  static Datum stand_in(const Binding& binding, const graph::Graph& graph) {
    Datum datum = binding.datum;
    if (datum.kind == Datum::Kind::kList) {
      auto items = std::make_shared<Datum[]>(binding.items.size());
      std::ranges::transform(binding.items, items.get(),
                             [&](const Binding& item) { return stand_in(item, graph); });
      return Datum::list(std::move(items), binding.items.size());
    }
    if (datum.is_tensor()) datum.constant = graph.tensors[graph.outputs[binding.output]].constant;
    if (datum.is_read) {
      if (datum.bytes() > kMaxMadeUpBytes) throw Error("too much data to make up");
      datum.data = std::make_shared<int64_t[]>(datum.bytes() / sizeof(int64_t) + 1);
    }
    return datum;
  }

  static void skip(const Instruction& loop, std::vector<Datum>& stack) {
    // Without its controls, which have no data, the frame has nothing to read.
    std::fill_n(stack.end() - std::ssize(loop.step->inputs), kLoopControls, Datum{});
    LoopFrame(loop, stack, *std::pmr::null_memory_resource()).finish();
  }

  Workshop workshop_;
  bool made_up_data_ = false;
};

struct FreeSizes {
  int64_t first_axis;
  int64_t other_axes;
};

void try_sizes(FreeSizes sizes, Signature& signature, const Routine& routine,
               const Routine* initial_state, const Workshop& workshop) {
  std::vector<Datum> arguments;
  for (const TensorInfo& input : signature.inputs) {
    Datum& argument = arguments.emplace_back(Datum::tensor(input.encoding, input.shape));
    if (argument.dims[0] == kFreeDimension) argument.dims[0] = sizes.first_axis;
    std::ranges::replace(argument.dims, kFreeDimension, sizes.other_axes);
  }
  Trial trial(workshop);
  trial.append_state(initial_state, arguments);
  const std::vector<Datum> results = trial.follow(routine, std::move(arguments));

  const bool ranks_known = std::ranges::all_of(signature.inputs, &TensorInfo::has_rank);
  const bool sizes_known = has_fixed_shapes(signature.inputs) && !trial.made_up_data();
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    TensorInfo& output = signature.outputs[i];
    if (output.has_rank || !results[i].is_tensor()) continue;
    output.encoding = results[i].encoding;
    if (!ranks_known) continue;
    output.has_rank = true;
    output.shape.assign(results[i].shape().begin(), results[i].shape().end());
    if (!sizes_known) std::ranges::fill(output.shape, kFreeDimension);
  }
}

}  // namespace

void infer_outputs(Signature& signature, const Routine& routine, const Routine* initial_state,
                   const Workshop& workshop) {
  if (std::ranges::all_of(signature.outputs, &TensorInfo::has_rank)) return;
  // A network that halves its input several times needs sizes that are large and even.
  for (const FreeSizes sizes : {FreeSizes{1, 1}, FreeSizes{1, 256}, FreeSizes{256, 256}}) {
    try {
      try_sizes(sizes, signature, routine, initial_state, workshop);
      return;
    } catch (const Error&) {
      if (has_fixed_shapes(signature.inputs)) return;
    }
  }
}

void append_made_up_state(const Routine* initial_state, const Workshop& workshop,
                          std::vector<Datum>& arguments) {
  Trial(workshop).append_state(initial_state, arguments);
}

}  // namespace tenon
