/* Tenon's operator set, as plugins see it. C99.
 *
 * Every shape is static and every tensor is dense and row-major. Spatial operators are
 * channels-last: [batch, 1 to 3 spatial axes, channels]; per-axis attributes use their first
 * entries. Axes are never negative. Indices held in tensors may be: they count from the end, and
 * one out of range fails the run. An input marked `?` may be absent.
 *
 * Arithmetic is defined on real values. A quantised element q stands for (q - zero_point) * scale;
 * numerics.h fixes each rounding. Operators marked [moves] only copy elements, so their data
 * inputs and output share one type and one per-tensor quantisation. Operators marked [clamps]
 * honour TenonNode's clamp; on all others it is infinite.
 *
 * Attribute structs have no padding bytes, so equal attributes are equal bytes.
 */
#ifndef TENON_OPERATORS_H
#define TENON_OPERATORS_H

#include <stddef.h>
#include <stdint.h>

enum { TENON_MAX_RANK = 8, TENON_MAX_SPATIAL_RANK = 3 };

typedef enum TenonOp {
  /* x [N, S..., C], weights [O, K..., C / groups], bias? [O] -> [N, S'..., O]. TenonConv. [clamps]
   * Either x, bias and the output are floats, and the weights are floats or quantised in any way;
   * or x and the output are quantised per tensor, the weights per tensor or per O, and the bias is
   * int32 or int64 in units of x's scale times the weights'; or all are plain integers. */
  TENON_OP_CONV,
  /* As CONV, but input position i and tap k add to output position
   * i * stride + k * dilation - pad_begin. The output's size is
   * (S - 1) * stride + (K - 1) * dilation + 1 - pad_begin - pad_end; pads may be negative. */
  TENON_OP_CONV_TRANSPOSE,
  /* a [B..., M, K], b [B..., K, N], bias? [N] -> [B..., M, N]. TenonMatmul. [clamps]
   * Ranks are 2 or more and batch axes broadcast. Types as for CONV, with b as the weights. */
  TENON_OP_MATMUL,
  /* x [N, S..., C] -> [N, S'..., C]. TenonPool. A maximum keeps x's quantisation. [clamps] */
  TENON_OP_POOL,
  /* x -> maxima, and the int32 row-major position of each one's first occurrence in its window.
   * TenonWindow. */
  TENON_OP_ARG_MAX_POOL,
  /* values, int32 positions -> a map of real zeros in which each value stands at that position of
   * its window. Sizes as for CONV_TRANSPOSE. A position outside the window or the output is
   * dropped, and of several values for one place the last stays. TenonWindow. [moves] */
  TENON_OP_UNPOOL,
  /* x [N, S..., C], then for each spatial axis constant int32 sources [S', taps] within [0, S) and
   * constant float32 weights? [S', taps] -> [N, S'..., C]. Axis by axis, outermost first,
   * y[i] = sum over t in order of weights[i, t] * x[sources[i, t]], in float32. An axis without
   * weights has one tap, which is copied. The output keeps x's quantisation. */
  TENON_OP_RESIZE,
  /* x -> the same shape. TenonUnary. x and the output are both quantised per tensor, or neither
   * is. [clamps] */
  TENON_OP_UNARY,
  /* a, b -> their broadcast shape. TenonBinary. a and b have the output's rank and one type, and
   * are both quantised per tensor or neither is. [clamps] */
  TENON_OP_BINARY,
  /* bool condition, a, b, all of the output's rank -> their broadcast shape. [moves] */
  TENON_OP_SELECT,
  /* x -> the same values in another type or quantisation: quantises, dequantises, requantises and
   * casts. A float becomes a plain integer by truncation; plain integers wrap. [clamps] */
  TENON_OP_CONVERT,
  /* x -> x with the reduced axes of size 1. TenonReduce. MAX and MIN keep x's quantisation, and
   * serve as "any" and "all" on bool. */
  TENON_OP_REDUCE,
  /* x -> int32 positions, with the axis of size 1. TenonArgReduce. */
  TENON_OP_ARG_REDUCE,
  /* x -> softmax(beta * x) along the last axis, or its logarithm. TenonSoftmax. */
  TENON_OP_SOFTMAX,
  /* x, scale? [C], bias? [C], all floats -> (x - mean) / sqrt(variance + epsilon) * scale + bias
   * along the last axis. TenonNormalize. */
  TENON_OP_NORMALIZE,
  /* x -> the same bytes under another shape, type or quantisation. */
  TENON_OP_RESHAPE,
  /* TenonTranspose. [moves] */
  TENON_OP_TRANSPOSE,
  /* y[i...] = x[begin + i * step...]. TenonSlice. [moves] */
  TENON_OP_SLICE,
  /* One or more inputs. TenonAxis. [moves] */
  TENON_OP_CONCAT,
  /* x, value? of one element (real zero if absent). TenonPad. [moves] */
  TENON_OP_PAD,
  /* x, of the output's rank -> its axes of size 1 repeated. [moves] */
  TENON_OP_BROADCAST,
  /* x, int32 or int64 indices -> x.shape[:axis] + indices.shape[batch_rank:] + x.shape[axis+1:].
   * TenonGather. [moves] */
  TENON_OP_GATHER,
  /* x, indices [I..., D] -> [I..., x.shape[D:]...]. [moves] */
  TENON_OP_GATHER_ND,
  /* x, indices [I..., D], updates [I..., x.shape[D:]...] -> x with the updates applied in order.
   * TenonScatter. [moves], and only plain types combine. */
  TENON_OP_SCATTER_ND,
  /* x, plain -> running sums or products. TenonCumulate. */
  TENON_OP_CUMULATE,
  /* x -> the best k along the last axis in order, and their int32 positions; ties go to the lower
   * position. TenonTopK. */
  TENON_OP_TOP_K,
  /* float32 boxes [B, 4] as opposite corners (y, x, y, x) in any order, float32 scores [C, B] ->
   * for each class: int32 kept boxes [C, limit] and their float32 scores [C, limit], best first
   * and padded with zeros, and their int32 count [C]. TenonSuppression. */
  TENON_OP_NON_MAX_SUPPRESSION,
  /* float inputs already projected and biased [T, B, 4H] in gate order (input, forget, cell,
   * output), recurrent weights [4H, H], h [B, H], c [B, H] -> every h [T, B, H], the last h, the
   * last c. Gates are sigmoids and the rest tanh. TenonRecurrent. */
  TENON_OP_LSTM,
  /* float inputs already projected and biased [T, B, 3H] in gate order (update, reset, new),
   * recurrent weights [3H, H], recurrent bias? [3H], h [B, H] -> every h [T, B, H], the last h.
   * The reset gate multiplies the recurrent product and its bias. TenonRecurrent. */
  TENON_OP_GRU,
  /* floats [..., N, 2] as (real, imaginary) -> their discrete Fourier transform, for any N; the
   * inverse divides by N. TenonFourier. */
  TENON_OP_FOURIER,
  /* Any inputs, of which the first is present -> what the name's shape rule says. TenonCustom. */
  TENON_OP_CUSTOM
} TenonOp;

