// Work in a child process, so that its crash or hang is only news.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tenon::conformance {

// From 1 to 255 fields, without zero bytes.
using Message = std::vector<std::string>;
// Any threads may call it at once.
using Send = std::function<void(const Message&)>;

struct Ending {
  enum class Kind : uint8_t { kExited, kCrashed, kHung, kStopped };

  Kind kind = Kind::kExited;
  std::string text;  // as "crashed (Aborted)"
};

// Forks, so the caller must have no other thread. What the child prints goes to standard error.
// It is killed after `patience` seconds without a message, or when receive() gives false.
Ending isolate(const std::function<void(const Send&)>& work,
               const std::function<bool(const Message&)>& receive, double patience);

}  // namespace tenon::conformance
