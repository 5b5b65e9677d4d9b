// tenon._native. Running is all here, for its speed. Descriptions cross as tuples, which the
// package's Python half turns into its public classes.
#include <algorithm>
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <tenon/formats.hpp>
#include <tenon/tenon.hpp>

#include "frontends/python/arrays.hpp"

namespace tenon::python {
namespace {

template <class Body>
auto without_gil(const Body& body) {
  const nb::gil_scoped_release released;
  return body();
}

template <class Items, class Convert>
nb::list list_of(Items&& items, const Convert& convert) {
  nb::list list;
  for (auto& item : items) list.append(convert(item));
  return list;
}

nb::dict dict_of(const std::map<std::string, std::string>& texts) {
  nb::dict dict;
  for (const auto& [key, value] : texts) dict[to_str(key)] = to_str(value);
  return dict;
}

nb::list describe(const std::vector<TensorInfo>& tensors) {
  return list_of(tensors, [](const TensorInfo& info) {
    const auto& quantization = info.encoding.quantization;
    const Quantization plain;
    const Quantization& codes = quantization ? *quantization : plain;
    return nb::make_tuple(
        to_str(info.name), info.has_rank ? nb::cast(info.shape) : nb::none(),
        dtype_of(info.encoding.type), codes.scales, codes.zero_points,
        list_of(info.dimension_names, [](const std::string& name) { return to_str(name); }));
  });
}

[[noreturn]] void refuse_feed(const std::string& problem, const std::vector<TensorInfo>& inputs) {
  std::string names;
  for (const TensorInfo& input : inputs) names += (names.empty() ? "'" : ", '") + input.name + "'";
  throw Error(problem + "; the model takes " + (names.empty() ? "no inputs" : names));
}

// The values of a mapping by name, or of a sequence, in the order of `inputs`.
nb::tuple in_order(nb::handle feed, const std::vector<TensorInfo>& inputs) {
  if (nb::isinstance<nb::list>(feed) || nb::isinstance<nb::tuple>(feed)) {
    nb::tuple values(feed);
    if (values.size() != inputs.size()) {
      refuse_feed("the number of inputs given is " + std::to_string(values.size()), inputs);
    }
    return values;
  }
  if (!nb::isinstance<nb::dict>(feed) && !nb::hasattr(feed, "keys")) {
    refuse_feed("inputs come in a list or a dict, not as " + from_str(nb::inst_name(feed)), inputs);
  }
  const nb::dict named =
      nb::isinstance<nb::dict>(feed)
          ? nb::borrow<nb::dict>(feed)
          : nb::borrow<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(feed));
  std::vector<nb::object> values(inputs.size());
  for (const auto [key, value] : named) {
    const std::string name = from_str(nb::str(key));
    const auto found = std::ranges::find(inputs, name, &TensorInfo::name);
    if (found == inputs.end()) refuse_feed("there is no input named '" + name + "'", inputs);
    values[found - inputs.begin()] = nb::borrow(value);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!values[i].is_valid()) refuse_feed("input '" + inputs[i].name + "' is missing", inputs);
  }
  return nb::tuple(nb::cast(values));
}

// Views of a run's inputs, and the arrays that keep them alive.
struct Feed {
  std::vector<Input> arrays;
  std::vector<TensorView> views;

  Feed(nb::handle feed, const std::vector<TensorInfo>& inputs) {
    const nb::tuple values = in_order(feed, inputs);
    arrays.reserve(inputs.size());
    views.reserve(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      views.push_back(arrays.emplace_back(values[i], inputs[i]).view());
    }
  }
};

nb::list run(const Session& session, nb::handle inputs, std::string_view signature) {
  const Feed feed(inputs, session.inputs(signature));
  return list_of(without_gil([&] { return session.run(feed.views, signature); }),
                 [](Tensor& output) { return to_array(std::move(output)); });
}

nb::list profile(const Session& session, nb::handle inputs, std::string_view signature) {
  const Feed feed(inputs, session.inputs(signature));
  return list_of(
      without_gil([&] { return session.profile(feed.views, signature); }), [](const Span& span) {
        return nb::make_tuple(to_str(span.name), span.backend, span.worker, span.begin_ns,
                              span.end_ns, span.multiply_accumulates, span.bytes_moved);
      });
}

