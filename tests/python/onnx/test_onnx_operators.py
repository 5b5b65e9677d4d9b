"""Seeded one-node models against ONNX Runtime, for what the conformance cases leave out: other
opsets, mixtures of attributes, and operands that are constants."""

import platform

import numpy as np
import pytest
from onnx_graphs import (
    Fed,
    assert_same,
    check_seeds,
    choose,
    codes,
    floats,
    ints,
    model,
    node,
    one_node,
    run_onnxruntime,
    run_tenon,
    sizes,
)


def window(rng, rank, dilated=True):
    """Attributes, and spatial sizes that the window fits."""
    kernel = sizes(rng, 1, 3, rank)
    attributes = {"kernel_shape": kernel, "strides": sizes(rng, 1, 3, rank)}
    if rng.random() < 0.3:
        attributes["auto_pad"] = choose(rng, "SAME_UPPER", "SAME_LOWER", "VALID")
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
    else:
        attributes["pads"] = [int(rng.integers(size)) for size in kernel * 2]
        if dilated:
            attributes["dilations"] = sizes(rng, 1, 2, rank)
    return attributes, sizes(rng, 5, 9, rank)


def conv(rng):
    attributes, spatial = window(rng, choose(rng, 1, 2, 2, 3))
    group, inputs, outputs = sizes(rng, 1, 3, 3)
    weights = floats(rng, group * outputs, inputs, *attributes["kernel_shape"])
    bias = choose(rng, None, floats(rng, group * outputs))
    x = floats(rng, 2, group * inputs, *spatial)
    return one_node("Conv", x, choose(rng, weights, Fed(weights)), bias, group=group, **attributes)


def conv_transpose(rng):
    rank = choose(rng, 1, 2, 2, 3)
    attributes, spatial = window(rng, rank)
    if "pads" in attributes:
        attributes["output_padding"] = [int(rng.integers(step)) for step in attributes["strides"]]
    group, inputs, outputs = sizes(rng, 1, 3, 3)
    weights = floats(rng, group * inputs, outputs, *attributes["kernel_shape"])
    x, bias = floats(rng, 2, group * inputs, *spatial), floats(rng, group * outputs)
    return one_node("ConvTranspose", x, weights, bias, group=group, **attributes)


def conv_integer(rng):
    attributes, spatial = window(rng, 2)
    group, inputs, outputs = sizes(rng, 1, 3, 3)
    x = codes(rng, np.uint8, 2, group * inputs, *spatial)
    weights = codes(rng, np.uint8, group * outputs, inputs, *attributes["kernel_shape"])
    zeros = Fed(codes(rng, np.uint8)), choose(rng, None, codes(rng, np.uint8))
    return one_node("ConvInteger", x, weights, *zeros, group=group, **attributes)


def dynamic_quantize(rng):
    x = choose(rng, np.array, np.abs, np.zeros_like)(floats(rng, 3, 20))
    return one_node("DynamicQuantizeLinear", x, outputs=3)


def matmul_integer(rng):
    rows, depth, columns = sizes(rng, 1, 20, 3)
    x = codes(rng, np.uint8, *choose(rng, (), (2,)), rows, depth)
    weights = codes(rng, np.uint8, depth, columns)
    zero = choose(rng, None, codes(rng, np.uint8), codes(rng, np.uint8, columns))
    return one_node("MatMulInteger", x, weights, Fed(codes(rng, np.uint8)), zero)


def max_pool(rng):
    attributes, spatial = window(rng, choose(rng, 1, 2, 3))
    attributes |= {"ceil_mode": choose(rng, 0, 1), "storage_order": choose(rng, 0, 1)}
    return one_node(
        "MaxPool",
        floats(rng, *choose(rng, (1, 1), (2, 3)), *spatial),
        outputs=choose(rng, 1, 2),
        **attributes,
    )


