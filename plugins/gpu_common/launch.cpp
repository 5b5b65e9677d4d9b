#include "plugins/gpu_common/launch.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>
#include <utility>

#include <tenon/plugin.hpp>

namespace tenon::gpu {

std::string_view kernel_text(std::string_view stem);  // made by tenon_embed()

namespace {

// Of a view whose quads are not aligned. A lane that does not exist reads the last that does.
constexpr std::string_view kGather = R"(
float4 {0}_gather(BOUND int i, int n) {{
  return make4(LOAD({0}, i), LOAD({0}, i + min(1, n - 1) * {0}_step),
               LOAD({0}, i + min(2, n - 1) * {0}_step), LOAD({0}, i + min(3, n - 1) * {0}_step));
}}
#define {0}_read4(i, n) {0}_gather(BIND i, n)
)";
constexpr std::string_view kScatter = R"(
void {0}_scatter(BOUND int i, int n, float4 v) {{
  STORE({0}, i, v.x);
  if (n > 1) STORE({0}, i + {0}_step, v.y);
  if (n > 2) STORE({0}, i + 2 * {0}_step, v.z);
  if (n > 3) STORE({0}, i + 3 * {0}_step, v.w);
}}
#define {0}_write4(i, n, v) {0}_scatter(BIND i, n, v)
)";

std::string accessors(const std::string& name, bool written, bool aligned) {
  if (written) {
    return fmt::format("#define {0}_write(i, v) STORE({0}, i, v)\n", name) +
           (aligned ? fmt::format("#define {0}_write4(i, n, v) STORE4({0}, (i) >> 2, v)\n", name)
                    : fmt::format(kScatter, name));
  }
  return fmt::format("#define {0}_read(i) LOAD({0}, i)\n", name) +
         (aligned ? fmt::format("#define {0}_read4(i, n) LOAD4({0}, (i) >> 2)\n", name)
                  : fmt::format(kGather, name));
}

int32_t narrowed(int64_t value) {
  plugin::require(std::in_range<int32_t>(value), "a size is too large for the GPU's kernels");
  return static_cast<int32_t>(value);
}

}  // namespace

Launch::Launch(std::string_view kernel, int threads) {
  source_.name = kernel;
  source_.threads = threads;
  include("common");
}

void Launch::include(std::string_view kernel) { pieces_.push_back({std::string(kernel), true}); }

void Launch::append(std::string_view code) { pieces_.push_back({std::string(code), false}); }

bool Launch::includes(std::string_view kernel) const {
  return std::ranges::find(pieces_, kernel, &Piece::text) != pieces_.end();
}

void Launch::define(std::string_view name, int64_t value) {
  source_.text += fmt::format("#define {} {}\n", name, value);
}

void Launch::shared(std::string type, std::string name, int64_t count) {
  source_.shared.push_back({std::move(type), std::move(name), narrowed(count)});
}

void Launch::integer(std::string name, int64_t value) {
  source_.parameters.push_back({std::move(name), false});
  parameters_.push_back(static_cast<uint32_t>(narrowed(value)));
}

void Launch::real(std::string name, float value) {
  source_.parameters.push_back({std::move(name), true});
  parameters_.push_back(std::bit_cast<uint32_t>(value));
}

// Granlund and Montgomery's division by multiplication.
void Launch::divisor(const std::string& name, int64_t value) {
  integer(name, value);
  const auto shift = static_cast<int>(std::bit_width(static_cast<uint32_t>(value - 1)));
  integer(name + "_magic",
          static_cast<int32_t>((((int64_t{1} << shift) - value) << 32) / value + 1));
  integer(name + "_shift", shift);
}

void Launch::bind(const std::string& name, const View& view, bool written) {
  source_.bindings.push_back({name, view.storage, written});
  accesses_.push_back({view.block, written});

  integer(name + "_offset", view.offset);
  std::string coordinates;
  std::string index = "p." + name + "_offset";
  for (int axis = 0; axis + 1 < view.rank(); ++axis) {
    integer(fmt::format("{}_stride{}", name, axis), view.strides[axis]);
    coordinates += fmt::format("i{}, ", axis);
    index += fmt::format(" + (i{0}) * p.{1}_stride{0}", axis, name);
  }
  const bool aligned = view.has_aligned_quads();
  if (!aligned) integer(name + "_last_stride", view.strides.back());
  source_.text +=
      fmt::format("#define {0}_step {1}\n#define {0}_at({2}i) ({3} + (i) * {0}_step)\n", name,
                  aligned ? "1" : "p." + name + "_last_stride", coordinates, index);
  source_.text += accessors(name, written, aligned);
}

void Launch::set_groups(int64_t count) { groups_ = narrowed(count); }

void Launch::cover(int64_t items) {
  integer("items", items);
  set_groups(divide_up(items, source_.threads));
}

void Launch::cover_quads(const Dims& dims) {
  const int64_t quads = divide_up(dims.back(), 4);
  divisor("quads", quads);
  cover(product(dims) / dims.back() * quads);
}

KernelSource Launch::source() const {
  KernelSource source = source_;
  for (const Piece& piece : pieces_) {
    source.text += piece.is_file ? kernel_text(piece.text) : std::string_view(piece.text);
  }
  source.text += kernel_text(source.name);
  return source;
}

std::string Launch::signature() const {
  std::string signature = fmt::format("{} {}\n{}", source_.name, source_.threads, source_.text);
  for (const auto& binding : source_.bindings) {
    signature += binding.storage == Storage::kHalf ? 'h' : 'f';
  }
  for (const auto& parameter : source_.parameters) {
    signature.append(parameter.real ? "." : ",").append(parameter.name);
  }
  for (const auto& array : source_.shared) {
    signature += fmt::format(" {} {} {}", array.type, array.name, array.count);
  }
  for (const Piece& piece : pieces_) signature.append("\n").append(piece.text);
  return signature;
}

}  // namespace tenon::gpu
