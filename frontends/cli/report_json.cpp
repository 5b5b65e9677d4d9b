#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "frontends/cli/report.hpp"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

// A model's text need not be UTF-8.
std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

void print(const Json& json) { fmt::print("{}", dump(json, 2)); }

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, const Convert& convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

template <class T>
Json one_or_many(const std::vector<T>& values) {
  return values.size() == 1 ? Json(values.front()) : Json(values);
}

Json tensor_json(const TensorInfo& info) {
  const auto& quantization = info.encoding.quantization;
  std::vector<std::string> names = info.dimension_names;
  names.resize(info.shape.size());
  return {
      {"name", info.name},
      {"dtype", type_name(info.encoding.type)},
      {"shape", info.has_rank ? Json(info.shape) : Json()},
      {"dimension_names",
       array_of(names, [](const std::string& name) { return name.empty() ? Json() : Json(name); })},
      {"scale", quantization ? one_or_many(quantization->scales) : Json()},
      {"zero_point", quantization ? one_or_many(quantization->zero_points) : Json()}};
}

Json signature_json(const Signature& signature) {
  return {{"name", signature.name},
          {"inputs", array_of(signature.inputs, tensor_json)},
          {"outputs", array_of(signature.outputs, tensor_json)}};
}

Json node_json(const PlannedNode& node) {
  return {{"name", node.name},
          {"op", node.op},
          {"backend", node.backend},
          {"partition", node.partition},
          {"output_shapes", node.output_shapes},
          {"estimated_ms", node.estimated_seconds * 1000},
          {"refusals", node.refusals}};
}

Json backend_json(const BackendInfo& backend) {
  return {{"name", backend.name},           {"path", backend.path.string()},
          {"available", backend.available}, {"reason", backend.reason},
          {"device", backend.device},       {"devices", backend.devices}};
}

Json profile_json(const ProfileRow& row) {
  return {{"name", row.name},
          {"backend", row.backend},
          {"ms", row.ms},
          {"share", row.share},
          {"multiply_accumulates", row.multiply_accumulates},
          {"gmacs_per_second", row.gmacs_per_second()},
          {"share_of_peak", row.share_of_peak() ? Json(*row.share_of_peak()) : Json()},
          {"bytes_moved", row.bytes_moved}};
}

// "X" is an event with a duration. Times are in microseconds.
Json event_json(const Span& span) {
  return {
      {"name", span.name},
      {"cat", span.backend},
      {"ph", "X"},
      {"pid", 1},
      {"tid", span.worker},
      {"ts", span.begin_ns / 1e3},
      {"dur", (span.end_ns - span.begin_ns) / 1e3},
      {"args",
       {{"multiply_accumulates", span.multiply_accumulates}, {"bytes_moved", span.bytes_moved}}}};
}

}  // namespace

void print_json(const Model& model) {
  const Signature& first = model.signatures().front();
  print({{"format", model.format()},
         {"inputs", array_of(first.inputs, tensor_json)},
         {"outputs", array_of(first.outputs, tensor_json)},
         {"signatures", array_of(model.signatures(), signature_json)},
         {"operators", model.operators()},
         {"metadata", model.metadata()}});
}

void print_json(const Plan& plan) {
  print({{"nodes", array_of(plan.nodes, node_json)},
         {"arena_bytes", plan.arena_bytes},
         {"complete", plan.complete}});
}

void print_json(const std::vector<BackendInfo>& backends) {
  print({{"backends", array_of(backends, backend_json)}});
}

void print_json(const Benchmark& benchmark) {
  Json json{{"inputs", array_of(benchmark.inputs, tensor_json)},
            {"threads", benchmark.threads},
            {"load_ms", benchmark.load_ms},
            {"first_run_ms", benchmark.first_run_ms},
            {"runs", benchmark.runs},
            {"min_ms", benchmark.min_ms},
            {"median_ms", benchmark.median_ms},
            {"p90_ms", benchmark.p90_ms}};
  if (!benchmark.profile.empty()) json["profile"] = array_of(benchmark.profile, profile_json);
  print(json);
}

void print_json(const Comparison& comparison) {
  Json json{
      {"nodes", comparison.nodes}, {"largest_error", comparison.largest_error}, {"parting", {}}};
  if (const auto& parting = comparison.parting) {
    json["parting"] = {
        {"node", node_json(parting->node)}, {"against", parting->against},
        {"deviation", parting->deviation},  {"error", parting->error},
        {"allowed", parting->allowed},      {"only_together", parting->only_together}};
  }
  print(json);
}

void print_json(const Tuning& tuning) {
  const auto attempt_json = [](const Attempt& attempt) -> Json {
    return {{"label", attempt.label},
            {"ms", attempt.ms},
            {"best_ms", attempt.best_ms},
            {"won", attempt.won},
            {"failure", attempt.failure}};
  };
  print({{"attempts", array_of(tuning.attempts, attempt_json)}, {"file", tuning.file}});
}

void print_json(const Conformance& conformance) {
  const conformance::Verdict& verdict = conformance.verdict;
  Json coverage = Json::object();
  for (const auto& [op, nodes] : verdict.coverage) {
    coverage[op] = {{"offered", nodes.offered},
                    {"claimed", nodes.claimed},
                    {"claimed_types", nodes.claimed_types},
                    {"refusals", nodes.refusals}};
  }
  const auto failure_json = [&](const conformance::Failure& failure) -> Json {
    return {{"case", failure.name},
            {"reason", failure.reason},
            {"graph", failure.graph},
            {"repeat", conformance.repeat(failure)}};
  };
  print({{"plugin", verdict.plugin},
         {"device", verdict.device},
         {"custom_operators", verdict.custom_operators},
         {"cases", verdict.cases},
         {"claimed", verdict.claimed},
         {"uncompared", verdict.uncompared},
         {"stopped_early", verdict.stopped_early},
         {"coverage", coverage},
         {"failures", array_of(verdict.failures, failure_json)}});
}

std::string page_json(const std::string& title, const Plan& plan,
                      const std::map<int, double>& seconds) {
  const auto tensors = [](const std::vector<PlannedTensor>& list) {
    return array_of(list, [](const PlannedTensor& tensor) -> Json {
      return {{"id", tensor.id},
              {"name", tensor.name},
              {"dtype", type_name(tensor.encoding.type)},
              {"shape", tensor.shape},
              {"constant", tensor.constant}};
    });
  };
  const auto drawn_node = [&](const PlannedNode& node) {
    Json json = node_json(node);
    json["inputs"] = tensors(node.inputs);
    json["outputs"] = tensors(node.outputs);
    json["seconds"] = seconds.contains(node.id) ? Json(seconds.at(node.id)) : Json();
    return json;
  };
  return dump({{"title", title},
               {"complete", plan.complete},
               {"inputs", tensors(plan.inputs)},
               {"outputs", tensors(plan.outputs)},
               {"nodes", array_of(plan.nodes, drawn_node)}},
              -1);
}

std::string trace_json(const std::vector<Span>& spans) {
  return dump({{"traceEvents", array_of(spans, event_json)}}, -1);
}

}  // namespace tenon::cli
