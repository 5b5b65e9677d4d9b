// What the runtime's tests share: a mocked backend, small models, and a way to write recipes.
#pragma once

#include <filesystem>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tenon/tenon.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/plugins/mock.hpp"
#include "tests/support/tensors.hpp"

namespace tenon::test {

using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;
using Slots = std::vector<Slot>;

inline constexpr int64_t kFree = kFreeDimension;

Runtime reference_runtime();
// A copy, for a test to alter.
TenonPlugin table_in(const std::filesystem::path& library, uint32_t host_abi_version);

class Mocked : public testing::Test {
 protected:
  Config config(std::vector<std::string> backends = {"mock", "reference"}, int threads = 1);
  Runtime runtime() { return Runtime(config()); }
  void take_only(TenonOp op);

  MockHooks hooks;
};

// Removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

class FunctionWriter {
 public:
  Slot input(const std::string& name = "");
  Slots steps(decltype(Step::action) action, Slots inputs, size_t output_count,
              const std::string& op = "Op", const std::string& name = "");
  Slot step(Lowering lowering, Slots inputs, const std::string& output_name = "");
  Slot constant(double value, Type type = TENON_FLOAT32);
  Slot unary(TenonUnaryKind kind, Slot x, const std::string& output_name = "");
  Slot binary(TenonBinaryKind kind, Slot a, Slot b);
  std::shared_ptr<Function> finish(Slots outputs);

 private:
  Slot add_slot(const std::string& name);

  Function function_;
};

TensorInfo floats(const std::string& name, Shape shape);
// Outputs are named "y0", "y1" and so on, and their types are left to be inferred.
Entry entry_of(std::vector<TensorInfo> inputs, std::shared_ptr<const Function> function,
               size_t state_count = 0);
Model model_of(std::vector<TensorInfo> inputs, std::shared_ptr<const Function> function);

// x -> -x
Model negation(Shape shape = {kFree});
// x [n, 2] -> x times the constant [[1, 2], [3, 4]]
Model projection();
// x [n] -> the sum of all that it has been given, which is its state
Model accumulator();
// x [n], int64 count -> the first `count` of -x, doubled
Model prefix();
// x [n], int64 trips -> x doubled that often, and the value after each trip
Model doubling_loop();

Floats run_floats(const Session& session, const Floats& x);

}  // namespace tenon::test