/* Pads are zeros for a convolution and never win a maximum. The output's size along an axis is
 * (S + pad_begin + pad_end - (size - 1) * dilation - 1) / stride + 1. */
typedef struct TenonWindow {
  int32_t size[TENON_MAX_SPATIAL_RANK];
  int32_t stride[TENON_MAX_SPATIAL_RANK];
  int32_t dilation[TENON_MAX_SPATIAL_RANK];
  int32_t pad_begin[TENON_MAX_SPATIAL_RANK];
  int32_t pad_end[TENON_MAX_SPATIAL_RANK];
} TenonWindow;

typedef struct TenonConv {
  TenonWindow window;
  int32_t groups;
} TenonConv;

typedef struct TenonMatmul {
  int32_t b_transposed; /* b is [B..., N, K], as a fully connected layer's weights are */
} TenonMatmul;

/* AVERAGE divides by the number of taps inside the input: to count pads, PAD first. */
typedef enum TenonPoolKind { TENON_POOL_MAX, TENON_POOL_AVERAGE } TenonPoolKind;

typedef struct TenonPool {
  TenonWindow window;
  TenonPoolKind kind;
} TenonPool;

typedef enum TenonUnaryKind {
  TENON_UNARY_IDENTITY, /* with the node's clamp: ReLU, ReLU6, clip */
  TENON_UNARY_ABS,
  TENON_UNARY_NEG,
  TENON_UNARY_SIGN,
  TENON_UNARY_FLOOR,
  TENON_UNARY_CEIL,
  TENON_UNARY_ROUND, /* ties to even */
  TENON_UNARY_SQUARE,
  TENON_UNARY_SQRT,
  TENON_UNARY_RSQRT,
  TENON_UNARY_RECIPROCAL,
  TENON_UNARY_EXP,
  TENON_UNARY_LOG,
  TENON_UNARY_SIGMOID,
  TENON_UNARY_TANH,
  TENON_UNARY_ERF,
  TENON_UNARY_GELU,
  TENON_UNARY_GELU_TANH,
  TENON_UNARY_SILU,
  TENON_UNARY_SOFTPLUS,
  TENON_UNARY_LEAKY_RELU,   /* x < 0 ? alpha * x : x */
  TENON_UNARY_ELU,          /* x < 0 ? alpha * (exp(x) - 1) : x */
  TENON_UNARY_HARD_SIGMOID, /* clamp(alpha * x + beta, 0, 1) */
  TENON_UNARY_HARD_SWISH,   /* x * clamp(alpha * x + beta, 0, 1) */
  TENON_UNARY_SIN,
  TENON_UNARY_COS,
  TENON_UNARY_TAN,
  TENON_UNARY_ASIN,
  TENON_UNARY_ACOS,
  TENON_UNARY_ATAN,
  TENON_UNARY_SINH,
  TENON_UNARY_COSH,
  TENON_UNARY_ASINH,
  TENON_UNARY_ACOSH,
  TENON_UNARY_ATANH,
  TENON_UNARY_NOT /* logical on bool, bitwise on integers */
} TenonUnaryKind;

