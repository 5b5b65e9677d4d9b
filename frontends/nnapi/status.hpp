// NNAPI's result codes, and the exception that carries one to the API's edge.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <tenon/tensor.hpp>

namespace tenon::nnapi {

// Numbered as in the API.
enum class Status : uint8_t {
  kOk = 0,
  kOutOfMemory = 1,
  kUnexpectedNull = 3,
  kBadData = 4,
  kOperationFailed = 5,
  kBadState = 6,
  kUnmappable = 7,
  kOutputTooSmall = 8,
  kMissedDeadline = 10,
};

struct Failure : Error {
  Failure(Status code, const std::string& cause) : Error(cause), status(code) {}

  Status status;
};

// Throws `rule` unless it holds.
inline void require(bool holds, std::string_view rule, Status status = Status::kBadData) {
  if (!holds) throw Failure(status, std::string(rule));
}
inline void require_state(bool holds, std::string_view rule) {
  require(holds, rule, Status::kBadState);
}

template <class T>
T& not_null(T* pointer) {
  if (pointer == nullptr) throw Failure(Status::kUnexpectedNull, "a pointer is null");
  return *pointer;
}

template <class T>
std::span<T> array_of(T* first, uint32_t count) {
  return {count == 0 ? first : &not_null(first), count};
}

// Throws unless there is such an item.
template <class Items>
auto& item(Items& items, int64_t index) {
  require(index >= 0 && index < std::ssize(items), "an index is out of range");
  return items[index];
}

// Gives the API's result code, for which a plain Error is bad data. The API has no place for a
// failure's cause, so that goes to standard error.
int result_of(const std::function<void()>& body);

}  // namespace tenon::nnapi
