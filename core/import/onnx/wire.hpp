// Protocol buffer fields, read with their wire types checked.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "core/compose/checks.hpp"

namespace tenon::onnx {

// Steps through one message: `for (Fields field(bytes); field.next();) switch (field.number())`.
// A field that is not read is skipped. Malformed bytes throw protozero::exception or Error.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next() {
    if (unread_) reader_.skip();
    unread_ = reader_.next();
    return unread_;
  }
  uint32_t number() const { return reader_.tag(); }

  int64_t integer() { return take(Wire::varint).get_int64(); }
  float real() { return take(Wire::fixed32).get_float(); }
  // A string, or a message within this one.
  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  // A repeated field's values come one at a time, or packed.
  void append_to(std::vector<int64_t>& values) {
    if (!packed()) return values.push_back(integer());
    for (const int64_t value : take(Wire::length_delimited).get_packed_int64()) {
      values.push_back(value);
    }
  }
  void append_to(std::vector<float>& values) {
    if (!packed()) return values.push_back(real());
    for (const float value : take(Wire::length_delimited).get_packed_float())
      values.push_back(value);
  }
  // The bytes of one float or double, or of several packed.
  std::string_view fixed_width_bytes() {
    if (packed()) return bytes();
    const char* begin = reader_.data().data();
    take(reader_.wire_type() == Wire::fixed64 ? Wire::fixed64 : Wire::fixed32).skip();
    return {begin, reader_.data().data()};
  }

 private:
  using Wire = protozero::pbf_wire_type;

  bool packed() const { return reader_.wire_type() == Wire::length_delimited; }
  protozero::pbf_reader& take(Wire expected) {
    compose::require(reader_.wire_type() == expected,
                     "the ONNX file is damaged: field {} of a message has the wrong kind",
                     number());
    unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

// The message that ONNX uses for metadata and other lists of keys and values.
inline std::pair<std::string_view, std::string_view> parse_entry(std::string_view message) {
  enum : uint8_t { kKey = 1, kValue = 2 };
  std::pair<std::string_view, std::string_view> entry;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kKey: entry.first = field.bytes(); break;
      case kValue: entry.second = field.bytes(); break;
      default: break;
    }
  }
  return entry;
}

}  // namespace tenon::onnx
