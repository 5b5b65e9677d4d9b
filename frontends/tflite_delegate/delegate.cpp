// The delegate that LiteRT loads, and the callbacks through which it is driven.
#include <cstdio>
#include <fmt/format.h>
#include <fstream>
#include <memory>
#include <mutex>

#include "frontends/tflite_delegate/kernel.hpp"
#include "frontends/tflite_delegate/settings.hpp"

namespace tenon::delegate {
namespace {

using litert::Context;
using litert::Status;

// No exception may reach LiteRT.
template <class Body>
Status reporting_errors(Context* context, const Body& body) {
  try {
    body();
    return Status::kOk;
  } catch (const std::exception& error) {
    context->report_error(context, "Tenon: %s\n", error.what());
    return Status::kError;
  }
}

// One may serve several interpreters, on any threads.
class Delegate {
 public:
  explicit Delegate(Settings settings) : settings_(std::move(settings)) {
    runtime_for(1);
    write_report();
  }

  litert::Delegate* handle() { return &handle_; }
  static Delegate* from(const litert::Delegate* handle) {
    return static_cast<Delegate*>(handle->data);
  }

 private:
  // Tenon has as many threads as the interpreter, unless the settings say otherwise.
  const Runtime& runtime_for(int interpreter_threads) {
    Config config = settings_.config;
    if (config.threads == 0) config.threads = std::max(interpreter_threads, 1);
    return runtimes_.try_emplace(config.threads, config).first->second;
  }

  // LiteRT calls this once for each subgraph, and create_kernel() from within replace_nodes().
  void take_nodes(Context& context) {
    const std::lock_guard lock(mutex_);
    Claim claim(read_host_graph(context));
    claim.narrow_to(runtime_for(context.threads));
    const std::vector<int> nodes = claim.taken();
    taken_ += nodes.size();
    std::ranges::move(claim.refusals(), std::back_inserter(refusals_));
    write_report();

    constexpr litert::Registration kKernel{.create = create_kernel,
                                           .destroy = destroy_kernel,
                                           .prepare = call_kernel<&Kernel::prepare>,
                                           .invoke = call_kernel<&Kernel::invoke>,
                                           .custom_name = "Tenon",
                                           .version = 1};
    const std::unique_ptr<litert::Ints, decltype(&std::free)> list(litert::new_ints(nodes),
                                                                   &std::free);
    claim_ = &claim;
    const Status status = context.replace_nodes(&context, kKernel, list.get(), &handle_);
    claim_ = nullptr;
    if (status != Status::kOk) throw Error("LiteRT did not hand over the nodes");
  }

  void write_report() const {
    if (settings_.report.empty()) return;
    std::ofstream file(settings_.report);
    file << fmt::format("took {} of {} nodes\n", taken_, taken_ + refusals_.size());
    for (const std::string& refusal : refusals_) file << "left " << refusal << '\n';
    if (!file.flush()) throw Error("cannot write the report " + settings_.report.string());
  }

  static Status prepare(Context* context, litert::Delegate* handle) {
    return reporting_errors(context, [&] { from(handle)->take_nodes(*context); });
  }

  static void* create_kernel(Context* context, const litert::NodeSubset* subset, size_t /*size*/) {
    Delegate& self = *from(subset->delegate);
    std::unique_ptr<Kernel> kernel;
    reporting_errors(context, [&] {
      kernel = std::make_unique<Kernel>(
          self.runtime_for(context->threads),
          self.claim_->cut(litert::items(subset->nodes), litert::items(subset->outputs)));
    });
    return kernel.release();
  }

  static void destroy_kernel(Context* /*context*/, void* kernel) {
    delete static_cast<Kernel*>(kernel);
  }

  template <void (Kernel::*kMethod)(Context&)>
  static Status call_kernel(Context* context, litert::Node* node) {
    return reporting_errors(context, [&] {
      if (node->kernel == nullptr) throw Error("these nodes could not be made into a model");
      (static_cast<Kernel*>(node->kernel)->*kMethod)(*context);
    });
  }

  // Tenon works out the shapes itself. LiteRT could not, for a custom operator that it lacks.
  litert::Delegate handle_{
      .data = this, .prepare = prepare, .flags = litert::kAllowsDynamicTensors};
  Settings settings_;
  std::mutex mutex_;
  std::map<int, Runtime> runtimes_;  // by thread count
  const Claim* claim_ = nullptr;
  size_t taken_ = 0;
  std::vector<std::string> refusals_;
};

}  // namespace

extern "C" TENON_API litert::Delegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, size_t count,
    void (*report_error)(const char*)) {
  try {
    std::map<std::string, std::string> options;
    for (size_t i = 0; i < count; ++i) options[keys[i]] = values[i];
    return (new Delegate(read_settings(options)))->handle();
  } catch (const std::exception& error) {
    if (report_error != nullptr) {
      report_error(error.what());
    } else {  // as from TfLiteExternalDelegateCreate()
      std::fprintf(stderr, "Tenon: %s\n", error.what());
    }
    return nullptr;
  }
}

extern "C" TENON_API void tflite_plugin_destroy_delegate(const litert::Delegate* handle) {
  if (handle != nullptr) delete Delegate::from(handle);
}

}  // namespace tenon::delegate
