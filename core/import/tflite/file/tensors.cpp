// Reads tensors: their types, quantisation and elements.
#include <algorithm>
#include <array>
#include <fmt/core.h>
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
struct SparsityField {
  enum { kOrder, kBlockAxes, kLevels };
};
struct LevelField {
  enum { kIsSparse, kSize, kSegmentsType, kSegments, kIndicesType, kIndices };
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

template <class T>
Shape widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

Shape read_index_vector(const FlatTable& level, int type_field, int field) {
  const FlatTable holder = level.table(field);
  switch (level.scalar<uint8_t>(type_field)) {
    case 1: return widened(holder.vector<int32_t>(0));
    case 2: return widened(holder.vector<uint16_t>(0));
    case 3: return widened(holder.vector<uint8_t>(0));
    default: return {};
  }
}

SparseLayout read_sparse_layout(const FlatTable& sparsity) {
  SparseLayout layout{sparsity.shape(SparsityField::kOrder),
                      sparsity.shape(SparsityField::kBlockAxes)};
  for (const FlatTable& level : sparsity.tables(SparsityField::kLevels)) {
    layout.levels.push_back(
        {level.scalar<int32_t>(LevelField::kSize),
         level.scalar<uint8_t>(LevelField::kIsSparse) != 0,
         read_index_vector(level, LevelField::kSegmentsType, LevelField::kSegments),
         read_index_vector(level, LevelField::kIndicesType, LevelField::kIndices)});
  }
  return layout;
}

void read_elements(const FlatTable& table, const Buffers& buffers, FileTensor& tensor,
                   Budget& budget) {
  const auto buffer = table.scalar<uint32_t>(TensorField::kBuffer);
  std::span<const std::byte> stored;
  if (buffer != 0) stored = buffers[checked_index(buffer, buffers.size(), "buffer")];

  const Type type = tensor.info.encoding.type;
  if (const FlatTable sparsity = table.table(TensorField::kSparsity)) {
    budget.spend(byte_count(type, element_count(tensor.shape)));
    tensor.dense = std::make_shared<const std::vector<std::byte>>(
        densify(read_sparse_layout(sparsity), stored, type, tensor.shape));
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
  return block_encoding(tensor, scales, table.scalar<int32_t>(BlockField::kBlockSize));
}

void read_quantization(const FlatTable& table, FileTensor& tensor,
                       const std::vector<FileTensor>& tensors, Budget& budget) {
  if (!is_integer(tensor.info.encoding.type) || tensor.content != Content::kNumbers) return;
  std::optional<Encoding> encoding;
  const auto details = table.scalar<uint8_t>(QuantizationField::kDetailsType);
  if (details == 0) {
    encoding = affine_encoding(tensor, table.vector<float>(QuantizationField::kScales),
                               table.vector<int64_t>(QuantizationField::kZeroPoints),
                               table.scalar<int32_t>(QuantizationField::kAxis));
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
