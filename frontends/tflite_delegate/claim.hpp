// Decides which of a subgraph's nodes Tenon takes, and cuts them out of it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

#include "frontends/tflite_delegate/host_graph.hpp"

namespace tenon::delegate {

// Some nodes, as a model by themselves. The states of its recurrent layers stay in LiteRT's
// tensors, so they are among both its inputs and its outputs.
struct Part {
  Recipe recipe;
  std::vector<int> inputs;  // LiteRT's tensors
  std::vector<int> outputs;
};

class Claim {
 public:
  // Takes every node that has a lowering.
  explicit Claim(HostGraph graph);

  // Gives up those that the runtime's backends cannot run.
  void narrow_to(const Runtime& runtime);

  // LiteRT's indices of the nodes taken.
  std::vector<int> taken() const;
  // A line for each of the others.
  std::vector<std::string> refusals() const;

  // Of some nodes that are taken, and those of their results that LiteRT wants.
  Part cut(std::span<const int> nodes, std::span<const int> results) const;

 private:
  static constexpr int kNotFolded = -1;

  void trace_tensors();
  std::vector<int> with_folded_sources(std::span<const int> nodes) const;
  const std::string& name_of(const tflite::FileOperator& node) const;

  HostGraph graph_;
  std::map<int, int> positions_;         // LiteRT's index -> the place among the operators
  std::map<int, std::string> refusals_;  // by place
  // By tensor: the place of the node that computes it from constants, as for float16 and sparse
  // weights. Each part that reads such a tensor repeats that node, and so has constant weights.
  std::vector<int> folded_by_;
  std::vector<bool> litert_reads_;
};

}  // namespace tenon::delegate
