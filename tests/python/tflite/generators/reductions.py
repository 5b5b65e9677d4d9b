"""Operators that combine or rank the elements along an axis."""

import numpy as np

from ..writer import Operator, Tensor, constant, options
from .draw import EIGHT_BITS, FLOATS, INTEGERS, REALS, generates, like


@generates("MEAN SUM REDUCE_MAX REDUCE_MIN", (*REALS, *INTEGERS))
@generates("REDUCE_PROD", ("float32", "q8", "q16", *INTEGERS))
@generates("REDUCE_ANY REDUCE_ALL", ("bool",))
def reduce(d, name):
    if name == "REDUCE_PROD":
        x = d.tensor(d.ints(1, 2, d.int(1, 3)), -1.5, 1.5)
    else:
        x = d.tensor([*d.shape(0, 3), d.channels()])
    rank = len(x.shape)
    axes = [1, 2] if rank == 4 and d.flag() else [d.axis(rank) for _ in range(d.int(1, rank))]
    result = like(x) if name in ("REDUCE_MAX", "REDUCE_MIN") else d.result()
    return Operator(name, [x, constant(axes)], [result], options("Reducer", keepDims=d.flag()))


@generates("ARG_MAX ARG_MIN", (*FLOATS, *EIGHT_BITS, "int32", "bool"))
def arg_reduce(d, name):
    x = d.tensor([*d.shape(0, 3), d.channels()])
    type, code = d.choice(("int32", 2), ("int64", 4))
    table = options("ArgMax" if name == "ARG_MAX" else "ArgMin", outputType=code)
    return Operator(name, [x, constant(d.axis(len(x.shape)))], [Tensor(type)], table)


def rows(d):
    return d.tensor([*d.shape(0, 3), d.channels()])


@generates("SOFTMAX", REALS)
def softmax(d, name):
    table = options("Softmax", beta=d.choice(1.0, 0.5, 3.0))
    return Operator(name, [rows(d)], [d.fixed_result(0, 1)], table)


@generates("LOG_SOFTMAX", (*FLOATS, *EIGHT_BITS))
def log_softmax(d, name):
    return Operator(name, [rows(d)], [d.fixed_result(-16, 0)])


@generates("L2_NORMALIZATION", (*FLOATS, *EIGHT_BITS))
def l2_normalization(d, name):
    return Operator(name, [rows(d)], [d.fixed_result(-1, 1)], options("L2Norm"))


@generates("LOCAL_RESPONSE_NORMALIZATION", (*FLOATS, *EIGHT_BITS))
def local_response_normalization(d, name):
    table = options(
        "LocalResponseNormalization",
        radius=d.int(0, 5),
        bias=d.rng.uniform(0.5, 2),
        alpha=d.rng.uniform(0.01, 1),
        beta=d.choice(0.5, 0.75, 1.0),
    )
    return Operator(name, [d.tensor([*d.shape(3, 3), d.channels()])], [d.result()], table)


@generates("CUMSUM", ("float32", "q8", *INTEGERS))
def cumsum(d, name):
    x = d.tensor(d.shape())
    table = options("Cumsum", exclusive=d.flag(), reverse=d.flag())
    return Operator(name, [x, constant(d.axis(len(x.shape)))], [d.result()], table)


@generates("TOPK_V2", ("float32", *EIGHT_BITS, *INTEGERS))
def top_k(d, name):
    x = rows(d)
    k = Tensor("int32", d.int(1, x.shape[-1]), constant=d.flag())
    return Operator(name, [x, k], [like(x), Tensor(d.choice("int32", "int16"))])


@generates("SEGMENT_SUM", ("float32", "int32"))
def segment_sum(d, name):
    x = d.tensor(d.shape())
    ids = np.cumsum([0, *d.ints(0, 1, x.shape[0] - 1)])
    return Operator(name, [x, Tensor("int32", ids, d.flag())], [d.result()])


@generates("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD", ("float32", "int32"))
@generates("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", ("float32", "int32"))
def unsorted_segments(d, name):
    x, count = d.tensor(d.shape(), -1, 1), d.int(1, 4)
    ids = d.rng.integers(-1, count, x.shape[: d.int(1, len(x.shape))])
    return Operator(name, [x, Tensor("int32", ids), constant(count)], [d.result()])


@generates("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def non_max_suppression(d, name):
    count = d.int(1, 40)
    inputs = [d.tensor([count, 4], 0, 1), d.tensor([count], 0, 1), constant(d.int(1, 20))]
    inputs += [constant(d.rng.uniform(0.1, 0.9), "float32"), constant(d.choice(0, 0.4), "float32")]
    if name.endswith("V4"):
        return Operator(name, inputs, [Tensor("int32"), Tensor("int32")])
    inputs.append(constant(d.choice(0, 0.5), "float32"))
    return Operator(name, inputs, [Tensor("int32"), Tensor("float32"), Tensor("int32")])
