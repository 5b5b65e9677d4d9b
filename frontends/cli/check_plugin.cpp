// tenon check-plugin
#include <algorithm>
#include <fmt/core.h>
#include <sstream>

#include "frontends/cli/report.hpp"
#include "frontends/cli/setup.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

std::string for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./=:,+").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string command_of(const Options& options) {
  std::string command = "tenon check-plugin " + for_shell(options.checked_plugin);
  if (!options.config.empty()) command += " --config " + for_shell(options.config);
  if (options.threads) command += fmt::format(" --threads {}", *options.threads);
  for (const std::string& plugin : options.plugins) command += " --plugin " + for_shell(plugin);
  for (const std::string& option : options.backend_options)
    command += " --option " + for_shell(option);
  if (options.timeout != Options().timeout)
    command += fmt::format(" --timeout {}", options.timeout);
  return command;
}

// A bare word is a bundled backend, so that nothing is taken from the working directory by chance.
std::filesystem::path plugin_path(const std::string& given) {
  return given.find_first_of("./") == std::string::npos ? library_path(given).string() : given;
}

void print_coverage(const std::map<std::string, conformance::Coverage>& coverage) {
  Table table("lrll");
  table.add({"operator", "nodes", "claimed for (q: quantised)", "never for"});
  std::vector<std::string> unclaimed;
  for (const auto& [op, nodes] : coverage) {
    if (nodes.claimed == 0) {
      unclaimed.push_back(op);
      continue;
    }
    std::vector<std::string> refused;
    for (const auto& [type, reason] : nodes.refusals) {
      if (!nodes.claimed_types.contains(type)) refused.push_back(type);
    }
    table.add({op, fmt::format("{}/{}", nodes.claimed, nodes.offered),
               joined(nodes.claimed_types, " "), joined(refused, " ")});
  }
  if (unclaimed.size() < coverage.size()) table.print();
  if (!unclaimed.empty()) fmt::print("\nnever claimed: {}\n", joined(unclaimed, " "));
}

void print_indented(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) fmt::print("  {}\n", printable(line));
}

}  // namespace

void print_text(const Conformance& conformance) {
  const conformance::Verdict& verdict = conformance.verdict;
  print_coverage(verdict.coverage);
  for (const conformance::Failure& failure : verdict.failures) {
    fmt::print("\nFAILED {}\n", failure.name);
    print_indented(failure.reason + "\n" + failure.graph +
                   "repeat: " + conformance.repeat(failure));
  }
  if (verdict.plugin.empty()) return;
  fmt::print("\n{}{}: claimed {} of {}; {}{}\n", printable(verdict.plugin),
             verdict.device.empty() ? "" : " on " + printable(verdict.device), verdict.claimed,
             counted(verdict.cases, "case"),
             verdict.failures.empty() ? "passed" : counted(verdict.failures.size(), "failure"),
             verdict.stopped_early ? ", and stopped there" : "");
  if (!verdict.custom_operators.empty()) {
    fmt::print("Its custom operators have no reference, and were not checked: {}\n",
               printable(joined(verdict.custom_operators)));
  }
  if (verdict.uncompared > 0) {
    fmt::print("The values of {} were not compared: its declared precision bounds single nodes.\n",
               counted(verdict.uncompared, "quantised chain"));
  }
}

void check_plugin(const Options& options) {
  const conformance::Check check{plugin_path(options.checked_plugin),
                                 make_config(options),
                                 options.only,
                                 options.cases,
                                 options.effort,
                                 options.timeout};
  Conformance result{.command = command_of(options)};
  {
    const ProgressBar bar;
    result.verdict =
        conformance::check_plugin(check, [&](size_t done, size_t total) { bar.show(done, total); });
  }
  report(result, options.json);
  if (!result.verdict.failures.empty()) throw Error("the plugin failed the check");
}

}  // namespace tenon::cli
