// An operator of a domain of its own, which the host or a plugin may bring.
#pragma once

#include <optional>
#include <string>

#include "core/import/onnx/call.hpp"

namespace tenon::onnx {

// The attributes as TenonCustom spells them, or nothing if one is not numbers or a line of text.
std::optional<std::string> custom_options(const Attributes& attributes);

}  // namespace tenon::onnx
