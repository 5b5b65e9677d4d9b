// Each function's enum gives the numbers of the fields that it reads from one kind of message.
#include "core/import/onnx/file.hpp"

#include <algorithm>
#include <set>

#include "core/import/onnx/wire.hpp"

namespace tenon::onnx {
namespace {

using compose::fail;
using compose::require;

std::string_view parse_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void parse_opset(std::string_view message, Opsets& opsets) {
  enum : uint8_t { kDomain = 1, kVersion = 2 };
  std::string_view domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kDomain: domain = parse_domain(field.bytes()); break;
      case kVersion: version = field.integer(); break;
      default: break;
    }
  }
  opsets[domain] = version;
}

// The last occurrence of a field that holds a message.
std::optional<std::string_view> member(std::string_view message, uint32_t number) {
  std::optional<std::string_view> found;
  for (Fields field(message); field.next();) {
    if (field.number() == number) found = field.bytes();
  }
  return found;
}

void parse_dimension(std::string_view message, TensorInfo& info) {
  enum : uint8_t { kSize = 1, kName = 2 };
  int64_t& size = info.shape.emplace_back(kFreeDimension);
  std::string& name = info.dimension_names.emplace_back();
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kSize: size = std::max(field.integer(), kFreeDimension); break;
      case kName: name = field.bytes(); break;
      default: break;
    }
  }
}

void parse_shape(std::string_view message, TensorInfo& info) {
  enum : uint8_t { kDimension = 1 };
  info.has_rank = true;
  for (Fields field(message); field.next();) {
    if (field.number() == kDimension) parse_dimension(field.bytes(), info);
  }
}

void parse_tensor_type(std::string_view message, Declaration& declared) {
  enum : uint8_t { kElementType = 1, kShape = 2 };
  int64_t number = 0;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kElementType: number = field.integer(); break;
      case kShape: parse_shape(field.bytes(), declared.info); break;
      default: break;
    }
  }
  if (const std::optional<Type> type = element_type(number)) {
    declared.info.encoding = *type;
  } else if (number != 0) {
    declared.unsupported = describe_foreign_type(number);
  }
}

Declaration parse_declaration(std::string_view message) {
  enum : uint8_t { kName = 1, kType = 2 };
  enum : uint8_t { kTensor = 1, kSequence = 4, kOptional = 9 };  // of the type
  enum : uint8_t { kContent = 1 };                               // of an optional
  Declaration declared{
      {.name = std::string(member(message, kName).value_or("")), .has_rank = false}};
  std::string_view type = member(message, kType).value_or("");
  // An optional tensor is taken as one that is always there.
  if (const auto optional = member(type, kOptional))
    type = member(*optional, kContent).value_or("");
  if (const auto tensor = member(type, kTensor)) {
    parse_tensor_type(*tensor, declared);
  } else if (!type.empty()) {
    declared.unsupported = member(type, kSequence) ? "a sequence" : "a value that is not a tensor";
  }
  return declared;
}

class Parser {
 public:
  explicit Parser(TensorReader& tensors) : tensors_(tensors) {}

