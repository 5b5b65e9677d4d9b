// Reading what C functions give back, without trusting it.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <tenon/tensor.hpp>

namespace tenon {

// Whether or not it was terminated.
inline std::string text_of(const TenonReason& reason) {
  const std::string_view text(reason.text, strnlen(reason.text, sizeof reason.text));
  return std::string(text.empty() ? "no reason given" : text);
}

// Receives the outputs of a shape rule.
class ShapeCollector {
 public:
  ShapeCollector() = default;
  ShapeCollector(const ShapeCollector&) = delete;
  ShapeCollector& operator=(const ShapeCollector&) = delete;

  const TenonShapes* abi() const { return &abi_; }

  std::vector<TensorInfo> take() {
    if (!are_valid_) throw Error("a shape rule gave an output an invalid type or rank");
    return std::move(outputs_);
  }

 private:
  static void add_output(void* context, TenonType type, int32_t rank, const int64_t* dims) {
    ShapeCollector& self = *static_cast<ShapeCollector*>(context);
    self.are_valid_ &=
        rank >= 0 && rank <= TENON_MAX_RANK && static_cast<uint32_t>(type) <= TENON_BOOL;
    if (self.are_valid_) self.outputs_.push_back({"", type, {dims, dims + rank}});
  }

  TenonShapes abi_{sizeof abi_, this, add_output};
  std::vector<TensorInfo> outputs_;
  bool are_valid_ = true;
};

}  // namespace tenon
