// Reads .tflite files.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <tenon/recipe.hpp>

namespace tenon::tflite {

// Whether the bytes carry the format's identifier. They may still be damaged.
bool recognizes(std::span<const std::byte> file);

// The recipe points into `bytes`, which must be 64-byte aligned and outlive it. Throws Error for a
// damaged file, and one Error that lists every operator that Tenon does not take.
Recipe import(std::span<const std::byte> bytes);

// The builtin and custom operators that Tenon takes, in alphabetical order.
std::vector<std::string> operator_names();

}  // namespace tenon::tflite
