// What a session says of its plans and runs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <tenon/tensor.hpp>

namespace tenon {

// As it is after the passes: an NCHW model's maps are mostly channels-last.
struct PlannedTensor {
  int id = 0;        // unique in its plan
  std::string name;  // that of the model's tensor with the same values, or ""
  Encoding encoding;
  Shape shape;
  bool constant = false;
};

struct PlannedNode {
  // The file's, or a stable one such as "Conv_12". The parts of a decomposed node share its name.
  std::string name;
  std::string op;  // Tenon's operator, as "conv", "binary.add" or "custom.NAME"
  std::vector<Shape> output_shapes;
  std::string backend;
  int partition = 0;
  std::map<std::string, std::string> refusals;  // backend -> reason

  // Its place in the graph. Ids of nodes and of tensors do not depend on the Config.
  int id = 0;
  std::vector<PlannedTensor> inputs;  // without the absent ones
  std::vector<PlannedTensor> outputs;
  double estimated_seconds = 0;  // 0 if its backend gives none
};

struct Plan {
  std::vector<PlannedNode> nodes;  // in the order that they run
  size_t arena_bytes = 0;
  // False if later steps depend on a run's data, and so are planned during that run.
  bool complete = true;

  std::vector<PlannedTensor> inputs;
  std::vector<PlannedTensor> outputs;
  // By partition: the estimated time to start it, and to move its inputs and outputs.
  std::vector<double> transfer_seconds;
};

// A stretch of one worker's time. Times count from the start of the run.
struct Span {
  std::string name;
  std::string backend;
  int worker = 0;
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  int64_t multiply_accumulates = 0;
  int64_t bytes_moved = 0;
};

// A node that has run alone. Under any Config, a run visits its nodes in the same order.
struct TracedNode {
  PlannedNode node;
  std::vector<Tensor> outputs;
  double seconds = 0;  // of a warm run, with its transfers
};

}  // namespace tenon
