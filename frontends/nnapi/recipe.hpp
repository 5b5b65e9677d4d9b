// Turns a graph into what Tenon runs.
#pragma once

#include <memory>
#include <span>

#include "frontends/nnapi/graph.hpp"

namespace tenon::nnapi {

// Of some of the graph's operations, in an order to run in. Its inputs take any shape, and one that
// is omitted is an empty tensor. After them it takes how many nanoseconds a loop may run, as an
// int64 scalar. Throws if a branch or loop does not fit its models.
Recipe write_recipe(const std::shared_ptr<const Graph>& graph, std::span<const size_t> operations,
                    std::span<const uint32_t> inputs, std::span<const uint32_t> outputs);

// What the graph declares of such a recipe's inputs, with any free dimensions.
std::vector<Shape> declared_shapes(const Graph& graph, std::span<const uint32_t> inputs);

}  // namespace tenon::nnapi
