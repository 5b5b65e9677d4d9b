#include "core/runtime/input_check.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>

namespace tenon {
namespace {

bool matches(const TensorInfo& declared, std::span<const int64_t> shape) {
  return !declared.has_rank ||
         std::ranges::equal(declared.shape, shape, [](int64_t taken, int64_t given) {
           return taken == kFreeDimension || taken == given;
         });
}

// Whether the shape would match with its channels moved from first to last, or the other way. A
// graph that begins with a reshape would take such an input, and give nonsense.
bool has_other_layout(const TensorInfo& declared, std::span<const int64_t> shape) {
  if (shape.size() < 3 || shape.size() > TENON_MAX_RANK) return false;
  std::array<int64_t, TENON_MAX_RANK> storage{};
  const std::span moved = std::span(storage).first(shape.size());
  moved[0] = shape[0];
  return std::ranges::any_of(std::array{shape.begin() + 2, shape.end() - 1}, [&](auto pivot) {
    std::rotate_copy(shape.begin() + 1, pivot, shape.end(), moved.begin() + 1);
    return matches(declared, moved);
  });
}

std::string describe(const TensorInfo& declared) {
  return fmt::format("{} {}", type_name(declared.encoding.type),
                     declared.has_rank ? to_string(declared.shape) : "of any shape");
}

std::string contrast(const TensorInfo& declared, const TensorView& given) {
  return fmt::format("input '{}' was given {} {}, but the model takes {}", declared.name,
                     type_name(given.type), to_string(given.shape), describe(declared));
}

void check_input(const TensorInfo& declared, const TensorView& given) {
  if (given.type != declared.encoding.type ||
      (declared.has_rank && given.shape.size() != declared.shape.size())) {
    throw Error(contrast(declared, given));
  }
  if (std::ranges::any_of(given.shape, [](int64_t size) { return size < 0; })) {
    throw Error(fmt::format("input '{}' needs a size for every axis, but was given {}",
                            declared.name, to_string(given.shape)));
  }
  if (!matches(declared, given.shape) && has_other_layout(declared, given.shape)) {
    throw Error(contrast(declared, given) + ": the channels are on the wrong axis");
  }
}

void check_input_count(const Signature& signature, size_t count) {
  if (count == signature.inputs.size()) return;
  std::string message = fmt::format(
      "{} given, but the model takes {}",
      count == 1 ? "1 input was" : fmt::format("{} inputs were", count), signature.inputs.size());
  for (const TensorInfo& input : signature.inputs) {
    message += fmt::format("\n  '{}' {}", input.name, describe(input));
  }
  throw Error(message);
}

}  // namespace

void check_inputs(const Signature& signature, std::span<const TensorView> inputs) {
  check_input_count(signature, inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) check_input(signature.inputs[i], inputs[i]);
}

std::vector<TensorView> checked_placeholders(const Signature& signature,
                                             std::span<const Shape> shapes) {
  check_input_count(signature, shapes.size());
  std::vector<TensorView> inputs(shapes.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = {signature.inputs[i].encoding.type, shapes[i]};
  check_inputs(signature, inputs);
  return inputs;
}

size_t find_signature(std::span<const Signature> signatures, std::string_view name) {
  if (name.empty()) return 0;
  const auto found = std::ranges::find(signatures, name, &Signature::name);
  if (found != signatures.end()) return found - signatures.begin();
  std::string known;
  for (const Signature& signature : signatures) {
    known += fmt::format("{}'{}'", known.empty() ? "" : ", ", signature.name);
  }
  throw Error(fmt::format("the model has no signature '{}'; it has {}", name, known));
}

std::string describe_overrides(const Signature& signature, std::span<const TensorView> inputs) {
  std::string lines;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& declared = signature.inputs[i];
    if (!matches(declared, inputs[i].shape)) lines += contrast(declared, inputs[i]) + "\n";
  }
  return lines;
}

bool has_fixed_shapes(std::span<const TensorInfo> ports) {
  return std::ranges::all_of(ports, [](const TensorInfo& port) {
    return port.has_rank && std::ranges::count(port.shape, kFreeDimension) == 0;
  });
}

}  // namespace tenon
