// Bytes by key in a folder that any number of processes may share.
//
// An entry is one file: a checksum of all that follows, the key's size, the key, and the value. It
// appears whole, by a rename, and is used only if its checksum and its key both match.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include <tenon/config.hpp>

namespace tenon {

// Any thread may call any method. A cache that cannot be used only costs time, so none throws
// Error.
class DiskCache {
 public:
  // Touches nothing yet. `config` must outlive it.
  explicit DiskCache(const Config& config);

  // Calls `read` if there is an entry.
  bool load(std::string_view key, const std::function<void(std::string_view)>& read) const;
  void store(std::string_view key, std::string_view value);

 private:
  std::filesystem::path file_of(std::string_view key) const;
  void write(const std::filesystem::path& file, std::string_view contents) const;
  void evict();

  const Config* config_;
  std::filesystem::path folder_;  // empty if there is no cache
  std::mutex mutex_;
  std::optional<uint64_t> bytes_;  // as last counted, plus what this process has stored since
  bool has_warned_ = false;
};

}  // namespace tenon
