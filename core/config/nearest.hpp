// Suggesting what a misspelt name was meant to be.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tenon {

// The end of an error message, "; did you mean 'NEAREST'?", or "" if no name is valid.
std::string did_you_mean(std::string_view name, std::span<const std::string> valid);

}  // namespace tenon
