// Memory for weights and activations.
#pragma once

#include <cstddef>

namespace tenon {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

constexpr size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Zeroed bytes, aligned to TENON_ALIGNMENT. Each whole kHugePageBytes of them is a transparent huge
// page where the system allows, and large blocks go back to the system when freed.
class Pages {
 public:
  // Throws Error if the system refuses.
  explicit Pages(size_t bytes);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  size_t size_;
  std::byte* data_;
};

// Gives the system back the pages of the process's heap that hold nothing.
void trim_heap();

}  // namespace tenon
