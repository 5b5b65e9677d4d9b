// A TFLite subgraph as plain structs, which the importer fills from a file and the delegate from
// LiteRT's memory.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tenon/recipe.hpp>
#include <tenon/tflite.hpp>

namespace tenon::tflite {

enum class Content : uint8_t { kNumbers, kComplex, kVariableHandle };

struct FileTensor {
  TensorInfo info;  // with the shape signature, if there is one
  Shape shape;
  Content content = Content::kNumbers;
  std::string unsupported;  // what Tenon cannot take about it, if anything
  bool is_state = false;    // keeps its value between runs
  bool is_constant = false;
  std::span<const std::byte> elements;                  // a constant's
  std::shared_ptr<const std::vector<std::byte>> dense;  // owns them if the file's are sparse
};

struct FileOperator {
  std::string name;
  Operator op;
  std::string unsupported;      // what Tenon cannot take about its options, if anything
  std::vector<int32_t> inputs;  // TENON_ABSENT for one left out
  std::vector<int32_t> outputs;
  std::string custom_name;  // of a custom operator that Tenon does not define
};

struct Subgraph {
  std::vector<FileTensor> tensors;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<FileOperator> operators;
};

// Sets the operator's kind and name. The custom name matters only with kCustomCode.
TENON_API void identify(FileOperator& node, int32_t code, std::string_view custom_name);

// Why Tenon cannot run the operator whatever its shapes and plugins, as its name and any
// particulars; or "".
TENON_API std::string refusal(const Subgraph& graph, const FileOperator& node);

// For a subgraph whose indices are in range and that has no control flow or variables. Its
// inputs take any shape, its states must be among them, and its constants must outlive the recipe.
TENON_API Recipe make_recipe(Subgraph graph);

// These two give the encoding of a tensor whose type and shape are set, and throw if the parameters
// do not fit it.

// Per tensor or per channel. One zero point, or none, serves every channel.
TENON_API Encoding affine_encoding(const FileTensor& tensor, std::vector<float> scales,
                                   std::vector<int64_t> zero_points, int32_t axis);
// Symmetric blocks along the last axis. Nothing if Tenon does not take the type of the scales.
TENON_API std::optional<Encoding> block_encoding(const FileTensor& tensor, const FileTensor& scales,
                                                 int64_t block_size);

// A sparse tensor's stored values are the leaves of a tree. Each level of it steps along one axis
// of the tensor, or along one axis within a block, and lists every position or only some.
struct SparseLevel {
  int64_t size = 0;
  bool is_sparse = false;
  // The children of node n are nodes segments[n] up to segments[n + 1], at those `indices`.
  Shape segments;
  Shape indices;
};

struct SparseLayout {
  Shape order;       // each level's axis; those within blocks are numbered from the tensor's rank
  Shape block_axes;  // the tensor's axis that each of those divides
  std::vector<SparseLevel> levels;
};

// The row-major elements. Throws if the layout is damaged.
TENON_API std::vector<std::byte> densify(SparseLayout layout, std::span<const std::byte> values,
                                         Type type, const Shape& shape);

}  // namespace tenon::tflite
