"""Small ONNX networks with seeded weights, and a way to time them side by side."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROUNDS = 15
ROUND_S = 0.01


def save(
    path: Path, nodes: list[onnx.NodeProto], shape: list[int], weights: list[onnx.TensorProto]
) -> Path:
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "network", [x], [y], weights)
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


def one_node(path: Path, shape: list[int]) -> Path:
    return save(path, [helper.make_node("Relu", ["x"], ["y"])], shape, [])


def separable(path: Path, shape: list[int], channels: int, gain: float = 1) -> Path:
    """A stem and four separable blocks. `gain` scales the weights, and not the biases."""
    rng = np.random.default_rng(0)
    layers = [(shape[1], 3, 1, 2), *[(1, 3, channels, 1), (channels, 1, 1, 1)] * 4]
    nodes, weights = [], []
    for i, (depth, size, groups, stride) in enumerate(layers):
        filters = rng.normal(0, gain * (2 / depth) ** 0.5 / size, (channels, depth, size, size))
        for name, values in (f"w{i}", filters), (f"b{i}", rng.normal(0, 0.1, channels)):
            weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        operands = [f"y{i - 1}" if i else "x", f"w{i}", f"b{i}"]
        pads, strides = [size // 2] * 4, [stride] * 2
        nodes += [
            helper.make_node("Conv", operands, [f"s{i}"], group=groups, pads=pads, strides=strides),
            helper.make_node("Relu", [f"s{i}"], [f"y{i}"]),
        ]
    return save(path, nodes, shape, weights)


def microseconds(calls: Sequence[Callable[[], object]]) -> list[float]:
    """Each call's latency: the median of short bursts, in which they take turns."""

    def burst(call: Callable[[], object], count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return (time.perf_counter() - start) / count

    for call in calls:
        call()
    counts = [int(ROUND_S / burst(call, 10)) + 1 for call in calls]
    rounds = [list(map(burst, calls, counts)) for _ in range(ROUNDS)]
    return [1e6 * statistics.median(column) for column in zip(*rounds, strict=True)]
