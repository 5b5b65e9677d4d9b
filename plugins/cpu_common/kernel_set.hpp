// What stages ask of kernels. Everything on this side of a KernelSet is compiled once, for the
// baseline instruction set; everything under kernels/ is compiled once for each instruction set.
//
// Kernels find pixels through tables of pointers, to each pixel or to each line of them, so that
// ring buffers and strided stores are the stages' business alone. Channels are covered by whole
// vectors, the last of which steps back to overlap its neighbour; only fewer channels than lanes
// need a partial vector. So no kernel writes a stray byte, and none may work in place. Kernels may
// read up to kSlack bytes past 8-bit and 16-bit codes, which therefore never stay in a caller's
// buffer.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tenon/operators.h>

namespace tenon::cpu {

using Pointer = std::byte*;

inline constexpr int kMaxLanes = 16;
inline constexpr size_t kSlack = 64;
inline constexpr size_t kLineBytes = 64;

// Inside a partition, an 8-bit tensor is centred as kInt16, or shifted to the codes 0 to 255 as
// kUint8, whichever the instruction set multiplies. kOpaque elements can only be moved.
enum class Storage : uint8_t { kFloat, kInt16, kUint8, kInt8, kInt32, kOpaque };

// Per storage that the matrix and window kernels read: kFloat, kInt16 and kUint8.
template <class T>
struct ByStorage {
  T entries[3];

  constexpr T& operator[](Storage storage) { return entries[static_cast<int>(storage)]; }
  constexpr const T& operator[](Storage s) const { return entries[static_cast<int>(s)]; }
};

// Steps work on float32 lanes x. A quantised value is held centred, in units of its scale.
enum class StepKind : uint8_t {
  // Every kernel that reads floats has these.
  kClamp,      // to [a, b]
  kPrelu,      // x < 0 ? x * values[channel] : x
  kHardSwish,  // x * clamp(a * x + b, 0, 1)
  kAddMap,     // x + operand
  kMultiplyMap,
  kUnary,  // function, with alpha = a and beta = b
  // Every kernel that reads codes has these.
  kRound,     // to the nearest integer in [a, b]
  kScale,     // x * a
  kAddCodes,  // x * a + (operand - zero) * b
  // Only the stream kernel has these.
  kBinary,  // function of x and `source`
  kLookup,  // values[(x + zero) & function]
  kTruncate,
  kSelect,  // `source` where the bool operand `function` is `swapped`, else x
  // For these the lanes, and the operand, hold the bits of int32 values.
  kIntegerBinary,  // ADD, SUB or MUL
  kIntegerToFloat,
  kFloatToInteger,
};

enum class Source : uint8_t {
  kScalar,    // a
  kChannels,  // values[channel]
  kMap,       // (operand[channel] - zero) * b
  kPixel,     // (operand[0] - zero) * b
  kSelf,      // x
};

struct Step {
  StepKind kind{};
  Source source{};
  Storage storage{};  // of the operand
  bool swapped = false;
  int32_t function = 0;  // a TenonUnaryKind or TenonBinaryKind
  int32_t operand = 0;
  float a = 0;
  float b = 1;
  int32_t zero = 0;
  const float* values = nullptr;
};

// What happens to a tile of results while it is in registers. Codes are clamped to [low, high],
// rounded, and stored with `zero` added.
struct Epilogue {
  const Step* steps = nullptr;
  int32_t step_count = 0;
  Storage storage{};
  float low = 0;
  float high = 0;
  int32_t zero = 0;
};

// Pixel p goes to table[p], and operand i of it is at table[(1 + i) * stride + p].
struct Sink {
  Epilogue epilogue;
  const Pointer* table = nullptr;
  size_t stride = 0;
};

inline constexpr int kMaxOperands = 3;

// The same for pixels that are evenly spaced: pixel p of slot i is at first[i] + p * step[i].
struct LineSink {
  Epilogue epilogue;
  Pointer first[1 + kMaxOperands];
  size_t step[1 + kMaxOperands];
};

// Adjacent vectors of channels. Vector j starts at first + j * lanes, but the last at `last`.
struct Panel {
  int32_t first = 0;
  int32_t last = 0;
  int32_t vectors = 0;
  int32_t narrow = 0;  // if not 0: one vector, of which only this many lanes are used
};

// Sums of codes enter the epilogue as (sum + high_bias[c]) * scales[c]. A bias that the sum might
// not hold is split; beside int32 sums, its multiples of kBiasSplit go in high_bias.
struct Scaling {
  const float* scales = nullptr;
  const float* high_bias = nullptr;  // may be null
};
inline constexpr int32_t kBiasSplit = 1 << 16;

// For each pixel p and channel c of the panel:
//   sum = bias[c] + input_sums[p] * weight_offsets[c]
//       + sum over segments s and k < depth of dot(word k of inputs[s * stride + p], weights)
// where a word is four bytes: one float, two int16 or four uint8. A kInt32 sink takes sums as they
// are.
struct GemmArgs {
  const Pointer* inputs;
  size_t stride;
  size_t input_offset;  // added to every input pointer
  int32_t segments;
  int32_t depth;
  int32_t pixels;
  Panel panel;
  const std::byte* weights;  // [segment][k][vector][lane] words
  const std::byte* bias;     // float or int32
  Scaling scaling;
  const int32_t* input_sums;  // may be null; only for kUint8
  const int32_t* weight_offsets;

