// Which stages feed which, as the scheduler needs to know it.
#pragma once

#include <span>
#include <vector>

#include "plugins/cpu_common/lowering.hpp"

namespace tenon::cpu {

struct Edge {
  int32_t producer;
  int32_t consumer;
  const Stage::Input* input;  // the consumer's
};

// The first and the last stage that touch a buffer. The caller counts as a stage after all others.
struct Lifetime {
  int32_t first = INT32_MAX;
  int32_t last = -1;
  int64_t rows =
      0;  // of every map on the buffer, or -1 if they differ, so that it cannot be a ring
};

struct Dataflow {
  const std::vector<Stage>& stages;
  std::vector<std::vector<Edge>> into;    // for each stage
  std::vector<std::vector<Edge>> out_of;  // for each stage
  std::vector<Lifetime> lifetimes;        // for each buffer

  explicit Dataflow(const Pipeline& pipeline);

  // Whether a group that ends at `last` must write all of the stage's rows for those after it.
  bool is_sink(int32_t stage, int32_t last) const;

  // The rows that band `band` of `bands` computes of a stage, in a group that ends at `last`.
  // later[last - s] holds those of each later stage s.
  RowRange band_rows(int32_t stage, int32_t last, int band, int bands,
                     std::span<const RowRange> later) const;
};

}  // namespace tenon::cpu
