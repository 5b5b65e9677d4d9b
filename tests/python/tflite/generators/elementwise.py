"""Unary and binary operators, selection, and changes of type."""

import numpy as np

from ..writer import Operator, Tensor, options
from .draw import ANY, EIGHT_BITS, FLOATS, INTEGERS, REALS, generates, like

BITS = ("int8", "uint8", "int16", "uint16", "int32", "uint32")


def broadcast_shapes(d, count=2):
    shape = [*d.shape(0, 3), d.channels()]

    def part():
        return [d.choice(size, size, 1) for size in shape[d.int(0, len(shape)) :]]

    return [d.choice(shape, part()) for _ in range(count)]


@generates("ABS NEG SQUARE EXP SIN COS ELU HARD_SWISH RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1", REALS)
@generates("ABS NEG SIGN", ("int32",))
@generates("SIGN", FLOATS)
@generates("LOGICAL_NOT", ("bool",))
def unary(d, name):
    return Operator(name, [d.tensor(d.shape(), -4, 7 if "RELU" in name else 4)], [d.result()])


@generates("SQRT RSQRT LOG", REALS)
def of_positives(d, name):
    return Operator(name, [d.tensor(d.shape(), 0.25, 6)], [d.result()])


@generates("FLOOR CEIL ROUND", FLOATS)
def rounding(d, name):
    quarters = d.rng.integers(-20, 20, d.shape()) / 4
    return Operator(name, [Tensor(d.type, quarters)], [d.result()])


@generates("LOGISTIC TANH", REALS)
def squashing(d, name):
    result = d.fixed_result(0 if name == "LOGISTIC" else -1, 1)
    return Operator(name, [d.tensor(d.shape(), -8, 8)], [result])


@generates("LEAKY_RELU", REALS)
def leaky_relu(d, name):
    table = options("LeakyRelu", alpha=d.choice(0.01, 0.2, 0.9))
    return Operator(name, [d.tensor(d.shape())], [d.result()], table)


@generates("GELU", REALS)
def gelu(d, name):
    table = options("Gelu", approximate=d.flag())
    return Operator(name, [d.tensor(d.shape())], [d.result()], table)


def operands(d, first=(-3, 4), second=(-3, 4)):
    a, b = broadcast_shapes(d)
    which_is_constant = d.int(0, 3)
    return [
        d.tensor(a, *first, constant=which_is_constant == 0),
        d.tensor(b, *second, constant=which_is_constant == 1),
    ]


def divisor_range(d):
    return d.choice((0.5, 3), (-3, -0.5))


@generates("ADD SUB MUL", (*REALS, *INTEGERS))
@generates("DIV", (*FLOATS, *EIGHT_BITS, "int32"))
def arithmetic(d, name):
    inputs = operands(d, second=divisor_range(d)) if name == "DIV" else operands(d)
    fields = {"potScaleInt16": False} if name in ("ADD", "SUB") else {}
    table = options(name.title(), fusedActivationFunction=d.activation(), **fields)
    return Operator(name, inputs, [d.result()], table)


@generates("SQUARED_DIFFERENCE", (*REALS, "int32"))
@generates("ATAN2", ("float32", "float64"))
@generates("LOGICAL_AND LOGICAL_OR", ("bool",))
@generates("BITWISE_XOR", BITS)
def binary(d, name):
    inputs = operands(d)
    if name == "ATAN2":  # LiteRT does not broadcast it.
        inputs[1] = d.tensor(inputs[0].shape)
    return Operator(name, inputs, [d.result()])


@generates(
    "STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM", (*FLOATS, "int32")
)
@generates("ADD_N", ("float32", "int32"))
def of_one_shape(d, name):
    shape, count = d.shape(), d.int(2, 5) if name == "ADD_N" else 2
    return Operator(name, [d.tensor(shape) for _ in range(count)], [d.result()])


@generates("FLOOR_DIV FLOOR_MOD", ("float32", "int8", "int16", "int32"))
def floored(d, name):
    return Operator(name, operands(d, second=divisor_range(d)), [d.result()])


@generates("POW", (*FLOATS, "int32"))
def power(d, name):
    return Operator(name, operands(d, (0.2, 2), (0, 1)), [d.result()])


