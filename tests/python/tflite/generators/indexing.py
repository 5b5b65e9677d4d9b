"""Operators that take or give indices."""

import numpy as np

from ..writer import Operator, Tensor, constant, options
from .draw import ANY, INTEGERS, generates, like


def coordinates(d, leading_shape, sizes):
    return np.stack([d.rng.integers(0, size, leading_shape) for size in sizes], -1)


@generates("GATHER", ANY)
def gather(d, name):
    x = d.tensor(d.shape(), constant=d.flag())
    rank = len(x.shape)
    axis = d.int(0, rank - 1)
    batch_rank = d.choice(0, d.int(0, axis))
    indices = d.rng.integers(0, x.shape[axis], [*x.shape[:batch_rank], *d.shape(0, 2)])
    table = options("Gather", axis=axis - d.choice(0, rank), batchDims=batch_rank)
    return Operator(name, [x, Tensor(d.choice("int16", *INTEGERS), indices)], [like(x)], table)


@generates("GATHER_ND", ANY)
def gather_nd(d, name):
    x = d.tensor(d.shape())
    indices = coordinates(d, d.shape(0, 2), x.shape[: d.int(1, len(x.shape))])
    return Operator(name, [x, Tensor(d.choice("int16", *INTEGERS), indices)], [like(x)])


@generates("EMBEDDING_LOOKUP", ("float32", "q8", "w8", "w4", "w4b"))
def embedding_lookup(d, name):
    shape = [d.int(2, 9), 32 * d.int(1, 3) if d.precision == "w4b" else 2 * d.channels()]
    table = d.tensor(shape, constant=True) if d.quantised else d.weights(shape, 0)
    ids = Tensor("int32", d.ints(0, shape[0] - 1, d.int(1, 6)))
    return Operator(name, [ids, table], [like(table) if d.quantised else d.result()])


@generates("SCATTER_ND", ("float32", "int8", "uint8", *INTEGERS, "bool"))
def scatter_nd(d, name):
    shape, leading = d.shape(), d.shape(1, 2)
    depth = d.int(1, len(shape))
    indices = Tensor("int32", coordinates(d, leading, shape[:depth]))
    updates = d.tensor([*leading, *shape[depth:]], -1, 1)
    return Operator(name, [indices, updates, constant(shape)], [d.result()])


@generates("SPARSE_TO_DENSE", ("float32", "int8", "uint8", *INTEGERS))
def sparse_to_dense(d, name):
    shape, count, type = d.shape(), d.int(1, 5), d.choice(*INTEGERS)
    indices = coordinates(d, [count], shape)
    indices = Tensor(type, indices.ravel() if len(shape) == 1 else indices)
    inputs = [indices, constant(shape, type), d.tensor(d.choice([], [count])), d.tensor([])]
    return Operator(name, inputs, [d.result()], options("SparseToDense"))


@generates("ONE_HOT", ("float32", *INTEGERS, "bool"))
def one_hot(d, name):
    depth = d.int(1, 6)
    indices = Tensor(d.choice(*INTEGERS), d.rng.integers(-1, depth + 1, d.shape(0, 3)))
    table = options("OneHot", axis=d.int(-1, len(indices.shape)))
    return Operator(
        name, [indices, constant(depth), d.tensor([]), d.tensor([])], [d.result()], table
    )


@generates("MATRIX_DIAG", ("float32", "int8", *INTEGERS))
def matrix_diag(d, name):
    return Operator(name, [d.tensor(d.shape(1, 3))], [d.result()])


@generates("MATRIX_SET_DIAG", ("float32", "q8", *INTEGERS))
def matrix_set_diag(d, name):
    x = d.tensor(d.shape(2, 4))
    return Operator(name, [x, d.beside(x, [*x.shape[:-2], min(x.shape[-2:])])], [like(x)])


@generates("WHERE", ("bool", "float32", "int8", *INTEGERS))
def where(d, name):
    x = Tensor(d.type, d.rng.random(d.shape()) < d.choice(0.1, 0.5, 1))
    return Operator(name, [x], [Tensor("int64")])


@generates("UNIQUE", ("float32", "int8", "int16", *INTEGERS))
def unique(d, name):
    x = Tensor(d.type, d.ints(-3, 5, d.int(1, 20)))
    type, code = d.choice(("int32", 2), ("int64", 4))
    return Operator(name, [x], [like(x), Tensor(type)], options("Unique", idxOutType=code))