  File file(std::string_view message) {
    enum : uint8_t { kGraph = 7, kOpset = 8, kMetadata = 14, kFunction = 25 };
    File file;
    std::optional<std::string_view> main_graph;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case kGraph: main_graph = field.bytes(); break;
        case kOpset: parse_opset(field.bytes(), file.opsets); break;
        case kMetadata: file.metadata.emplace(parse_entry(field.bytes())); break;
        case kFunction: file.functions.insert(function(field.bytes())); break;
        default: break;
      }
    }
    require(main_graph && !file.opsets.empty(),
            "the ONNX file is truncated or damaged: it has no {}", main_graph ? "opset" : "graph");
    file.graph = graph(*main_graph, 0);
    return file;
  }

 private:
  std::pair<File::FunctionKey, LocalFunction> function(std::string_view message) {
    enum : uint8_t {
      kName = 1,
      kInput = 4,
      kOutput = 5,
      kNode = 7,
      kOpset = 9,
      kDomain = 10,
      kDefault = 11,
      kOverload = 13
    };
    File::FunctionKey key;
    LocalFunction function;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case kDomain: key[0] = parse_domain(field.bytes()); break;
        case kName: key[1] = field.bytes(); break;
        case kOverload: key[2] = field.bytes(); break;
        case kInput: function.inputs.push_back(field.bytes()); break;
        case kOutput: function.outputs.push_back(field.bytes()); break;
        case kNode: function.nodes.push_back(node(field.bytes(), 0)); break;
        case kOpset: parse_opset(field.bytes(), function.opsets); break;
        case kDefault: function.defaults.insert(attribute(field.bytes(), 0)); break;
        default: break;
      }
    }
    return {key, std::move(function)};
  }

  Graph graph(std::string_view message, int depth) {
    enum : uint8_t { kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kSparse = 15 };
    require(depth <= kMaxNesting, "the model's graphs nest more than {} deep", kMaxNesting);
    Graph graph;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case kNode: graph.nodes.push_back(node(field.bytes(), depth)); break;
        case kInitializer: graph.initializers.push_back(tensors_.dense(field.bytes())); break;
        case kSparse: graph.initializers.push_back(tensors_.sparse(field.bytes())); break;
        case kInput: graph.inputs.push_back(parse_declaration(field.bytes())); break;
        case kOutput: graph.outputs.push_back(parse_declaration(field.bytes())); break;
        default: break;
      }
    }
    std::set<std::string_view> initialized;
    for (const Constant& constant : graph.initializers) initialized.insert(constant.name);
    std::erase_if(graph.inputs,
                  [&](const Declaration& input) { return initialized.contains(input.info.name); });
    return graph;
  }

  Node node(std::string_view message, int depth) {
    enum : uint8_t {
      kInput = 1,
      kOutput = 2,
      kName = 3,
      kOperator = 4,
      kAttribute = 5,
      kDomain = 7,
      kOverload = 8
    };
    Node node;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case kInput: node.inputs.push_back(field.bytes()); break;
        case kOutput: node.outputs.push_back(field.bytes()); break;
        case kName: node.name = field.bytes(); break;
        case kOperator: node.op = field.bytes(); break;
        case kAttribute: node.attributes.insert(attribute(field.bytes(), depth)); break;
        case kDomain: node.domain = parse_domain(field.bytes()); break;
        case kOverload: node.overload = field.bytes(); break;
        default: break;
      }
    }
    return node;
  }

  std::pair<std::string_view, Attribute> attribute(std::string_view message, int depth) {
    enum : uint8_t {
      kName = 1,
      kReal = 2,
      kInteger = 3,
      kText = 4,
      kTensor = 5,
      kGraph = 6,
      kReals = 7,
      kIntegers = 8,
      kTexts = 9,
      kKind = 20,
      kReference = 21,
      kSparse = 22
    };
    enum : uint8_t { kOneReal = 1, kOneInteger = 2, kOneText = 3 };  // kinds
    std::string_view name;
    Attribute value;
    int64_t kind = 0;
    for (Fields field(message); field.next();) {
      switch (field.number()) {
        case kName: name = field.bytes(); break;
        case kKind: kind = field.integer(); break;
        case kReference: value.reference = field.bytes(); break;
        case kReal:
        case kReals: field.append_to(value.reals); break;
        case kInteger:
        case kIntegers: field.append_to(value.integers); break;
        case kText:
        case kTexts: value.texts.push_back(field.bytes()); break;
        case kTensor:
          value.tensor = std::make_unique<Constant>(tensors_.dense(field.bytes()));
          break;
        case kSparse:
          value.tensor = std::make_unique<Constant>(tensors_.sparse(field.bytes()));
          break;
        case kGraph: value.graph = std::make_unique<Graph>(graph(field.bytes(), depth + 1)); break;
        default: break;
      }
    }
    // Some writers leave out a value of zero.
    if (kind == kOneReal) value.reals.resize(1);
    if (kind == kOneInteger) value.integers.resize(1);
    if (kind == kOneText) value.texts.resize(1);
    return {name, std::move(value)};
  }

  TensorReader& tensors_;
};

}  // namespace

File parse_file(std::string_view bytes, TensorReader& tensors) {
  try {
    return Parser(tensors).file(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    fail("the ONNX file is truncated or damaged: a field runs past the end of what holds it");
  } catch (const protozero::exception& error) {
    fail("the ONNX file is damaged: {}", error.what());
  }
}

}  // namespace tenon::onnx