@generates("RIGHT_SHIFT", BITS)
def right_shift(d, name):
    return Operator(name, operands(d, (-20, 20), (0, 1.5)), [d.result()])


@generates("MAXIMUM MINIMUM", (*REALS, *INTEGERS))
def extreme(d, name):
    a, b = operands(d)
    return Operator(name, [a, d.beside(a, b.shape, b.constant)], [like(a)])


@generates("PRELU", (*FLOATS, *EIGHT_BITS))
def prelu(d, name):
    shape = [*d.shape(3, 3), d.channels()]
    slopes = d.tensor(d.choice([1, 1, shape[3]], shape[3:], shape[1:], [1]), -1, 1, d.flag())
    return Operator(name, [d.tensor(shape), slopes], [d.result()])


@generates("LESS LESS_EQUAL GREATER GREATER_EQUAL", (*FLOATS, *EIGHT_BITS, *INTEGERS))
@generates("EQUAL NOT_EQUAL", (*FLOATS, *EIGHT_BITS, *INTEGERS, "bool"))
def comparison(d, name):
    a, b = operands(d)
    ties = d.rng.choice(a.data.ravel(), b.shape)
    return Operator(name, [a, Tensor(a.type, ties, False, a.scale, a.zero_point)], [Tensor("bool")])


@generates("SELECT SELECT_V2", ANY)
def select(d, name):
    if name == "SELECT":
        shape = d.shape()
        shapes = [d.choice(shape, shape[:1], []), shape, shape]
    else:
        shapes = broadcast_shapes(d, 3)
    a = d.tensor(shapes[1])
    condition = Tensor("bool", d.rng.random(shapes[0]) < 0.5)
    result = like(a)
    result.shape = np.broadcast_shapes(
        *shapes[name == "SELECT" :]
    )  # LiteRT trusts it for one element.
    return Operator(name, [condition, a, d.beside(a, shapes[2])], [result])


@generates("CAST", (*FLOATS, "float64", *BITS, "int64", "bool"))
def cast(d, name):
    target = d.choice(*FLOATS, "float64", *BITS, "int64", "bool")
    x = d.tensor(d.shape(), 0 if target.startswith("u") else -3)
    return Operator(name, [x], [Tensor(target)])


@generates("BITCAST", BITS)
def bitcast(d, name):
    target = d.choice(*BITS, "int64")
    parts = np.dtype(target).itemsize // np.dtype(d.type).itemsize
    x = d.tensor([*d.shape(), parts] if parts > 1 else d.shape())
    return Operator(name, [x], [Tensor(target)])


@generates("QUANTIZE", ("float32", *EIGHT_BITS, "q16"))
def quantize(d, name):
    targets = {"float32": ("int8", "uint8", "int16"), "q16": ("int8", "int16", "int32")}
    target = d.choice(*targets.get(d.precision, ("int8", "uint8")))
    zero_point = {"int8": d.int(-128, 127), "uint8": d.int(0, 255)}.get(target, 0)
    scale = d.rng.uniform(0.01, 0.1) / (1 if target.endswith("8") else 100)
    return Operator(
        name, [d.tensor(d.shape())], [Tensor(target, scale=scale, zero_point=zero_point)]
    )


@generates("DEQUANTIZE", ("float16", *EIGHT_BITS, "q16", "w8", "w4"))
def dequantize(d, name):
    shape = d.shape()
    hybrid = d.precision.startswith("w")
    x = d.weights(shape, d.int(0, len(shape) - 1)) if hybrid else d.tensor(shape)
    return Operator(name, [x], [Tensor("float32")])


@generates("FAKE_QUANT")
def fake_quant(d, name):
    low, high = -d.rng.uniform(0, 3), d.rng.uniform(1, 3)
    table = options("FakeQuant", min=low, max=high, numBits=d.choice(4, 8))
    return Operator(name, [d.tensor(d.shape())], [d.result()], table)


@generates("BUCKETIZE", ("float32", "float64", *INTEGERS))
def bucketize(d, name):
    table = options("Bucketize", boundaries=sorted(d.ints(-4, 4, d.int(1, 5))))
    return Operator(name, [d.tensor(d.shape())], [Tensor("int32")], table)
