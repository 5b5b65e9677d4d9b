#pragma once

#include <cstdint>

#include <tenon/tensor.hpp>

namespace tenon::nnapi {

// As the API lays it out.
struct OperandDescription {
  int32_t code;
  uint32_t rank;
  const uint32_t* sizes;  // 0 for one that is not known yet
  float scale;
  int32_t zero_point;
};

// The API's operand types, each under the letter that the table of operations uses for it.
enum class Kind : char {
  kFloat = 'f',
  kHalf = 'h',
  kInt = 'i',
  kUnsigned = 'u',
  kBool = 'b',
  kModel = 'm',
  kFloats = 'F',
  kHalves = 'H',
  kInts = 'I',
  kBools = 'B',
  kUint8Codes = 'U',
  kInt8Codes = 'S',
  kSymmetricInt8Codes = 'Y',
  kPerChannelCodes = 'P',
  kUint16Codes = 'W',
  kInt16Codes = 'Z',
};

struct OperandType {
  // Throws unless the description is one that the API allows.
  explicit OperandType(const OperandDescription& description);

  bool is_tensor() const;
  bool is_fully_known() const;
  // Of a type that is fully known.
  size_t bytes() const;
  // Whether a value of this shape agrees with all that is known.
  bool admits(const Shape& actual) const;
  // Takes in what `other` knows. Throws if the two disagree.
  void merge(const OperandType& other);
  void merge(const Shape& sizes);

  Kind kind;
  // An int32 bias is plain, in the units that Tenon's products expect. Per-channel codes are plain
  // until their scales are given.
  Encoding encoding;
  Shape shape;  // may hold kFreeDimension; empty for a scalar, or for a tensor of unknown rank
};

// With kFreeDimension for 0.
Shape shape_of(const uint32_t* sizes, uint32_t rank);

}  // namespace tenon::nnapi
