// Chooses each step's method by timing the candidates inside the whole partition, where caches hold
// what they will hold in a real run. Choices are kept in the host's disk cache.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "plugins/gpu_common/context.hpp"
#include "plugins/gpu_common/pipeline.hpp"

namespace tenon::gpu {

class Tuner {
 public:
  explicit Tuner(const Context& context);

  // A method for each step.
  std::vector<size_t> choose(const Pipeline& pipeline);

 private:
  std::string key_of(const std::string& problem) const;
  // Whether a problem's method is known, perhaps from the disk.
  bool recall(const std::string& problem);
  void tune(const Pipeline& pipeline, const std::vector<size_t>& steps);
  std::vector<size_t> chosen_methods(const Pipeline& pipeline) const;

  const Context& context_;
  Options::Tuning tuning_;
  std::mutex mutex_;
  std::map<std::string, std::string> chosen_;  // problem -> method
};

}  // namespace tenon::gpu
