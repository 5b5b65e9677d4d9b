"""Turns a generator's operator into a model, and the answers that it should give."""

from dataclasses import replace

import numpy as np

from .generators import GENERATORS, Draw
from .generators.draw import HYBRID, Uncalibrated, fitted
from .oracle import LiteRT
from .writer import Graph, Tensor, write

# These use LiteRT's ordinary kernels. It has no reference ones for the first four, and the last
# one's leaves the top channel out of each window, unlike its ordinary kernel and TensorFlow.
NOT_IN_REFERENCE_RESOLVER = {"CEIL", "ELU", "ROUND", "SEGMENT_SUM", "LOCAL_RESPONSE_NORMALIZATION"}

# The oracle for these is LiteRT's float32 kernel on the real values. It has no 8-bit one, or one
# that strays from that: REDUCE_PROD's by a few steps, and DIV's sometimes by over a hundred.
FLOAT_ONLY = "SQUARE SIN COS LOCAL_RESPONSE_NORMALIZATION L2_POOL_2D CUMSUM CONV_3D"
THROUGH_FLOAT = {
    "q8": f"{FLOAT_ONLY} NEG REDUCE_PROD",
    "qu8": f"{FLOAT_ONLY} ABS NEG EXP ELU SQRT RSQRT LOG SQUARED_DIFFERENCE DIV",
}


def through_float(builtin, precision):
    """LiteRT rounds a hybrid layer's activations, and approximates or lacks 16-bit kernels."""
    if builtin in ("QUANTIZE", "DEQUANTIZE", "CAST"):
        return False
    return (
        precision in (*HYBRID, "float16", "q16")
        or builtin in THROUGH_FLOAT.get(precision, "").split()
    )


def is_narrow_real(tensor):
    return tensor.scale is not None or tensor.type == "float16" or isinstance(tensor, Uncalibrated)


def as_float32(tensor):
    if tensor is None or not is_narrow_real(tensor):
        return tensor
    data = tensor.data if tensor.data is None or tensor.scale is None else tensor.real()
    return Tensor("float32", data, tensor.constant, variable=tensor.variable, shape=tensor.shape)


def stored_as(tensor, real):
    if tensor.scale is None:
        return real.astype(tensor.type)
    codes = np.iinfo(tensor.type)
    steps = np.round(real.astype(np.float64) / tensor.scale) + tensor.zero_point
    return np.clip(steps, codes.min, codes.max).astype(tensor.type)


class Case:
    """`expected` has the outputs of each run. Layers with state get several."""

    def __init__(self, builtin, precision, seed):
        drawn = GENERATORS[builtin, precision](Draw(builtin, precision, seed), builtin)
        self.graph = Graph(drawn if isinstance(drawn, list) else [drawn])
        self.op = self.graph.operators[-1]
        self.runs = 3 if any(tensor and tensor.variable for tensor in self.op.inputs) else 1

        for index, result in enumerate(self.op.outputs):
            if isinstance(result, Uncalibrated):
                real = self.float_answers()[0][index]
                result.scale, result.zero_point = fitted(result.type, real.min(), real.max())
        self.model = write(self.graph)

        if through_float(builtin, precision):
            self.expected = [
                [stored_as(*pair) for pair in zip(self.op.outputs, outputs, strict=True)]
                for outputs in self.float_answers()
            ]
        else:
            self.expected = self.answers(self.graph)

    def answers(self, graph):
        plain = self.op.name not in NOT_IN_REFERENCE_RESOLVER
        oracle = LiteRT(
            write(graph), "BUILTIN_REF" if plain else "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
        )
        return [oracle.run(graph.feed()) for _ in range(self.runs)]

    def float_answers(self):
        inputs, outputs = ([*map(as_float32, side)] for side in (self.op.inputs, self.op.outputs))
        return self.answers(Graph([replace(self.op, inputs=inputs, outputs=outputs)]))
