#include "frontends/nnapi/operand_type.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <utility>

#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

enum class Codes : uint8_t { kNone, kSymmetric, kAsymmetric };

struct KindTraits {
  Kind kind;
  Type type;
  Codes codes = Codes::kNone;
};

// In the order of the API's numbering.
constexpr auto kKinds = std::to_array<KindTraits>({
    {Kind::kFloat, TENON_FLOAT32},
    {Kind::kInt, TENON_INT32},
    {Kind::kUnsigned, TENON_UINT32},
    {Kind::kFloats, TENON_FLOAT32},
    {Kind::kInts, TENON_INT32},
    {Kind::kUint8Codes, TENON_UINT8, Codes::kAsymmetric},
    {Kind::kBool, TENON_BOOL},
    {Kind::kInt16Codes, TENON_INT16, Codes::kSymmetric},
    {Kind::kHalves, TENON_FLOAT16},
    {Kind::kBools, TENON_BOOL},
    {Kind::kHalf, TENON_FLOAT16},
    {Kind::kPerChannelCodes, TENON_INT8},
    {Kind::kUint16Codes, TENON_UINT16, Codes::kAsymmetric},
    {Kind::kSymmetricInt8Codes, TENON_INT8, Codes::kSymmetric},
    {Kind::kInt8Codes, TENON_INT8, Codes::kAsymmetric},
    {Kind::kModel, TENON_UINT32},
});

const KindTraits& traits_of(int32_t code) {
  if (code < 0 || code >= std::ssize(kKinds)) {
    throw Error(fmt::format("there is no operand type {}", code));
  }
  return kKinds[code];
}

void check_size(const Shape& shape, Type type) {
  Shape known = shape;
  std::ranges::replace(known, kFreeDimension, 1);
  require(std::cmp_less_equal(element_count(known), UINT32_MAX / byte_count(type, 1)),
          "an operand must be smaller than 4 GiB");
}

}  // namespace

Shape shape_of(const uint32_t* sizes, uint32_t rank) {
  require(rank <= TENON_MAX_RANK, "an operand has at most 8 dimensions");
  require(rank == 0 || sizes != nullptr, "an operand's dimensions are null");
  Shape shape(sizes, sizes + rank);
  std::ranges::replace(shape, 0, kFreeDimension);
  return shape;
}

OperandType::OperandType(const OperandDescription& description)
    : kind(traits_of(description.code).kind), shape(shape_of(description.sizes, description.rank)) {
  const KindTraits& traits = traits_of(description.code);
  require(is_tensor() || shape.empty(), "a scalar has no dimensions");
  check_size(shape, traits.type);
  require(traits.codes == Codes::kAsymmetric || description.zero_point == 0,
          "an operand of this type must have the zero point 0");
  if (traits.codes == Codes::kNone) {
    require(description.scale == 0 || (kind == Kind::kInts && description.scale > 0),
            "an operand of this type must have the scale 0");
    encoding = traits.type;
  } else {
    encoding = {traits.type, description.scale, description.zero_point};
  }
}

bool OperandType::is_tensor() const { return static_cast<char>(kind) < 'a'; }

bool OperandType::is_fully_known() const {
  return !is_tensor() || (!shape.empty() && std::ranges::count(shape, kFreeDimension) == 0);
}

size_t OperandType::bytes() const { return byte_count(encoding.type, element_count(shape)); }

bool OperandType::admits(const Shape& actual) const {
  return (is_tensor() && shape.empty()) ||
         std::ranges::equal(shape, actual, [](int64_t known, int64_t size) {
           return known == kFreeDimension || size == kFreeDimension || known == size;
         });
}

void OperandType::merge(const OperandType& other) {
  require(kind == other.kind && (kind == Kind::kPerChannelCodes || encoding == other.encoding),
          "two types of one operand differ");
  merge(other.shape);
}

void OperandType::merge(const Shape& sizes) {
  if (sizes.empty()) return;
  if (!admits(sizes)) {
    throw Error(fmt::format("the shapes {} and {} of one operand disagree", to_string(shape),
                            to_string(sizes)));
  }
  shape.resize(sizes.size(), kFreeDimension);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    shape[axis] = std::max(shape[axis], sizes[axis]);
  }
  check_size(shape, encoding.type);
}

}  // namespace tenon::nnapi
