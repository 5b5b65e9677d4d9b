#include "frontends/tflite_delegate/host_graph.hpp"

#include <array>
#include <fmt/core.h>
#include <optional>
#include <set>
#include <utility>

#include "frontends/tflite_delegate/builtin_options.hpp"

namespace tenon::delegate {
namespace {

using litert::items;
using tflite::FileOperator;
using tflite::FileTensor;

constexpr int kComplex64 = 8;

// In the order of LiteRT's numbering, which is not the file's.
constexpr auto kTypes =
    std::to_array<std::optional<Type>>({{},          TENON_FLOAT32,  TENON_INT32,
                                        TENON_UINT8, TENON_INT64,    {},
                                        TENON_BOOL,  TENON_INT16,    tflite::kComplexBits,
                                        TENON_INT8,  TENON_FLOAT16,  TENON_FLOAT64,
                                        {},          TENON_UINT64,   {},
                                        {},          TENON_UINT32,   TENON_UINT16,
                                        TENON_INT4,  TENON_BFLOAT16, {},
                                        TENON_UINT4});

template <class T, class Item>
std::vector<T> copy_of(const litert::Array<Item>* array) {
  return {items(array).begin(), items(array).end()};
}

void expect_ok(litert::Status status) {
  if (status != litert::Status::kOk) throw Error("LiteRT does not show its graph");
}

tflite::SparseLayout layout_of(const litert::Sparsity& sparsity) {
  tflite::SparseLayout layout{copy_of<int64_t>(sparsity.order),
                              copy_of<int64_t>(sparsity.block_axes)};
  for (const litert::SparseLevel& level : std::span(sparsity.levels, sparsity.level_count)) {
    layout.levels.push_back({level.size, level.is_sparse != 0, copy_of<int64_t>(level.segments),
                             copy_of<int64_t>(level.indices)});
  }
  return layout;
}

void read_type_and_elements(const litert::Tensor& host, FileTensor& tensor) {
  const std::optional<Type> type =
      static_cast<size_t>(host.type) < kTypes.size() ? kTypes[host.type] : std::nullopt;
  if (!type) throw Error(fmt::format("tensors of LiteRT's type {}", host.type));
  tensor.info.encoding = *type;
  if (host.type == kComplex64) tensor.content = tflite::Content::kComplex;

  tensor.is_constant = host.storage == litert::Storage::kConstant;
  if (!tensor.is_constant) {
    if (bit_width(*type) < 8) throw Error("4-bit tensors that are not constant");
    return;
  }
  std::span stored(static_cast<const std::byte*>(host.data), host.bytes);
  if (host.sparsity != nullptr) {
    tensor.dense = std::make_shared<const std::vector<std::byte>>(
        tflite::densify(layout_of(*host.sparsity), stored, *type, tensor.shape));
    stored = *tensor.dense;
  }
  const size_t bytes = byte_count(*type, element_count(tensor.shape));
  if (stored.size() < bytes) throw Error("a constant that is too short for its shape");
  tensor.elements = stored.first(bytes);
}

void read_quantization(const litert::Tensor& host, FileTensor& tensor,
                       const std::vector<FileTensor>& tensors) {
  using Kind = litert::QuantizationKind;
  if (!is_integer(tensor.info.encoding.type) || host.quantization_kind == Kind::kNone) return;
  std::optional<Encoding> encoding;
  if (host.quantization_kind == Kind::kAffine) {
    const auto& affine = *static_cast<const litert::AffineQuantization*>(host.quantization);
    encoding = tflite::affine_encoding(tensor, copy_of<float>(affine.scales),
                                       copy_of<int64_t>(affine.zero_points), affine.axis);
  } else if (host.quantization_kind == Kind::kBlocks) {
    const auto& blocks = *static_cast<const litert::BlockQuantization*>(host.quantization);
    if (blocks.zero_points_tensor == -1 &&
        static_cast<size_t>(blocks.scales_tensor) < tensors.size()) {
      encoding = tflite::block_encoding(tensor, tensors[blocks.scales_tensor], blocks.block_size);
    }
  }
  if (!encoding) throw Error("a kind of quantisation that Tenon does not take");
  tensor.info.encoding = *encoding;
}

std::vector<FileTensor> read_tensors(std::span<const litert::Tensor> hosts) {
  std::vector<FileTensor> tensors(hosts.size());
  // What is wrong with a tensor only leaves its nodes to LiteRT.
  const auto for_each = [&](const auto& read) {
    for (size_t i = 0; i < hosts.size(); ++i) {
      try {
        if (tensors[i].unsupported.empty()) read(hosts[i], tensors[i]);
      } catch (const Error& error) {
        tensors[i].unsupported = error.what();
      }
    }
  };
  for_each([](const litert::Tensor& host, FileTensor& tensor) {
    tensor.info.name = host.name == nullptr ? "" : host.name;
    tensor.is_state = host.is_variable;
    tensor.shape = copy_of<int64_t>(host.dims);
    const Shape signature = copy_of<int64_t>(host.dims_signature);
    tensor.info.shape = signature.size() == tensor.shape.size() ? signature : tensor.shape;
    if (tensor.shape.size() > TENON_MAX_RANK) throw Error("tensors of too high a rank");
    read_type_and_elements(host, tensor);
  });
  // In a second pass, because scales may be a later tensor.
  for_each([&](const litert::Tensor& host, FileTensor& tensor) {
    read_quantization(host, tensor, tensors);
  });
  return tensors;
}

FileOperator read_operator(litert::Context& context, int index, const HostGraph& graph) {
  const litert::Node* host = nullptr;
  const litert::Registration* registration = nullptr;
  expect_ok(context.get_node(&context, index, &host, &registration));

  FileOperator node{.inputs = copy_of<int32_t>(host->inputs),
                    .outputs = copy_of<int32_t>(host->outputs)};
  const char* custom_name = registration->custom_name;
  tflite::identify(node, registration->code, custom_name == nullptr ? "" : custom_name);
  if (std::erase(node.outputs, TENON_ABSENT) != 0 || node.outputs.empty()) {
    node.unsupported = "with an output left out";
  }
  for (const int32_t output : node.outputs) {
    node.op.outputs.push_back(graph.tensors[output].info.encoding);
  }
  node.op.options.custom = {static_cast<const std::byte*>(host->custom_options),
                            static_cast<size_t>(host->custom_options_size)};
  if (!read_builtin_options(node.name, host->builtin_options, node.op.options)) {
    node.unsupported = "with an option that Tenon does not take";
  }
  return node;
}

void name_nodes(HostGraph& graph) {
  std::set<std::string> names{""};
  for (size_t i = 0; i < graph.operators.size(); ++i) {
    const FileOperator& node = graph.operators[i];
    if (node.outputs.empty()) continue;
    std::string& name = graph.tensors[node.outputs[0]].info.name;
    while (!names.insert(name).second) name += fmt::format("{}_{}", node.name, i);
  }
}

}  // namespace

HostGraph read_host_graph(litert::Context& context) {
  HostGraph graph;
  graph.tensors = read_tensors({context.tensors, context.tensor_count});
  const litert::Ints* plan = nullptr;
  expect_ok(context.get_plan(&context, &plan));
  graph.node_indices = copy_of<int>(plan);
  for (const int index : graph.node_indices) {
    graph.operators.push_back(read_operator(context, index, graph));
  }
  name_nodes(graph);

  // A context does not list its outputs, but they are those of all its nodes together.
  const litert::NodeSubset* subsets = nullptr;
  int count = 0;
  expect_ok(context.preview_subsets(&context, plan, &subsets, &count));
  for (const litert::NodeSubset& subset : std::span(subsets, count)) {
    const std::span<const int> outputs = items(subset.outputs);
    graph.outputs.insert(graph.outputs.end(), outputs.begin(), outputs.end());
  }
  return graph;
}

}  // namespace tenon::delegate
