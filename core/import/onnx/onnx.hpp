// Reads .onnx models.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tenon/recipe.hpp>

namespace tenon::onnx {

// Whether the bytes start as an ONNX model does. The format has no signature to make sure.
bool recognizes(std::span<const std::byte> bytes);

// The recipe refers to `bytes`. External data must lie in the folder of the model's absolute
// `path`. Throws one Error that lists everything in the model that Tenon does not support.
Recipe import(std::span<const std::byte> bytes, const std::optional<std::filesystem::path>& path);

// Sorted, and with the domain in front unless it is ONNX's own: "Conv", "com.microsoft.QGemm".
std::vector<std::string> supported_operators();

}  // namespace tenon::onnx