def average_pool(rng):
    counts_pads = choose(rng, 0, 1)
    attributes, spatial = window(rng, choose(rng, 1, 2, 3), dilated=not counts_pads)
    attributes |= {"ceil_mode": choose(rng, 0, 1), "count_include_pad": counts_pads}
    return one_node(
        "AveragePool", floats(rng, *choose(rng, (1, 1), (2, 3)), *spatial), **attributes
    )


def lp_pool(rng):
    attributes, spatial = window(rng, 2)
    return one_node(
        "LpPool",
        floats(rng, *choose(rng, (1, 1), (2, 3)), *spatial),
        p=choose(rng, 1, 2, 3),
        **attributes,
    )


def resize(rng):
    mode = choose(rng, "nearest", "nearest", "linear", "cubic")
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": choose(
            rng, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
        ),
        "nearest_mode": choose(rng, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    }
    x = floats(rng, 2, 3, *sizes(rng, 2, 30, 2))
    if rng.random() < 0.5:
        return one_node("Resize", x, None, None, ints(2, 3, *sizes(rng, 1, 60, 2)), **attributes)
    scales = np.array([1, 1, choose(rng, 0.5, 2, 2.7), choose(rng, 0.8, 1, 3)], np.float32)
    return one_node("Resize", x, None, scales, **attributes)


def early_resize(rng):
    x, mode = floats(rng, 1, 2, *sizes(rng, 3, 8, 2)), choose(rng, "nearest", "linear")
    scales = [1.0, 1.0, choose(rng, 1.5, 2.0), choose(rng, 1.0, 3.0)]
    return choose(
        rng,
        one_node("Upsample", x, opset=7, mode=mode, scales=scales),
        one_node("Upsample", x, np.float32(scales), opset=9, mode=mode),
        one_node("Resize", x, np.float32([1, 1, 0.6, 2.5]), opset=10, mode=mode),
    )


