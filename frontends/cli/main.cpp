// The `tenon` command. It exits with 1 when it refuses an input, and with 2 on bad usage.
#include <CLI/CLI.hpp>
#include <cstdio>

#include <tenon/tenon.hpp>

#include "frontends/cli/commands.hpp"
#include "frontends/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr int kRefused = 1;
constexpr int kBadUsage = 2;

// Declares one subcommand's options, a group at a time.
class Command {
 public:
  Command(CLI::App& app, Options& options, const char* name, const char* help,
          void (*action)(const Options&))
      : app_(app.add_subcommand(name, help)), options_(&options) {
    app_->callback([action, &options] { action(options); });
    app_->add_option("--config", options.config, "A TOML file, which the other options beat")
        ->type_name("FILE");
    repeated("--backends", options.backends, "A,B", "Use only these, in order of preference")
        ->delimiter(',');
    app_->add_option("--threads", options.threads, "By default, as many as this process may use")
        ->check(CLI::Range(0, 1024).description(""));
    repeated("--plugin", options.plugins, "PATH", "Also load this plugin");
    repeated("--option", options.backend_options, "BACKEND.KEY=VALUE", "Set a backend's option");
  }

  Command& json() {
    app_->add_flag("--json", options_->json, "Print JSON");
    return *this;
  }

  Command& model() {
    app_->add_option("MODEL", options_->model, "A .tflite or .onnx file")->required();
    return *this;
  }

  Command& session() {
    app_->add_option("--signature", options_->signature, "By default, the model's first");
    repeated("--shape", options_->shapes, "[NAME=]1x3x224x224", "An input's shape");
    repeated("--output", options_->outputs, "NAME", "Give this tensor, not the model's outputs");
    return model();
  }

  Command& inputs() {
    repeated("--input", options_->inputs, "[NAME=]FILE", "A .npy file, or a PNG, JPEG or BMP");
    repeated("--mean", options_->mean, "M[,M,M]", "A pixel of 0 to 255 becomes (pixel - M) / S")
        ->delimiter(',');
    repeated("--std", options_->deviation, "S[,S,S]", "See --mean")->delimiter(',');
    return *this;
  }

  Command& results() {
    app_->add_option("--output-dir", options_->output_dir, "Write one .npy file per output here");
    app_->add_option("--labels", options_->labels, "A text file of class names, one per line");
    app_->add_option("--top", options_->top, "How many classes to print")
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->capture_default_str();
    return *this;
  }

  Command& timing() {
    auto* runs = app_->add_option("--runs", options_->runs, "Time this many runs")
                     ->check(CLI::Range(1, 10'000'000).description(""));
    app_->add_option("--seconds", options_->seconds, "Or time runs for this long")
        ->check(CLI::Range(0.0, 86400.0).description(""))
        ->capture_default_str()
        ->excludes(runs);
    app_->add_flag("--profile", options_->profile, "Show where the time goes");
    app_->add_option("--trace", options_->trace, "Write one run's timeline here, for Perfetto");
    return *this;
  }

  Command& views() {
    app_->add_flag("--nodes", options_->lists_nodes, "List every node");
    app_->add_option("--html", options_->html, "Time each node, and draw the graph on this page")
        ->type_name("FILE");
    return *this;
  }

  Command& comparison() {
    repeated("--against", options_->against, "A,B", "The other backends; by default, reference")
        ->delimiter(',');
    return *this;
  }

  Command& tolerances() {
    app_->add_option("--tolerance", options_->tolerance, "As a share of a tensor's largest value")
        ->check(CLI::Range(0.0, 1e9).description(""));
    app_->add_option("--steps", options_->steps, "By how much quantised values may differ")
        ->check(CLI::Range(0, 65535).description(""));
    return *this;
  }

  Command& tuning() {
    app_->add_option("--write", options_->written_config, "By default, the model's name + .toml")
        ->type_name("FILE");
    app_->add_option("--seconds", options_->seconds_each, "Time each candidate for this long")
        ->check(CLI::Range(0.0, 86400.0).description(""))
        ->capture_default_str();
    return *this;
  }

  Command& conformance() {
    app_->add_option("PATH", options_->checked_plugin, "A library, or a bundled backend's name")
        ->required();
    auto* only = repeated("--only", options_->only, "OPERATOR,...", "Such as conv or unary.exp")
                     ->delimiter(',');
    repeated("--case", options_->cases, "NAME", "Repeat this case alone")->excludes(only);
    app_->add_option("--effort", options_->effort, "Multiplies the number of cases")
        ->check(CLI::Range(0.001, 1000.0).description(""))
        ->capture_default_str();
    app_->add_option("--timeout", options_->timeout, "Seconds after which a call has hung")
        ->check(CLI::Range(0.1, 1e6).description(""))
        ->capture_default_str();
    return *this;
  }

 private:
  // Takes one value each time that it appears, so that it never swallows MODEL.
  template <class T>
  CLI::Option* repeated(const char* name, std::vector<T>& values, const char* form,
                        const char* help) {
    return app_->add_option(name, values, help)->type_name(form)->allow_extra_args(false);
  }

  CLI::App* app_;
  Options* options_;
};

int dispatch(int argc, char** argv) {
  Options options;
  CLI::App app("Runs .tflite and .onnx networks.", "tenon");
  app.set_version_flag("--version", std::string(version()));
  app.require_subcommand(1);
  Command(app, options, "run", "Run a model once", run).session().inputs().results();
  Command(app, options, "info", "Show a model's inputs, outputs and operators", info)
      .model()
      .json();
  Command(app, options, "bench", "Time a model", bench).session().inputs().timing().json();
  Command(app, options, "plan", "Show how a model is split between backends, and why", plan)
      .session()
      .inputs()
      .views()
      .json();
  Command(app, options, "backends", "Show which plugins loaded, and why the rest did not", backends)
      .json();
  Command(app, options, "compare", "Find the first layer at which backends part", compare)
      .session()
      .inputs()
      .comparison()
      .tolerances()
      .json();
  Command(app, options, "tune", "Time backends and splits, and write the best as a config", tune)
      .session()
      .inputs()
      .tuning()
      .tolerances()
      .json();
  Command(app, options, "check-plugin", "Test a plugin against the reference", check_plugin)
      .conformance()
      .json();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  using namespace tenon::cli;
  try {
    return dispatch(argc, argv);
  } catch (const UsageError& error) {
    tell(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    tell("there is not enough memory");
    return kRefused;
  } catch (const std::exception& error) {
    tell(error.what());
    return kRefused;
  }
}
