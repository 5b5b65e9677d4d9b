#include "plugins/cpu_common/backend.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include "plugins/cpu_common/operators.hpp"

namespace tenon::cpu {
namespace {

int parse_count(const TenonOption& option) {
  const std::string_view text = option.value;
  int value = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < 0) {
    throw std::invalid_argument("option " + std::string(option.key) +
                                " takes a whole number, not '" + option.value + "'");
  }
  return value;
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

bool allows_bfloat16(const TenonOption& option) {
  const std::string precision = lower_case(option.value);
  if (precision == "bf16" || precision == "fp32") return precision == "bf16";
  throw std::invalid_argument("option precision is fp32 or bf16, not '" +
                              std::string(option.value) + "'");
}

const InstructionSet& choose(std::span<const InstructionSet> sets, const std::string& limit) {
  const InstructionSet* chosen = nullptr;
  std::string names;
  bool reached = false;
  for (const InstructionSet& set : sets) {
    if (!reached && set.is_present) chosen = &set;
    reached = reached || set.name == limit;
    names.append(names.empty() ? "" : ", ").append(set.name);
  }
  if (!limit.empty() && !reached) {
    throw std::invalid_argument("the instruction set limit (TENON_MAX_ISA or max_isa) is '" +
                                limit + "', not one of " + names);
  }
  if (chosen == nullptr)
    throw plugin::Refusal("this processor lacks " + std::string(sets.front().name));
  return *chosen;
}

}  // namespace

Backend::Backend(const TenonHost& host, std::span<const TenonOption> options,
                 std::span<const InstructionSet> sets, const Machine& machine)
    : host_(host), machine_(machine) {
  const char* limit = std::getenv("TENON_MAX_ISA");
  bool bfloat16 = false;
  for (const TenonOption& option : options) {
    const std::string key = option.key;
    if (key == "max_isa") {
      limit = option.value;
    } else if (key == "precision") {
      bfloat16 = allows_bfloat16(option);
    } else if (key == "strip_rows") {
      tuning_.strip_rows = parse_count(option);
    } else if (key == "winograd") {
      tuning_.winograd = parse_count(option);
    } else {
      throw std::invalid_argument("unknown option '" + key +
                                  "'; there are max_isa, precision, strip_rows and winograd");
    }
  }
  const InstructionSet& set = choose(sets, lower_case(limit != nullptr ? limit : ""));
  set.add_kernels(machine_.kernels);
  set.add_narrow_kernels(machine_.narrow_kernels);
  if (bfloat16 && set.add_bfloat16_kernels != nullptr) {
    set.add_bfloat16_kernels(machine_.kernels);
    float_tolerance_ = 0x1p-5;  // four units in the last place of bfloat16
  }
  device_ = "the processor, with " + std::string(set.name);
  host.log(host.context, TENON_LOG_INFO, ("using " + std::string(set.name) + " kernels").c_str());
}

void Backend::check(const Node& node) { check_node(node); }

}  // namespace tenon::cpu
