#include "core/import/tflite/tflite.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <map>
#include <set>

#include "core/import/tflite/function_writer.hpp"

namespace tenon::tflite {
namespace {

// A subgraph's inputs or outputs in its own order, under a signature's names where it has them.
std::vector<TensorInfo> describe(Import& import, const Subgraph& graph,
                                 const std::vector<int32_t>& tensors,
                                 const std::vector<Port>& ports) {
  std::multimap<int32_t, std::string> names;
  for (const Port& port : ports) names.emplace(port.tensor, port.name);

  std::vector<TensorInfo> infos;
  for (const int32_t index : tensors) {
    const FileTensor& tensor = graph.tensors[index];
    if (!tensor.unsupported.empty()) {
      import.unsupported.insert(tensor.unsupported + " as inputs or outputs");
    } else if (tensor.content != Content::kNumbers) {
      import.unsupported.insert("complex numbers or variables as inputs or outputs");
    }
    import.budget.spend(sizeof(TensorInfo) + tensor.info.name.size());
    infos.push_back(tensor.info);
    if (auto name = names.extract(index)) infos.back().name = name.mapped();
  }
  return infos;
}

std::shared_ptr<const Function> write_function(Import& import, int32_t subgraph) {
  const Subgraph& graph = import.file->subgraphs[subgraph];
  FunctionWriter writer(import);
  Bindings inputs;
  for (const int32_t input : graph.inputs) {
    inputs.push_back(writer.add_input(graph.tensors[input].info.name));
  }
  writer.take_states();
  const Bindings outputs = writer.call(subgraph, inputs);
  if (slots_of(outputs).size() != outputs.size()) throw Error("an output is a variable's handle");
  return writer.finish(outputs);
}

// The first is subgraph 0 under its tensors' names, as LiteRT's plain interface has it.
std::vector<Entry> write_entries(Import& import) {
  std::vector<Entry> entries;
  std::map<int32_t, std::shared_ptr<const Function>> functions;
  const auto add = [&](const FileSignature& signature) {
    const Subgraph& graph = import.file->subgraphs[signature.subgraph];
    std::shared_ptr<const Function>& function = functions[signature.subgraph];
    if (!function) function = write_function(import, signature.subgraph);
    entries.push_back({signature.name, describe(import, graph, graph.inputs, signature.inputs),
                       describe(import, graph, graph.outputs, signature.outputs), function});
    // Files from before the flag for rank existed have scalar inputs too.
    for (TensorInfo& input : entries.back().inputs) input.has_rank = true;
  };
  add({});
  for (const FileSignature& signature : import.file->signatures) {
    if (!signature.name.empty()) add(signature);
  }
  return entries;
}

std::shared_ptr<const Function> write_initial_state(Import& import) {
  FunctionWriter writer(import);
  writer.start_states();
  std::set<int32_t> done;
  // An initialiser may name further ones, so the list can grow.
  for (size_t i = 0; i < import.initializers.size(); ++i) {  // NOLINT(modernize-loop-convert)
    if (done.insert(import.initializers[i]).second) writer.call(import.initializers[i], {});
  }
  return import.states.size() == 0 ? nullptr : writer.finish({});
}

}  // namespace

bool recognizes(std::span<const std::byte> file) {
  return file.size() >= 8 && std::memcmp(&file[4], "TFL3", 4) == 0;
}

Recipe import(std::span<const std::byte> bytes) {
  if (!recognizes(bytes)) throw Error("not a .tflite file: it lacks the identifier TFL3");
  Budget budget(bytes.size());
  const auto file = std::make_shared<const File>(read_file(bytes, budget));
  Import import{file, States(*file), budget};

  Recipe recipe{"tflite", write_entries(import), write_initial_state(import), file->metadata, file};
  recipe.custom_operators = import.custom_operators;
  if (!import.unsupported.empty()) {
    for (const std::string& name : import.custom_operators)
      import.unsupported.insert(fmt::format("custom operator \"{}\"", name));
    throw Error(fmt::format("the model needs TFLite operators that Tenon does not support: {}",
                            fmt::join(import.unsupported, "; ")));
  }
  return recipe;
}

Recipe make_recipe(Subgraph graph) {
  const auto file = std::make_shared<File>();
  const Subgraph& kept = file->subgraphs.emplace_back(std::move(graph));
  Budget budget(UINT32_MAX);  // as for the largest flatbuffer
  Import import{file, States(*file), budget};
  Entry entry{.function = write_function(import, 0)};
  if (!import.unsupported.empty()) throw Error("Tenon cannot run " + *import.unsupported.begin());

  for (const int32_t index : kept.inputs) {
    const TensorInfo& declared = kept.tensors[index].info;
    entry.inputs.push_back(
        {.name = declared.name, .encoding = declared.encoding, .has_rank = false});
  }
  for (const int32_t index : kept.outputs) entry.outputs.push_back(kept.tensors[index].info);
  return {.format = "tflite", .entries = {std::move(entry)}, .storage = file};
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const OperatorKind& kind : operator_kinds()) {
    if (kind.is_supported()) names.emplace_back(kind.name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace tenon::tflite
