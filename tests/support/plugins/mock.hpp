// The "mock" backend computes as "reference" does, and first calls a test's hooks. A hook declines
// by throwing plugin::Refusal, and fails by throwing anything else.
#pragma once

#include <atomic>
#include <functional>

#include <tenon/plugin.hpp>

namespace tenon::test {

// The backend's option "hooks" is the address of these, in decimal.
struct MockHooks {
  std::function<void()> open;
  std::function<void(const plugin::Node&)> supports;
  std::function<void(const plugin::Graph&)> create;
  std::function<void()> setup;
  std::function<void(const TenonRun&)> run;
  bool records_spans = true;

  // Kept by the backend.
  const TenonHost* host = nullptr;
  std::atomic<int> programs_created = 0;
  std::atomic<int> programs_alive = 0;
  std::atomic<int> instances_alive = 0;
};

}  // namespace tenon::test