  Sink sink;
};

// A product that skips the inputs' zero words, over several adjacent panels of one width: the
// GemmArgs' panel spans them all. Each segment is cut into pieces of up to kPieceWords words, and
// bit k of marks[piece * pixels + p] is set unless word k of that piece of pixel p is zero.
struct SkippingArgs {
  const uint64_t* marks;
  size_t panel_stride;

  Pointer partial_sums;  // room for the panel's vectors, for each pixel
};
inline constexpr int kPieceWords = 64;
inline constexpr int kMaxSkippingVectors = 12;
inline constexpr int kMaxSkippingPanels = kMaxSkippingVectors / 2;

struct PanelPlace {
  Panel panel;
  size_t input_offset;
  size_t offset;  // of its weights, from the bias
  size_t bytes;
};

// A product over many panels that first copies each pixel's segments into one row, as a matrix unit
// wants them. It may read kStagedWords words of weights past a panel's end.
struct StagedArgs {
  const PanelPlace* panels;
  int32_t panel_count;
  int32_t length;  // the elements in a segment
  Pointer rows;    // room for the pixels, rounded up to kStagedPixels, and that many more
  size_t row_bytes;
};
inline constexpr int kStagedPixels = 32;
inline constexpr int kStagedWords = 16;

// Weights as a list of steps, each two words of bytes [word][vector][lane] that multiply the eight
// input bytes at its offset. Among the first two bytes of both words, and among the last two, the
// weights of either sign add up to no more than 127 in size; larger ones take several steps.
struct SmallWeightArgs {
  const uint32_t* offsets;
  uint32_t count;
  size_t panel_bytes;
};

// One panel's weights as unsigned codes. Each block of inputs has float scales [vector][lane],
// int32 zero points likewise, and then codes [input][vector][lane]. With 4 bits, a byte holds those
// of two inputs, the first in the low bits. `depth` and `block` are even.
struct PackedWeights {
  const std::byte* data;
  int32_t depth;
  int32_t block;
};

struct PackedKernels {
  void (*unpack)(const PackedWeights&, float* floats);
  void (*multiply)(const GemmArgs&, const PackedWeights&);
};

// Output pixel p reads pixel first + p * step + tap * spacing of each line, unless the line is null
// or has no such pixel. Its value is start[c] + the sum of weights * inputs, or the inputs'
// maximum. Codes are centred and summed as floats, which the caller must know is exact, and then
// scaled.
struct WindowArgs {
  const Pointer* lines;
  size_t pixel_stride;
  int32_t line_count;
  int32_t width;
  int32_t first;
  int32_t taps;
  int32_t step;
  int32_t spacing;
  int32_t pixels;
  int32_t channels;
  int32_t zero;

