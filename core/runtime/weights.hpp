// A model's weights, as written and as packed.
#pragma once

#include <atomic>
#include <memory>

#include "core/graph/constants.hpp"
#include "core/import/mapped_file.hpp"
#include "core/runtime/weight_cache.hpp"

namespace tenon {

class Weights {
 public:
  // As plugins pack their own copy of the weights, the file's need not stay in memory. Those that
  // are used in place have to be read back, so this waits until a good share has been packed.
  void shed_file_pages() {
    constexpr size_t kShares = 16;
    const size_t packed = cache.bytes_filled();
    if (!file || packed <= packed_when_shed_ + file->bytes().size() / kShares) return;
    packed_when_shed_ = packed;
    file->drop_resident_pages();
  }

  // The model's bytes, which its recipe points into: one of these, or neither.
  std::shared_ptr<const MappedFile> file;
  std::shared_ptr<const void> copied_bytes;

  graph::ConstantStore constants;
  WeightCache cache;

 private:
  std::atomic<size_t> packed_when_shed_ = 0;
};

}  // namespace tenon
