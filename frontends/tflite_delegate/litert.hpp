// The part of LiteRT's C interface that a delegate sees, laid out as LiteRT 2 has it. A struct that
// LiteRT allocates singly is declared only as far as it is read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <span>

namespace tenon::litert {

// NOLINTBEGIN(performance-enum-size): C's enums are ints
enum class Status : int { kOk, kError };
enum class Storage : int { kNone, kConstant, kArena, kPersistent, kDynamic, kFolded };
enum class QuantizationKind : int { kNone, kAffine, kBlocks };
// NOLINTEND(performance-enum-size)

// A count, followed in memory by the items.
template <class T>
struct Array {
  int size;
};
using Ints = Array<int>;

template <class T>
std::span<const T> items(const Array<T>* array) {
  if (array == nullptr) return {};
  return {reinterpret_cast<const T*>(array + 1), static_cast<size_t>(array->size)};
}

// On the C heap, from which LiteRT frees the arrays that it takes over.
template <class Range>
Ints* new_ints(const Range& values) {
  auto* words = static_cast<int*>(std::malloc(sizeof(int) * (values.size() + 1)));
  if (words == nullptr) throw std::bad_alloc();
  words[0] = static_cast<int>(values.size());
  std::ranges::copy(values, words + 1);
  return reinterpret_cast<Ints*>(words);
}

struct AffineQuantization {
  const Array<float>* scales;
  const Ints* zero_points;
  int32_t axis;
};

struct BlockQuantization {
  int32_t scales_tensor;
  int32_t zero_points_tensor;  // -1 for none
  int32_t block_size;
};

struct SparseLevel {
  int is_sparse;
  int size;
  const Ints* segments;
  const Ints* indices;
};

struct Sparsity {
  const Ints* order;
  const Ints* block_axes;
  const SparseLevel* levels;
  int level_count;
};

struct Delegate;
struct Context;

struct Tensor {
  int type;
  void* data;
  const Ints* dims;
  float scale;
  int32_t zero_point;
  Storage storage;
  size_t bytes;
  const void* allocation;
  const char* name;
  Delegate* delegate;
  int buffer_handle;
  bool is_stale;
  bool is_variable;
  alignas(void*) QuantizationKind quantization_kind;
  const void* quantization;
  const Sparsity* sparsity;
  const Ints* dims_signature;  // -1 for a free dimension; null or empty if there is none
};
static_assert(sizeof(void*) != 8 || sizeof(Tensor) == 112);

struct Node {
  const Ints* inputs;  // -1 for one left out
  const Ints* outputs;
  const Ints* intermediates;
  const Ints* temporaries;
  void* kernel;  // what its Registration's create() gave
  const void* builtin_options;
  const void* custom_options;
  int custom_options_size;
};

// Nodes that become one.
struct NodeSubset {
  Delegate* delegate;
  const Ints* nodes;
  const Ints* inputs;
  const Ints* outputs;
};

struct Registration {
  void* (*create)(Context*, const NodeSubset*, size_t);
  void (*destroy)(Context*, void* kernel);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  const void* profiling_string;
  int32_t code;
  const char* custom_name;
  int version;
  const void* external;
  const void* async_kernel;
  uint64_t in_place;
};
static_assert(sizeof(void*) != 8 || sizeof(Registration) == 88);

// One subgraph.
struct Context {
  size_t tensor_count;
  Status (*get_plan)(Context*, const Ints** nodes);
  Tensor* tensors;  // they move whenever a kernel adds one
  void* subgraph;
  Status (*resize)(Context*, Tensor*, Ints* taken_over);
  void (*report_error)(Context*, const char* format, ...);
  const void* add_tensors;
  Status (*get_node)(Context*, int index, const Node**, const Registration**);
  Status (*replace_nodes)(Context*, Registration, const Ints* nodes, Delegate*);
  int threads;  // -1 if the host has not said
  const void* external_context_functions[2];
  bool allows_float16;
  const void* profiler;
  const void* allocation_functions[5];
  Status (*preview_subsets)(Context*, const Ints* nodes, const NodeSubset** subsets, int* count);
};

inline constexpr int64_t kAllowsDynamicTensors = 1;

struct Delegate {
  void* data;
  Status (*prepare)(Context*, Delegate*);
  const void* buffer_handle_functions[3];
  int64_t flags;
  const void* opaque_builder;
};
static_assert(sizeof(void*) != 8 || sizeof(Delegate) == 56);

}  // namespace tenon::litert
