// A file's bytes, mapped read-only.
#pragma once

#include <cerrno>
#include <cstddef>
#include <fcntl.h>
#include <filesystem>
#include <span>
#include <string>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

#include <tenon/tensor.hpp>

namespace tenon {

class MappedFile {
 public:
  // Throws an Error that names the path and the cause.
  explicit MappedFile(const std::filesystem::path& path) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const std::string failure = descriptor < 0 ? last_error() : map(descriptor);
    if (descriptor >= 0) close(descriptor);
    if (!failure.empty()) throw Error("cannot read " + path.string() + ": " + failure);
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (size_ != 0) munmap(start_, size_);
  }

  // Starts on a page.
  std::span<const std::byte> bytes() const { return {static_cast<std::byte*>(start_), size_}; }

  // Takes the pages out of the process's resident set. They come back when next read.
  void drop_resident_pages() const {
    if (size_ != 0) madvise(start_, size_, MADV_DONTNEED);
  }

 private:
  static std::string last_error() { return std::generic_category().message(errno); }

  // Returns why it failed, or "".
  std::string map(int descriptor) {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) return last_error();
    if (S_ISDIR(status.st_mode)) return "it is a folder";
    if (!S_ISREG(status.st_mode)) return "it is not a regular file";
    if (status.st_size == 0) return "";
    start_ = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start_ == MAP_FAILED) return last_error();
    size_ = status.st_size;
    return "";
  }

  void* start_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tenon
