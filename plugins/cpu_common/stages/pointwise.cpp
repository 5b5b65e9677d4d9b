// 1x1 convolutions, fully connected layers and batched matrix products.
#include "plugins/cpu_common/stages/pointwise.hpp"

#include <algorithm>

#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/multiplier.hpp"

namespace tenon::cpu {
namespace {

struct PointwiseStage {
  const KernelSet* kernels;
  PixelProduct method;

  Outlet outlet;
  std::vector<int64_t> batches;
  int64_t batch_pixels;

  Scratch<Pointer> inputs;
  Scratch<Pointer> outputs;

  void multiply(const Job& job, int64_t batch, int64_t first, int64_t last) const {
    const View& input = job.inputs[0];
    const int64_t width = method.input.width;
    const int64_t chunk = method.chunk;
    Chunks chunks(Matrix::balanced_chunk(last - first, chunk), [&](int32_t pixels) {
      method.multiply(job, batch, job[inputs], pixels, outlet.sink(job[outputs], chunk));
    });
    for (int64_t y = first == job.rows.begin * width ? job.rows.begin : first / width;
         first < last;) {
      const int64_t end = input.run_end(y, outlet.run_end(job, y));
      const int64_t skipped = first - y * width;
      const int64_t count = std::min(last, end * width) - first;
      chunks.add(count, [&](int64_t entry, int64_t x, int64_t n) {
        kernels->sequence(job[inputs] + entry, input.pixel(y, skipped + x),
                          static_cast<ptrdiff_t>(input.pixel_stride), n);
        outlet.point(job, job[outputs] + entry, chunk, y, skipped + x, 1, n);
      });
      first += count;
      y = end;
    }
    chunks.finish();
  }

  void operator()(const Job& job) const {
    const int64_t width = method.input.width;
    const int64_t last = job.rows.end * width;
    for (int64_t first = job.rows.begin * width; first < last;) {
      const int64_t index = batches.size() == 1 ? 0 : first / batch_pixels;
      const int64_t end = std::min(last, (index + 1) * batch_pixels);
      multiply(job, batches[index], first, end);
      first = end;
    }
  }
};

PixelProduct choose_product(Lowering& lowering, Stage& stage, const Product& product,
                            int64_t groups, int64_t batch_count) {
  const Filter& filter = product.filter;
  const Matrix matrix(lowering.kernels(), product.input.format,
                      {groups, filter.outputs / groups, 1, filter.depth}, filter);
  const int64_t batch_pixels = product.result.pixels() / batch_count;
  const bool rectified = lowering.is_rectified(product.node.input(0));
  const double cycles =
      Multiplier::cycles(matrix, batch_pixels, rectified) * static_cast<double>(batch_count);
  if (groups == 1 && filter.batches() == 1 && !matrix.is_bfloat16()) {
    if (auto small = small_weight_product(lowering, stage, product, cycles))
      return *std::move(small);
    if (auto packed = packed_weight_product(lowering, stage, product)) return *std::move(packed);
  }

  const Map packed = pack_filter(lowering, filter, matrix.packing(filter, {.run = filter.depth}));
  Needs batch_rows = [batch_pixels, width = product.result.width](RowRange rows) {
    return RowRange{rows.begin * width / batch_pixels, divide_up(rows.end * width, batch_pixels)};
  };
  if (batch_count != packed.rows) batch_rows = nullptr;
  const int64_t chunk = matrix.chunk_limit(lowering.machine);
  const Multiplier multiplier(stage, {stage, product.node, filter, matrix, packed, batch_rows},
                              chunk, rectified);
  return {
      product.input, chunk, cycles,
      [multiplier](const Job& job, int64_t batch, const Pointer* inputs, int32_t pixels,
                   const Sink& sink) { multiplier.multiply(job, batch, inputs, 0, pixels, sink); }};
}

}  // namespace

void add_pointwise(Lowering& lowering, const Product& product, int64_t groups,
                   std::vector<int64_t> batches) {
  const Map& result = product.result;
  const int64_t batch_pixels = result.pixels() / std::ssize(batches);
  Stage stage;
  stage.read(product.input);
  PixelProduct method = choose_product(lowering, stage, product, groups, std::ssize(batches));
  const int64_t chunk = method.chunk;
  stage.inputs.front().map = method.input;
  const Outlet outlet(lowering.kernels(), stage, product.chain, result);
  stage.multiply_accumulates = product.multiply_accumulates();
  stage.cycles = method.cycles + outlet.cycles() * static_cast<double>(result.elements()) /
                                     lowering.kernels().lanes;

  stage.run = PointwiseStage{&lowering.kernels(),
                             std::move(method),
                             outlet,
                             std::move(batches),
                             batch_pixels,
                             stage.reserve<Pointer>(chunk),
                             stage.reserve<Pointer>(chunk * outlet.slots())};
  lowering.add("pointwise/" + std::to_string(product.filter.depth), std::move(stage));
}

}  // namespace tenon::cpu
