// Sessions. Running is all here, for its speed.
#include <algorithm>

#include "frontends/python/bindings.hpp"

namespace tenon::python {
namespace {

// How messages speak of one side of a signature.
struct Side {
  const char* noun;
  const char* verb;
};

constexpr Side kInputs{"input", "takes"};
constexpr Side kOutputs{"output", "gives"};

// The values of a mapping by name, or of a sequence, in the order of `tensors`.
nb::tuple in_order(nb::handle given, const std::vector<TensorInfo>& tensors, Side side) {
  const auto noun = [&] { return std::string(side.noun); };
  const auto refusal = [&](const std::string& problem) {
    std::string names;
    for (const TensorInfo& info : tensors) names += (names.empty() ? "'" : ", '") + info.name + "'";
    return Error(problem + "; the model " + side.verb + " " +
                 (names.empty() ? "no " + noun() + "s" : names));
  };
  if (is_sequence(given)) {
    nb::tuple values(given);
    if (values.size() != tensors.size()) {
      throw refusal("the number of " + noun() + "s given is " + std::to_string(values.size()));
    }
    return values;
  }
  if (!nb::isinstance<nb::dict>(given) && !nb::hasattr(given, "keys")) {
    throw refusal(noun() + "s come in a list or a dict, not as " + from_str(nb::inst_name(given)));
  }
  const nb::dict named =
      nb::isinstance<nb::dict>(given)
          ? nb::borrow<nb::dict>(given)
          : nb::borrow<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(given));
  std::vector<nb::object> values(tensors.size());
  for (const auto [key, value] : named) {
    const std::string name = from_str(nb::str(key));
    const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
    if (found == tensors.end()) throw refusal("there is no " + noun() + " named '" + name + "'");
    values[found - tensors.begin()] = nb::borrow(value);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!values[i].is_valid()) throw refusal(noun() + " '" + tensors[i].name + "' is missing");
  }
  return nb::tuple(nb::cast(values));
}

// Views of a run's inputs, and the arrays that keep them alive.
struct Feed {
  std::vector<Input> arrays;
  std::vector<TensorView> views;

  Feed(nb::handle feed, const std::vector<TensorInfo>& inputs) {
    const nb::tuple values = in_order(feed, inputs, kInputs);
    arrays.reserve(inputs.size());
    views.reserve(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      views.push_back(arrays.emplace_back(values[i], inputs[i]).view());
    }
  }
};

nb::list run(const Held<Session>& session, nb::handle inputs, std::string_view signature) {
  const Feed feed(inputs, session.inputs(signature));
  return list_of(without_gil([&] { return session.run(feed.views, signature); }),
                 [](Tensor& output) { return to_array(std::move(output)); });
}

void run_into(const Held<Session>& session, nb::handle inputs, nb::handle outputs,
              std::string_view signature) {
  const Feed feed(inputs, session.inputs(signature));
  const std::vector<TensorInfo>& declared = session.outputs(signature);
  const nb::tuple arrays = in_order(outputs, declared, kOutputs);
  std::vector<Tensor> tensors;
  tensors.reserve(declared.size());
  for (size_t i = 0; i < declared.size(); ++i)
    tensors.push_back(borrow_output(arrays[i], declared[i].name));
  without_gil([&] { session.run_into(feed.views, tensors, signature); });
}

nb::list profile(const Held<Session>& session, nb::handle inputs, std::string_view signature) {
  const Feed feed(inputs, session.inputs(signature));
  return list_of(
      without_gil([&] { return session.profile(feed.views, signature); }), [](const Span& span) {
        return nb::make_tuple(to_str(span.name), span.backend, span.worker, span.begin_ns,
                              span.end_ns, span.multiply_accumulates, span.bytes_moved);
      });
}

nb::tuple prepare(const Held<Session>& session, nb::handle given, std::string_view signature) {
  std::vector<Shape> shapes;
  if (!nb::try_cast(in_order(given, session.inputs(signature), kInputs), shapes)) {
    throw Error("a shape is a sequence of integers");
  }
  const Plan plan = without_gil([&] { return session.prepare(shapes, signature); });
  const nb::list nodes = list_of(plan.nodes, [](const PlannedNode& node) {
    return nb::make_tuple(to_str(node.name), node.op, node.output_shapes, node.backend,
                          node.partition, dict_of(node.refusals), node.estimated_seconds);
  });
  return nb::make_tuple(
      nodes, plan.arena_bytes, plan.complete,
      list_of(plan.outputs, [](const PlannedTensor& output) { return output.shape; }));
}

}  // namespace

void bind_session(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<Held<Session>>(module, "Session")
      .def("__init__",
           [](Held<Session>* self, const Held<Runtime>& runtime, const Held<Model>& model,
              const nb::list& outputs) {
             SessionOptions options;
             for (const nb::handle name : outputs) options.outputs.push_back(from_str(name));
             new (self) Held(without_gil([&] { return Session(runtime, model, options); }));
           })
      .def("run", run, "inputs"_a.none(), "signature"_a = "",
           "Takes arrays in input order or by name, and gives a list of arrays in output order.")
      .def("run_into", run_into, "inputs"_a.none(), "outputs"_a.none(), "signature"_a = "",
           "As run(), but writes in place into the given arrays, in output order or by name.")
      .def("reset_state", &Session::reset_state, nb::call_guard<nb::gil_scoped_release>(),
           "Returns the model's variables and recurrent state to their first values.")
      .def("release_memory", &Session::release_memory, nb::call_guard<nb::gil_scoped_release>(),
           "Frees the plans and working memory kept from earlier runs.")
      .def("_prepare", prepare)
      .def("_profile", profile)
      .def("_describe", [](const Held<Session>& session, std::string_view signature) {
        return nb::make_tuple(list_of(session.inputs(signature), describe),
                              list_of(session.outputs(signature), describe));
      });
}

}  // namespace tenon::python
