#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "frontends/nnapi/compilation.hpp"
#include "frontends/nnapi/event.hpp"
#include "frontends/nnapi/memory.hpp"

namespace tenon::nnapi {

inline constexpr std::chrono::nanoseconds kDefaultLoopTimeout = std::chrono::seconds(2);
inline constexpr std::chrono::nanoseconds kLongestLoopTimeout = std::chrono::seconds(15);

// Where an input's or output's elements are: in the caller's buffer, or in a Memory.
struct Location {
  const void* buffer = nullptr;  // null, without a Memory, omits the operand
  const Memory* memory = nullptr;
  size_t offset = 0;
  size_t length = 0;
};

// Runs a compilation in place on the caller's buffers.
class Execution {
 public:
  explicit Execution(const Compilation& compilation);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // `type` may be null, or give dimensions that the model leaves open.
  void set_input(int32_t index, const OperandDescription* type, const Location& location);
  void set_output(int32_t index, const OperandDescription* type, const Location& location);
  void set_reusable(bool reusable);
  void allow_padding(bool allowed);
  void measure_timing(bool measured);
  void set_loop_timeout(uint64_t nanoseconds);
  // Throws unless a setting that the API allows only on one device may be made now.
  void require_device_setting() const;

  void compute();
  // Computes on another thread, once the dependencies have succeeded.
  Event start(std::vector<Event> dependencies);

  bool belongs_to(const Compilation* compilation) const { return compilation == compilation_; }
  bool has_one_device() const { return has_one_device_; }
  bool has_known_output_shapes() const;

  struct OutputShape {
    std::span<const int64_t> sizes;
    bool fits = false;  // its buffer
  };
  // These two tell of the last computation.
  OutputShape output_shape(int32_t index) const;
  // UINT64_MAX if it was not measured.
  uint64_t nanoseconds() const;

 private:
  enum class Phase : uint8_t { kPreparing, kComputing, kCompleted };

  struct Argument {
    OperandType type;
    bool is_set = false;
    std::span<std::byte> bytes;  // null if omitted
    std::shared_ptr<void> storage;
  };

  void require_preparing() const;
  void require_completed() const;
  void bind(Argument& argument, Access access, const OperandDescription* type,
            const Location& location) const;
  void begin();
  void connect();
  void run(std::span<const Event> dependencies);
  void deliver_outputs();
  bool fits(size_t output) const;

  const Compilation* compilation_;
  Session session_;
  bool has_one_device_;
  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  bool is_reusable_ = false;
  bool allows_padding_ = false;
  bool measures_timing_ = false;
  int64_t loop_timeout_ = kDefaultLoopTimeout.count();

  std::atomic<Phase> phase_ = Phase::kPreparing;
  std::vector<TensorView> views_;
  std::vector<Tensor> results_;
  bool is_connected_ = false;
  bool has_results_ = false;
  uint64_t nanoseconds_ = UINT64_MAX;
  std::shared_future<int> under_way_;
};

}  // namespace tenon::nnapi
