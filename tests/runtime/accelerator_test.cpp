// What an accelerator needs of the host: a disk cache, shared weights, and memory of its own.
#include "tests/support/plugins/accelerator.hpp"

#include <fstream>

#include "tests/runtime/fixtures.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

AcceleratorCounts& counts = accelerator_counts;

// x [2] -> x * weights + x
Model scaling(const Floats& weights = {2, 3}) {
  return Model::build({floats("x", {2})}, {"y"}, [=](Builder& b, const Values& in) {
    return Values{b.binary(TENON_BINARY_ADD,
                           b.binary(TENON_BINARY_MUL, in[0], b.constant(weights, {2})), in[0])};
  });
}

// x [2] -> x * total, where the state `total` starts as ones and then grows by x
Model counter() {
  FunctionWriter initial;
  const Slot ones = initial.step(
      [](Builder& b, const Values&) { return Values{b.constant(Floats{1, 1}, {2})}; }, {});
  FunctionWriter f;
  const Slot x = f.input("x");
  const Slot total = f.input("total");
  const auto function =
      f.finish({f.binary(TENON_BINARY_MUL, x, total), f.binary(TENON_BINARY_ADD, x, total)});
  return Model(Recipe{.entries = {entry_of({floats("x", {2})}, function, 1)},
                      .initial_state = initial.finish({ones})});
}

class Accelerator : public testing::Test {
 protected:
  ~Accelerator() override { EXPECT_EQ(counts.buffers_alive, 0); }

  // How many programs a new process would have to compile.
  int compilations_to_run(const Model& model, const Floats& expected = {3, 8}) const {
    counts.compilations = 0;
    EXPECT_EQ(run_floats(Session(Runtime(config), model), {1, 2}), expected);
    return counts.compilations;
  }

  std::vector<fs::path> cache_files() const { return {fs::directory_iterator(folder.path()), {}}; }

  static Tensor on_device(const Runtime& runtime, const Floats& values) {
    Tensor tensor = runtime.allocate("accelerator", TENON_FLOAT32, {std::ssize(values)});
    tensor.assign(tensor_of(values));
    return tensor;
  }
  static Floats fetched(const Tensor& tensor) { return values_of(Tensor::copy_of(tensor)); }
  static void reset_counts() { counts.uploads = counts.downloads = counts.allocations = 0; }

  TemporaryFolder folder;
  Config config{.backends = {"accelerator", "reference"},
                .threads = 1,
                .cache_dir = folder.path(),
                .static_plugins = {accelerator_plugin}};
};

TEST_F(Accelerator, DescribesItself) {
  config.options["accelerator"]["precision"] = "bfloat16";
  const BackendInfo info = Runtime(config).chosen().at(0);
  EXPECT_EQ(info.device, "chip 0");
  EXPECT_THAT(info.devices, ElementsAre("chip 0", "chip 1"));
  EXPECT_EQ(info.float_tolerance, 0x1p-7);
  EXPECT_TRUE(info.has_memory);
}

TEST_F(Accelerator, TheDiskCacheSavesTheCompileButNotTheWeights) {
  EXPECT_EQ(compilations_to_run(scaling()), 1);
  EXPECT_EQ(compilations_to_run(scaling()), 0);
  EXPECT_EQ(compilations_to_run(scaling({5, 6}), {6, 14}), 0);
}

TEST_F(Accelerator, AnEntryThatIsCutShortOrChangedAnywhereIsRebuilt) {
  compilations_to_run(scaling());
  const fs::path entry = cache_files().at(0);
  const auto size = static_cast<int64_t>(fs::file_size(entry));
  for (int64_t place = 0; place < size; place += 3) {
    fs::resize_file(entry, place);
    ASSERT_EQ(compilations_to_run(scaling()), 1) << place;
    std::fstream(entry).seekp(place).put('\x5a');
    ASSERT_EQ(compilations_to_run(scaling()), 1) << place;
  }
  EXPECT_EQ(compilations_to_run(scaling()), 0);
}

TEST_F(Accelerator, AnotherKeysEntryUnderItsNameIsNotUsed) {
  compilations_to_run(scaling());
  compilations_to_run(counter(), {1, 2});
  const std::vector<fs::path> files = cache_files();
  ASSERT_EQ(files.size(), 2);
  fs::rename(files[0], folder.path() / "swap");
  fs::rename(files[1], files[0]);
  fs::rename(folder.path() / "swap", files[1]);
  EXPECT_EQ(compilations_to_run(scaling()), 1);
}

TEST_F(Accelerator, TheCacheIsBoundedAndRemovesOnlyItsOwnOldestFiles) {
  compilations_to_run(scaling());
  const fs::path first = cache_files().at(0);
  fs::last_write_time(first, fs::last_write_time(first) - std::chrono::hours(1));
  config.cache_bytes = fs::file_size(first) * 3 / 2;
  const fs::path other = folder.write("notes.txt", std::string(1000, 'x'));
  compilations_to_run(counter(), {1, 2});
  EXPECT_FALSE(fs::exists(first));
  EXPECT_TRUE(fs::exists(other));
  EXPECT_EQ(compilations_to_run(counter(), {1, 2}), 0);
}

