// From the command line to a session and its inputs.
#pragma once

#include <tenon/tenon.hpp>

#include "frontends/cli/commands.hpp"

namespace tenon::cli {

// The --config file, under the other options.
Config make_config(const Options& options);
Runtime make_runtime(const Options& options);
Session make_session(const Runtime& runtime, const Options& options);

class Inputs {
 public:
  // Reads each --shape and --input.
  Inputs(const Session& session, const Options& options);

  bool has_picture() const { return has_picture_; }
  // Throws unless every input has a file.
  std::vector<Tensor> given() const;
  // An input without a file is made up: noise, or zeros for integers that may be indices.
  std::vector<Tensor> given_or_made_up() const;
  // Free dimensions that nothing settles are 1.
  std::vector<Shape> shapes() const;

 private:
  void read(size_t input, const std::string& path, const Options& options);

  std::vector<TensorInfo> infos_;
  std::map<size_t, Tensor> files_;
  bool has_picture_ = false;
};

}  // namespace tenon::cli
