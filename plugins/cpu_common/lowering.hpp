// Turns a partition's nodes into stages, and decides where each tensor lives.
//
// A tensor is put where its readers want it when that saves a copy: inside the concatenation or the
// padded tensor that it becomes part of, or in the caller's output buffer.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plugins/cpu_common/elements.hpp"
#include "plugins/cpu_common/machine.hpp"
#include "plugins/cpu_common/stage.hpp"

namespace tenon::cpu {

struct Buffer {
  enum class Kind : uint8_t { kInternal, kInput, kOutput, kFixed };

  Kind kind = Kind::kInternal;
  size_t bytes = 0;
  int32_t position = 0;             // among the partition's inputs or outputs
  const std::byte* data = nullptr;  // if fixed
};

// Stages in dependency order, and the buffers between them.
struct Pipeline {
  std::vector<Stage> stages;
  std::vector<Buffer> buffers;
  std::vector<std::vector<std::byte>> tables;  // behind some of the fixed buffers
};

// What a stage can write.
enum class Stores : uint8_t {
  kStrided,     // the working format, at any pixel stride
  kDense,       // the working format
  kOrFloats,    // the working format at any pixel stride, or codes as centred floats
  kAnyStorage,  // any of those, or the native format
};

class Lowering {
 public:
  // Lowers every node.
  static Pipeline lower(const plugin::Graph& graph, const Machine& machine, const Tuning& tuning);

  const plugin::Graph& graph;
  const Machine& machine;
  const Tuning& tuning;

  // The set that suits the current node.
  const KernelSet& kernels() const { return *kernels_; }

  // A tensor that is constant, an input, or already computed. Each may add a conversion stage, so
  // ask before adding the stage that reads it.
  Map input(const Tensor& tensor);
  Map dense_input(const Tensor& tensor) { return dense(input(tensor)); }
  // In the working or the native format, whichever is at hand.
  Map any_input(const Tensor& tensor);
  // Dense, in the native format.
  Map native_input(const Tensor& tensor);
  // Reals as they are, and 8-bit codes as centred floats.
  Map float_input(const Tensor& tensor);
  bool is_available(const Tensor& tensor) const;
  // Whether it comes from a ReLU, and so probably holds many words of zeros.
  bool is_rectified(const Tensor& tensor) const;

  // Where the stage about to be added must write a tensor.
  Map output(const Tensor& tensor, Stores stores = Stores::kStrided);
  // Makes a tensor a view of memory that other stages write.
  void alias(const Tensor& tensor, const Map& map);

  Map temporary(Extent extent, Format format);
  // On bytes that outlive the program, or that it takes.
  Map fixed(Extent extent, Format format, const std::byte* data);
  Map table(Extent extent, Format format, std::vector<std::byte> data);
  Map dense(const Map& map);

  // The node that alone reads a tensor, if the caller does not want the tensor too.
  std::optional<int32_t> sole_reader(const Tensor& tensor) const;
  // Marks a node as computed by the stage about to be added.
  void absorb(int32_t node) { absorbed_[node] = true; }

  // Names the stage for its kind and the current node.
  void add(const std::string& kind, Stage stage);

 private:
  struct Place {
    std::optional<Map> planned;  // chosen before the tensor is computed
    std::optional<Map> working;
    std::optional<Map> native;
    std::optional<Map> floats;  // centred codes
    std::vector<int32_t> readers;
    int32_t output_position = -1;
    bool rectified = false;
    // The first node that sets the tensor among other channels, and where.
    int32_t joined_by = -1;
    int64_t first_channel = 0;
  };

  Lowering(const plugin::Graph& graph, const Machine& machine, const Tuning& tuning);

  void note_join(int32_t index);
  Map add_buffer(Extent extent, Format format, Buffer buffer);
  Map caller_output(const Tensor& tensor);
  Map plan_place(const Tensor& tensor, int depth);
  Map constant(const Tensor& tensor);
  void deliver(const Tensor& tensor);

  const KernelSet* kernels_;
  Pipeline pipeline_;
  std::vector<Place> places_;
  std::vector<bool> absorbed_;
  std::vector<Tensor> undelivered_;
  const char* node_name_ = "";
};

}  // namespace tenon::cpu
