#pragma once

#include <future>
#include <memory>

namespace tenon::nnapi {

// The end of an execution, or the signal of a fence. Copies share it.
class Event {
 public:
  explicit Event(std::shared_future<int> result) : result_(std::move(result)) {}
  // On a duplicate of the descriptor, which signals by becoming readable.
  static Event from_fence(int descriptor);

  // Gives the API's result code.
  int wait() const { return result_.get(); }
  bool is_fence() const { return fence_ != nullptr; }
  // For the caller to close. Throws unless this is a fence's.
  int duplicate_fence() const;

 private:
  std::shared_future<int> result_;
  std::shared_ptr<const int> fence_;
};

}  // namespace tenon::nnapi
