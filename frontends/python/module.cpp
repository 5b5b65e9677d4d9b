// tenon._native. Descriptions cross as tuples, which the package's Python half turns into its
// public classes.
#include <tenon/formats.hpp>

#include "frontends/python/bindings.hpp"

namespace tenon::python {
namespace {

void bind_model(nb::module_& module) {
  nb::class_<Held<Model>>(module, "Model")
      .def_static("load",
                  [](const std::filesystem::path& path) {
                    return Held(without_gil([&] { return Model::load(path); }));
                  })
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) {
            const std::span view(static_cast<const std::byte*>(bytes.data()), bytes.size());
            return Held(without_gil([&] { return Model::from_bytes({view.begin(), view.end()}); }));
          })
      .def_static(
          "build",
          [](const nb::dict& forms, std::vector<std::string> outputs, nb::handle body) {
            std::vector<TensorInfo> inputs;
            for (const auto [name, form] : forms)
              inputs.push_back(to_tensor_info(from_str(name), form));
            return Held(Model::build(std::move(inputs), std::move(outputs), to_lowering(body)));
          })
      .def("format", &Model::format)
      .def("metadata", [](const Held<Model>& model) { return dict_of(model.metadata()); })
      .def("signatures", [](const Held<Model>& model) {
        return list_of(model.signatures(), [](const Signature& it) { return to_str(it.name); });
      });
}

void bind_encoding(nb::module_& module) {
  using nb::literals::operator""_a;
  const auto init = [](Encoding* self, nb::handle dtype, nb::handle scale, nb::handle zero_point,
                       int32_t axis) {
    const auto listed = [](nb::handle numbers) {
      return nb::module_::import_("numpy").attr("ravel")(numbers).attr("tolist")();
    };
    Quantization codes{.axis = axis};
    if (!nb::try_cast(listed(scale), codes.scales) ||
        !nb::try_cast(listed(zero_point), codes.zero_points)) {
      throw Error("scales are numbers, and zero points are integers");
    }
    if (codes.zero_points.size() == 1)
      codes.zero_points.assign(codes.scales.size(), +codes.zero_points[0]);
    new (self) Encoding(type_named_by(dtype), std::move(codes));
  };
  nb::class_<Encoding>(
      module, "Encoding",
      "A quantised type: real = (element - zero_point) * scale. Several scales lie along `axis`.")
      .def("__init__", init, "dtype"_a, "scale"_a, "zero_point"_a = 0, "axis"_a = 0);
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

Encoding to_encoding(nb::handle value) {
  return nb::isinstance<Encoding>(value) ? nb::cast<Encoding>(value) : type_named_by(value);
}

TensorInfo to_tensor_info(std::string name, nb::handle form) {
  std::pair<nb::object, Shape> parts;
  if (!nb::try_cast(form, parts)) {
    throw Error("a tensor is declared as (dtype, shape), not as " + from_str(nb::repr(form)));
  }
  return {std::move(name), to_encoding(parts.first), parts.second};
}

nb::tuple describe(const TensorInfo& info) {
  const auto& quantization = info.encoding.quantization;
  const Quantization plain;
  const Quantization& codes = quantization ? *quantization : plain;
  return nb::make_tuple(to_str(info.name), info.has_rank ? nb::cast(info.shape) : nb::none(),
                        dtype_of(info.encoding.type), codes.scales, codes.zero_points,
                        list_of(info.dimension_names));
}

}  // namespace tenon::python

NB_MODULE(_native, module) {
  using namespace tenon::python;
  // A session that a daemon thread or a cycle holds at exit is no fault of the user's.
  nb::set_leak_warnings(false);
  import_numpy();
  bind_error(module);
  bind_encoding(module);
  bind_builder(module);
  bind_runtime(module);
  bind_model(module);
  bind_session(module);
  module.def("version", &tenon::version);
  module.def("supported_operators", &tenon::supported_operators);
  module.def("library_path", &tenon::library_path);
}
