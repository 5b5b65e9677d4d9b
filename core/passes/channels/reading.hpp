// Which input channels a product's weights really read.
#pragma once

#include "core/graph/constants.hpp"

namespace tenon::passes {

// Whether read_positions() takes the weights. Larger ones would cost too much time to load.
bool can_tell_read_positions(const graph::Constant& weights);

// The positions along an axis at which some weight is not zero, in ascending order. Beside weights
// of an ordinary size, a float32 below 2^-80 counts as zero: it could reach the last bit of a sum
// only if its channel were about 2^36 times as large as the others.
std::vector<int32_t> read_positions(graph::ConstantStore& store, const graph::Constant& weights,
                                    int axis);

}  // namespace tenon::passes
