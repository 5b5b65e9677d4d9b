// Checks a plugin against the reference backend.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <tenon/config.hpp>

namespace tenon::conformance {

struct Check {
  std::filesystem::path plugin;
  Config config;                   // its choice of backends is not used
  std::vector<std::string> only;   // operators or families; empty means all
  std::vector<std::string> cases;  // by name, in place of the usual ones
  double effort = 1;
  double patience = 60;  // seconds that one call of the plugin may take
};

struct Failure {
  std::string name;  // of the case, or "" if the plugin failed outside any
  std::string reason;
  std::string graph;  // a line for each node
};

// Of one operator's nodes, by the type of their first input.
struct Coverage {
  int offered = 0;
  int claimed = 0;
  std::set<std::string> claimed_types;
  std::map<std::string, std::string> refusals;  // type -> the first reason
};

struct Verdict {
  std::string plugin;  // its name
  std::string device;
  std::set<std::string> custom_operators;  // which have no reference to be checked against
  int cases = 0;
  int claimed = 0;     // cases of which the plugin ran a node
  int uncompared = 0;  // of those, the ones whose values its declared precision does not bound
  std::map<std::string, Coverage> coverage;
  std::vector<Failure> failures;
  bool stopped_early = false;  // after too many failures
};

// The plugin is only ever loaded in a child process, so the caller must have no other thread. A new
// one is started after a crash or a hang. progress() hears how many of all cases are done.
Verdict check_plugin(const Check& check, const std::function<void(size_t, size_t)>& progress);

}  // namespace tenon::conformance
