// Reads tensors: their types, quantisation and elements.
#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/core.h>
#include <limits>
#include <optional>
#include <utility>

#include "core/import/tflite/file/readers.hpp"

namespace tenon::tflite {
namespace {

// Each table's fields, by position.
struct TensorField {
  enum {
    kShape,
    kType,
    kBuffer,
    kName,
    kQuantization,
    kIsVariable,
    kSparsity,
    kShapeSignature,
    kHasRank,
    kExternalBuffer = 10
  };
};
struct QuantizationField {
  enum { kScales = 2, kZeroPoints, kDetailsType, kDetails, kAxis };
};
struct BlockField {
  enum { kScalesTensor, kZeroPointsTensor, kBlockSize, kFirstUnknown };
};

constexpr uint8_t kBlockDetails = 2;

struct ElementType {
  std::optional<Type> type;
  std::string_view name;  // if Tenon has no such type
  Content content = Content::kNumbers;
};

// In the order of the format's numbering.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {TENON_FLOAT32},
    {TENON_FLOAT16},
    {TENON_INT32},
    {TENON_UINT8},
    {TENON_INT64},
    {{}, "string"},
    {TENON_BOOL},
    {TENON_INT16},
    {kComplexBits, "", Content::kComplex},
    {TENON_INT8},
    {TENON_FLOAT64},
    {{}, "complex128"},
    {TENON_UINT64},
    {TENON_INT32, "", Content::kVariableHandle},
    {{}, "variant"},
    {TENON_UINT32},
    {TENON_UINT16},
    {TENON_INT4},
    {TENON_BFLOAT16},
    {{}, "int2"},
    {TENON_UINT4},
    {{}, "float8_e4m3fn"},
    {{}, "float8_e5m2"},
});

void read_shape(const FlatTable& table, FileTensor& tensor) {
  tensor.shape = table.shape(TensorField::kShape);
  if (tensor.shape.size() > TENON_MAX_RANK) {
    throw Error(fmt::format("its rank is {}, and the limit is {}", tensor.shape.size(),
                            int{TENON_MAX_RANK}));
  }
  const Shape signature = table.shape(TensorField::kShapeSignature);
  tensor.info.shape = signature.size() == tensor.shape.size() ? signature : tensor.shape;
  for (int64_t& size : tensor.info.shape) size = std::max(size, kFreeDimension);
  tensor.info.has_rank = !tensor.shape.empty() || table.scalar<uint8_t>(TensorField::kHasRank) != 0;
}

void read_elements(const FlatTable& table, const Buffers& buffers, FileTensor& tensor,
                   Budget& budget) {
  const auto buffer = table.scalar<uint32_t>(TensorField::kBuffer);
  std::span<const std::byte> stored;
  if (buffer != 0) stored = buffers[checked_index(buffer, buffers.size(), "buffer")];

  const Type type = tensor.info.encoding.type;
  if (const FlatTable sparsity = table.table(TensorField::kSparsity)) {
    tensor.dense = std::make_shared<const std::vector<std::byte>>(
        densify(sparsity, stored, type, tensor.shape, budget));
    stored = *tensor.dense;
  }
  tensor.is_constant = !stored.empty() || std::ranges::count(tensor.shape, 0) > 0;
  if (!tensor.is_constant) return;

  const int64_t count = element_count(tensor.shape);
  if (std::cmp_greater(count, stored.size() * 8 / bit_width(type))) {
    throw Error(fmt::format("its buffer has {} bytes, too few for {} {}", stored.size(),
                            type_name(type), to_string(tensor.shape)));
  }
  tensor.elements = stored.first(byte_count(type, count));
}

FileTensor read_tensor(const FlatTable& table, const Buffers& buffers, Budget& budget) {
  FileTensor tensor;
  tensor.info.name = table.string(TensorField::kName);
  tensor.is_state = table.scalar<uint8_t>(TensorField::kIsVariable) != 0;
  read_shape(table, tensor);

  const auto code = table.scalar<uint8_t>(TensorField::kType);
  if (code >= kElementTypes.size()) {
    tensor.unsupported = fmt::format("tensors of type {}", code);
  } else if (const ElementType& element = kElementTypes[code]; !element.type) {
    tensor.unsupported = fmt::format("{} tensors", element.name);
  } else if (table.scalar<uint32_t>(TensorField::kExternalBuffer) != 0) {
    tensor.unsupported = "weights in another file";
  } else {
    tensor.info.encoding = *element.type;
    tensor.content = element.content;
    read_elements(table, buffers, tensor, budget);
  }
  return tensor;
}

// Converters give a scale of 0 to a channel whose weights are all 0.
Encoding make_encoding(Type type, Quantization parameters) {
  std::ranges::replace(parameters.scales, 0.0F, std::numeric_limits<float>::min());
  return {type, std::move(parameters)};
}

