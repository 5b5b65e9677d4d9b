// Stops computing the channels that nothing reads.
//
// Training with weight decay, and pruning, leave many: all the weights that would read them are
// zero. Such a channel is dropped from the layers that write it, from those that read it, and from
// every channel-wise node between them.
#pragma once

#include "core/passes/rewriter.hpp"

namespace tenon::passes {

// Changes tensors and constants in place, and adds no node. Every node of `order` must be live.
void drop_unread_channels(Builder::State& state, const Order& order);

}  // namespace tenon::passes
