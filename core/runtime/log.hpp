// Where the runtime's and the plugins' messages go.
#pragma once

#include <cstdio>

#include <tenon/config.hpp>

namespace tenon {

// A plugin's C code may be the caller, so an exception from the host's callback ends here.
inline void log(const Config& config, TenonLogLevel level, std::string_view text) noexcept {
  try {
    if (config.log) return config.log(level, text);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a warning still reaches standard error
  }
  if (level != TENON_LOG_WARNING) return;
  static_cast<void>(
      std::fprintf(stderr, "tenon: %.*s\n", static_cast<int>(text.size()), text.data()));
}

}  // namespace tenon
