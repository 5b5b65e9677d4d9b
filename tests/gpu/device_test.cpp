// Choosing a device, using it from several threads, and surviving its faults.
#include <future>
#include <gtest/gtest.h>
#include <optional>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/faulty_driver.hpp"
#include "tests/support/errors.hpp"

namespace tenon::test {
namespace {

std::string device_for(const std::string& choice) {
  return Runtime(gpu_config({{"device", choice}})).chosen().front().device;
}

TEST(Device, IsChosenByIndexOrByPartOfItsName) {
  const BackendInfo backend = gpu_runtime().chosen().front();
  EXPECT_THAT(backend.devices.at(0), testing::StartsWith(device_for("0")));
  std::string part = backend.device.substr(1);
  for (char& letter : part) letter = static_cast<char>(std::toupper(letter));
  EXPECT_EQ(device_for(part), backend.device);
  for (const char* missing : {"99", "no such card"}) {
    EXPECT_THAT([&] { device_for(missing); }, fails_with(missing, backend.device));
  }
}

TEST(Device, IsOpenedOnOneThreadAndRunsOnOthers) {
  const conformance::Drawn drawn = small_network();
  const Session session = std::async(std::launch::async, [&] {
                            return Session(Runtime(gpu_config()), drawn.model);
                          }).get();
  std::async(std::launch::async, [&] { expect_matches_reference(session, drawn); }).get();
  expect_matches_reference(session, drawn);
}

TEST(Device, RunsSessionsAtOnce) {
  if (is_simulated()) GTEST_SKIP() << "Oclgrind serves one thread at a time";
  const conformance::Drawn first = small_network();
  const Session shared(gpu_runtime(), first.model);
  std::vector<std::future<void>> threads;
  for (int seed = 1; seed <= 4; ++seed) {
    threads.push_back(std::async(std::launch::async, [&, seed] {
      const conformance::Drawn own = small_network(seed);
      const Session session(gpu_runtime(), own.model);
      for (int run = 0; run < 10; ++run) {
        expect_matches_reference(session, own);
        expect_matches_reference(shared, {first.model, own.inputs});
      }
    }));
  }
  for (auto& thread : threads) thread.get();
}

TEST(Device, IsRefusedInTheChildOfAFork) {
  const conformance::Drawn drawn = small_network();
  std::optional<Session> session(std::in_place, Runtime(gpu_config()), drawn.model);
  expect_matches_reference(*session, drawn);
  const pid_t child = fork();
  if (child == 0) {
    EXPECT_THAT([&] { session->run({drawn.inputs[0]}); }, fails_with("fork()"));
    EXPECT_THAT([] { device_for(""); }, fails_with("fork()"));
    session.reset();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  expect_matches_reference(*session, drawn);
}

TEST(Device, CopiesInputsWhereMemoryIsNotUnified) {
  const Fault fault("discrete");
  const conformance::Drawn drawn = small_network();
  const Session session(Runtime(faulty_config()), drawn.model);
  expect_matches_reference(session, drawn);
  expect_matches_reference(session, {drawn.model, small_network(1).inputs});
}

TEST(Device, AFailedAllocationIsAnError) {
  const Runtime runtime(faulty_config());
  const conformance::Drawn drawn = small_network();
  const auto load_and_run = [&] { expect_matches_reference(Session(runtime, drawn.model), drawn); };
  {
    const Fault fault("memory");
    EXPECT_THAT(load_and_run, fails_with(gpu_backend(), "out of memory"));
  }
  load_and_run();
}

TEST(Device, LosingItIsAnError) {
  const conformance::Drawn drawn = small_network();
  const Session session(Runtime(faulty_config()), drawn.model);
  expect_matches_reference(session, drawn);
  const Fault fault("lost");
  EXPECT_THAT([&] { session.run({drawn.inputs[0]}); }, fails_with("the device is lost"));
}

}  // namespace
}  // namespace tenon::test
