#include "frontends/nnapi/host/operators.hpp"

#include <algorithm>
#include <cstring>

#include "frontends/nnapi/host/clock.hpp"

namespace tenon::nnapi {
namespace {

template <class Operator>
Operator from_bytes(std::string_view options) {
  Operator op{};
  std::memcpy(static_cast<void*>(&op), options.data(), std::min(options.size(), sizeof op));
  return op;
}

template <class Operator>
CustomOperator as_custom() {
  return {std::string(Operator::kName),
          [](Declared inputs, std::string_view options) {
            return from_bytes<Operator>(options).shapes(inputs);
          },
          [](Inputs inputs, Outputs outputs, std::string_view options) {
            // Rows of padding, and cells that touch no pixel, stay zero.
            for (const Tensor& output : outputs) {
              std::fill_n(static_cast<char*>(output.data()), output.bytes(), 0);
            }
            from_bytes<Operator>(options).run(inputs, outputs);
          }};
}

}  // namespace

std::vector<CustomOperator> host_operators() {
  return {as_custom<RoiAlign>(),       as_custom<RoiPool>(),       as_custom<FindKeypoints>(),
          as_custom<TransformBoxes>(), as_custom<SuppressBoxes>(), as_custom<GenerateProposals>(),
          as_custom<FindKeys>(),       as_custom<SetDeadline>(),   as_custom<CheckDeadline>()};
}

std::vector<TensorInfo> FindKeys::shapes(Declared inputs) {
  return {{"", TENON_INT32, inputs[0].shape}};
}

void FindKeys::run(Inputs inputs, Outputs outputs) {
  const std::span<const int32_t> keys = elements<int32_t>(inputs[1]);
  const auto position = [&](int32_t key) {
    const auto found = std::ranges::lower_bound(keys, key);
    return static_cast<int32_t>((found != keys.end() && *found == key ? found : keys.end()) -
                                keys.begin());
  };
  std::ranges::transform(elements<int32_t>(inputs[0]), outputs[0].values<int32_t>().begin(),
                         position);
}

}  // namespace tenon::nnapi
