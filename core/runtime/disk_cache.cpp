#include "core/runtime/disk_cache.hpp"

#define XXH_INLINE_ALL

#include <algorithm>
#include <cstdlib>
#include <fmt/core.h>
#include <fstream>
#include <random>
#include <utility>
#include <xxhash.h>

#include "core/import/mapped_file.hpp"
#include "core/runtime/log.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// Only such files are ever removed, whatever else the folder holds.
constexpr std::string_view kExtension = ".tenon-cache";
constexpr size_t kDigestSize = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string heading(std::string_view key) { return fmt::format("{} {}", key.size(), key); }

fs::path absolute_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && value[0] == '/' ? value : fs::path();
}

fs::path folder_of(const Config& config) {
  if (config.cache_dir)
    return config.cache_dir->empty() ? fs::path() : fs::absolute(*config.cache_dir);
  if (const fs::path base = absolute_variable("XDG_CACHE_HOME"); !base.empty())
    return base / "tenon";
  const fs::path home = absolute_variable("HOME");
  return home.empty() ? home : home / ".cache" / "tenon";
}

}  // namespace

DiskCache::DiskCache(const Config& config) : config_(&config), folder_(folder_of(config)) {}

fs::path DiskCache::file_of(std::string_view key) const {
  return folder_ / digest(key).append(kExtension);
}

bool DiskCache::load(std::string_view key,
                     const std::function<void(std::string_view)>& read) const {
  if (folder_.empty()) return false;
  const fs::path path = file_of(key);
  std::optional<MappedFile> file;
  try {
    file.emplace(path);
  } catch (const Error&) {
    return false;
  }
  const std::string_view contents(reinterpret_cast<const char*>(file->bytes().data()),
                                  file->bytes().size());
  const std::string_view checked = contents.substr(std::min(kDigestSize, contents.size()));
  const std::string expected = heading(key);
  if (!checked.starts_with(expected) || !contents.starts_with(digest(checked))) return false;

  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  read(checked.substr(expected.size()));
  return true;
}

void DiskCache::store(std::string_view key, std::string_view value) {
  if (folder_.empty()) return;
  std::string contents = std::string(kDigestSize, ' ').append(heading(key)).append(value);
  if (contents.size() > config_->cache_bytes) return;
  contents.replace(0, kDigestSize, digest(std::string_view(contents).substr(kDigestSize)));

  const std::lock_guard lock(mutex_);
  try {
    write(file_of(key), contents);
    if (bytes_) *bytes_ += contents.size();
    if (!bytes_ || *bytes_ > config_->cache_bytes) evict();
  } catch (const std::system_error& error) {
    if (std::exchange(has_warned_, true)) return;
    log(*config_, TENON_LOG_WARNING,
        fmt::format("cannot write to the cache in {}: {}", folder_.string(),
                    error.code().message()));
  }
}

void DiskCache::write(const fs::path& file, std::string_view contents) const {
  // Entries may be code that a plugin will run, or a private model's weights.
  if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
  std::random_device random;
  const fs::path draft = folder_ / fmt::format("draft-{:x}-{:x}{}", random(), random(), kExtension);
  std::ofstream stream(draft, std::ios::binary);
  stream << contents;
  stream.close();
  std::error_code failure;
  if (stream) {
    fs::rename(draft, file, failure);
  } else {
    failure.assign(errno, std::generic_category());
  }
  if (!failure) return;
  fs::remove(draft);
  throw std::system_error(failure);
}

// Other processes add and remove files meanwhile.
void DiskCache::evict() {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code gone;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    if (file.path().extension() != kExtension) continue;
    Entry entry{file.last_write_time(gone), file.file_size(gone), file.path()};
    if (!gone) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  bytes_ = 0;
  for (const Entry& entry : entries) {
    if (*bytes_ + entry.bytes <= config_->cache_bytes) {
      *bytes_ += entry.bytes;
    } else {
      fs::remove(entry.path, gone);
    }
  }
}

}  // namespace tenon
