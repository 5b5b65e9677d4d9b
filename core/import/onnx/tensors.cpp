#include "core/import/onnx/tensors.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include <tenon/compose.hpp>

#include "core/import/mapped_file.hpp"
#include "core/import/onnx/wire.hpp"

namespace tenon::onnx {
namespace {

using compose::fail;
using compose::require;

static_assert(std::endian::native == std::endian::little, "elements are used as the file has them");

// The low bytes of each integer. Half floats are stored as their bits, and 4-bit types in pairs.
std::string narrowed(const std::vector<int64_t>& integers, Type type) {
  const size_t width = byte_count(type, 1);
  std::string bytes;
  bytes.reserve(integers.size() * width);
  for (const int64_t& integer : integers)
    bytes.append(reinterpret_cast<const char*>(&integer), width);
  return bytes;
}

size_t parse_size(std::string_view text) {
  size_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  require(error == std::errc() && end == text.data() + text.size(),
          "its external data's offset or length is \"{}\", which is not a size", text);
  return size;
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

std::optional<Type> element_type(int64_t number) {
  switch (number) {
    case 1: return TENON_FLOAT32;
    case 2: return TENON_UINT8;
    case 3: return TENON_INT8;
    case 4: return TENON_UINT16;
    case 5: return TENON_INT16;
    case 6: return TENON_INT32;
    case 7: return TENON_INT64;
    case 9: return TENON_BOOL;
    case 10: return TENON_FLOAT16;
    case 11: return TENON_FLOAT64;
    case 12: return TENON_UINT32;
    case 13: return TENON_UINT64;
    case 16: return TENON_BFLOAT16;
    case 21: return TENON_UINT4;
    case 22: return TENON_INT4;
    default: return std::nullopt;
  }
}

std::string describe_foreign_type(int64_t number) {
  switch (number) {
    case 8: return "type string";
    case 14: return "type complex64";
    case 15: return "type complex128";
    case 17:
    case 18:
    case 19:
    case 20:
    case 24: return "type float8";
    case 23: return "type float4";
    case 25: return "type uint2";
    case 26: return "type int2";
    case 27:
    case 28: return "type float6";
    default: return fmt::format("type number {}", number);
  }
}

Value Constant::build(Builder& b) const {
  const Value values = b.constant(elements);
  if (!positions) return values;
  const Value places = b.constant(*positions);
  if (b.rank(places) != 1) {
    return b.scatter_nd(compose::fill(b, sparse_shape, 0, elements.encoding), places, values);
  }
  const Value zeros = compose::fill(b, {element_count(sparse_shape)}, 0, elements.encoding);
  return b.reshape(compose::scatter_elements(b, zeros, places, values, 0), sparse_shape);
}

struct TensorReader::Message {
  explicit Message(std::string_view bytes) {
    enum : uint8_t {
      kShape = 1,
      kType = 2,
      kFloats = 4,
      kInt32s = 5,
      kInt64s = 7,
      kName = 8,
      kRaw = 9,
      kDoubles = 10,
      kUint64s = 11,
      kExternalEntry = 13,
      kLocation = 14
    };
    for (Fields field(bytes); field.next();) {
      switch (field.number()) {
        case kShape: field.append_to(shape); break;
        case kType: type = field.integer(); break;
        case kName: name = field.bytes(); break;
        case kRaw: chunks = {field.bytes()}; break;
        case kFloats:
        case kDoubles: chunks.push_back(field.fixed_width_bytes()); break;
        case kInt32s:
        case kInt64s:
        case kUint64s: field.append_to(integers); break;
        case kExternalEntry: external.insert(parse_entry(field.bytes())); break;
        case kLocation: is_external = field.integer() != 0; break;
        default: break;
      }
    }
  }

  std::string_view name;
  Shape shape;
  int64_t type = 0;
  // The elements are in one of these three.
  std::vector<std::string_view> chunks;
  std::vector<int64_t> integers;
  std::map<std::string_view, std::string_view> external;
  bool is_external = false;
};

Constant TensorReader::dense(std::string_view message) {
  const Message tensor(message);
  const std::optional<Type> type = element_type(tensor.type);
  if (!type) return {.name = tensor.name, .unsupported = describe_foreign_type(tensor.type)};
  try {
    const std::string_view bytes = elements_of(tensor, *type);
    return {.name = tensor.name,
            .elements = {*type, tensor.shape, std::as_bytes(std::span(bytes))}};
  } catch (const Error& error) {
    fail("tensor '{}': {}", tensor.name, error.what());
  }
}

Constant TensorReader::sparse(std::string_view message) {
  enum : uint8_t { kValues = 1, kPositions = 2, kShape = 3 };
  std::string_view values;
  std::string_view positions;
  Shape shape;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kValues: values = field.bytes(); break;
      case kPositions: positions = field.bytes(); break;
      case kShape: field.append_to(shape); break;
      default: break;
    }
  }
  Constant constant = dense(values);
  constant.positions = dense(positions).elements;
  constant.sparse_shape = std::move(shape);
  require(constant.positions->encoding.type == TENON_INT64,
          "sparse tensor '{}' has no int64 positions", constant.name);
  return constant;
}

std::string_view TensorReader::elements_of(const Message& tensor, Type type) {
  require(tensor.shape.size() <= TENON_MAX_RANK, "its rank is {}, and the limit is {}",
          tensor.shape.size(), +TENON_MAX_RANK);
  const int64_t count = element_count(tensor.shape);
  require(count <= INT64_MAX / 64, "it is too large");
  const size_t size = byte_count(type, count);

  std::string_view bytes;
  if (tensor.is_external) {
    bytes = external_elements(tensor, size);
  } else if (tensor.chunks.size() == 1) {
    bytes = tensor.chunks[0];
  } else {
    std::string& joined = decoded_.emplace_back(narrowed(tensor.integers, type));
    for (const std::string_view chunk : tensor.chunks) joined += chunk;
    bytes = joined;
  }
  if (bytes.size() != size) {
    fail("{} {} takes {} bytes, but the file holds {}", type_name(type), to_string(tensor.shape),
         size, bytes.size());
  }
  return bytes;
}

std::string_view TensorReader::external_elements(const Message& tensor, size_t size) {
  const auto entry = [&](std::string_view key) {
    const auto found = tensor.external.find(key);
    return found == tensor.external.end() ? std::string_view() : found->second;
  };
  const std::string_view file = external_file(entry("location"));
  const size_t offset = entry("offset").empty() ? 0 : parse_size(entry("offset"));
  const size_t length = entry("length").empty() ? size : parse_size(entry("length"));
  require(offset <= file.size() && length <= file.size() - offset,
          "its external data is {} bytes at offset {}, but \"{}\" has only {}", length, offset,
          entry("location"), file.size());
  return file.substr(offset, length);
}

std::string_view TensorReader::external_file(std::string_view location) {
  namespace fs = std::filesystem;
  require(!location.empty() && location.find('\0') == std::string_view::npos,
          "its external data has no valid file name");
  require(model_.has_value(),
          "its data is in the external file \"{}\", so the model must be loaded by its path",
          location);
  // Links are followed first, so that none leads out. If the model is itself a link, as in Hugging
  // Face's cache, the folder that it leads to is the model's too.
  const auto resolved = [&](const fs::path& written) {
    std::error_code error;
    fs::path real = fs::weakly_canonical(written, error);
    require(!error, "cannot find its external data \"{}\": {}", location, error.message());
    return real;
  };
  const fs::path path = resolved(model_->parent_path() / location);
  require(is_within(path, resolved(model_->parent_path())) ||
              path.parent_path() == resolved(*model_).parent_path(),
          "its external data \"{}\" lies outside the model's folder", location);
  std::shared_ptr<const MappedFile>& file = files_[path];
  if (!file) file = std::make_shared<const MappedFile>(path);
  return as_text(file->bytes());
}

}  // namespace tenon::onnx
