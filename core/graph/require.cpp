#include "core/graph/require.hpp"

#include <algorithm>

#include "core/graph/encodings.hpp"

namespace tenon::graph {

std::string describe(const Encoding& encoding) {
  return std::string(type_name(encoding.type)) + (encoding.quantization ? " (quantised)" : "");
}

std::string describe(const GraphTensor& tensor) {
  const std::string form = describe(tensor.encoding) + " " + to_string(tensor.shape);
  return tensor.name.empty() ? form : fmt::format("'{}' ({})", tensor.name, form);
}

void check_shape(const Shape& shape) {
  require(shape.size() <= TENON_MAX_RANK, "rank {} is above the limit of {}", shape.size(),
          int{TENON_MAX_RANK});
  int64_t count = 1;
  for (const int64_t size : shape) {
    require(size >= 0, "shape {} has a negative size", shape);
    const bool overflows = __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
    require(!overflows && size <= kMaxDimension && count <= kMaxElements,
            "shape {} is too large: the limits are {} along an axis and {} elements", shape,
            kMaxDimension, kMaxElements);
  }
}

void check_form(const Form& form) {
  check_shape(form.shape);
  if (!is_per_axis(form.encoding)) return;
  const Quantization& q = *form.encoding.quantization;
  require(q.axis < form.rank(), "the quantised axis {} is outside shape {}", q.axis, form.shape);
  const int64_t wanted = element_count(scale_shape(q, form.shape));
  require(std::ssize(q.scales) == wanted,
          "shape {} quantised along axis {} needs {} scales, but has {}", form.shape, q.axis,
          wanted, q.scales.size());
}

}  // namespace tenon::graph
