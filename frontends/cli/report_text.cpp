#include <fmt/core.h>

#include "frontends/cli/report.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

std::string shape_text(const TensorInfo& info) {
  if (!info.has_rank) return "any shape";
  std::string text;
  for (size_t i = 0; i < info.shape.size(); ++i) {
    const bool is_named = !info.dimension_names.empty() && !info.dimension_names[i].empty();
    const std::string free = is_named ? info.dimension_names[i] : "?";
    text += i == 0 ? "" : ", ";
    text += info.shape[i] == kFreeDimension ? free : std::to_string(info.shape[i]);
  }
  return "[" + text + "]";
}

std::string quantization_text(const Encoding& encoding) {
  if (!encoding.quantization) return "";
  const Quantization& q = *encoding.quantization;
  if (q.scales.size() != 1) return fmt::format("{} scales along axis {}", q.scales.size(), q.axis);
  return fmt::format("scale {}, zero point {}", q.scales[0], q.zero_points[0]);
}

void add_tensors(Table& table, const char* role, const std::vector<TensorInfo>& tensors) {
  for (const TensorInfo& info : tensors) {
    table.add({role, info.name, std::string(type_name(info.encoding.type)), shape_text(info),
               quantization_text(info.encoding)});
  }
}

std::string metadata_text(const std::string& value) {
  constexpr size_t kLongest = 200;
  const bool is_short_text = value.size() <= kLongest && printable(value) == value;
  return is_short_text ? value : fmt::format("({} bytes)", value.size());
}

void print_profile(const std::vector<ProfileRow>& rows) {
  Table table("rrrrrll");
  table.add({"ms", "share", "GMAC/s", "of peak", "KiB", "backend", "name"});
  for (const ProfileRow& row : rows) {
    table.add({fmt::format("{:.4f}", row.ms), fmt::format("{:.1f}%", 100 * row.share),
               row.multiply_accumulates > 0 ? fmt::format("{:.1f}", row.gmacs_per_second()) : "",
               row.share_of_peak() ? fmt::format("{:.0f}%", 100 * *row.share_of_peak()) : "",
               row.bytes_moved > 0 ? fmt::format("{:.1f}", row.bytes_moved / 1024.0) : "",
               row.backend, row.name});
  }
  table.print();
  fmt::print("\n");
}

}  // namespace

void print_text(const Model& model) {
  fmt::print("format: {}\n", model.format());
  for (const Signature& signature : model.signatures()) {
    fmt::print("\nsignature{}{}:\n", signature.name.empty() ? "" : " ", printable(signature.name));
    Table tensors("lllll");
    add_tensors(tensors, "input", signature.inputs);
    add_tensors(tensors, "output", signature.outputs);
    tensors.print("  ");
  }
  fmt::print("\noperators:\n");
  Table operators("rl");
  for (const auto& [name, count] : model.operators()) operators.add({std::to_string(count), name});
  operators.print("  ");
  if (model.metadata().empty()) return;
  fmt::print("\nmetadata:\n");
  Table metadata("ll");
  for (const auto& [key, value] : model.metadata()) metadata.add({key, metadata_text(value)});
  metadata.print("  ");
}

void print_text(const std::vector<BackendInfo>& backends) {
  Table table("lll");
  for (const BackendInfo& backend : backends) {
    table.add({backend.name, backend.available ? "available" : "unavailable: " + backend.reason,
               backend.path.string()});
    if (!backend.device.empty()) table.add({"", "uses", backend.device});
    if (backend.devices.size() < 2) continue;
    for (const std::string& device : backend.devices) table.add({"", "could use", device});
  }
  table.print();
}

void print_text(const Benchmark& benchmark) {
  if (!benchmark.profile.empty()) print_profile(benchmark.profile);
  Table inputs("lllll");
  add_tensors(inputs, "input", benchmark.inputs);
  inputs.print();
  fmt::print("load {:.2f} ms, first run {:.3f} ms\n", benchmark.load_ms, benchmark.first_run_ms);
  fmt::print("latency: median {:.4f} ms, min {:.4f} ms, p90 {:.4f} ms ({} runs, {} thread{})\n",
             benchmark.median_ms, benchmark.min_ms, benchmark.p90_ms, benchmark.runs,
             benchmark.threads, benchmark.threads == 1 ? "" : "s");
}

}  // namespace tenon::cli
