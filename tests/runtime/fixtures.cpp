#include "tests/runtime/fixtures.hpp"

#include <cstdlib>
#include <dlfcn.h>
#include <fstream>

namespace tenon::test {

Runtime reference_runtime() { return Runtime({.backends = {"reference"}, .threads = 1}); }

TenonPlugin table_in(const std::filesystem::path& library, uint32_t host_abi_version) {
  void* entry = dlsym(dlopen(library.c_str(), RTLD_NOW), "tenon_plugin");
  return *reinterpret_cast<TenonPluginEntry>(entry)(host_abi_version);
}

Config Mocked::config(std::vector<std::string> backends, int threads) {
  const std::string address = std::to_string(reinterpret_cast<uintptr_t>(&hooks));
  return {std::move(backends), threads, {MOCK_PLUGIN}, {{"mock", {{"hooks", address}}}}};
}

void Mocked::take_only(TenonOp op) {
  hooks.supports = [op](const plugin::Node& node) { plugin::require(node.op() == op, "not mine"); };
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = testing::TempDir() + "tenon-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make a temporary folder");
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::filesystem::path& name,
                                             std::string_view content) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

Slot FunctionWriter::add_slot(const std::string& name) {
  function_.slot_names.push_back(name);
  return static_cast<Slot>(function_.slot_names.size() - 1);
}

Slot FunctionWriter::input(const std::string& name) {
  return function_.inputs.emplace_back(add_slot(name));
}

Slots FunctionWriter::steps(decltype(Step::action) action, Slots inputs, size_t output_count,
                            const std::string& op, const std::string& name) {
  Slots outputs(output_count);
  for (Slot& output : outputs) output = add_slot("");
  function_.steps.push_back({name, op, std::move(inputs), outputs, std::move(action)});
  return outputs;
}

Slot FunctionWriter::step(Lowering lowering, Slots inputs, const std::string& output_name) {
  const std::string op = inputs.empty() ? "" : "Op";
  const Slot output = steps(std::move(lowering), std::move(inputs), 1, op)[0];
  function_.slot_names[output] = output_name;
  return output;
}

Slot FunctionWriter::constant(double value, Type type) {
  return step([=](Builder& b, const Values&) { return Values{b.scalar(value, type)}; }, {});
}

Slot FunctionWriter::unary(TenonUnaryKind kind, Slot x, const std::string& output_name) {
  return step([=](Builder& b, const Values& in) { return Values{b.unary(kind, in[0])}; }, {x},
              output_name);
}

Slot FunctionWriter::binary(TenonBinaryKind kind, Slot a, Slot b) {
  return step([=](Builder& builder,
                  const Values& in) { return Values{builder.binary(kind, in[0], in[1])}; },
              {a, b});
}

std::shared_ptr<Function> FunctionWriter::finish(Slots outputs) {
  function_.outputs = std::move(outputs);
  return std::make_shared<Function>(std::move(function_));
}

TensorInfo floats(const std::string& name, Shape shape) {
  return {name, TENON_FLOAT32, std::move(shape)};
}

Entry entry_of(std::vector<TensorInfo> inputs, std::shared_ptr<const Function> function,
               size_t state_count) {
  Entry entry{"", std::move(inputs), {}, std::move(function)};
  for (size_t i = 0; i + state_count < entry.function->outputs.size(); ++i) {
    entry.outputs.push_back({.name = "y" + std::to_string(i), .has_rank = false});
  }
  return entry;
}

Model model_of(std::vector<TensorInfo> inputs, std::shared_ptr<const Function> function) {
  return Model(Recipe{.entries = {entry_of(std::move(inputs), std::move(function))}});
}

Model negation(Shape shape) {
  return Model::build({floats("x", std::move(shape))}, {"y"}, [](Builder& b, const Values& in) {
    return Values{b.unary(TENON_UNARY_NEG, in[0])};
  });
}

Model projection() {
  return Model::build({floats("x", {kFree, 2})}, {"y"}, [](Builder& b, const Values& in) {
    return Values{b.matmul(in[0], b.constant(Floats{1, 2, 3, 4}, {2, 2}))};
  });
}

Model accumulator() {
  FunctionWriter initial;
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot sum = f.binary(TENON_BINARY_ADD, x, f.input("total"));
  return Model(Recipe{.entries = {entry_of({floats("x", {kFree})}, f.finish({sum, sum}), 1)},
                      .initial_state = initial.finish({initial.constant(0)})});
}

Model prefix() {
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot count = f.input("count");
  const Slot two = f.constant(2);
  const Slot first =
      f.step([](Builder& b,
                const Values& in) { return Values{b.slice(in[0], {0}, b.read_integers(in[1]))}; },
             {f.unary(TENON_UNARY_NEG, x), count});
  return model_of({floats("x", {kFree}), {"count", TENON_INT64}},
                  f.finish({f.binary(TENON_BINARY_MUL, first, two)}));
}

Model doubling_loop() {
  FunctionWriter body;
  body.input("trip");
  const Slot go_on = body.input("condition");
  const Slot value = body.input("value");
  const Slot doubled = body.binary(TENON_BINARY_MUL, value, body.input("factor"));
  const Loop loop{body.finish({go_on, doubled, doubled}), 1, {floats("history", {kFree})}};

  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot trips = f.input("trips");
  return model_of({floats("x", {kFree}), {"trips", TENON_INT64}},
                  f.finish(f.steps(loop, {trips, TENON_ABSENT, x, f.constant(2)}, 2, "Loop")));
}

Floats run_floats(const Session& session, const Floats& x) {
  return values_of(session.run({tensor_of(x)}).at(0));
}

}  // namespace tenon::test
