// Compiled kernels and tuning results on disk.
#include <filesystem>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "tests/gpu/faulty_driver.hpp"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  // An entry is stored as a new file, so an inode that stays means that nothing was compiled.
  using Entries = std::map<fs::path, ino_t>;

  Cache() { fs::remove_all(folder_); }
  ~Cache() override { fs::remove_all(folder_); }

  // As a new process would. Gives the cache's entries afterwards.
  Entries start(const conformance::Drawn& drawn, Options options = {}) const {
    expect_matches_reference(Session(runtime(std::move(options)), drawn.model), drawn);
    return entries();
  }

  Runtime runtime(Options options = {}) const {
    Config config = faulty_config(std::move(options));
    config.cache_dir = folder_;
    return Runtime(config);
  }

  Entries entries() const {
    Entries found;
    for (const fs::path& path : fs::directory_iterator(folder_)) {
      struct stat status{};
      EXPECT_EQ(stat(path.c_str(), &status), 0);
      found[path] = status.st_ino;
    }
    return found;
  }

 private:
  fs::path folder_ = fs::path(testing::TempDir()) / ("tenon-gpu-" + std::to_string(getpid()));
};

TEST_F(Cache, AWarmStartCompilesAndTunesNothing) {
  const Options options{{"tuning", "short"}};
  const Entries cold = start(small_network(), options);
  ASSERT_FALSE(cold.empty());
  EXPECT_EQ(start(small_network(), options), cold);
}

TEST_F(Cache, TruncatedEntriesAreRebuilt) {
  std::map<fs::path, uintmax_t> sizes;
  for (const auto& [path, inode] : start(small_network())) {
    sizes[path] = fs::file_size(path) * 3 / 4;
    fs::resize_file(path, sizes[path]);
  }
  start(small_network());
  for (const auto& [path, size] : sizes) EXPECT_GT(fs::file_size(path), size);
}

TEST_F(Cache, ANewDriverCompilesAfresh) {
  const size_t before = start(small_network()).size();
  const Fault fault("driver");
  EXPECT_GT(start(small_network()).size(), before);
}

TEST_F(Cache, HoldsNoWeights) {
  const Entries before = start(small_network(0));
  EXPECT_EQ(start(small_network(1)), before);
}

TEST_F(Cache, ANewShapeReusesItsKernels) {
  const Model model = Model::build(
      {{"x", TENON_FLOAT32, {1, -1, -1, 8}}}, {"y"}, [](Builder& builder, const Values& x) {
        const Value weights = builder.constant(std::vector<float>(8 * 9, 0.5F), {8, 3, 3, 1});
        const Value y = builder.conv(x[0], weights, {}, {.size = {3, 3}}, 8);
        return Values{builder.softmax(builder.reduce(TENON_REDUCE_MEAN, y, {1, 2}, false))};
      });
  const Session session(runtime(), model);
  conformance::Random random(0);
  expect_matches_reference(session, {model, {random.reals({1, 6, 6, 8})}});
  const Entries before = entries();
  expect_matches_reference(session, {model, {random.reals({1, 9, 7, 8})}});
  EXPECT_EQ(entries(), before);
}

}  // namespace
}  // namespace tenon::test