  const float* weights;  // [vector][line][tap][lane]
  const float* start;
  Scaling scaling;
  LineSink sink;
};

// Shapes along x for which a depthwise kernel keeps inputs in registers from tap to tap.
struct WindowShape {
  int taps;
  int step;
  int spacing;

  // How far past either end of a line its kernel may be asked to reach.
  constexpr int overhang() const { return ((taps - 1) * spacing + 1) / 2; }
};
inline constexpr WindowShape kSlidingShapes[] = {{3, 1, 1}, {3, 2, 1}, {5, 1, 1},
                                                 {5, 2, 1}, {3, 1, 2}, {7, 1, 1}};
inline constexpr int kSlidingShapeCount = sizeof kSlidingShapes / sizeof *kSlidingShapes;
inline constexpr int kLeastSlidingPixels = 3;

// x = sum over t < taps, in order, of weights[t * stride + p] * (inputs[t * stride + p] - zero),
// for `length` elements of each pixel. Without weights there is one tap.
struct StreamArgs {
  const Pointer* inputs;
  const float* weights;
  size_t stride;
  int32_t taps;
  int32_t pixels;
  int32_t length;
  Storage storage;
  int32_t zero;
  Sink sink;
};

// output[i] = offset + the table's entry for the low byte of input[i], for `count` codes. Within
// each half of the table, entry k is stored as its exclusive or with entry k - 16.
struct TableArgs {
  const std::byte* input;
  Pointer output;
  int64_t count;
  const uint8_t* table;
  int16_t offset;  // 0 for bytes
};

// For each of several layers, plain products of evenly spaced pixels and one panel's weights
// [layer][k][vector][lane]. A layer's products are [pixel][vector][lane].
struct LayeredArgs {
  const std::byte* inputs;
  size_t input_layer;
  size_t input_stride;
  const std::byte* weights;
  Pointer products;
  size_t product_layer;
  int32_t layers;
  int32_t depth;
  int32_t pixels;
};

// Winograd's method, for m x m outputs from n x n points. Tile t covers inputs[row * stride + t * m
// + column], and its n * n transformed pixels lie at data + position * position_stride + t *
// tile_stride.
struct WinogradInputArgs {
  const Pointer* inputs;
  size_t stride;
  int32_t tiles;
  int32_t channels;
  Pointer data;
  size_t position_stride;
  size_t tile_stride;
};

// Tile t's pixel (y, x) is the sink's pixel y * row_stride + t * m + x. `data` holds a layer of
// LayeredArgs' products for each position.
struct WinogradOutputArgs {
  const std::byte* data;
  size_t position_stride;
  int32_t tiles;
  int32_t row_stride;
  Panel panel;
  const std::byte* bias;
  Scaling scaling;
  Sink sink;
};

struct WinogradKernels {
  void (*input)(const WinogradInputArgs&);
  void (*output)(const WinogradOutputArgs&);
};

// The kernels that read one storage.
struct TypedKernels {
  void (*gemm[5])(const GemmArgs&);        // by the panel's vectors; 0 is narrow
  void (*layered[5])(const LayeredArgs&);  // not for kUint8
  int tile_height[5];
  int widest_panel;
  float vector_cycles;  // for one vector of products, roughly, at best
                        // Gives the number of marks that it set.
  int64_t (*mark)(const GemmArgs&, uint64_t* marks);
  // By the vectors in a panel, and the panels; null past the most that fit the registers.
  void (*skipping[5][kMaxSkippingPanels + 1])(const GemmArgs&, const SkippingArgs&);
  // May be null. For floats it takes words of two bfloat16 weights, and rounds the inputs to match.
  void (*staged)(const GemmArgs&, const StagedArgs&);
  float staged_vector_cycles;
  int least_staged_pixels = kStagedPixels / 8;
  // These two read floats, which for codes hold centred values.
  void (*sliding[kSlidingShapeCount])(const WindowArgs&);
  void (*depthwise)(const WindowArgs&);
  void (*window_sum)(const WindowArgs&);
  void (*window_max)(const WindowArgs&);
  // By a tile's points along a side, and its outputs. Codes have only F(2, 3) and F(4, 3).
  WinogradKernels winograd[9][7];
  WinogradKernels column_winograd[7];  // by outputs, on 8 points; only for floats
};

// Over `count` items `stride` bytes apart, each of `length` elements, for each of `repeats` blocks.
struct ReduceArgs {
  const std::byte* input;
  size_t stride;
  int64_t repeats;
  int64_t count;
  int64_t length;
  Storage storage;
  TenonReduceKind kind;
  Pointer output;  // floats from floats, else int32
};

// Positions of the best among `count` items of `length` elements, for each of `repeats` blocks.
struct ArgReduceArgs {
  const std::byte* input;
  int64_t repeats;
  int32_t count;
  int64_t length;
  Storage storage;
  bool smallest;
  bool last;
  int32_t* output;
};

// An axis of a copy. Strides are in bytes.
struct CopyAxis {
  int64_t size = 1;
  int64_t from = 0;
  int64_t to = 0;
};

struct KernelSet {
  int lanes;
  Storage codes;  // of 8-bit tensors
  // Added to the int8 weights that multiply kUint8 codes, and made up for by weight_offsets.
  int32_t byte_weight_zero;
  ByStorage<TypedKernels> typed;

