// What a GPU's API supplies: memory, compiled kernels, and lists of dispatches to replay.
//
// Any thread may make any call, and calls may overlap, except that one recording runs on one thread
// at a time. A lost device or a failed allocation throws std::runtime_error. A device outlives all
// that it makes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tenon::gpu {

// Of every range's offset. No API asks for more.
inline constexpr size_t kRangeAlignment = 256;

struct DeviceTraits {
  std::string name;
  std::vector<std::string> all_names;  // of the API's devices, by index
  std::string identity;     // the API, the device and the driver's version: part of cache keys
  bool software = false;    // runs on the CPU
  int compute_units = 1;    // an estimate, where the API does not tell
  int max_threads = 0;      // in a work group; 128 or more
  size_t shared_bytes = 0;  // of a work group; 16 KiB or more
  size_t max_range_bytes = 0;
  size_t max_buffer_bytes = 0;
  bool stores_halves = false;  // STORE works on Storage::kHalf; the other three always do
  // Subgroups of 32 threads multiply 16x16 by 16x8 halves into float32 sums.
  bool cooperative_matrices = false;
};

// How a buffer holds elements. Kernels see floats either way; an int32 travels as a float's bits.
enum class Storage : uint8_t { kFloat, kHalf };

constexpr size_t element_bytes(Storage storage) { return storage == Storage::kHalf ? 2 : 4; }

// A kernel in the dialect of kernels/README.md. The device puts its own definition of the dialect
// and the declarations before the text, and an entry point after it.
struct KernelSource {
  struct Binding {
    std::string name;
    Storage storage = Storage::kFloat;
    bool written = false;  // and then never read
  };
  struct Parameter {
    std::string name;
    bool real = false;  // float, not int
  };
  struct SharedArray {
    std::string type;
    std::string name;
    int count = 0;
  };

  std::string name;  // an identifier, for messages and debuggers
  int threads = 0;   // in a work group
  bool cooperative_matrices = false;
  std::vector<Binding> bindings;
  std::vector<Parameter> parameters;  // at least one, at most 256
  std::vector<SharedArray> shared;
  std::string text;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
};

enum class Role : uint8_t {
  kConstant,  // filled once; a model has hundreds, most of them small
  kWorking,   // kernels alone touch it
  kInput,     // the host writes it before a run, and kernels may read it many times
  kOutput,    // kernels write it and never read it, and the host reads it after a run
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  // Where the host writes an input or reads an output, for as long as the buffer lives.
  virtual std::byte* host() const = 0;
};

struct Range {
  const Buffer* buffer = nullptr;
  size_t offset = 0;
  size_t bytes = 0;  // a multiple of 16, not 0
};

struct Dispatch {
  const Kernel* kernel = nullptr;
  int32_t groups = 0;                // any positive number, whatever the API's limit on an axis
  std::vector<Range> ranges;         // one for each binding
  std::vector<uint32_t> parameters;  // the bits of each
  // Begins once all before it have ended. Otherwise it may overlap those since the last that waits.
  bool waits = true;
};

// One run's work. Its kernels and buffers outlive the recording, and other recordings may use them.
struct Commands {
  Range input;   // from the start of a kInput buffer; or no buffer
  Range output;  // from the start of a kOutput buffer; or no buffer
  std::vector<Dispatch> dispatches;
  bool timed = false;  // then every dispatch waits
};

class Recording {
 public:
  virtual ~Recording() = default;
  // Uploads the input, dispatches, downloads the output, and waits.
  virtual void run() = 0;
  // If timed: what each dispatch took in the last run, by the device's clock.
  virtual std::vector<double> seconds() const = 0;
};

class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceTraits& traits() const = 0;
  // Through the disk cache. The caller keeps kernels, and asks for each source once.
  virtual std::unique_ptr<Kernel> compile(const KernelSource& source) = 0;
  // Of any role but kConstant.
  virtual std::unique_ptr<Buffer> allocate(Role role, size_t bytes) = 0;
  virtual std::unique_ptr<Buffer> constant(std::span<const std::byte> contents) = 0;
  virtual std::unique_ptr<Recording> record(Commands commands) = 0;
};

}  // namespace tenon::gpu
