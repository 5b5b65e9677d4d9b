// tenon plan
#include <algorithm>
#include <fmt/core.h>

#include "frontends/cli/report.hpp"
#include "frontends/cli/setup.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

// As "35 conv, 10 binary.add, 4 others".
std::string commonest_operators(std::span<const PlannedNode> nodes) {
  constexpr size_t kNamed = 3;
  std::map<std::string, size_t> counts;
  for (const PlannedNode& node : nodes) ++counts[node.op];
  std::vector<std::pair<std::string, size_t>> ranked(counts.begin(), counts.end());
  std::ranges::sort(ranked, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  ranked.resize(std::min(ranked.size(), kNamed));
  std::vector<std::string> parts;
  size_t others = nodes.size();
  for (const auto& [op, count] : ranked) {
    parts.push_back(fmt::format("{} {}", count, op));
    others -= count;
  }
  if (others > 0) parts.push_back(counted(others, "other"));
  return joined(parts);
}

// Exporters write whole paths of modules, which differ at their ends.
std::string ending_of(const std::string& name) {
  constexpr size_t kLongest = 40;
  if (name.size() <= kLongest) return name;
  const auto is_inside_character = [](unsigned char byte) { return byte >> 6 == 2; };
  return "..." +
         std::string(std::find_if_not(name.end() - kLongest, name.end(), is_inside_character),
                     name.end());
}

void print_partitions(const Plan& plan) {
  Table table("rlrrll");
  table.add({"partition", "backend", "nodes", "estimated ms", "operators", "first node"});
  for (auto first = plan.nodes.begin(); first != plan.nodes.end();) {
    const auto end = std::find_if(first, plan.nodes.end(), [&](const PlannedNode& node) {
      return node.partition != first->partition;
    });
    const std::span nodes(first, end);
    double seconds = plan.transfer_seconds.at(first->partition);
    for (const PlannedNode& node : nodes) seconds += node.estimated_seconds;
    table.add({std::to_string(first->partition), first->backend, std::to_string(nodes.size()),
               seconds > 0 ? fmt::format("{:.3f}", seconds * 1000) : "", commonest_operators(nodes),
               ending_of(first->name)});
    first = end;
  }
  table.print();
}

void print_refusals(const Plan& plan) {
  std::map<std::pair<std::string, std::string>, std::vector<PlannedNode>> refused;
  for (const PlannedNode& node : plan.nodes) {
    for (const auto& refusal : node.refusals) refused[refusal].push_back(node);
  }
  if (refused.empty()) return;
  Table table("lll");
  table.add({"not on", "operators", "because"});
  for (const auto& [refusal, nodes] : refused) {
    table.add({refusal.first, commonest_operators(nodes), refusal.second});
  }
  fmt::print("\n");
  table.print();
}

void print_nodes(const Plan& plan) {
  Table table("rllll");
  table.add({"partition", "backend", "operator", "output", "name"});
  for (const PlannedNode& node : plan.nodes) {
    std::string shapes;
    for (const Shape& shape : node.output_shapes) shapes += to_string(shape);
    std::string name = node.name;
    for (const auto& [backend, reason] : node.refusals) {
      name += fmt::format("  (not on {}: {})", backend, reason);
    }
    table.add({std::to_string(node.partition), node.backend, node.op, shapes, name});
  }
  table.print();
  fmt::print("\n");
}

// By id, for the nodes of the plan. Made-up inputs may not suit a model, so some may be missing.
std::map<int, double> time_nodes(const Session& session, const std::vector<Tensor>& inputs,
                                 const Options& options, size_t count) {
  std::map<int, double> seconds;
  try {
    const ProgressBar bar;
    const auto record = [&](const TracedNode& traced) {
      if (seconds.size() < count) seconds[traced.node.id] = traced.seconds;
      bar.show(seconds.size(), count, traced.node.name);
    };
    session.trace({inputs.begin(), inputs.end()}, record, options.signature);
  } catch (const Error& error) {
    tell(fmt::format("note: the run failed, so the page lacks some times: {}", error.what()));
  }
  return seconds;
}

void write_page(const std::string& path, const std::string& json) {
  constexpr std::string_view kPage =
#include "page.inc"
      ;
  constexpr std::string_view kPlace = "{PLAN}";
  // Only "<" could end the script element that holds it.
  std::string data;
  for (const char c : json) data += c == '<' ? "\\u003c" : std::string(1, c);
  const size_t place = kPage.find(kPlace);
  write_file(path, {kPage.substr(0, place), data, kPage.substr(place + kPlace.size())});
}

}  // namespace

void print_text(const Plan& plan) {
  print_partitions(plan);
  print_refusals(plan);
  std::map<std::string, int> counts;
  for (const PlannedNode& node : plan.nodes) ++counts[node.backend];
  fmt::print("\nnodes: ");
  for (const auto& [backend, count] : counts) fmt::print("{} on {}; ", count, printable(backend));
  fmt::print("arena: {} bytes\n", plan.arena_bytes);
  if (!plan.complete)
    fmt::print("Later nodes depend on a run's data, and are planned during it.\n");
}

void plan(const Options& options) {
  const Session session = make_session(make_runtime(options), options);
  const Inputs inputs(session, options);
  std::vector<Tensor> tensors;
  std::vector<Shape> shapes;
  if (options.html.empty()) {
    shapes = inputs.shapes();
  } else {
    tensors = inputs.given_or_made_up();
    std::ranges::transform(tensors, std::back_inserter(shapes), &Tensor::shape);
  }
  const Plan plan = session.prepare(shapes, options.signature);
  if (!options.html.empty()) {
    const std::string title = std::filesystem::path(options.model).filename();
    write_page(options.html,
               page_json(title, plan, time_nodes(session, tensors, options, plan.nodes.size())));
  }
  if (options.lists_nodes && !options.json) print_nodes(plan);
  report(plan, options.json);
}

}  // namespace tenon::cli
