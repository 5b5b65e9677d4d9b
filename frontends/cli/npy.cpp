#include "frontends/cli/npy.hpp"

#include <algorithm>
#include <charconv>
#include <fmt/core.h>
#include <numeric>

#include "frontends/cli/evaluate.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// Such as "f4". Empty for a type that numpy lacks.
std::string type_code(Type type) {
  if (type == TENON_BFLOAT16 || bit_width(type) < 8) return "";
  if (type == TENON_BOOL) return "b1";
  const char integer_kind = is_signed_integer(type) ? 'i' : 'u';
  return fmt::format("{}{}", is_float(type) ? 'f' : integer_kind, bit_width(type) / 8);
}

Type parse_type(std::string_view description) {
  for (int i = TENON_FLOAT32; i <= TENON_BOOL && description.size() > 1; ++i) {
    if (description.substr(1) == type_code(static_cast<Type>(i))) return static_cast<Type>(i);
  }
  throw Error(fmt::format("its type '{}' is not one that Tenon has", description));
}

// Removes the first `size` bytes and gives them.
std::string_view take(std::string_view& bytes, size_t size) {
  if (bytes.size() < size) throw Error("it is truncated");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// The header is a Python dict. This gives it from the start of a key's value.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t position = header.find(key);
  if (position == std::string_view::npos) throw Error(fmt::format("its header has no '{}'", key));
  header.remove_prefix(position + key.size());
  skip(header, "'\": ");
  return header;
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (skip(text, "( "); !text.starts_with(')'); skip(text, "L, ")) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc{}) throw Error("its header has a malformed shape");
    text.remove_prefix(end - text.begin());
  }
  return shape;
}

Tensor reverse_axes(const Tensor& tensor) {
  Axes order(tensor.shape().size());
  std::iota(order.rbegin(), order.rend(), 0);
  return evaluate(tensor, tensor.type(),
                  [&](Builder& b, Value x) { return b.transpose(x, order); });
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Tensor parse_npy(std::string_view bytes) {
  const int version = static_cast<uint8_t>(take(bytes, kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) throw Error(fmt::format("its version {} is unknown", version));
  size_t header_size = 0;
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) {
    header_size |= size_t{static_cast<uint8_t>(take(bytes, 1)[0])} << 8 * i;
  }
  const std::string_view header = take(bytes, header_size);
  const std::string_view description = value_of(header, "descr");
  const Type type = parse_type(description.substr(0, description.find_first_of("'\"")));
  const bool is_fortran = value_of(header, "fortran_order").starts_with("True");
  Shape shape = parse_shape(value_of(header, "shape"));

  const size_t width = bit_width(type) / 8;
  if (bytes.size() / width < static_cast<size_t>(element_count(shape))) {
    throw Error(fmt::format("it is truncated: {} bytes cannot hold {} {}", bytes.size(),
                            type_name(type), to_string(shape)));
  }
  if (is_fortran) std::ranges::reverse(shape);
  const Tensor tensor(type, shape);
  const std::span data(static_cast<char*>(tensor.data()), tensor.bytes());
  std::copy_n(bytes.begin(), data.size(), data.begin());
  if (description.starts_with('>')) {
    for (size_t i = 0; i < data.size(); i += width) std::ranges::reverse(data.subspan(i, width));
  }
  return is_fortran ? reverse_axes(tensor) : tensor;
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const std::string code = type_code(tensor.type());
  if (code.empty())
    throw Error(fmt::format("a .npy file cannot hold {}", type_name(tensor.type())));
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", code, sizes);
  // Spaces and a newline bring the elements to a multiple of 64 bytes.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  const std::string version_and_size{1, 0, static_cast<char>(header.size() % 256),
                                     static_cast<char>(header.size() / 256)};
  write_file(path, {kMagic,
                    version_and_size,
                    header,
                    {static_cast<const char*>(tensor.data()), tensor.bytes()}});
}

}  // namespace tenon::cli
