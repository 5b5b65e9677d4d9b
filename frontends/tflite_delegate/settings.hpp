#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <tenon/config.hpp>

namespace tenon::delegate {

struct Settings {
  Config config;
  std::filesystem::path report;  // empty for none
};

// From the options that the host gives. `backends` and `threads` beat the `config` file.
Settings read_settings(const std::map<std::string, std::string>& options);

}  // namespace tenon::delegate
