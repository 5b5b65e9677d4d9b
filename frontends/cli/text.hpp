// Text for people, and files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

// With control characters escaped, so that a model's names cannot drive the terminal.
std::string printable(std::string_view text);

// A line on standard error.
void tell(std::string_view message);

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
