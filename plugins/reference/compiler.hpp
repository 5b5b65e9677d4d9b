// Turns nodes into steps: closures over arrays whose addresses are known only during a run.
//
// A kernel asks for its operands in the wide type that it computes in. Where a tensor is stored
// some other way, the compiler adds steps that convert it, before and after the kernel's own.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "plugins/reference/elements.hpp"

namespace tenon::reference {

struct Frame {
  std::byte* scratch;
  const TenonRun* run;
};

// Where some bytes will be. By default nowhere, which stands for an absent input.
struct Place {
  enum Region : uint8_t { kFixed, kScratch, kInput, kOutput };

  Region region = kFixed;
  size_t position = 0;  // an offset into scratch, or which input or output
  const std::byte* fixed = nullptr;

  std::byte* address(const Frame& frame) const;
};

template <class T>
struct Array {
  Place place;

  T* address(const Frame& frame) const { return reinterpret_cast<T*>(place.address(frame)); }
};

using Bytes = Array<std::byte>;

class Step {
 public:
  virtual ~Step() = default;
  virtual void run(const Frame& frame) const = 0;
};

using Steps = std::vector<std::unique_ptr<Step>>;

class Compiler {
 public:
  explicit Compiler(const plugin::Graph& graph);

  // Nodes come in the graph's order. Ending one gives its steps, and frees the scratch that no
  // later node reads.
  void begin(int32_t node);
  Steps end();
  size_t scratch_bytes() const { return scratch_bytes_; }

  // Adds a step that calls `body` with the address of each array.
  template <class Body, class... T>
  void emit(Body body, Array<T>... arrays) {
    steps_.push_back(make_step(std::move(body), arrays...));
  }

  // Uninitialised, and the current node's alone.
  template <class T>
  Array<T> temporary(int64_t count) {
    return {reserve_temporary(count, sizeof(T))};
  }

  // An input's elements as elements.hpp widens them, not to be changed. Null if it is absent.
  template <class T>
  Array<T> read(const Tensor& input) {
    if (!input) return {};
    if (is_stored_as<T>(input)) return {stored(input).place};
    const auto wide = temporary<T>(input.count());
    copy(input, wide);
    return wide;
  }

  template <class T>
  void copy(const Tensor& input, Array<T> to) {
    emit([input](const std::byte* from, T* wide) { widen(input, from, wide); }, stored(input), to);
  }

  // Room for an output's elements, which are narrowed and clamped after the node's other steps.
  template <class T>
  Array<T> write(const Tensor& output) {
    const auto wide =
        is_stored_as<T>(output) ? Array<T>{stored(output).place} : temporary<T>(output.count());
    const auto store = [output, bounds = bounds_](const T* from, std::byte* to) {
      narrow(output, from, to, bounds);
    };
    stores_.push_back(make_step(store, wide, stored(output)));
    return wide;
  }

  // For operators that only move elements, each of element_width() bytes.
  Bytes read_elements(const Tensor& input);
  Bytes write_elements(const Tensor& output);

  // A tensor's own bytes.
  Bytes stored(const Tensor& tensor);

 private:
  template <class T>
  static bool is_stored_as(const Tensor& tensor) {
    return tensor.type() == kTypeOf<T> && tensor.quantization() == nullptr;
  }

  template <class Body, class... T>
  static std::unique_ptr<Step> make_step(Body body, Array<T>... arrays) {
    auto call = [body = std::move(body), arrays...](const Frame& frame) {
      body(arrays.address(frame)...);
    };
    struct Closure final : Step {
      explicit Closure(decltype(call)&& from) : function(std::move(from)) {}
      void run(const Frame& frame) const override { function(frame); }
      decltype(call) function;
    };
    return own(new Closure(std::move(call)));
  }
  // Spares the compiler one std::unique_ptr type for each closure.
  static std::unique_ptr<Step> own(Step* step) { return std::unique_ptr<Step>(step); }

  Place reserve(size_t bytes);
  Place reserve_temporary(int64_t count, size_t width);
  void release(size_t offset);

  plugin::Graph graph_;
  std::vector<Place> places_;       // by tensor
  std::vector<int32_t> last_uses_;  // by tensor: the last node that reads or writes it
  std::map<size_t, size_t> live_;   // scratch in use: offset -> size
  std::map<size_t, size_t> gaps_{{0, SIZE_MAX}};  // the rest of it: offset -> end
  size_t scratch_bytes_ = 0;

  int32_t node_ = 0;
  Bounds bounds_;
  std::vector<size_t> temporaries_;
  Steps steps_;
  Steps stores_;
};

// In bytes, with 4-bit elements unpacked.
inline int64_t element_width(const Tensor& tensor) { return (bit_width(tensor.type()) + 7) / 8; }

// Throws if the product is more than any memory holds.
int64_t checked_product(int64_t a, int64_t b);

}  // namespace tenon::reference