  // By the panel's vectors, from 2; null if bytes have a dot product. They read kUint8 codes, and
  // have the epilogue of kInt16 ones.
  void (*small_weights[5])(const GemmArgs&, const SmallWeightArgs&);
  PackedKernels packed[5][2];  // by the panel's vectors, for 4 bits and for 8

  // table[i] = first + i * step
  void (*sequence)(Pointer* table, Pointer first, ptrdiff_t step, int64_t count);
  void (*stream)(const StreamArgs&);
  void (*map_codes)(const TableArgs&);
  // sums[p] = the sum of the first `bytes` bytes of each of the pixel's segments
  void (*sum_inputs)(const GemmArgs&, size_t bytes, int32_t* sums);
  void (*reduce)(const ReduceArgs&);
  void (*arg_reduce)(const ArgReduceArgs&);
  void (*softmax)(const TenonSoftmax&, const float* x, float* y, int64_t count);
  void (*normalize)(const TenonNormalize&, const float* x, const float* scale, const float* bias,
                    float* y, int64_t count);

  // One pixel of a pooling window or an unpooling; see kernels/positions.hpp.
  void (*arg_max_pool)(const Pointer* taps, int32_t tap_count, Storage storage, int32_t channels,
                       Pointer maxima, int32_t* positions);
  void (*unpool)(const std::byte* values, const int32_t* positions, int32_t position,
                 size_t element_bytes, int32_t channels, Pointer output);
  // Copies outer.size * inner.size blocks of `bytes` bytes.
  void (*copy)(const std::byte* from, Pointer to, size_t bytes, CopyAxis outer, CopyAxis inner);
  // One step of one batch item; see kernels/recurrent.hpp.
  void (*lstm_cell)(const float* projected, const float* recurrent, const float* previous_c,
                    float clip, int32_t size, float* h, float* c);
  void (*gru_cell)(const float* projected, const float* recurrent, const float* previous_h,
                   int32_t size, float* h);
};

// Functions that have no vector form, compiled for the baseline.
void scalar_unary(const Step& step, float* x, int count);
void scalar_binary(const Step& step, float* a, const float* b, int count);

}  // namespace tenon::cpu

// Declares the functions by which kernels/ fills a KernelSet for one instruction set. A set that
// extends another compiles only those that it changes, and calls them after the other's.
#define TENON_DECLARE_KERNELS(isa)              \
  namespace tenon::cpu::isa {                   \
  void add_general_kernels(KernelSet& set);     \
  void add_float_kernels(KernelSet& set);       \
  void add_code_kernels(KernelSet& set);        \
  void add_staged_code_kernels(KernelSet& set); \
  void add_bfloat16_kernels(KernelSet& set);    \
  }
