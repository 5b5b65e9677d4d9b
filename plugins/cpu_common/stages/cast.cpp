#include "plugins/cpu_common/stages/cast.hpp"

#include <algorithm>
#include <array>

#include <tenon/half.hpp>

namespace tenon::cpu {
namespace {

template <class From, class To>
void cast(const std::byte* from, Pointer to, int64_t count) {
  std::copy_n(reinterpret_cast<const From*>(from), count, reinterpret_cast<To*>(to));
}

struct Cast {
  Type from;
  Type to;
  void (*function)(const std::byte*, Pointer, int64_t);
};

constexpr std::array kCasts{Cast{TENON_FLOAT16, TENON_FLOAT32, cast<Half, float>},
                            Cast{TENON_FLOAT32, TENON_FLOAT16, cast<float, Half>},
                            Cast{TENON_INT16, TENON_INT32, cast<int16_t, int32_t>},
                            Cast{TENON_INT32, TENON_INT64, cast<int32_t, int64_t>},
                            Cast{TENON_INT64, TENON_INT32, cast<int64_t, int32_t>}};

const Cast* find_cast(const Node& node) {
  return std::ranges::find_if(kCasts, [&](const Cast& cast) {
    return cast.from == node.input(0).type() && cast.to == node.output().type();
  });
}

}  // namespace

bool is_cast(const Node& node) {
  return node.op() == TENON_OP_CONVERT && node.input(0).quantization() == nullptr &&
         node.output().quantization() == nullptr && !is_clamped(node) &&
         find_cast(node) != kCasts.end();
}

void lower_cast(Lowering& lowering, const Node& node) {
  Stage stage;
  stage.read(lowering.dense_input(node.input(0)));
  const Map to = stage.outputs.emplace_back(lowering.output(node.output(), Stores::kDense));
  stage.cycles = static_cast<double>(to.elements());
  stage.run = [function = find_cast(node)->function,
               length = to.width * to.channels](const Job& job) {
    for (int64_t y = job.rows.begin; y < job.rows.end; ++y)
      function(job.inputs[0].row(y), job.outputs[0].row(y), length);
  };
  lowering.add("cast", std::move(stage));
}

}  // namespace tenon::cpu
