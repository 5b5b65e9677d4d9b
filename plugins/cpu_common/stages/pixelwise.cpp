// Operators that map all the channels of one pixel to those of another: softmax and normalisation.
#include <array>

#include "plugins/cpu_common/operators.hpp"

namespace tenon::cpu {
namespace {

// `stage` holds any inputs after the first. Calls function(job, input pixel, output pixel).
template <class T, class Function>
void add_pixelwise(Lowering& lowering, const char* kind, const Node& node, Stage stage,
                   double vector_cycles, Function function) {
  const Map from = lowering.input(node.input(0));
  const int input = stage.read(from);
  stage.outputs = {lowering.output(node.output())};
  const auto vectors = static_cast<double>(divide_up(from.channels, lowering.kernels().lanes));
  stage.cycles = static_cast<double>(from.pixels()) * (50 + vectors * vector_cycles);
  stage.run = [input, width = from.width, function](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        function(job, reinterpret_cast<const T*>(job.inputs[input].pixel(y, x)),
                 reinterpret_cast<T*>(job.outputs[0].pixel(y, x)));
      }
    }
  };
  lowering.add(kind, std::move(stage));
}

template <class Code>
void add_quantized_softmax(Lowering& lowering, const Node& node) {
  const auto& op = node.attributes<TenonSoftmax>();
  const float scale = node.input(0).codes().scale;
  numerics::Codes out = node.output().codes();
  const int32_t shift = working_format(node.output(), lowering.kernels()).zero - out.zero_point;
  out = {out.scale, out.zero_point + shift, out.lowest + shift, out.highest + shift};
  std::array<double, 256> near{};
  for (int32_t i = 0; i < 256; ++i) near[i] = numerics::softmax_weight(i, scale, op.beta);
  add_pixelwise<Code>(
      lowering, "softmax", node, {}, 80,
      [op, scale, out, near, count = node.output().dim(-1)](const Job&, const Code* x, Code* y) {
        numerics::softmax_quantized(x, y, count, op, scale, out, [&](int32_t distance) {
          return distance < 256 ? near[distance]
                                : numerics::softmax_weight(distance, scale, op.beta);
        });
      });
}

}  // namespace

void lower_softmax(Lowering& lowering, const Node& node) {
  const Storage storage = working_format(node.input(0), lowering.kernels()).storage;
  if (storage == Storage::kInt16) return add_quantized_softmax<int16_t>(lowering, node);
  if (storage == Storage::kUint8) return add_quantized_softmax<uint8_t>(lowering, node);
  add_pixelwise<float>(lowering, "softmax", node, {}, 10,
                       [kernel = lowering.kernels().softmax, op = node.attributes<TenonSoftmax>(),
                        count = node.output().dim(-1)](const Job&, const float* x, float* y) {
                         kernel(op, x, y, count);
                       });
}

void lower_normalize(Lowering& lowering, const Node& node) {
  Stage stage;
  const auto read = [&](int i) {
    return node.input(i) ? stage.read_whole(lowering.input(node.input(i))) : -1;
  };
  const int scale = read(1);
  const int bias = read(2);
  add_pixelwise<float>(
      lowering, "normalize", node, std::move(stage), 8,
      [kernel = lowering.kernels().normalize, op = node.attributes<TenonNormalize>(), scale, bias,
       count = node.output().dim(-1)](const Job& job, const float* x, float* y) {
        const auto values = [&](int input) {
          return input < 0 ? nullptr : reinterpret_cast<const float*>(job.inputs[input].base);
        };
        kernel(op, x, values(scale), values(bias), y, count);
      });
}

}  // namespace tenon::cpu
