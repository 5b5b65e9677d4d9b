// Whether two runs of a model gave the same results.
#pragma once

#include "frontends/cli/commands.hpp"
#include "frontends/cli/report.hpp"

namespace tenon::cli {

class Agreement {
 public:
  // Allows what the options say, or else what follows from the runtimes' declared precisions.
  Agreement(const Options& options, const Runtime& one, const Runtime& other);

  // Says how the first tensor that is too far off differs, in `parting`.
  bool holds(const std::vector<Tensor>& got, const std::vector<Tensor>& expected, Parting& parting);

  // Among the floats that agreed.
  double largest_error() const { return largest_error_; }

 private:
  double tolerance_;
  int steps_ = 0;
  double largest_error_ = 0;
};

}  // namespace tenon::cli
