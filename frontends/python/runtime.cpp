// Runtimes, with the log and the custom operators that Python gives them.
#include <tenon/config_file.hpp>

#include "frontends/python/bindings.hpp"

namespace tenon::python {
namespace {

CustomOperator to_custom_operator(std::string name, const Callback& shapes, const Callback& run) {
  const auto call_shapes = [shapes](std::span<const TensorInfo> inputs, std::string_view options) {
    return shapes.with_function([&](nb::handle function) {
      std::vector<TensorInfo> outputs;
      for (const nb::handle form :
           function(list_of(inputs, describe), nb::bytes(options.data(), options.size()))) {
        outputs.push_back(to_tensor_info("", form));
      }
      return outputs;
    });
  };
  // Python gets copies, because it could keep an array for longer than the run keeps its memory.
  const auto call_run = [run](std::span<const TensorView> inputs, std::span<const Tensor> outputs,
                              std::string_view options) {
    run.with_function([&](nb::handle function) {
      const nb::list arrays = list_of(inputs, [](const TensorView& input) {
        const bool is_absent = input.data == nullptr && element_count(input.shape) > 0;
        return is_absent ? nb::none() : to_array(Tensor::copy_of(input));
      });
      const nb::object results = function(arrays, nb::bytes(options.data(), options.size()));
      if (!is_sequence(results) || nb::len(results) != outputs.size()) {
        throw Error("run() must give a list with an array for each output, of which there are " +
                    std::to_string(outputs.size()));
      }
      for (size_t i = 0; i < outputs.size(); ++i) {
        outputs[i].assign(Input(results[i], {"", outputs[i].type()}, "a result").view());
      }
    });
  };
  return {std::move(name), call_shapes, call_run};
}

void set_log(Config& config, nb::handle function) {
  config.log = [log = Callback(function)](TenonLogLevel level, std::string_view text) {
    log.with_function([&](nb::handle alive) {
      try {
        // As the logging module numbers them.
        if (!alive.is_none()) alive(10 * (level + 1), to_str(text, "replace"));
      } catch (nb::python_error& error) {
        error.discard_as_unraisable(alive);
      }
    });
  };
}

nb::list describe_all(const std::vector<BackendInfo>& backends) {
  return list_of(backends, [](const BackendInfo& info) {
    return nb::make_tuple(to_str(info.name), info.path, info.available, to_str(info.reason),
                          to_str(info.device), list_of(info.devices));
  });
}

}  // namespace

void bind_runtime(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def(nb::init())
      .def_rw("backends", &Config::backends)
      .def_rw("threads", &Config::threads)
      .def_rw("plugins", &Config::plugins)
      .def_rw("options", &Config::options)
      .def_rw("operator_backends", &Config::operator_backends)
      .def_rw("node_backends", &Config::node_backends)
      .def_rw("cheapest", &Config::cheapest)
      .def_rw("cache_dir", &Config::cache_dir)
      .def("set_log", set_log)
      .def("add_custom_operator",
           [](Config& config, std::string name, nb::handle shapes, nb::handle run) {
             config.custom_operators.push_back(
                 to_custom_operator(std::move(name), Callback(shapes), Callback(run)));
           });
  module.def("load_config", &load_config);

  nb::class_<Held<Runtime>>(module, "Runtime")
      .def("__init__",
           [](Held<Runtime>* self, const Config& config) {
             new (self) Held(without_gil([&] { return Runtime(config); }));
           })
      .def("threads", &Runtime::threads)
      .def("chosen", [](const Held<Runtime>& runtime) { return describe_all(runtime.chosen()); })
      .def("backends", [](const Held<Runtime>& runtime) {
        return describe_all(without_gil([&] { return runtime.backends(); }));
      });
}

}  // namespace tenon::python