// Per tensor or per channel.
Encoding read_affine(const FlatTable& table, const FileTensor& tensor) {
  const Type type = tensor.info.encoding.type;
  Quantization parameters{table.vector<float>(QuantizationField::kScales)};
  const size_t count = parameters.scales.size();
  if (count == 0 || (count == 1 && parameters.scales[0] == 0)) return type;

  std::vector<int64_t> zero_points = table.vector<int64_t>(QuantizationField::kZeroPoints);
  if (zero_points.size() <= 1) zero_points.resize(count, zero_points.empty() ? 0 : zero_points[0]);
  if (zero_points.size() != count) {
    throw Error(fmt::format("it has {} scales but {} zero points", count, zero_points.size()));
  }
  for (const int64_t zero_point : zero_points) {
    if (!std::in_range<int32_t>(zero_point)) {
      throw Error(fmt::format("its zero point {} is out of range", zero_point));
    }
    parameters.zero_points.push_back(static_cast<int32_t>(zero_point));
  }

  if (count > 1) {
    // Some converters give a bias the quantised axis of its weights.
    const int32_t axis =
        tensor.shape.size() == 1 ? 0 : table.scalar<int32_t>(QuantizationField::kAxis);
    parameters.axis = checked_index(axis, tensor.shape.size(), "quantised axis");
    if (std::cmp_not_equal(count, tensor.shape[axis])) {
      throw Error(
          fmt::format("it has {} scales for axis {} of {}", count, axis, to_string(tensor.shape)));
    }
  }
  return make_encoding(type, std::move(parameters));
}

float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const int fraction = bits & 0x3ff;
  if (exponent == 0x1f) return std::numeric_limits<float>::quiet_NaN();
  const float magnitude = std::ldexp(
      static_cast<float>(exponent == 0 ? fraction : fraction + 0x400), std::max(exponent, 1) - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Stored, class Decode>
auto decode_elements(const FileTensor& tensor, Decode decode) {
  std::vector<decltype(decode(Stored{}))> decoded(tensor.elements.size() / sizeof(Stored));
  for (size_t i = 0; i < decoded.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &tensor.elements[i * sizeof(Stored)], sizeof(Stored));
    decoded[i] = decode(stored);
  }
  return decoded;
}

// Blocks run along the last axis, and their scales are another tensor. Nothing if they are of a
// kind that Tenon does not take.
std::optional<Encoding> read_blocks(const FlatTable& table, const FileTensor& tensor,
                                    const std::vector<FileTensor>& tensors, Budget& budget) {
  if (table.scalar<int32_t>(BlockField::kZeroPointsTensor) != -1 ||
      table.has_any_from(BlockField::kFirstUnknown)) {
    return {};
  }
  const FileTensor& scales = tensors[checked_index(table.scalar<int32_t>(BlockField::kScalesTensor),
                                                   tensors.size(), "tensor of scales")];
  budget.spend(4 * scales.elements.size());

  Quantization parameters;
  if (scales.info.encoding.type == TENON_FLOAT16) {
    parameters.scales = decode_elements<uint16_t>(scales, from_float16);
  } else if (scales.info.encoding.type == TENON_FLOAT32) {
    parameters.scales = decode_elements<float>(scales, [](float scale) { return scale; });
  } else {
    return {};
  }
  parameters.zero_points.resize(parameters.scales.size());
  parameters.axis = static_cast<int32_t>(tensor.shape.size()) - 1;
  parameters.block_size = table.scalar<int32_t>(BlockField::kBlockSize);
  if (tensor.shape.empty() || parameters.block_size <= 0 ||
      tensor.shape.back() % parameters.block_size != 0 ||
      std::cmp_not_equal(parameters.scales.size(),
                         element_count(tensor.shape) / parameters.block_size)) {
    throw Error(fmt::format("{} scales for blocks of {} do not fit its shape {}",
                            parameters.scales.size(), parameters.block_size,
                            to_string(tensor.shape)));
  }
  return make_encoding(tensor.info.encoding.type, std::move(parameters));
}

void read_quantization(const FlatTable& table, FileTensor& tensor,
                       const std::vector<FileTensor>& tensors, Budget& budget) {
  if (!is_integer(tensor.info.encoding.type) || tensor.content != Content::kNumbers) return;
  std::optional<Encoding> encoding;
  const auto details = table.scalar<uint8_t>(QuantizationField::kDetailsType);
  if (details == 0) {
    encoding = read_affine(table, tensor);
  } else if (details == kBlockDetails) {
    encoding = read_blocks(table.table(QuantizationField::kDetails), tensor, tensors, budget);
  }
  if (encoding) {
    tensor.info.encoding = *encoding;
  } else {
    tensor.unsupported = "a kind of quantisation that Tenon does not take";
  }
}

}  // namespace

std::vector<FileTensor> read_tensors(const std::vector<FlatTable>& tables, const Buffers& buffers,
                                     Budget& budget) {
  std::vector<FileTensor> tensors;
  size_t i = 0;
  try {
    for (; i < tables.size(); ++i) tensors.push_back(read_tensor(tables[i], buffers, budget));
    // In a second pass, because scales may be a later tensor.
    for (i = 0; i < tables.size(); ++i) {
      read_quantization(tables[i].table(TensorField::kQuantization), tensors[i], tensors, budget);
    }
  } catch (const Error& error) {
    throw Error(
        fmt::format("tensor {} \"{}\": {}", i, tables[i].string(TensorField::kName), error.what()));
  }
  return tensors;
}

}  // namespace tenon::tflite
