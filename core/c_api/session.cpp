// tenon.h: models from files, lists of tensors, sessions and plans.
#include <array>
#include <memory_resource>

#include "core/c_api/boundary.hpp"

using namespace tenon;
using namespace tenon::c_api;

struct TenonSession : Session {};
struct TenonTensors : std::vector<Tensor> {};
struct TenonPlan : Plan {};

namespace {

std::string_view signature_of(const char* name) { return name != nullptr ? name : ""; }

const Session& checked(const TenonSession* session) { return *given(session, "the session"); }

Tensor borrowed(const TenonView* source) {
  const TensorView view = from_c(*given(source, "a view"));
  return {view.type,
          {view.shape.begin(), view.shape.end()},
          {std::shared_ptr<void>(), source->data},
          view.device};
}

// Calls `run` with the inputs converted, which allocates nothing unless there are very many.
template <class Run>
void with_inputs(const TenonView* inputs, int32_t count, const Run& run) {
  alignas(TensorView) std::array<std::byte, 128 * sizeof(TensorView)> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  const std::span originals = given(inputs, count, "the list of inputs");
  std::pmr::vector<TensorView> views(&memory);
  views.reserve(originals.size());
  for (const TenonView& input : originals) views.push_back(from_c(input));
  run(std::span<const TensorView>(views));
}

const PlannedNode& node_at(const TenonPlan* plan, int32_t index) {
  return item_at(given(plan, "the plan")->nodes, index);
}

}  // namespace

TenonModel* tenon_model_load(const char* path) {
  return guarded([&] { return new TenonModel{Model::load(given(path, "the path"))}; });
}

TenonModel* tenon_model_from_bytes(const void* bytes, size_t size) {
  return guarded([&] {
    const std::span all =
        given(static_cast<const std::byte*>(bytes), static_cast<int64_t>(size), "the model");
    return new TenonModel{Model::from_bytes({all.begin(), all.end()})};
  });
}

void tenon_model_destroy(TenonModel* model) { delete model; }

int32_t tenon_model_signature_count(const TenonModel* model) {
  return guarded([&] { return count_of(given(model, "the model")->signatures()); });
}

const char* tenon_model_signature(const TenonModel* model, int32_t index) {
  return guarded(
      [&] { return item_at(given(model, "the model")->signatures(), index).name.c_str(); });
}

const char* tenon_model_metadata(const TenonModel* model, const char* key, size_t* size) {
  return guarded([&] {
    const auto& metadata = given(model, "the model")->metadata();
    const auto found = metadata.find(given(key, "the key"));
    if (found == metadata.end())
      throw Error(std::string("the model has no metadata '") + key + "'");
    if (size != nullptr) *size = found->second.size();
    return found->second.c_str();
  });
}

TenonTensors* tenon_tensors_create() {
  return guarded([] { return new TenonTensors; });
}

void tenon_tensors_destroy(TenonTensors* tensors) { delete tensors; }

TenonStatus tenon_tensors_bind(TenonTensors* tensors, const TenonView* view) {
  return guarded([&] { given(tensors, "the list")->push_back(borrowed(view)); });
}

TenonStatus tenon_tensors_allocate(TenonTensors* tensors, const TenonRuntime* runtime,
                                   const char* backend, TenonType type, int32_t rank,
                                   const int64_t* dims) {
  return guarded([&] {
    const TensorInfo info = from_c(TenonInfo{nullptr, type, rank, dims});
    given(tensors, "the list")
        ->push_back(given(runtime, "the runtime")
                        ->allocate(given(backend, "the backend"), type, info.shape));
  });
}

int32_t tenon_tensors_count(const TenonTensors* tensors) {
  return guarded([&] { return count_of(*given(tensors, "the list")); });
}

TenonStatus tenon_tensors_get(const TenonTensors* tensors, int32_t index, TenonView* view) {
  return guarded(
      [&] { *given(view, "the view") = to_c(item_at(*given(tensors, "the list"), index)); });
}

TenonStatus tenon_copy(const TenonView* to, const TenonView* from) {
  return guarded([&] { borrowed(to).assign(borrowed(from)); });
}

TenonSession* tenon_session_create(const TenonRuntime* runtime, const TenonModel* model) {
  return guarded([&] {
    return new TenonSession{{*given(runtime, "the runtime"), *given(model, "the model")}};
  });
}

void tenon_session_destroy(TenonSession* session) { delete session; }

int32_t tenon_session_input_count(const TenonSession* session, const char* signature) {
  return guarded([&] { return count_of(checked(session).inputs(signature_of(signature))); });
}

int32_t tenon_session_output_count(const TenonSession* session, const char* signature) {
  return guarded([&] { return count_of(checked(session).outputs(signature_of(signature))); });
}

TenonStatus tenon_session_input(const TenonSession* session, const char* signature, int32_t index,
                                TenonInfo* info) {
  return guarded([&] {
    *given(info, "the info") =
        to_c(item_at(checked(session).inputs(signature_of(signature)), index));
  });
}

TenonStatus tenon_session_output(const TenonSession* session, const char* signature, int32_t index,
                                 TenonInfo* info) {
  return guarded([&] {
    *given(info, "the info") =
        to_c(item_at(checked(session).outputs(signature_of(signature)), index));
  });
}

TenonStatus tenon_session_run(const TenonSession* session, const char* signature,
                              const TenonView* inputs, int32_t input_count, TenonTensors* outputs) {
  return guarded([&] {
    with_inputs(inputs, input_count, [&](std::span<const TensorView> views) {
      checked(session).run(views, *given(outputs, "the list of outputs"), signature_of(signature));
    });
  });
}

TenonStatus tenon_session_run_into(const TenonSession* session, const char* signature,
                                   const TenonView* inputs, int32_t input_count,
                                   const TenonTensors* outputs) {
  return guarded([&] {
    with_inputs(inputs, input_count, [&](std::span<const TensorView> views) {
      checked(session).run_into(views, *given(outputs, "the list of outputs"),
                                signature_of(signature));
    });
  });
}

TenonStatus tenon_session_reset_state(const TenonSession* session) {
  return guarded([&] { checked(session).reset_state(); });
}

TenonStatus tenon_session_release_memory(const TenonSession* session) {
  return guarded([&] { checked(session).release_memory(); });
}

TenonPlan* tenon_session_prepare(const TenonSession* session, const char* signature,
                                 const TenonView* inputs, int32_t input_count) {
  return guarded([&] {
    std::vector<Shape> shapes;
    for (const TenonView& input : given(inputs, input_count, "the list of inputs")) {
      const std::span shape = from_c(input).shape;
      shapes.emplace_back(shape.begin(), shape.end());
    }
    return new TenonPlan{checked(session).prepare(shapes, signature_of(signature))};
  });
}

void tenon_plan_destroy(TenonPlan* plan) { delete plan; }

int32_t tenon_plan_node_count(const TenonPlan* plan) {
  return guarded([&] { return count_of(given(plan, "the plan")->nodes); });
}

TenonStatus tenon_plan_node(const TenonPlan* plan, int32_t index, TenonPlannedNode* node) {
  return guarded([&] {
    const PlannedNode& planned = node_at(plan, index);
    *given(node, "the node") = {planned.name.c_str(), planned.op.c_str(), planned.backend.c_str(),
                                planned.partition};
  });
}

const char* tenon_plan_refusal(const TenonPlan* plan, int32_t index, const char* backend) {
  return guarded([&] {
    const auto& refusals = node_at(plan, index).refusals;
    const auto found = refusals.find(given(backend, "the backend"));
    return found == refusals.end() ? "" : found->second.c_str();
  });
}
