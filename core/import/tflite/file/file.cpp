#include "core/import/tflite/file/file.hpp"

#include <algorithm>
#include <fmt/core.h>

#include "core/import/tflite/file/readers.hpp"

namespace tenon::tflite {
namespace {

// Each table's fields, by position.
struct ModelField {
  enum { kVersion, kOperatorCodes, kSubgraphs, kBuffers = 4, kMetadata = 6, kSignatures };
};
struct BufferField {
  enum { kData, kOffset, kSize };
};
struct CodeField {
  enum { kByteCode, kCustomName, kVersion, kCode };
};
struct SubgraphField {
  enum { kTensors, kInputs, kOutputs, kOperators };
};
struct OperatorField {
  enum {
    kCodeIndex,
    kInputs,
    kOutputs,
    kOptionsType,
    kOptions,
    kCustomOptions,
    kCustomOptionsOffset = 9,
    kCustomOptionsSize,
    kSecondOptionsType,
    kSecondOptions
  };
};
struct MetadataField {
  enum { kName, kBuffer };
};
struct SignatureField {
  enum { kInputs, kOutputs, kName, kSubgraph = 4 };
};
struct PortField {
  enum { kName, kTensor };
};

constexpr uint32_t kFormatVersion = 3;

// Bytes are in the flatbuffer, or after it at an offset above 1.
std::span<const std::byte> read_bytes(const FlatBuffer& flat, const FlatTable& table,
                                      int data_field, int offset_field, int size_field) {
  const auto offset = table.scalar<uint64_t>(offset_field);
  return offset > 1 ? flat.range(offset, table.scalar<uint64_t>(size_field))
                    : table.bytes(data_field);
}

std::vector<int32_t> read_tensor_indices(const FlatTable& table, int field, const Subgraph& graph,
                                         bool optional = false) {
  std::vector<int32_t> indices = table.vector<int32_t>(field);
  for (int32_t& index : indices) {
    index = optional && index == -1 ? TENON_ABSENT
                                    : checked_index(index, graph.tensors.size(), "tensor");
  }
  return indices;
}

FileOperator read_operator(const FlatBuffer& flat, const FlatTable& table,
                           const std::vector<FlatTable>& codes, const Subgraph& graph) {
  using Field = OperatorField;
  FileOperator node;
  const FlatTable& code = codes[checked_index(table.scalar<uint32_t>(Field::kCodeIndex),
                                              codes.size(), "operator code")];
  // Codes outgrew their first field, and a file may fill in either.
  identify(node,
           std::max<int32_t>(code.scalar<int8_t>(CodeField::kByteCode),
                             code.scalar<int32_t>(CodeField::kCode)),
           code.string(CodeField::kCustomName));
  node.inputs = read_tensor_indices(table, Field::kInputs, graph, true);
  node.outputs = read_tensor_indices(table, Field::kOutputs, graph);
  for (const int32_t output : node.outputs) {
    node.op.outputs.push_back(graph.tensors[output].info.encoding);
  }

  Options& options = node.op.options;
  options.custom = read_bytes(flat, table, Field::kCustomOptions, Field::kCustomOptionsOffset,
                              Field::kCustomOptionsSize);
  if (!read_options(table.scalar<uint8_t>(Field::kOptionsType), table.table(Field::kOptions),
                    options) ||
      !read_options(kSecondUnion + table.scalar<uint8_t>(Field::kSecondOptionsType),
                    table.table(Field::kSecondOptions), options)) {
    node.unsupported = fmt::format("version {}, with an option that Tenon does not take",
                                   code.scalar<int32_t>(CodeField::kVersion, 1));
  }
  return node;
}

Subgraph read_subgraph(const FlatBuffer& flat, const FlatTable& table,
                       const std::vector<FlatTable>& codes, const Buffers& buffers,
                       Budget& budget) {
  Subgraph graph;
  graph.tensors = read_tensors(table.tables(SubgraphField::kTensors), buffers, budget);
  graph.inputs = read_tensor_indices(table, SubgraphField::kInputs, graph);
  graph.outputs = read_tensor_indices(table, SubgraphField::kOutputs, graph);
  for (const FlatTable& node : table.tables(SubgraphField::kOperators)) {
    try {
      graph.operators.push_back(read_operator(flat, node, codes, graph));
    } catch (const Error& error) {
      throw Error(fmt::format("operator {}: {}", graph.operators.size(), error.what()));
    }
  }
  return graph;
}

std::vector<Port> read_ports(const FlatTable& signature, int field, const Subgraph& graph) {
  std::vector<Port> ports;
  for (const FlatTable& port : signature.tables(field)) {
    const auto tensor = port.scalar<uint32_t>(PortField::kTensor);
    ports.push_back(
        {port.string(PortField::kName), checked_index(tensor, graph.tensors.size(), "tensor")});
  }
  return ports;
}

FileSignature read_signature(const FlatTable& table, const std::vector<Subgraph>& subgraphs) {
  const int32_t index = checked_index(table.scalar<uint32_t>(SignatureField::kSubgraph),
                                      subgraphs.size(), "subgraph");
  return {table.string(SignatureField::kName), index,
          read_ports(table, SignatureField::kInputs, subgraphs[index]),
          read_ports(table, SignatureField::kOutputs, subgraphs[index])};
}

}  // namespace

void identify(FileOperator& node, int32_t code, std::string_view custom_name) {
  node.op.kind = find_operator_kind(code, custom_name);
  if (node.op.kind != nullptr) {
    node.name = node.op.kind->name;
  } else if (code == kCustomCode) {
    node.name = fmt::format("custom operator \"{}\"", custom_name);
    node.custom_name = custom_name;
  } else {
    node.name = fmt::format("builtin operator {}", code);
  }
}

int32_t checked_index(int64_t index, size_t count, std::string_view noun) {
  if (index < 0 || static_cast<size_t>(index) >= count) {
    throw Error(fmt::format("{} {} is out of range: there are {}", noun, index, count));
  }
  return static_cast<int32_t>(index);
}

File read_file(std::span<const std::byte> bytes, Budget& budget) {
  FlatBuffer flat(bytes, budget);
  const FlatTable model = flat.root();
  if (const auto version = model.scalar<uint32_t>(ModelField::kVersion);
      version != kFormatVersion) {
    throw Error(
        fmt::format("the file has version {} of the TFLite format, and Tenon reads version {}",
                    version, kFormatVersion));
  }

  Buffers buffers;
  for (const FlatTable& buffer : model.tables(ModelField::kBuffers)) {
    buffers.push_back(
        read_bytes(flat, buffer, BufferField::kData, BufferField::kOffset, BufferField::kSize));
  }

  File file;
  const std::vector<FlatTable> codes = model.tables(ModelField::kOperatorCodes);
  for (const FlatTable& graph : model.tables(ModelField::kSubgraphs)) {
    file.subgraphs.push_back(read_subgraph(flat, graph, codes, buffers, budget));
  }
  if (file.subgraphs.empty()) throw Error("the model has no subgraph");

  for (const FlatTable& signature : model.tables(ModelField::kSignatures)) {
    file.signatures.push_back(read_signature(signature, file.subgraphs));
  }
  for (const FlatTable& entry : model.tables(ModelField::kMetadata)) {
    const std::span<const std::byte> value = buffers[checked_index(
        entry.scalar<uint32_t>(MetadataField::kBuffer), buffers.size(), "metadata buffer")];
    budget.spend(value.size());
    file.metadata[entry.string(MetadataField::kName)].assign(
        reinterpret_cast<const char*>(value.data()), value.size());
  }
  return file;
}

}  // namespace tenon::tflite