typedef struct TenonUnary {
  TenonUnaryKind kind;
  float alpha;
  float beta;
} TenonUnary;

/* Integer arithmetic wraps, and an integer division by zero fails the run. */
typedef enum TenonBinaryKind {
  TENON_BINARY_ADD,
  TENON_BINARY_SUB,
  TENON_BINARY_MUL,
  TENON_BINARY_DIV, /* integers truncate */
  TENON_BINARY_MIN,
  TENON_BINARY_MAX,
  TENON_BINARY_SQUARED_DIFFERENCE,
  TENON_BINARY_PRELU, /* a < 0 ? a * b : a */
  TENON_BINARY_POW,
  TENON_BINARY_FLOOR_DIV,
  TENON_BINARY_FLOOR_MOD, /* the sign of b */
  TENON_BINARY_TRUNC_MOD, /* the sign of a */
  TENON_BINARY_ATAN2,
  TENON_BINARY_AND, /* these three: logical on bool, bitwise on integers */
  TENON_BINARY_OR,
  TENON_BINARY_XOR,
  TENON_BINARY_SHIFT_LEFT,
  TENON_BINARY_SHIFT_RIGHT,
  TENON_BINARY_EQUAL, /* this and the rest give bool */
  TENON_BINARY_NOT_EQUAL,
  TENON_BINARY_LESS,
  TENON_BINARY_LESS_EQUAL
} TenonBinaryKind;

