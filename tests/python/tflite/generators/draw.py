"""Random tensors for one-operator models, in each of the format's precisions.

A precision is a plain type, such as "float32" or "int32", or one of:
  q8, qu8, q16   quantised int8, uint8 or int16 activations, with 8-bit weights
  q8w4           int8 activations with int4 weights
  w8, w4         float32 activations with int8 or int4 weights
  w4b            the same, with a scale for each block of a row
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from ..writer import Tensor

FLOATS = ("float32", "float16")
EIGHT_BITS = ("q8", "qu8")
REALS = (*FLOATS, *EIGHT_BITS, "q16")
INTEGERS = ("int32", "int64")
ANY = (*REALS, *INTEGERS, "bool")

CODES = {"q8": "int8", "qu8": "uint8", "q16": "int16", "q8w4": "int8"}
HYBRID = ("w8", "w4", "w4b")

# (builtin, precision) -> function(draw, builtin) that gives an Operator
GENERATORS = {}


def generates(builtins, precisions=("float32",)):
    def register(function):
        for builtin in builtins.split():
            GENERATORS.update({(builtin, precision): function for precision in precisions})
        return function

    return register


@dataclass(eq=False)
class Uncalibrated(Tensor):
    """A quantised result whose scale is yet to be fitted to its values."""


def fitted(type, low, high):
    """The scale and zero point with which `type` covers a range and zero."""
    low, high = min(low, 0), max(high, 1e-3)
    codes = np.iinfo(type)
    if type == "int16":
        return float(np.float32(max(-low, high) / codes.max)), 0
    scale = float(np.float32((high - low) / 255))
    return scale, round(codes.min - low / scale)


class Draw:
    def __init__(self, builtin, precision, seed):
        self.rng = np.random.default_rng([zlib.crc32(f"{builtin} {precision}".encode()), seed])
        self.precision = precision
        self.quantised = precision in CODES
        self.type = "float32" if precision in HYBRID else CODES.get(precision, precision)

    def int(self, low, high):
        """Both ends are included."""
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def choice(self, *values):
        return values[self.int(0, len(values) - 1)]

    def flag(self):
        return self.choice(False, True)

    def shape(self, least_rank=1, most_rank=4, least_size=1):
        return self.ints(least_size, 5, self.int(least_rank, most_rank))

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def channels(self):
        return self.choice(1, 3, 8, self.int(2, 37))

    def activation(self):
        """None, ReLU, ReLU from -1 to 1, or ReLU6."""
        return self.int(0, 3)

    def tensor(self, shape, low=-3.0, high=4.0, constant=False):
        if self.type == "bool":
            return Tensor("bool", self.rng.random(shape) < 0.5, constant)
        if not self.quantised:
            spread = 1 if self.type.startswith("float") else 5
            low = max(low, 0) if self.type.startswith("u") else low
            return Tensor(self.type, self.rng.uniform(low * spread, high * spread, shape), constant)
        real = self.rng.uniform(low, high, shape)
        scale, zero_point = fitted(self.type, low, high * self.rng.uniform(1, 1.5))
        codes = np.iinfo(self.type)
        data = np.clip(np.round(real / scale) + zero_point, codes.min, codes.max)
        return Tensor(self.type, data, constant, scale, zero_point)

    def beside(self, x, shape, constant=False):
        """A tensor with x's quantisation."""
        return replace(x, data=self.tensor(shape).data, constant=constant)

    def weights(self, shape, axis=None, constant=True, size=1.0):
        """Of magnitudes up to about `size`. May be quantised per channel along `axis`."""
        if not self.quantised and self.precision not in HYBRID:
            return self.tensor(shape, -size, size, constant)
        if self.precision == "qu8":
            codes = self.rng.integers(0, 256, shape)
            return Tensor("uint8", codes, constant, size / 128, self.int(100, 156))
        type, largest = ("int4", 7) if "w4" in self.precision else ("int8", 127)
        weights = Tensor(type, self.rng.integers(-largest, largest + 1, shape))
        weights.constant = constant or type == "int4"
        if self.precision == "w4b":
            weights.block = 32
            scales = self.rng.uniform(0.5, 1, (*shape[:-1], shape[-1] // 32)) * size / largest
            weights.scale = scales.astype(np.float16)
        elif axis is not None and self.choice(True, True, False):
            weights.axis = axis
            weights.scale = np.float32(self.rng.uniform(0.5, 1, shape[axis]) * size / largest)
        else:
            weights.scale = np.float32(self.rng.uniform(0.5, 1) * size / largest)
        return weights

    def bias(self, x, weights, count, constant=True):
        if not self.quantised:
            return self.tensor([count], -1, 1, constant)
        scale = np.float32(x.scale * np.asarray(weights.scale, np.float64))
        codes = self.rng.uniform(-1, 1, count) / scale
        return Tensor("int64" if self.type == "int16" else "int32", codes, constant, scale)

    def result(self):
        return (Uncalibrated if self.quantised else Tensor)(self.type)

    def fixed_result(self, low, high):
        """For operators whose output scale the format fixes: [low, high) fills the codes."""
        if not self.quantised:
            return self.result()
        if self.type == "int16":
            return Tensor("int16", scale=max(-low, high) / 32768)
        scale = (high - low) / 256
        zero_point = min(round(-low / scale), 255) + np.iinfo(self.type).min
        return Tensor(self.type, scale=scale, zero_point=zero_point)


def like(x):
    """A result stored as x is."""
    return Tensor(x.type, scale=x.scale, zero_point=x.zero_point)
