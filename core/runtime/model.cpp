// Model: the ways to make one.
#include <algorithm>
#include <fmt/core.h>

#include "core/runtime/as_error.hpp"
#include "core/runtime/model_file.hpp"
#include "core/runtime/model_state.hpp"
#include "core/runtime/pages.hpp"

namespace tenon {

Model::Model(Recipe recipe)
    : state_(as_error([&] { return std::make_shared<State>(std::move(recipe)); })) {}

Model Model::load(const std::filesystem::path& path) {
  auto file = std::make_shared<const MappedFile>(path);
  try {
    Model model(import_model(file->bytes(), std::filesystem::absolute(path)));
    model.state_->weights.file = std::move(file);
    return model;
  } catch (const std::exception& error) {
    throw Error(fmt::format("{}: {}", path.string(), cause_of(error)));
  }
}

Model Model::from_bytes(std::vector<std::byte> bytes) {
  auto aligned = std::make_shared<const Pages>(bytes.size());
  std::ranges::copy(bytes, aligned->data());
  bytes = std::vector<std::byte>();
  Model model(as_error([&] { return import_model({aligned->data(), aligned->size()}, {}); }));
  model.state_->weights.copied_bytes = std::move(aligned);
  return model;
}

Model Model::build(std::vector<TensorInfo> inputs, std::vector<std::string> output_names,
                   Lowering body) {
  auto function = std::make_shared<Function>();
  const auto add_slot = [&](const std::string& name) {
    function->slot_names.push_back(name);
    return static_cast<Slot>(function->slot_names.size() - 1);
  };
  Entry entry{.inputs = std::move(inputs), .function = function};
  for (const TensorInfo& input : entry.inputs) function->inputs.push_back(add_slot(input.name));
  for (std::string& name : output_names) {
    function->outputs.push_back(add_slot(name));
    entry.outputs.push_back({.name = std::move(name), .has_rank = false});
  }
  if (!body) throw Error("the model's body is an empty function");
  const Lowering numbered = [body = std::move(body)](Builder& b, const Values& values) {
    b.name_nodes("");
    return body(b, values);
  };
  function->steps.push_back({"body", "", function->inputs, function->outputs, numbered});
  return Model(Recipe{.entries = {std::move(entry)}});
}

const std::string& Model::format() const { return state_->recipe.format; }

const std::vector<Signature>& Model::signatures() const { return state_->signatures; }

const std::map<std::string, std::string>& Model::metadata() const {
  return state_->recipe.metadata;
}

std::map<std::string, int64_t> Model::operators() const { return state_->operator_counts; }

}  // namespace tenon
