// Class names.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace tenon::cli {

// UTF-8, one name per line. Blank lines count for nothing.
std::vector<std::string> read_labels(const std::filesystem::path& path);

// The names of `classes` classes, or none if there are not that many. ImageNet's lists often start
// with a background class that the model lacks, which is then left out.
std::span<const std::string> labels_for(std::span<const std::string> labels, size_t classes);

}  // namespace tenon::cli
