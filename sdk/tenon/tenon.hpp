// Tenon's C++ SDK. Every failure throws tenon::Error.
//
//   tenon::Session session(tenon::Runtime(), tenon::Model::load("model.tflite"));
//   std::vector<tenon::Tensor> outputs = session.run({input});
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/config.hpp>
#include <tenon/plan.hpp>
#include <tenon/recipe.hpp>
#include <tenon/tensor.hpp>

namespace tenon {

TENON_API std::string_view version();

// The path of a library that ships with Tenon, such as "cpu_x86".
TENON_API std::filesystem::path library_path(std::string_view name);

struct BackendInfo {
  std::string name;
  std::filesystem::path path;  // empty if it is linked statically
  bool available = false;
  std::string reason;  // why it is not available

  // The rest is as the opened plugin declares it, in TenonProperties.
  std::string device;
  std::vector<std::string> devices;
  double float_tolerance = 0;
  int code_tolerance = 0;
  std::vector<std::string> custom_operators;
  bool has_memory = false;  // whether Runtime::allocate() can use it
};

class Model;

// Loaded plugins and worker threads. Copies share them.
class TENON_API Runtime {
 public:
  // Opens the backends that `config` chooses, and no others.
  explicit Runtime(const Config& config = {});

  int threads() const;
  // The backends in use, in order of preference, and then those that only overrides name.
  std::vector<BackendInfo> chosen() const;
  // Every plugin found. It opens each one that was not chosen, which may be slow.
  std::vector<BackendInfo> backends() const;

  // Uninitialised, in the memory of a chosen backend. As a run's input or output it stays there if
  // only that backend uses it and the plan is complete, and is otherwise copied as needed.
  Tensor allocate(std::string_view backend, Type type, Shape shape) const;

  // Asks the backends about each node, and compiles nothing. A node that none takes is not an
  // error here: its backend is "".
  Plan survey(const Model& model, const std::vector<Shape>& input_shapes,
              std::string_view signature = "") const;

  struct TENON_INTERNAL State;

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

  struct TENON_INTERNAL State;

 private:
  friend class Runtime;
  friend class Session;
  std::shared_ptr<State> state_;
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
  // Writes into the caller's own memory, and throws if an output has another type or shape, is not
  // aligned or overlaps another. It allocates nothing at a known shape.
  void run_into(std::span<const TensorView> inputs, std::span<const Tensor> outputs,
                std::string_view signature = "") const;

  // Plans ahead of a run with these input shapes, and explains the plan.
  Plan prepare(const std::vector<Shape>& input_shapes, std::string_view signature = "") const;
  // Runs once and says where the time went.
  std::vector<Span> profile(const std::vector<TensorView>& inputs,
                            std::string_view signature = "") const;
  // Runs once, and slowly: each node is also compiled and run alone on its backend, on the results
  // of those before it, and then shown to `visit`.
  void trace(const std::vector<TensorView>& inputs,
             const std::function<void(const TracedNode&)>& visit,
             std::string_view signature = "") const;
  void reset_state() const;
  // Frees working memory and the plans that no other session is using. State is kept.
  void release_memory() const;

  struct TENON_INTERNAL State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace tenon
