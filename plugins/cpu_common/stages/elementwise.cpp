#include "plugins/cpu_common/stages/elementwise.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/cpu_common/operators.hpp"
#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/cast.hpp"
#include "plugins/cpu_common/stages/copy.hpp"
#include "plugins/cpu_common/stages/table.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kChunkPixels = 64;
constexpr int64_t kWideTileVectors = 8;

// One pixel for each image, like a squeeze-and-excite gate.
bool is_uniform(const Operand& operand) { return !operand.by_row && !operand.by_column; }

// How the stage walks its elements.
struct Walk {
  bool flat = false;  // whole runs of rows are one pixel to the kernel, or several of `fold` pixels
  int64_t fold = 0;   // 0 if nothing varies by channel

  Walk(const KernelSet& kernels, const Chain& chain, const Map& input, const Map& result) {
    flat = input.dense() && result.dense();
    bool by_channel = std::ranges::any_of(chain.links(), [](const Link& link) {
      return link.step.kind == StepKind::kPrelu || link.step.source == Source::kChannels;
    });
    for (const Operand& operand : chain.operands()) {
      if (operand.is_whole(result)) {
        flat = flat && operand.map.dense();
      } else {
        flat = flat && is_uniform(operand);
        by_channel = by_channel || operand.map.channels > 1;
      }
    }
    if (!by_channel) return;
    // Whole vectors of channels need no folding, and long pixels gain little from it.
    const int64_t tile = kWideTileVectors * kernels.lanes;
    flat = flat && result.channels % kernels.lanes != 0 && result.channels < tile;
    if (flat) fold = tile / std::gcd(tile, result.channels);
  }
};

class ElementwiseStage {
 public:
  ElementwiseStage(const KernelSet& kernels, Stage& stage, const Chain& chain, const Map& input,
                   const Map& result)
      : kernels_(&kernels),
        input_(stage.inputs[stage.read(input)].map),
        walk_(kernels, chain, input, result),
        outlet_(kernels, stage, chain, result, std::max<int64_t>(walk_.fold, 1)),
        inputs_(stage.reserve<Pointer>(kChunkPixels)),
        outputs_(stage.reserve<Pointer>(kChunkPixels * outlet_.slots())) {
    for (int slot = 1; const Operand& operand : chain.operands()) {
      if (walk_.fold > 0 && !operand.is_whole(result) && operand.map.channels > 1) {
        const size_t bytes = operand.map.pixel_bytes();
        repeats_.push_back({slot, bytes, stage.reserve<std::byte>(bytes * walk_.fold)});
      }
      ++slot;
    }
    const int64_t vectors = walk_.flat
                                ? result.elements() / kernels.lanes
                                : result.pixels() * divide_up(result.channels, kernels.lanes);
    stage.cycles = static_cast<double>(vectors) * (1 + outlet_.cycles());
  }

  void operator()(const Job& job) const {
    Chunks chunks(kChunkPixels, [&](int32_t pixels) { stream(job, pixels, input_.channels); });
    for (int64_t y = job.rows.begin; y < job.rows.end;) {
      const int64_t end = job.inputs[0].run_end(y, outlet_.run_end(job, y));
      const int64_t pixels = (end - y) * input_.width;
      if (walk_.flat) {
        stream_run(job, y, pixels);
      } else {
        chunks.add(pixels,
                   [&](int64_t entry, int64_t x, int64_t n) { point(job, entry, y, x, 1, n); });
      }
      y = end;
    }
    chunks.finish();
  }

 private:
  // A uniform operand, repeated to the length of a folded pixel.
  struct Repeat {
    int slot;
    size_t bytes;
    Scratch<std::byte> copies;
  };

  void point(const Job& job, int64_t entry, int64_t y, int64_t x, int64_t step,
             int64_t count) const {
    const View& input = job.inputs[0];
    kernels_->sequence(job[inputs_] + entry, input.pixel(y, x),
                       static_cast<ptrdiff_t>(step * input.pixel_stride), count);
    outlet_.point(job, job[outputs_] + entry, kChunkPixels, y, x, step, count);
  }

  void stream(const Job& job, int64_t pixels, int64_t length) const {
    kernels_->stream({job[inputs_], nullptr, 0, 1, static_cast<int32_t>(pixels),
                      static_cast<int32_t>(length), input_.format.storage, input_.format.zero,
                      outlet_.sink(job[outputs_], kChunkPixels)});
  }

  void stream_run(const Job& job, int64_t y, int64_t pixels) const {
    for (int64_t x = 0; x < pixels;) {
      const int64_t fold = walk_.fold > 0 ? std::min(walk_.fold, pixels - x) : pixels;
      const int64_t count = std::min((pixels - x) / fold, kChunkPixels);
      point(job, 0, y, x, fold, count);
      for (const Repeat& repeat : repeats_) {
        Pointer* table = job[outputs_] + repeat.slot * kChunkPixels;
        if (x == 0) {
          kernels_->copy(*table, job[repeat.copies], repeat.bytes, {},
                         {fold, 0, static_cast<int64_t>(repeat.bytes)});
        }
        std::fill_n(table, count, job[repeat.copies]);
      }
      stream(job, count, fold * input_.channels);
      x += count * fold;
    }
  }

  const KernelSet* kernels_;
  Map input_;
  Walk walk_;
  Outlet outlet_;
  Scratch<Pointer> inputs_;
  Scratch<Pointer> outputs_;
  std::vector<Repeat> repeats_;
};

void add_stream(Lowering& lowering, const char* kind, const Map& input, const Chain& chain,
                const Map& result) {
  Stage stage;
  stage.run = ElementwiseStage(lowering.kernels(), stage, chain, input, result);
  lowering.add(kind, std::move(stage));
}

}  // namespace

void add_elementwise(Lowering& lowering, const Map& input, Chain chain) {
  chain.extend(lowering, Repertoire::kAll);
  if (suits_table(lowering.kernels(), input, chain)) return add_table(lowering, input, chain);
  add_stream(lowering, "elementwise", input, chain,
             lowering.output(chain.result(), Stores::kAnyStorage));
}

void add_conversion(Lowering& lowering, const Tensor& tensor, const Map& from, const Map& to) {
  add_stream(lowering, "convert", from, Chain(tensor), to);
}

void check_elementwise(const Node& node) {
  if (!is_cast(node)) Chain::check(node);
}

void lower_elementwise(Lowering& lowering, const Node& node) {
  const Tensor result = node.output();
  if (is_cast(node)) return lower_cast(lowering, node);
  const auto is_whole = [&](int i) {
    return node.input(i) && node.input(i).count() == result.count();
  };
  const int data = node.op() == TENON_OP_SELECT ? 1 : 0;
  const Tensor first = node.input(!is_whole(data) && is_whole(data + 1) ? data + 1 : data);
  const Map input = first.count() == result.count() ? lowering.any_input(first)
                                                    : add_broadcast(lowering, first, result);
  Chain chain(first);
  chain.append(lowering, node);
  add_elementwise(lowering, Chain::as_lanes(input), std::move(chain));
}

}  // namespace tenon::cpu
