// What every function of tenon.h does at the boundary: check pointers, convert, and catch.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <type_traits>

#include <tenon/tenon.h>
#include <tenon/tenon.hpp>

struct TenonConfig : tenon::Config {};
struct TenonRuntime : tenon::Runtime {};
struct TenonModel : tenon::Model {};

namespace tenon::c_api {

// Makes the exception in flight this thread's last error.
void note_failure() noexcept;

// Gives what `body` does, or TENON_OK if that is nothing; and on failure null, -1 or TENON_FAILED.
template <class Body>
auto guarded(const Body& body) noexcept {
  using Result = decltype(body());
  try {
    if constexpr (std::is_void_v<Result>) {
      body();
      return TENON_OK;
    } else {
      return body();
    }
  } catch (...) {
    note_failure();
    if constexpr (std::is_void_v<Result>) {
      return TENON_FAILED;
    } else if constexpr (std::is_pointer_v<Result>) {
      return Result{nullptr};
    } else {
      return Result{-1};
    }
  }
}

template <class T>
T* given(T* pointer, const char* role) {
  if (pointer == nullptr) throw Error(std::string(role) + " is null");
  return pointer;
}

template <class T>
std::span<T> given(T* first, int64_t count, const char* role) {
  if (count < 0) throw Error(std::string(role) + " has a negative count");
  return {count == 0 ? first : given(first, role), static_cast<size_t>(count)};
}

template <class Items>
int32_t count_of(const Items& items) {
  return static_cast<int32_t>(items.size());
}

template <class Items>
auto& item_at(Items& items, int32_t index) {
  if (index < 0 || index >= count_of(items)) {
    throw Error("there is no index " + std::to_string(index) + " among " +
                std::to_string(items.size()));
  }
  return items[index];
}

// These refer to their argument's memory.
TensorView from_c(const TenonView& view);
TenonView to_c(const TensorView& view);
TenonInfo to_c(const char* name, const Encoding& encoding, const Shape& shape);
TenonInfo to_c(const TensorInfo& info);

TensorInfo from_c(const TenonInfo& info);
Type checked(TenonType type);

}  // namespace tenon::c_api
