// One kernel for each operator of operators.h: a function that emits the steps of a node.
#pragma once

#include "plugins/reference/compiler.hpp"

namespace tenon::reference {

using Kernel = void(Compiler& compiler, const Node& node);

Kernel emit_binary;
Kernel emit_unary, emit_convert;
Kernel emit_conv, emit_conv_transpose, emit_matmul;
Kernel emit_pool, emit_arg_max_pool, emit_unpool;
Kernel emit_resize;
Kernel emit_reduce, emit_cumulate, emit_softmax, emit_normalize;
Kernel emit_arg_reduce, emit_top_k, emit_non_max_suppression;
Kernel emit_reshape, emit_transpose, emit_slice, emit_concat, emit_pad, emit_broadcast, emit_select;
Kernel emit_gather, emit_gather_nd, emit_scatter_nd;
Kernel emit_lstm, emit_gru;
Kernel emit_fourier;

}  // namespace tenon::reference
