// 1x1 convolutions, fully connected layers and batched matrix products.
#include <algorithm>

#include "plugins/cpu_common/outlet.hpp"
#include "plugins/cpu_common/stages/convolution.hpp"
#include "plugins/cpu_common/stages/matrix.hpp"

namespace tenon::cpu {
namespace {

struct PointwiseStage {
  const KernelSet* kernels;
  Multiplier multiplier;
  Outlet outlet;
  std::vector<int64_t> batches;
  int64_t batch_pixels;
  int64_t width;
  int64_t chunk;
  Scratch<Pointer> inputs;
  Scratch<Pointer> outputs;

  void multiply(const Job& job, int64_t batch, int64_t first, int64_t last) const {
    const View& input = job.inputs[0];
    Chunks chunks(Matrix::balanced_chunk(last - first, chunk), [&](int32_t pixels) {
      multiplier.multiply(job, batch, job[inputs], chunk, pixels, outlet.sink(job[outputs], chunk));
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
    const int64_t last = job.rows.end * width;
    for (int64_t first = job.rows.begin * width; first < last;) {
      const int64_t index = batches.size() == 1 ? 0 : first / batch_pixels;
      const int64_t end = std::min(last, (index + 1) * batch_pixels);
      multiply(job, batches[index], first, end);
      first = end;
    }
  }
};

}  // namespace

void add_pointwise(Lowering& lowering, const Product& product, int64_t groups,
                   std::vector<int64_t> batches) {
  const Filter& filter = product.filter;
  const Map& result = product.result;
  const Matrix matrix(lowering.kernels(), product.input.format,
                      {groups, filter.outputs / groups, 1, filter.depth});

  const Map packed = pack_filter(lowering, filter, matrix.packing(filter, {.run = filter.depth}));
  const int64_t batch_pixels = result.pixels() / std::ssize(batches);
  const int64_t chunk = matrix.chunk_limit(lowering.machine);

  Stage stage;
  stage.read(product.input);
  const bool in_order = std::ssize(batches) == packed.rows;
  const int weights = !in_order
                          ? stage.read_whole(packed)
                          : stage.read(packed, [batch_pixels, width = result.width](RowRange rows) {
                              return RowRange{rows.begin * width / batch_pixels,
                                              divide_up(rows.end * width, batch_pixels)};
                            });
  const Outlet outlet(lowering.kernels(), stage, product.chain, result);
  stage.multiply_accumulates = product.multiply_accumulates();
  stage.cycles =
      matrix.cycles(batch_pixels) * static_cast<double>(batches.size()) +
      outlet.cycles() * static_cast<double>(result.elements()) / lowering.kernels().lanes;
  stage.run = PointwiseStage{&lowering.kernels(),
                             Multiplier(stage, product.node, filter, matrix, weights, chunk),
                             outlet,
                             std::move(batches),
                             batch_pixels,
                             result.width,
                             chunk,
                             stage.reserve<Pointer>(chunk),
                             stage.reserve<Pointer>(chunk * outlet.slots())};
  lowering.add("pointwise/" + std::to_string(filter.depth), std::move(stage));
}

}  // namespace tenon::cpu
