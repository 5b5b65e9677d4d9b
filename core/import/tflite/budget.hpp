#pragma once

#include <cstddef>
#include <cstdint>

#include <tenon/tensor.hpp>

namespace tenon::tflite {

// The memory that importing one file may take. Parts of a flatbuffer can be referred to many times,
// subgraphs can call each other, and sparse tensors and variables expand, so a small file could ask
// for any amount.
class Budget {
 public:
  explicit Budget(size_t file_bytes) : left_((uint64_t{256} << 20) + uint64_t{64} * file_bytes) {}

  void spend(uint64_t bytes) {
    if (bytes > left_) {
      throw Error("the model expands to more than the limit of 256 MiB plus 64 times its size");
    }
    left_ -= bytes;
  }

 private:
  uint64_t left_;
};

}  // namespace tenon::tflite
