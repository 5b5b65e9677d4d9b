// Operators that copy elements in a pattern fixed by their shapes.
#include <bit>

#include "plugins/reference/kernels.hpp"
#include "plugins/reference/walk.hpp"

namespace tenon::reference {
namespace {

// y[i...] = x[first + i . strides]
void emit_view(Compiler& compiler, const Node& node, int64_t first, const Strides& strides) {
  const Tensor output = node.output();
  const int64_t width = element_width(output);
  const StridedCopy copy(width, Walk(output.dims(), {strides, strides_of(output.dims())}));
  compiler.emit([=](const std::byte* x, std::byte* y) { copy(x + first * width, y); },
                compiler.read_elements(node.input(0)), compiler.write_elements(output));
}

class Padder {
 public:
  explicit Padder(const Node& node)
      : op_(node.attributes<TenonPad>()),
        input_(node.input(0)),
        output_(node.output()),
        width_(element_width(output_)) {
    for (int axis = 0; axis < input_.rank(); ++axis) {
      if (input_.dim(axis) != output_.dim(axis)) padded_axes_ = axis + 1;
    }
  }

  void operator()(const std::byte* x, const std::byte* value, std::byte* y) const {
    static_assert(std::endian::native == std::endian::little);
    const int64_t zero = output_.quantization() != nullptr ? output_.codes().zero_point : 0;
    pad(0, x, value != nullptr ? value : reinterpret_cast<const std::byte*>(&zero), y);
  }

 private:
  void pad(int axis, const std::byte* x, const std::byte* value, std::byte* y) const {
    const int rank = input_.rank();
    if (axis == padded_axes_) {
      std::copy_n(x, input_.extent(axis, rank) * width_, y);
      return;
    }
    const int64_t in_step = input_.extent(axis + 1, rank) * width_;
    const int64_t out_step = output_.extent(axis + 1, rank) * width_;
    const int64_t size = input_.dim(axis);
    for (int64_t i = 0; i < output_.dim(axis); ++i, y += out_step) {
      const int64_t source =
          size == 0 ? -1 : numerics::pad_source(op_.mode, i - op_.begin[axis], size);
      if (source >= 0) {
        pad(axis + 1, x + source * in_step, value, y);
      } else {
        for (int64_t at = 0; at < out_step; at += width_) std::copy_n(value, width_, y + at);
      }
    }
  }

  TenonPad op_;
  Tensor input_;
  Tensor output_;
  int64_t width_;
  int padded_axes_ = 0;  // no axis from this one on has pads
};

}  // namespace

void emit_reshape(Compiler& compiler, const Node& node) {
  compiler.emit([bytes = node.output().bytes()](const std::byte* x,
                                                std::byte* y) { std::copy_n(x, bytes, y); },
                compiler.stored(node.input(0)), compiler.stored(node.output()));
}

void emit_transpose(Compiler& compiler, const Node& node) {
  const Strides dense = strides_of(node.input(0).dims());
  Strides strides{};
  for (int axis = 0; axis < node.output().rank(); ++axis) {
    strides[axis] = dense[node.attributes<TenonTranspose>().order[axis]];
  }
  emit_view(compiler, node, 0, strides);
}

void emit_slice(Compiler& compiler, const Node& node) {
  const auto& op = node.attributes<TenonSlice>();
  Strides strides = strides_of(node.input(0).dims());
  int64_t first = 0;
  for (int axis = 0; axis < node.output().rank(); ++axis) {
    first += op.begin[axis] * strides[axis];
    strides[axis] *= op.step[axis];
  }
  emit_view(compiler, node, first, strides);
}

void emit_broadcast(Compiler& compiler, const Node& node) {
  emit_view(compiler, node, 0, strides_of(node.input(0).dims()));
}

void emit_concat(Compiler& compiler, const Node& node) {
  const int axis = node.attributes<TenonAxis>().axis;
  const Tensor output = node.output();
  const int64_t width = element_width(output);
  const Bytes joined = compiler.write_elements(output);
  int64_t offset = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    const Tensor input = node.input(i);
    const StridedCopy copy(
        width, Walk(input.dims(), {strides_of(input.dims()), strides_of(output.dims())}));
    compiler.emit([=](const std::byte* x, std::byte* y) { copy(x, y + offset); },
                  compiler.read_elements(input), joined);
    offset += input.extent(axis, input.rank()) * width;
  }
}

void emit_pad(Compiler& compiler, const Node& node) {
  compiler.emit(Padder(node), compiler.read_elements(node.input(0)),
                compiler.read_elements(node.input(1)), compiler.write_elements(node.output()));
}

void emit_select(Compiler& compiler, const Node& node) {
  const Tensor output = node.output();
  const int64_t width = element_width(output);
  const Walk walk(output.dims(),
                  {strides_of(node.input(0).dims()), strides_of(node.input(1).dims()),
                   strides_of(node.input(2).dims())});
  compiler.emit(
      [=](const std::byte* condition, const std::byte* a, const std::byte* b, std::byte* y) {
        walk.for_each([&](const Walk::Offsets& at) {
          const bool takes_a = condition[at[0]] != std::byte{0};
          y = std::copy_n(takes_a ? a + at[1] * width : b + at[2] * width, width, y);
        });
      },
      compiler.stored(node.input(0)), compiler.read_elements(node.input(1)),
      compiler.read_elements(node.input(2)), compiler.write_elements(output));
}

}  // namespace tenon::reference
