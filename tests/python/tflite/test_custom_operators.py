"""Detection post-processing and MediaPipe's operators."""

import platform
import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

import tenon

from .generators import Draw
from .oracle import LiteRT, assert_agrees, assert_close
from .writer import Graph, Operator, Tensor, constant, write

SAME, VALID = 1, 2


def detector(d, **changes):
    boxes, classes = d.int(5, 200), d.int(3, 12)
    settings = {
        "num_classes": classes,
        "max_detections": d.int(1, 30),
        "max_classes_per_detection": 1,
        "detections_per_class": d.int(1, 10),
        "nms_score_threshold": d.choice(0.0, 0.3, 0.97),
        "nms_iou_threshold": d.rng.uniform(0.2, 0.7),
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
        **changes,
    }
    inputs = [
        d.tensor([1, boxes, d.choice(4, 6)]),
        d.tensor([1, boxes, classes + d.int(0, 1)], 0, 1),
        d.tensor([boxes, 4], 0.1, 1, constant=True),
    ]
    outputs = [Tensor("float32") for _ in range(4)]
    custom = bytes(flexbuffers.Dumps(settings))
    return Graph([Operator("TFLite_Detection_PostProcess", inputs, outputs, custom)])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("precision", "changes"),
    [
        ("float32", {}),
        ("float32", {"max_classes_per_detection": 3}),
        ("float32", {"use_regular_nms": True}),
        ("qu8", {}),
        ("qu8", {"use_regular_nms": True}),
    ],
)
def test_detection_gives_litert_s_boxes(precision, changes, seed):
    graph = detector(Draw("detection", precision, seed), **changes)
    *expected, count = LiteRT(write(graph)).run(graph.feed())
    *outputs, found = tenon.Session(write(graph)).run(graph.feed())
    assert_close(found, count)
    rows = int(count[0]) * changes.get("max_classes_per_detection", 1)
    for got, wanted in zip(outputs, expected, strict=True):
        wanted[:, rows:] = 0  # LiteRT leaves these unwritten.
        assert_close(got, wanted)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"num_classes": 50}, "a score for each class"),
        ({"max_detections": -1}, "max_detections is missing or out of range"),
        ({"max_detections": 2**30}, "over a million rows"),
        ({"x_scale": "ten"}, "x_scale is missing"),
    ],
)
def test_bad_detection_options_are_named(changes, cause):
    with pytest.raises(tenon.Error, match=cause):
        tenon.Session(write(detector(Draw("detection", "float32", 0), **changes)))


def pool_options(padding, size):
    return struct.pack("6i16x", padding, size[1], size[0], size[1], size[0], 0)


def pool_and_unpool(d):
    size = d.choice([2, 2], d.ints(1, 3, 2))
    x = d.tensor([d.int(1, 2), size[0] * d.int(1, 6), size[1] * d.int(1, 6), d.channels()])
    maxima, positions = Tensor("float32"), Tensor("float32")
    pool = Operator("MaxPoolingWithArgmax2D", [x], [maxima, positions], pool_options(SAME, size))
    unpool = Operator(
        "MaxUnpooling2D", [maxima, positions], [d.result()], pool_options(VALID, size)
    )
    return pool, unpool, size


@pytest.mark.parametrize("seed", range(6))
def test_arg_max_pooling_and_unpooling(seed):
    pool, unpool, (height, width) = pool_and_unpool(Draw("pooling", "float32", seed))
    x = pool.inputs[0].data
    n, h, w, c = x.shape
    windows = x.reshape(n, h // height, height, w // width, width, c).transpose(0, 1, 3, 5, 2, 4)
    windows = windows.reshape(*windows.shape[:4], -1)
    maxima, positions = windows.max(-1), windows.argmax(-1).astype(np.float32) + np.float32(0.1)
    sparse = np.where(x == maxima.repeat(height, 1).repeat(width, 2), x, 0)

    both = Graph([pool, unpool], outputs=[*pool.outputs, *unpool.outputs])
    outputs = tenon.Session(write(both)).run([x])
    for got, expected in zip(outputs, [maxima, positions, sparse], strict=True):
        np.testing.assert_array_equal(got, expected)

    unpool.inputs = [Tensor("float32", maxima), Tensor("float32", positions)]
    [alone] = tenon.Session(write(Graph([unpool]))).run([maxima, positions])
    np.testing.assert_array_equal(alone, sparse)


def test_positions_reach_the_unpooling_as_integers():
    pool, unpool, _ = pool_and_unpool(Draw("pooling", "float32", 0))
    nodes = tenon.Session(write(Graph([pool, unpool]))).prepare().nodes
    assert [node.op for node in nodes] == ["arg_max_pool", "unpool"]
    if platform.machine() == "x86_64":
        assert {node.backend for node in nodes} == {"cpu_x86"}


@pytest.mark.parametrize("seed", range(8))
def test_transposed_convolution_with_bias(seed):
    d = Draw("transposed", "float32", seed)
    padding, stride, size = d.choice(SAME, VALID), d.ints(1, 2, 2), d.ints(1, 7, 2)
    kernel, depth, count = d.ints(2, 4, 2), d.channels(), d.channels()
    reach = stride if padding == SAME else kernel
    output = [(n - 1) * s + r for n, s, r in zip(size, stride, reach, strict=True)]
    inputs = [
        d.tensor([1, *size, depth]),
        d.weights([count, *kernel, depth]),
        constant(d.rng.random(count), "float32"),
    ]
    result = Tensor("float32", shape=(1, *output, count))
    custom = struct.pack("3i", padding, stride[1], stride[0])
    graph = Graph([Operator("Convolution2DTransposeBias", inputs, [result], custom)])
    assert_agrees(write(graph), graph.feed(), resolver="AUTO")  # XNNPACK has this operator.
