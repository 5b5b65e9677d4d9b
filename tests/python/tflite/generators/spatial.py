"""Convolutions, matrix products, pools, resizing and block moves."""

import math

from ..writer import Operator, Tensor, constant, options
from .draw import EIGHT_BITS, FLOATS, REALS, generates, like

SAME, VALID = 0, 1
WEIGHTED = (*REALS, "q8w4", "w8", "w4")


class Window:
    """Random kernel sizes, strides and dilations, and an input that they fit."""

    def __init__(self, d, axes="HW", dilated=True):
        self.kernel = d.choice([1] * len(axes), [3] * len(axes), d.ints(1, 5, len(axes)))
        self.stride = d.choice([1] * len(axes), [2] * len(axes), d.ints(1, 3, len(axes)))
        self.dilation = d.ints(1, 3 if dilated and d.flag() else 1, len(axes))
        self.padding = d.choice(SAME, VALID)
        self.extent = [(k - 1) * r + 1 for k, r in zip(self.kernel, self.dilation, strict=True)]
        least = self.extent if self.padding == VALID else [1] * len(axes)
        self.size = [size + d.int(0, 20 // len(axes)) for size in least]
        self.fields = {"padding": self.padding, "fusedActivationFunction": d.activation()}
        for axis, stride, dilation in zip(axes, self.stride, self.dilation, strict=True):
            self.fields[f"stride{axis}"] = stride
            if dilated:
                self.fields[f"dilation{axis}Factor"] = dilation

    def output(self):
        reach = self.extent if self.padding == VALID else [1] * len(self.size)
        return [(n - e) // s + 1 for n, e, s in zip(self.size, reach, self.stride, strict=True)]


def weights_and_bias(d, x, shape, axis):
    """Either may be a run-time input."""
    size = 2 * math.sqrt(shape[axis] / math.prod(shape))  # Sums then straddle the clamps.
    weights = d.weights(shape, axis, d.int(0, 4) > 0, size)
    return weights, d.bias(x, weights, shape[axis], constant=d.int(0, 4) > 0)


@generates("CONV_2D", WEIGHTED)
def conv(d, name):
    window, groups, depth = Window(d), d.choice(1, 1, 2, 3), d.channels()
    x = d.tensor([d.int(1, 2), *window.size, groups * depth])
    weights, bias = weights_and_bias(d, x, [groups * d.channels(), *window.kernel, depth], 0)
    return Operator(name, [x, weights, bias], [d.result()], options("Conv2D", **window.fields))


@generates("DEPTHWISE_CONV_2D", WEIGHTED)
def depthwise_conv(d, name):
    window, multiplier, depth = Window(d), d.choice(1, 1, 2, 3), d.channels()
    x = d.tensor([d.int(1, 2), *window.size, depth])
    weights, bias = weights_and_bias(d, x, [1, *window.kernel, depth * multiplier], 3)
    table = options("DepthwiseConv2D", depthMultiplier=multiplier, **window.fields)
    return Operator(name, [x, weights, bias], [d.result()], table)


@generates("CONV_3D", (*FLOATS, "q8", "w8"))
def conv_3d(d, name):
    window, depth = Window(d, "DHW"), d.int(1, 9)
    x = d.tensor([d.int(1, 2), *window.size, depth])
    weights, bias = weights_and_bias(d, x, [*window.kernel, depth, d.int(1, 19)], 4)
    inputs = [x, weights, bias][: d.int(2, 3)]
    return Operator(name, inputs, [d.result()], options("Conv3D", **window.fields))


@generates("TRANSPOSE_CONV", (*REALS, "w8"))
def transpose_conv(d, name):
    window, batch, depth, count = Window(d, dilated=False), d.int(1, 2), d.channels(), d.channels()
    x = d.tensor([batch, *window.output(), depth])
    weights, bias = weights_and_bias(d, x, [count, *window.kernel, depth], 0)
    inputs = [constant([batch, *window.size, count]), weights, x, bias][: d.int(3, 4)]
    return Operator(name, inputs, [d.result()], options("TransposeConv", **window.fields))


@generates("CONV_3D_TRANSPOSE")
def conv_3d_transpose(d, name):
    window, batch, depth, count = Window(d, "DHW"), d.int(1, 2), d.int(1, 9), d.int(1, 9)
    x = d.tensor([batch, *window.output(), depth])
    weights, bias = weights_and_bias(d, x, [*window.kernel, count, depth], 3)
    inputs = [constant([batch, *window.size, count]), weights, x, bias][: d.int(3, 4)]
    return Operator(name, inputs, [d.result()], options("Conv3D", **window.fields))


@generates("FULLY_CONNECTED", (*WEIGHTED, "w4b"))
def fully_connected(d, name):
    keep, rows = d.flag(), d.shape(1, 2)
    last = [32 * d.int(1, 3)] if d.precision == "w4b" else [2 * d.channels()]
    x = d.tensor([*rows, *(last if keep or d.flag() else [2, last[0] // 2])])
    weights, bias = weights_and_bias(d, x, [d.channels(), *last], 0)
    table = options("FullyConnected", fusedActivationFunction=d.activation(), keepNumDims=keep)
    return Operator(name, [x, weights, d.choice(bias, bias, None)], [d.result()], table)


@generates("BATCH_MATMUL", (*FLOATS, "q8", "q16", "w8"))
def batch_matmul(d, name):
    batch, adjoint_a, adjoint_b = d.shape(0, 2), d.flag(), d.flag()
    rows, depth, columns = d.channels(), d.channels(), d.channels()

    def shape(*matrix, adjoint):
        axes = [d.choice(size, size, 1) for size in batch[d.int(0, len(batch)) :]]
        return [*axes, *(matrix[::-1] if adjoint else matrix)]

    a = d.tensor(shape(rows, depth, adjoint=adjoint_a))
    b_shape = shape(depth, columns, adjoint=adjoint_b)
    b = d.weights(b_shape) if d.precision == "w8" else d.tensor(b_shape, constant=d.flag())
    table = options("BatchMatMul", adjX=adjoint_a, adjY=adjoint_b)
    raw_sums = d.precision == "q8" and d.int(0, 2) == 0
    return Operator(name, [a, b], [Tensor("int32") if raw_sums else d.result()], table)


@generates("AVERAGE_POOL_2D MAX_POOL_2D", REALS)
@generates("L2_POOL_2D", (*FLOATS, *EIGHT_BITS))
def pool(d, name):
    window = Window(d, dilated=False)
    x = d.tensor([d.int(1, 2), *window.size, d.channels()])
    height, width = d.choice(window.kernel, window.kernel, window.size)
    table = options("Pool2D", filterHeight=height, filterWidth=width, **window.fields)
    return Operator(name, [x], [like(x)], table)


@generates("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", REALS)
def resize(d, name):
    size = d.ints(1, 9, 2)
    x = d.tensor([d.int(1, 2), *size, d.channels()])
    corners, centres = d.choice((False, False), (True, False), (False, True))
    table = "ResizeBilinear" if name == "RESIZE_BILINEAR" else "ResizeNearestNeighbor"
    target = constant(d.choice([2 * n for n in size], d.ints(1, 20, 2)))
    if (name, d.precision) == ("RESIZE_BILINEAR", "q8"):
        # LiteRT's int8 kernel steps in 1024ths of a pixel, and drifts unless that is exact.
        target = constant([2 ** d.int(0, 4) + corners for _ in size])
    table = options(table, alignCorners=corners, halfPixelCenters=centres)
    return Operator(name, [x, target], [like(x)], table)


@generates("DEPTH_TO_SPACE", (*REALS, "int32"))
def depth_to_space(d, name):
    block = d.int(1, 3)
    x = d.tensor([*d.shape(3, 3), block * block * d.int(1, 9)])
    return Operator(name, [x], [like(x)], options("DepthToSpace", blockSize=block))


@generates("SPACE_TO_DEPTH", (*REALS, "int32"))
def space_to_depth(d, name):
    block = d.int(1, 3)
    x = d.tensor([d.int(1, 2), block * d.int(1, 4), block * d.int(1, 4), d.channels()])
    return Operator(name, [x], [like(x)], options("SpaceToDepth", blockSize=block))


@generates("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", (*REALS, "int32"))
def space_and_batch(d, name):
    blocks = d.ints(1, 3, d.int(1, 2))
    counts = d.ints(3, 5, len(blocks))
    margins = [d.ints(0, block, 2) for block in blocks]
    batch = d.int(1, 2)
    if name == "SPACE_TO_BATCH_ND":
        size = [n * b - sum(m) for n, b, m in zip(counts, blocks, margins, strict=True)]
    else:
        size, batch = counts, batch * blocks[0] * (blocks[1] if blocks[1:] else 1)
    x = d.tensor([batch, *size, d.int(1, 5)])
    return Operator(name, [x, constant(blocks), constant(margins)], [like(x)])
