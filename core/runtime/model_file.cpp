#include "core/runtime/model_file.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <string_view>

#include "core/import/onnx/onnx.hpp"
#include "core/import/tflite/tflite.hpp"

namespace tenon {
namespace {

using namespace std::string_view_literals;

constexpr size_t kBytesExamined = 512;

struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view meaning;
};

constexpr std::array kOtherFormats{
    Magic{0, "PK\x03\x04", "a zip archive, such as a PyTorch, Keras or MediaPipe .task file"},
    Magic{0, "\x1f\x8b", "a gzip archive"},
    Magic{257, "ustar", "a tar archive"},
    Magic{0, "\x89HDF", "an HDF5 file, such as a Keras model"},
    Magic{0, "\x80\x02", "a Python pickle"},
    Magic{0, "\x80\x04\x95", "a Python pickle"},
    Magic{0, "GGUF", "a GGUF file"},
    Magic{4, "ORTM", "in ONNX Runtime's own .ort format"},
    Magic{4, "\0\0\0\0{\""sv, "a safetensors file, which has weights but no graph"},
    Magic{0, "\x93NUMPY", "a NumPy array"},
    Magic{0, "\x89PNG", "a PNG picture"},
    Magic{0, "\xff\xd8\xff", "a JPEG picture"},
    Magic{0, "\177ELF", "a program or shared library"},
    Magic{0, "\xff\xfe", "UTF-16 text"},
};

bool is_text(std::string_view head) {
  return std::ranges::all_of(
      head, [](unsigned char c) { return c >= ' ' || c == '\n' || c == '\r' || c == '\t'; });
}

std::string_view identify_text(std::string_view head) {
  constexpr std::string_view kBlanksAndByteOrderMark = " \t\r\n\xef\xbb\xbf";
  head.remove_prefix(std::min(head.size(), head.find_first_not_of(kBlanksAndByteOrderMark)));
  std::string text(head);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (text.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer; `git lfs pull` fetches the file that it stands for";
  }
  if (text.starts_with('<')) {
    return text.find("html") != std::string::npos
               ? "an HTML page, perhaps saved in place of a download"
               : "XML text";
  }
  return text.starts_with('{') ? "JSON text" : "plain text";
}

// What the bytes are, if they are recognisably something other than a model.
std::optional<std::string_view> identify(std::span<const std::byte> bytes) {
  const std::string_view head(reinterpret_cast<const char*>(bytes.data()),
                              std::min(bytes.size(), kBytesExamined));
  if (head.empty()) return "empty";
  for (const Magic& magic : kOtherFormats) {
    if (head.substr(std::min(magic.offset, head.size())).starts_with(magic.bytes)) {
      return magic.meaning;
    }
  }
  if (is_text(head)) return identify_text(head);
  return std::nullopt;
}

}  // namespace

Recipe import_model(std::span<const std::byte> bytes,
                    const std::optional<std::filesystem::path>& path) {
  if (tflite::recognizes(bytes)) return tflite::import(bytes);
  // An ONNX file has no magic number, so it comes after everything that has.
  if (const std::optional<std::string_view> what = identify(bytes)) {
    throw Error(fmt::format("not a TFLite or ONNX model: it is {}", *what));
  }
  if (onnx::recognizes(bytes)) return onnx::import(bytes, path);
  throw Error(
      fmt::format("not a TFLite or ONNX model: its {} bytes are in no known format", bytes.size()));
}

}  // namespace tenon
