#include "core/import/onnx/onnx.hpp"

#include <algorithm>

#include "core/import/onnx/operators/table.hpp"
#include "core/import/onnx/scope.hpp"

namespace tenon::onnx {
namespace {

// Lowerings refer to the parsed file, and its constants to what the reader owns.
struct Storage {
  Storage(std::string_view bytes, const std::optional<std::filesystem::path>& path)
      : tensors(path), file(parse_file(bytes, tensors)) {}

  TensorReader tensors;
  File file;
};

std::vector<TensorInfo> interface_of(const std::vector<Declaration>& declarations,
                                     std::string_view role, Import& import) {
  std::vector<TensorInfo> infos;
  for (const auto& [info, unsupported] : declarations) {
    if (!unsupported.empty()) {
      import.unsupported.insert(fmt::format("{} as {} '{}'", unsupported, role, info.name));
    }
    infos.push_back(info);
  }
  return infos;
}

// The list has the custom operators too, so that one message shows all that stands in the way.
void refuse_unsupported(const Import& import) {
  if (import.unsupported.empty()) return;
  std::set<std::string> unsupported = import.custom_operators;
  unsupported.insert(import.unsupported.begin(), import.unsupported.end());
  std::string list;
  for (const std::string& item : unsupported) list += (list.empty() ? "" : ", ") + item;
  fail("the model uses what Tenon does not support: {}", list);
}

}  // namespace

bool recognizes(std::span<const std::byte> bytes) {
  // Writers put the fields in order: first a small IR version, and then the producer's name or
  // version, the domain, the model's version, its description, the graph or an opset.
  constexpr char kVersionKey = 0x08;
  constexpr std::string_view kNextKeys = "\x12\x1a\x22\x28\x32\x3a\x42";
  const std::string_view start = as_text(bytes);
  return start.size() >= 3 && start[0] == kVersionKey && static_cast<int8_t>(start[1]) > 0 &&
         kNextKeys.find(start[2]) != std::string_view::npos;
}

Recipe import(std::span<const std::byte> bytes, const std::optional<std::filesystem::path>& path) {
  const auto storage = std::make_shared<const Storage>(as_text(bytes), path);
  const Graph& graph = storage->file.graph;
  Import progress{storage->file, Budget(bytes.size())};
  Entry entry{.inputs = interface_of(graph.inputs, "input", progress),
              .outputs = interface_of(graph.outputs, "output", progress)};

  Draft draft(progress.budget);
  Scope scope(progress, draft);
  const Slots inputs = scope.add_inputs(graph);
  const Slots outputs = scope.add_graph(graph, inputs);
  refuse_unsupported(progress);
  entry.function = draft.finish(inputs, outputs);
  return {.format = "onnx",
          .entries = {std::move(entry)},
          .metadata = storage->file.metadata,
          .storage = storage,
          .custom_operators = progress.custom_operators};
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names{"Constant"};
  for (const auto& [name, add] : control_flow_operators()) names.emplace_back(name);
  for (const auto& [name, row] : operator_table()) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

}  // namespace tenon::onnx