def recurrent(rng, op, gates, activations, states, **attributes):
    steps, batch, depth, hidden = sizes(rng, 1, 5, 4)
    direction = choose(rng, "forward", "reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    lengths = rng.integers(1, steps + 1, batch, np.int32)
    operands = [
        floats(rng, steps, batch, depth),
        floats(rng, count, gates * hidden, depth),
        floats(rng, count, gates * hidden, hidden),
        choose(rng, None, floats(rng, count, 2 * gates * hidden)),
        choose(rng, None, None, Fed(lengths)),
        *(choose(rng, None, Fed(floats(rng, count, batch, hidden))) for _ in range(states)),
    ]
    if op == "LSTM":
        operands.append(choose(rng, None, None, floats(rng, count, 3 * hidden)))
    if rng.random() < 0.3 and not attributes.get("input_forget"):
        attributes["activations"] = activations * count
        attributes["activation_alpha"] = [0.3] * count
        attributes["activation_beta"] = [0.4] * count
        attributes["clip"] = choose(rng, None, 0.5)
    attributes |= {"direction": direction, "hidden_size": hidden}
    return one_node(op, *operands, outputs=1 + states, **attributes)


def rnn(rng):
    return recurrent(rng, "RNN", 1, ["HardSigmoid"], 1)


def gru(rng):
    return recurrent(
        rng, "GRU", 3, ["HardSigmoid", "Relu"], 1, linear_before_reset=choose(rng, 0, 1)
    )


def lstm(rng):
    activations = ["HardSigmoid", "Softsign", "Relu"]
    return recurrent(rng, "LSTM", 4, activations, 2, input_forget=choose(rng, 0, 0, 1))


def einsum(rng):
    size = dict(zip("abcd.", sizes(rng, 1, 4, 5), strict=True))
    terms = [
        "".join(rng.choice(list("abcd"), rng.integers(1, 4))) for _ in range(rng.integers(1, 4))
    ]
    terms = [choose(rng, "", ".") + term for term in terms]
    output = "".join(label for label in rng.permutation(sorted(set("".join(terms)) - {"."})))
    output = "." * ("." in "".join(terms)) + output[: rng.integers(len(output) + 1)]
    equation = (",".join(terms) + choose(rng, "", "->" + output)).replace(".", "...")
    operands = [Fed(floats(rng, *(size[label] for label in term))) for term in terms]
    return one_node("Einsum", *operands, equation=equation)


def strided_slice(rng):
    axes = rng.permutation(3)[: rng.integers(1, 4)]
    bounds = [ints(*(choose(rng, *range(-7, 8), -(2**63)) for _ in axes)) for _ in range(2)]
    steps = ints(*(choose(rng, -3, -1, 1, 2, 2**40) for _ in axes))
    return one_node("Slice", floats(rng, 4, 5, 6), *bounds, axes - choose(rng, 0, 3), steps)


def pad(rng):
    mode = choose(rng, "constant", "edge", "reflect", "wrap")
    amounts = ints(*sizes(rng, -1 if mode == "constant" else 0, 2, 6))
    return one_node("Pad", floats(rng, 4, 5, 6), amounts, np.float32(0.5), mode=mode)


def unique(rng):
    x = rng.integers(0, 2, sizes(rng, 1, 5, choose(rng, 1, 2, 3)))
    axis = choose(rng, None, int(rng.integers(x.ndim)))
    return one_node("Unique", x, outputs=4, axis=axis, sorted=choose(rng, 0, 1))


def nonzero(rng):
    return one_node("NonZero", rng.random(sizes(rng, 1, 4, choose(rng, 1, 3))) < rng.random())


def non_max_suppression(rng):
    boxes, scores = np.abs(floats(rng, 2, 20, 4)), floats(rng, 2, 3, 20)
    limits = ints(choose(rng, 0, 3, 2**40)), np.float32([0.3]), choose(rng, None, np.float32([0.2]))
    centred = choose(rng, 0, 1)
    return one_node("NonMaxSuppression", boxes, Fed(scores), *limits, center_point_box=centred)


def grid_sample(rng):
    attributes = {
        "mode": choose(rng, "linear", "nearest", "cubic"),
        "padding_mode": choose(rng, "zeros", "border", "reflection"),
        "align_corners": choose(rng, 0, 1),
    }
    x, grid = floats(rng, 2, 3, *sizes(rng, 2, 6, 2)), 2 * floats(rng, 2, 3, 4, 2)
    return one_node("GridSample", x, Fed(grid), **attributes)


def roi_align(rng):
    corners = np.sort(rng.uniform(-4, 24, (5, 2, 2)), axis=1).astype(np.float32).reshape(5, 4)
    attributes = {
        "mode": choose(rng, "avg", "max"),
        "sampling_ratio": choose(rng, 0, 1, 2),
        "coordinate_transformation_mode": choose(rng, "half_pixel", "output_half_pixel"),
    }
    operands = floats(rng, 2, 3, 8, 9), Fed(corners), Fed(rng.integers(0, 2, 5))
    attributes |= {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    return one_node("RoiAlign", *operands, **attributes)


def deform_conv(rng):
    group, offset_group = choose(rng, 1, 2), choose(rng, 1, 2)
    x, weights = floats(rng, 2, 4, 6, 7), floats(rng, 6, 4 // group, 2, 3)
    offsets, mask = (floats(rng, 2, offset_group * 6 * count, 3, 5) for count in (2, 1))
    attributes = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 1, 0, 1]}
    operands = x, weights, Fed(2 * offsets), floats(rng, 6), choose(rng, None, Fed(mask))
    attributes |= {"group": group, "offset_group": offset_group}
    return one_node("DeformConv", *operands, opset=22, **attributes)


def gemm(rng):
    rows, depth, columns = sizes(rng, 1, 6, 3)
    flips = {"transA": choose(rng, 0, 1), "transB": choose(rng, 0, 1)}
    a = floats(rng, *[rows, depth][:: 1 - 2 * flips["transA"]])
    b = floats(rng, *[depth, columns][:: 1 - 2 * flips["transB"]])
    c = floats(rng, *choose(rng, (), (columns,), (1, columns), (rows, 1), (rows, columns)))
    return one_node(
        "Gemm", a, b, c, alpha=choose(rng, 1.0, 0.5), beta=choose(rng, 1.0, 2.0), **flips
    )


def determinant(rng):
    size = int(rng.integers(1, 7))
    return one_node("Det", floats(rng, 3, size, size))


def inverse_real_dft(rng):
    length = np.int64(rng.integers(2, 12))
    return one_node("DFT", floats(rng, 2, length // 2 + 1, 2), length, inverse=1, onesided=1)


def quantize_per_axis(rng):
    dtype, axis = choose(rng, np.uint8, np.int8, np.int16), int(rng.integers(-3, 3))
    scales, zeros = rng.uniform(0.003, 0.02, 4).astype(np.float32), codes(rng, dtype, 4)
    if rng.random() < 0.5:
        return one_node("QuantizeLinear", floats(rng, 4, 4, 4), scales, zeros, axis=axis)
    scales[0] = choose(rng, 0, -1, 1)
    return one_node("DequantizeLinear", codes(rng, dtype, 4, 4, 4), scales, zeros, axis=axis)


GENERATORS = [
    *(conv, conv_transpose, conv_integer, matmul_integer, max_pool, average_pool, lp_pool),
    *(resize, early_resize, rnn, gru, lstm, einsum, strided_slice, pad, unique, nonzero),
    *(non_max_suppression, grid_sample, roi_align, deform_conv, gemm, determinant),
    *(inverse_real_dft, quantize_per_axis, dynamic_quantize),
]


@pytest.mark.parametrize("generate", GENERATORS)
def test_operator_agrees_with_onnxruntime(generate):
    check_seeds(generate)


# Operators whose arguments were attributes in opset 7, or that meant something else there.
EARLY_FORMS = [
    ("Clip", {"min": -0.2, "max": 0.4}),
    ("Clip", {"max": 0.1}),
    ("Dropout", {"ratio": 0.3}),
    ("Hardmax", {"axis": 2}),
    ("LogSoftmax", {"axis": 2}),
    ("Pad", {"pads": [0, 1, 0, 2, 0, 0, 1, 1], "value": 3.0}),
    ("ReduceSum", {"axes": [1, 3], "keepdims": 0}),
    ("Slice", {"starts": [1, -3], "ends": [9, -1], "axes": [1, 3]}),
    ("Softmax", {}),
    ("Split", {"axis": 3, "split": [1, 4], "outputs": 2}),
    ("Squeeze", {"axes": [0]}),
    ("TopK", {"k": 2, "outputs": 2}),
    ("Unsqueeze", {"axes": [0, 3]}),
]


@pytest.mark.parametrize(("op", "attributes"), EARLY_FORMS)
def test_opset_7_agrees_with_onnxruntime(op, attributes):
    check_seeds(lambda rng: one_node(op, floats(rng, 1, 3, 4, 5), opset=7, **attributes))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")
def test_pooling_with_indices_and_unpooling_need_only_cpu_x86():
    feed = {"x": floats(np.random.default_rng(0), 2, 5, 7, 9)}
    pooling = {"kernel_shape": [3, 2], "strides": [2, 2]}
    nodes = [
        node("MaxPool", ["x"], ["maxima", "indices"], **pooling),
        node("MaxUnpool", ["maxima", "indices", "shape"], ["y"], **pooling),
    ]
    made = model(nodes, feed, ["indices", "y"], {"shape": ints(2, 5, 7, 9)})
    assert_same(run_tenon(made, feed, backends=["cpu_x86"]), run_onnxruntime(made, feed))
