// Telling a model's format by its content.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include <tenon/recipe.hpp>

namespace tenon {

// `bytes` are aligned to TENON_ALIGNMENT and outlive the recipe; `path` is their file.
// If they are not a model, the Error says what they are instead.
Recipe import_model(std::span<const std::byte> bytes,
                    const std::optional<std::filesystem::path>& path);

}  // namespace tenon
