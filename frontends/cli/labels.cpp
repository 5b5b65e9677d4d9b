#include "frontends/cli/labels.hpp"

#include <algorithm>
#include <strings.h>

#include <tenon/tensor.hpp>

#include "frontends/cli/text.hpp"

namespace tenon::cli {

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kSpace = " \t\r\n";
  const std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) {
    throw Error("the labels in '" + path.string() + "' are not UTF-8 text");
  }
  std::vector<std::string> labels;
  size_t end = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (size_t begin = 0; (begin = text.find_first_not_of(kSpace, end)) != std::string::npos;) {
    end = std::min(text.find_first_of("\r\n", begin), text.size());
    labels.push_back(text.substr(begin, text.find_last_not_of(kSpace, end - 1) + 1 - begin));
  }
  return labels;
}

std::span<const std::string> labels_for(std::span<const std::string> labels, size_t classes) {
  if (labels.size() == classes) return labels;
  if (labels.size() != classes + 1) return {};
  for (const char* placeholder : {"background", "__background__", "dummy", "???"}) {
    if (strcasecmp(labels.front().c_str(), placeholder) == 0) return labels.subspan(1);
  }
  return {};
}

}  // namespace tenon::cli
