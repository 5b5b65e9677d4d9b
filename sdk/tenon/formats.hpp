// What Tenon reads.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <tenon/tensor.hpp>

namespace tenon {

// From each Model::format() to its operators, sorted, and spelled as Model::operators() has them.
TENON_API std::map<std::string, std::vector<std::string>> supported_operators();

}  // namespace tenon
