// Text for people, and files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::cli {

// With control characters escaped, so that a model's names cannot drive the terminal.
std::string printable(std::string_view text);

// A line on standard error.
void tell(std::string_view message);

// As "a, b, c".
template <class Texts>
std::string joined(const Texts& texts, std::string_view separator = ", ") {
  std::string line;
  for (bool is_first = true; const std::string& text : texts) {
    if (!std::exchange(is_first, false)) line += separator;
    line += text;
  }
  return line;
}

// As "1 node" or "2 nodes".
std::string counted(size_t count, std::string_view noun);

// A line on standard error that is drawn again as work goes on, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { draw(""); }

  void show(size_t done, size_t total, std::string_view label = "") const;

 private:
  void draw(const std::string& line) const;

  bool is_shown_;
};

// Rows in aligned columns.
class Table {
 public:
  // One letter per column: 'l' aligns it left, and 'r' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row);
  void print(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

}  // namespace tenon::cli
