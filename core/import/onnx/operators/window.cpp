// The attributes that convolutions and pools share.
#include <algorithm>

#include "core/import/onnx/operators/shared.hpp"

namespace tenon::onnx {
namespace {

// Within these bounds, no sum or product of two sizes overflows.
Shape checked(Shape values, std::string_view name, size_t count, int64_t least) {
  const auto fits = [least](int64_t value) { return value >= least && value <= INT32_MAX; };
  if (values.size() != count || !std::ranges::all_of(values, fits)) {
    fail("{} must be {} numbers from {} to {}, but are {}", name, count, least, INT32_MAX,
         to_string(values));
  }
  return values;
}

Shape checked_attribute(const Call& c, std::string_view name, size_t count, int64_t least) {
  Shape values = c->integers(name, Shape{});
  if (values.empty()) values.assign(count, least);
  return checked(std::move(values), name, count, least);
}

}  // namespace

Window written_window(const Call& c, const Shape& size) {
  const size_t rank = size.size();
  const Shape pads = checked_attribute(c, "pads", 2 * rank, 0);
  return {.size = checked(size, "the window's sizes", rank, 1),
          .stride = checked_attribute(c, "strides", rank, 1),
          .dilation = checked_attribute(c, "dilations", rank, 1),
          .pad_begin = {pads.begin(), pads.begin() + std::ssize(size)},
          .pad_end = {pads.begin() + std::ssize(size), pads.end()},
          .padding = c->choice<Padding>("auto_pad", {{"NOTSET", Padding::kExplicit},
                                                     {"", Padding::kExplicit},
                                                     {"VALID", Padding::kExplicit},
                                                     {"SAME_UPPER", Padding::kSameUpper},
                                                     {"SAME_LOWER", Padding::kSameLower}})};
}

Window window_over(const Call& c, const Shape& size, const Shape& input) {
  checked(input, "the input's spatial sizes", size.size(), 0);
  Window window = written_window(c, size);
  if (window.padding == Padding::kExplicit) return window;
  for (size_t i = 0; i < size.size(); ++i) {
    const int64_t last = (ceil_div(input[i], window.stride[i]) - 1) * window.stride[i];
    const int64_t total = std::max<int64_t>(last + window_extent(window, i) - input[i], 0);
    window.pad_begin[i] = window.padding == Padding::kSameUpper ? total / 2 : total - total / 2;
    window.pad_end[i] = total - window.pad_begin[i];
  }
  window.padding = Padding::kExplicit;
  return window;
}

int64_t window_extent(const Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilation[axis] + 1;
}

Shape spatial_sizes(const Shape& channels_last) {
  require(channels_last.size() > 2, "a tensor of rank {} has no spatial axis",
          channels_last.size());
  return {channels_last.begin() + 1, channels_last.end() - 1};
}

Value apply_pads(Builder& b, Value x, Window& window, Value value) {
  const auto take = [](Shape& pads) {
    Shape all(pads.size() + 2, 0);
    std::swap_ranges(pads.begin(), pads.end(), all.begin() + 1);
    return all;
  };
  return b.pad(x, take(window.pad_begin), take(window.pad_end), TENON_PAD_CONSTANT, value);
}

}  // namespace tenon::onnx
