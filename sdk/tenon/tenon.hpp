// Tenon's C++ SDK. Every failure throws tenon::Error.
//
//   tenon::Session session(tenon::Runtime(), tenon::Model::load("model.tflite"));
//   std::vector<tenon::Tensor> outputs = session.run({input});
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/recipe.hpp>
#include <tenon/tensor.hpp>

namespace tenon {

TENON_API std::string_view version();

// The path of a library that ships with Tenon, such as "cpu_x86".
TENON_API std::filesystem::path library_path(std::string_view name);

struct Config {
  // In order of preference, and exact. Empty means this machine's CPU plugin, then "reference".
  std::vector<std::string> backends;
  // 0 means as many as the process's affinity and CPU quota allow.
  int threads = 0;
  // Libraries to load besides the bundled ones.
  std::vector<std::filesystem::path> plugins;
  // backend -> key -> value
  std::map<std::string, std::map<std::string, std::string>> options;
};

struct BackendInfo {
  std::string name;
  std::filesystem::path path;
  bool available = false;
  std::string reason;  // why it is not available
};

// Loaded plugins and worker threads. Copies share them.
class TENON_API Runtime {
 public:
  explicit Runtime(const Config& config = {});

  int threads() const;
  // Every plugin found, whether chosen or not.
  std::vector<BackendInfo> backends() const;

  struct State;

 private:
  friend class Session;
  std::shared_ptr<State> state_;
};

struct Signature {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

// An immutable network. Copies, and sessions, share its weights.
class TENON_API Model {
 public:
  // A .tflite or .onnx file, told apart by content. The file is mapped, and must not change.
  static Model load(const std::filesystem::path& path);
  static Model from_bytes(std::vector<std::byte> bytes);
  // A graph in code. `body` is called for each new set of input shapes.
  static Model build(std::vector<TensorInfo> inputs, std::vector<std::string> output_names,
                     Lowering body);
  explicit Model(Recipe recipe);

  const std::string& format() const;
  // The first is the default.
  const std::vector<Signature>& signatures() const;
  const std::map<std::string, std::string>& metadata() const;
  // How often the file uses each of its operators.
  std::map<std::string, int64_t> operators() const;

  struct State;

 private:
  friend class Session;
  std::shared_ptr<State> state_;
};

struct PlannedNode {
  std::string name;
  std::string op;  // Tenon's operator, as "conv" or "binary.add"
  std::vector<Shape> output_shapes;
  std::string backend;
  int partition = 0;
  std::map<std::string, std::string> refusals;  // backend -> reason
};

struct Plan {
  std::vector<PlannedNode> nodes;
  size_t arena_bytes = 0;
  // False if later steps depend on a run's data, and so are planned during that run.
  bool complete = true;
};

// A stretch of one worker's time. Times count from the start of the run.
struct Span {
  std::string name;
  std::string backend;
  int worker = 0;
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t multiply_accumulates = 0;
  int64_t bytes_moved = 0;
};

struct SessionOptions {
  // Named tensors of the model to give in place of the default signature's outputs.
  std::vector<std::string> outputs;
};

// Runs a model. Any threads may call it at once: runs are parallel unless the model has state.
// Wherever a signature is named, "" means the default.
class TENON_API Session {
 public:
  // If the model's input shapes are fixed, plans for them, and so refuses here what cannot run.
  Session(const Runtime& runtime, const Model& model, const SessionOptions& options = {});

  const std::vector<TensorInfo>& inputs(std::string_view signature = "") const;
  const std::vector<TensorInfo>& outputs(std::string_view signature = "") const;

  // Inputs are in the signature's order, and are used in place.
  std::vector<Tensor> run(const std::vector<TensorView>& inputs,
                          std::string_view signature = "") const;
  // Writes in place into each of `outputs` that has the right type and shape, and replaces the
  // others. So from its second call at the same shapes, it allocates nothing.
  void run(std::span<const TensorView> inputs, std::vector<Tensor>& outputs,
           std::string_view signature = "") const;

  // Plans ahead of a run with these input shapes, and explains the plan.
  Plan prepare(const std::vector<Shape>& input_shapes, std::string_view signature = "") const;
  // Runs once and says where the time went.
  std::vector<Span> profile(const std::vector<TensorView>& inputs,
                            std::string_view signature = "") const;
  void reset_state() const;
  // Frees working memory and the plans that no other session is using. State is kept.
  void release_memory() const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace tenon