typedef struct TenonBinary {
  TenonBinaryKind kind;
} TenonBinary;

typedef enum TenonReduceKind {
  TENON_REDUCE_SUM,
  TENON_REDUCE_MEAN,
  TENON_REDUCE_MAX,
  TENON_REDUCE_MIN,
  TENON_REDUCE_PRODUCT
} TenonReduceKind;

typedef struct TenonReduce {
  TenonReduceKind kind;
  uint32_t axes; /* bit i: axis i */
} TenonReduce;

typedef struct TenonArgReduce {
  TenonReduceKind kind; /* MAX or MIN */
  int32_t axis;
  int32_t last; /* ties go to the last position, not the first */
} TenonArgReduce;

typedef struct TenonSoftmax {
  float beta;
  int32_t logarithm;
} TenonSoftmax;

typedef struct TenonNormalize {
  float epsilon;
  int32_t centred; /* 0: the mean is taken as zero, which is RMS normalisation */
} TenonNormalize;

typedef struct TenonTranspose {
  int32_t order[TENON_MAX_RANK]; /* output axis i is input axis order[i] */
} TenonTranspose;

typedef struct TenonSlice {
  int64_t begin[TENON_MAX_RANK];
  int64_t step[TENON_MAX_RANK]; /* not zero */
} TenonSlice;

typedef struct TenonAxis {
  int32_t axis;
} TenonAxis;

typedef enum TenonPadMode {
  TENON_PAD_CONSTANT,
  TENON_PAD_EDGE,      /* a a | a b c */
  TENON_PAD_REFLECT,   /* c b | a b c */
  TENON_PAD_SYMMETRIC, /* b a | a b c */
  TENON_PAD_WRAP       /* b c | a b c */
} TenonPadMode;

typedef struct TenonPad {
  TenonPadMode mode;
  int32_t begin[TENON_MAX_RANK]; /* not negative */
  int32_t end[TENON_MAX_RANK];
} TenonPad;

typedef struct TenonGather {
  int32_t axis;
  int32_t batch_rank; /* leading axes that x and the indices share */
} TenonGather;

typedef struct TenonScatter {
  int32_t combines;     /* 0: an update replaces the element */
  TenonReduceKind kind; /* otherwise: SUM, MAX, MIN or PRODUCT */
} TenonScatter;

typedef struct TenonCumulate {
  TenonReduceKind kind; /* SUM or PRODUCT */
  int32_t axis;
  int32_t exclusive;
  int32_t reverse;
} TenonCumulate;

typedef struct TenonTopK {
  int32_t k;
  int32_t smallest;
} TenonTopK;

/* Greedy. Candidates score above `score_threshold`, ties go to the lower position, and a kept box
 * drops those whose intersection over union with it is above `overlap_threshold`. With a positive
 * `soft_sigma` it also multiplies the others' scores by exp(-overlap^2 / (2 * soft_sigma)). */
typedef struct TenonSuppression {
  int32_t limit;
  float overlap_threshold;
  float score_threshold;
  float soft_sigma;
} TenonSuppression;

typedef struct TenonRecurrent {
  int32_t reverse; /* steps run from T - 1 down to 0 */
  float cell_clip; /* LSTM: if positive, each new c is clamped to within this of zero */
} TenonRecurrent;

typedef struct TenonFourier {
  int32_t inverse;
} TenonFourier;

/* An operator that Tenon does not define. In a .tflite file `name` is the custom code, and the
 * options are the node's own bytes. In an .onnx file `name` is "domain.Operator", and the options
 * are text with a line for each attribute, as "alpha=0.5\naxes=1,2\nmode=edge\n". */
typedef struct TenonCustom {
  const char* name;
  const void* options; /* not aligned; followed by a zero byte, which options_size leaves out */
  size_t options_size;
} TenonCustom;

#endif
