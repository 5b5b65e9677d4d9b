#pragma once

#include <string_view>

#include <tenon/tflite.hpp>

namespace tenon::delegate {

// Reads the C struct in which LiteRT keeps a builtin's options. False if it sets one that Tenon
// cannot honour.
bool read_builtin_options(std::string_view builtin, const void* stored, tflite::Options& options);

}  // namespace tenon::delegate
