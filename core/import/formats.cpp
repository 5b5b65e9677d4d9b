#include <tenon/formats.hpp>

#include "core/import/onnx/onnx.hpp"
#include "core/import/tflite/tflite.hpp"

namespace tenon {

std::map<std::string, std::vector<std::string>> supported_operators() {
  return {{"onnx", onnx::supported_operators()}, {"tflite", tflite::operator_names()}};
}

}  // namespace tenon
