// One case on the watched plugin, against the reference.
#pragma once

#include <optional>

#include "frontends/conformance/families.hpp"

namespace tenon::conformance {

struct Contest {
  Runtime oracle;
  Runtime runtime;  // the plugin, and then the reference
  BackendInfo plugin;
};

// Each method throws an Error that says what the plugin did wrong.
class Trial {
 public:
  Trial(const Contest& contest, const Case& one);

  // Which nodes the plugin says that it supports.
  Plan survey() const;
  // Which nodes it has compiled.
  const Plan& prepare();
  // Whether its results can be held against the reference's. They cannot if it declares a
  // precision, and a later node may magnify its error into whole steps.
  bool is_comparable() const;
  // On two sets of inputs, and in its own memory if it has any; then set up again, profiled, and in
  // two sessions at once.
  void run() const;

 private:
  struct Example {
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
  };

  Example example(const Session& oracle, std::vector<Tensor> inputs) const;
  std::vector<Tensor> run_on_device(const Example& example) const;
  void expect(const Session& session, const Example& example, std::string_view occasion) const;
  void expect(const std::vector<Tensor>& outputs, const Example& example,
              std::string_view occasion) const;
  void expect_failure() const;

  const Contest* contest_;
  Rule rule_;
  Drawn drawn_;
  std::optional<Session> session_;
  Plan plan_;
};

}  // namespace tenon::conformance
