// ONNX's element types, and the tensors stored in a model or in files beside it.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tenon/builder.hpp>

namespace tenon {
class MappedFile;
}

namespace tenon::onnx {

// Tenon's type for one of ONNX's type numbers, if it has one.
std::optional<Type> element_type(int64_t number);
// "type string", "type float8e5m2" and so on, for those that it lacks.
std::string describe_foreign_type(int64_t number);

struct Constant {
  std::string_view name;
  std::string unsupported;  // its type, if Tenon lacks that; then nothing below is set
  StoredConstant elements;
  // If sparse, `elements` stand at these flat positions or coordinates among zeros.
  std::optional<StoredConstant> positions;
  Shape sparse_shape;

  Value build(Builder& b) const;
};

// Parses tensor messages, and owns whatever elements do not lie in the model's own bytes.
class TensorReader {
 public:
  explicit TensorReader(std::optional<std::filesystem::path> model) : model_(std::move(model)) {}

  Constant dense(std::string_view message);
  Constant sparse(std::string_view message);

 private:
  struct Message;

  std::string_view elements_of(const Message& tensor, Type type);
  std::string_view external_elements(const Message& tensor, size_t size);
  std::string_view external_file(std::string_view location);

  std::optional<std::filesystem::path> model_;
  std::map<std::filesystem::path, std::shared_ptr<const MappedFile>> files_;
  std::deque<std::string> decoded_;
};

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tenon::onnx
