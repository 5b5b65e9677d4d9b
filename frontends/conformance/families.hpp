// The cases that a plugin is checked on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/conformance/sketch.hpp"

namespace tenon::conformance {

// What makes a float result right.
enum class Rule : uint8_t {
  kNearLargest,  // near the reference's, for the size of its largest element
  kNearEach,     // or for the size of each element
  kExact,
  kFails,  // there is no result: the run must fail
};

struct Family {
  // Its operator, and perhaps a dot and what sets it apart.
  std::string_view name;
  // Successive seeds go through the variants, and then on to the next type.
  std::vector<Drawing> variants;
  std::vector<Activations> types;
  int count = 0;  // of cases, at an effort of 1
  Rule rule = Rule::kNearLargest;
};

struct Case {
  const Family* family = nullptr;
  uint64_t seed = 0;

  // As "conv.depthwise:17".
  std::string name() const;
  static Case named(std::string_view name);
  Drawn draw(bool coarse) const;
};

// `only` names operators or families, as "conv", "unary.exp" or "conv.depthwise"; if it is empty,
// all are wanted. Some of the cases given may then prove not to be.
std::vector<Case> list_cases(double effort, const std::vector<std::string>& only);
bool is_wanted(const Case& one, const Plan& plan, const std::vector<std::string>& only);

}  // namespace tenon::conformance
