// What a model keeps between runs: resource variables, and tensors marked as variable.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/import/tflite/file/file.hpp"

namespace tenon::tflite {

class States {
 public:
  explicit States(const File& file);

  size_t size() const { return templates_.size(); }
  // A state starts as real zeros like this tensor, or as a float scalar if it is null.
  const FileTensor* like(size_t state) const { return templates_[state]; }

  // These give a state's number, or TENON_ABSENT.
  int32_t of_tensor(const FileTensor& tensor) const;
  int32_t of_handle(const Options& options) const;

 private:
  void add_resources(const Subgraph& graph);

  std::vector<const FileTensor*> templates_;
  std::map<const FileTensor*, int32_t> tensors_;
  std::map<std::pair<std::string, std::string>, int32_t> resources_;
};

}  // namespace tenon::tflite
