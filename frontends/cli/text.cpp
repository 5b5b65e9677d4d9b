#include "frontends/cli/text.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fmt/core.h>
#include <memory>
#include <unistd.h>

#include <tenon/tensor.hpp>

namespace tenon::cli {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_on(const char* verb, const std::filesystem::path& path) {
  throw Error(fmt::format("cannot {} '{}': {}", verb, path.string(), std::strerror(errno)));
}

std::string escaped(std::string_view text, bool keep_newlines) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_control = (byte < 0x20 || byte == 0x7f) && (c != '\n' || !keep_newlines);
    result += is_control ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, false); }

void tell(std::string_view message) {
  static_cast<void>(std::fprintf(stderr, "tenon: %s\n", escaped(message, true).c_str()));
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

ProgressBar::ProgressBar() : is_shown_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(size_t done, size_t total, std::string_view label) const {
  constexpr size_t kWidth = 24;
  const std::string filled(kWidth * done / std::max<size_t>(total, 1), '#');
  draw(fmt::format("[{:-<{}}] {}/{} {:.40}", filled, kWidth, done, total, printable(label)));
}

void ProgressBar::draw(const std::string& line) const {
  if (is_shown_) static_cast<void>(std::fprintf(stderr, "\r%s\x1b[K", line.c_str()));
}

void Table::add(std::vector<std::string> row) {
  for (std::string& cell : row) cell = printable(cell);
  rows_.push_back(std::move(row));
}

void Table::print(std::string_view indent) const {
  // A longer cell pushes its own row out of line, and not every other.
  constexpr size_t kWidest = 64;
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths.at(i) = std::max(widths.at(i), std::min(row[i].size(), kWidest));
    }
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += alignment_[i] == 'r' ? fmt::format("{:>{}}  ", row[i], widths[i])
                                   : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

// NOLINTBEGIN(clang-analyzer-unix.Stream): the analyser does not follow File's destructor
std::string read_file(const std::filesystem::path& path) {
  constexpr size_t kChunk = size_t{1} << 16;
  constexpr size_t kLargest = size_t{1} << 32;
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) fail_on("read", path);
  std::string bytes;
  while (std::feof(file.get()) == 0) {
    const size_t size = bytes.size();
    if (size >= kLargest - kChunk)
      throw Error("'" + path.string() + "' is over the limit of 4 GiB");
    bytes.resize(size + kChunk);
    bytes.resize(size + std::fread(bytes.data() + size, 1, kChunk, file.get()));
    if (std::ferror(file.get()) != 0) fail_on("read", path);
  }
  return bytes;
}

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  File file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (!file) fail_on("write", path);
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), part.size(), 1, file.get()) != 1) {
      fail_on("write", path);
    }
  }
  if (std::fclose(file.release()) != 0) fail_on("write", path);
}
// NOLINTEND(clang-analyzer-unix.Stream)

}  // namespace tenon::cli
