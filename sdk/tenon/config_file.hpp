// A Config as a TOML file. docs/config.md describes the format.
#pragma once

#include <filesystem>
#include <string>

#include <tenon/config.hpp>

namespace tenon {

// Whatever `settings` sets beats the file, and the file's overrides lose any backend that
// `settings.backends` leaves out. An error names the file's line.
TENON_API Config load_config(const std::filesystem::path& path, Config settings = {});

// The text of a file in `folder` that says what `config` does, but for its functions.
TENON_API std::string to_toml(const Config& config, const std::filesystem::path& folder);

}  // namespace tenon
