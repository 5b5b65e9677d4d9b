#include "core/config/nearest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace tenon {
namespace {

// Names come from files, and the distance is quadratic in their length.
constexpr size_t kComparedLength = 256;

std::string comparable(std::string_view name) {
  std::string text(name.substr(0, kComparedLength));
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// How many characters must be inserted, removed or replaced.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, row[i + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view name, std::span<const std::string> valid) {
  if (valid.empty()) return "";
  const std::string given = comparable(name);
  std::vector<size_t> distances;
  distances.reserve(valid.size());
  for (const std::string& other : valid) {
    distances.push_back(edit_distance(given, comparable(other)));
  }
  return "; did you mean '" + valid[std::ranges::min_element(distances) - distances.begin()] + "'?";
}

}  // namespace tenon