TEST_F(Accelerator, ACacheThatIsOffOrUnwritableOnlyCostsTime) {
  std::vector<std::string> warnings;
  config.log = [&](TenonLogLevel, std::string_view text) { warnings.emplace_back(text); };
  config.cache_dir = "";
  EXPECT_EQ(compilations_to_run(scaling()) + compilations_to_run(scaling()), 2);
  EXPECT_TRUE(warnings.empty());
  config.cache_dir = folder.write("file", "") / "cache";
  EXPECT_EQ(compilations_to_run(scaling()), 1);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("cannot write to the cache")));
}

TEST_F(Accelerator, WeightsAreUploadedOnceForEachOpenedBackend) {
  const Model model = Model::build(
      {floats("x", {2}), floats("other", {kFree})}, {"y", "z"}, [](Builder& b, const Values& in) {
        return Values{b.binary(TENON_BINARY_MUL, in[0], b.constant(Floats{2, 3}, {2})), in[1]};
      });
  const Runtime runtime(config);
  const Session first(runtime, model);
  reset_counts();
  first.prepare({{2}, {1}});
  Session(runtime, model).prepare({{2}, {5}});
  EXPECT_EQ(counts.uploads, 1);
  Session(Runtime(config), model).prepare({{2}, {1}});
  EXPECT_EQ(counts.uploads, 2);
  first.release_memory();
  EXPECT_EQ(counts.buffers_alive, 0);
}

TEST_F(Accelerator, InputsOutputsAndStateStayOnTheDevice) {
  const Runtime runtime(config);
  const Session session(runtime, counter());
  const std::vector<Tensor> held{on_device(runtime, {1, 2})};
  const std::vector<TensorView> inputs{held[0]};
  const std::vector<Tensor> outputs{on_device(runtime, {0, 0})};
  for (int i = 0; i < 2; ++i) session.run_into(inputs, outputs);
  reset_counts();
  for (int i = 0; i < 8; ++i) session.run_into(inputs, outputs);
  EXPECT_EQ(counts.uploads + counts.downloads + counts.allocations, 0);
  EXPECT_THAT(fetched(outputs[0]), ElementsAre(10, 38));

  session.release_memory();
  EXPECT_THAT(run_floats(session, {1, 1}), ElementsAre(11, 21));
  session.reset_state();
  EXPECT_THAT(run_floats(session, {1, 1}), ElementsAre(1, 1));
}

TEST_F(Accelerator, StateStaysOnTheDeviceWhenItIsAnOutputToo) {
  const Session session(Runtime(config), accumulator());
  for (int i = 0; i < 3; ++i) run_floats(session, {1, 2});
  reset_counts();
  EXPECT_THAT(run_floats(session, {1, 2}), ElementsAre(4, 8));
  EXPECT_EQ(counts.uploads, 1);
}

TEST_F(Accelerator, DeviceTensorsAreCopiedWhereTheyCannotStay) {
  const Runtime runtime(config);
  const Runtime other(config);
  const Tensor x = on_device(runtime, {1, 2});
  std::vector<Tensor> outputs{on_device(runtime, {0, 0})};
  const auto result_of = [&](const Session& session, const std::vector<TensorView>& inputs) {
    session.run_into(inputs, outputs);
    return fetched(outputs[0]);
  };
  EXPECT_THAT(result_of(Session(runtime, negation()), {x}), ElementsAre(-1, -2));
  EXPECT_THAT(result_of(Session(other, scaling()), {x}), ElementsAre(3, 8));
  EXPECT_THAT(result_of(Session(runtime, prefix()), {x, scalar_of<int64_t>(2)}),
              ElementsAre(-2, -4));
  // The output is also the input.
  EXPECT_THAT(result_of(Session(runtime, scaling()), {outputs[0]}), ElementsAre(-6, -16));
  const Model echo =
      Model::build({floats("x", {2})}, {"y"}, [](Builder&, const Values& in) { return in; });
  EXPECT_THAT(result_of(Session(runtime, echo), {x}), ElementsAre(1, 2));
}

TEST_F(Accelerator, ADeviceTensorOutlivesItsRuntimeAndHidesItsElements) {
  const Tensor x = on_device(Runtime(config), {1, 2});
  EXPECT_THAT(fetched(x), ElementsAre(1, 2));
  EXPECT_THAT([&] { x.values<float>(); }, fails_with("on a device"));
  EXPECT_THAT([&] { x.assign(tensor_of(Floats{1})); }, fails_with("[1]", "[2]"));
  EXPECT_THAT([&] { Runtime(config).allocate("reference", TENON_FLOAT32, {1}); },
              fails_with("no memory of its own"));
}

}  // namespace
}  // namespace tenon::test