nb::tuple prepare(const Session& session, nb::handle given, std::string_view signature) {
  std::vector<Shape> shapes;
  if (!nb::try_cast(in_order(given, session.inputs(signature)), shapes)) {
    throw Error("a shape is a sequence of integers");
  }
  const Plan plan = without_gil([&] { return session.prepare(shapes, signature); });
  const nb::list nodes = list_of(plan.nodes, [](const PlannedNode& node) {
    return nb::make_tuple(to_str(node.name), node.op, node.output_shapes, node.backend,
                          node.partition, dict_of(node.refusals));
  });
  const nb::list outputs = list_of(plan.outputs, [](const PlannedTensor& it) { return it.shape; });
  return nb::make_tuple(nodes, plan.arena_bytes, plan.complete,
                        plan.complete ? outputs : nb::list());
}

void bind_runtime(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime")
      .def("__init__",
           [](Runtime* self, int threads, decltype(Config::backends) backends,
              decltype(Config::plugins) plugins, decltype(Config::options) options) {
             new (self) Runtime(Config{.backends = std::move(backends),
                                       .threads = threads,
                                       .plugins = std::move(plugins),
                                       .options = std::move(options)});
           })
      .def("threads", &Runtime::threads)
      .def("backends", [](const Runtime& runtime) {
        return list_of(runtime.backends(), [](const BackendInfo& info) {
          return nb::make_tuple(to_str(info.name), info.path, info.available, to_str(info.reason));
        });
      });
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load", &Model::load, nb::call_guard<nb::gil_scoped_release>())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) {
            const std::span view(static_cast<const std::byte*>(bytes.data()), bytes.size());
            return without_gil([&] { return Model::from_bytes({view.begin(), view.end()}); });
          })
      .def("format", &Model::format)
      .def("metadata", [](const Model& model) { return dict_of(model.metadata()); })
      .def("signatures", [](const Model& model) {
        return list_of(model.signatures(), [](const Signature& it) { return to_str(it.name); });
      });
}

void bind_session(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<Session>(module, "Session")
      .def("__init__",
           [](Session* self, const Runtime& runtime, const Model& model, const nb::list& outputs) {
             SessionOptions options;
             for (const nb::handle name : outputs) options.outputs.push_back(from_str(name));
             const nb::gil_scoped_release released;
             new (self) Session(runtime, model, options);
           })
      .def("run", run, "inputs"_a.none(), "signature"_a = "",
           "Takes arrays in input order or by name, and gives a list of arrays in output order.")
      .def("reset_state", &Session::reset_state, nb::call_guard<nb::gil_scoped_release>(),
           "Returns the model's variables and recurrent state to their first values.")
      .def("release_memory", &Session::release_memory, nb::call_guard<nb::gil_scoped_release>(),
           "Frees the plans and working memory kept from earlier runs.")
      .def("_prepare", prepare)
      .def("_profile", profile)
      .def("_describe", [](const Session& session, std::string_view signature) {
        return nb::make_tuple(describe(session.inputs(signature)),
                              describe(session.outputs(signature)));
      });
}

void bind_error(nb::module_& module) {
  const nb::object type = checked(
      PyErr_NewExceptionWithDoc("tenon.Error", "Any failure of Tenon. The text names the cause.",
                                PyExc_RuntimeError, nullptr));
  module.attr("Error") = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised), to_str(error.what(), "replace").ptr());
        }
      },
      type.inc_ref().ptr());
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) {
  using namespace tenon::python;
  // A session that a daemon thread or a cycle holds at exit is no fault of the user's.
  nb::set_leak_warnings(false);
  import_numpy();
  bind_error(module);
  bind_runtime(module);
  bind_model(module);
  bind_session(module);
  module.def("version", &tenon::version);
  module.def("supported_operators", &tenon::supported_operators);
  module.def("library_path", &tenon::library_path);
}
