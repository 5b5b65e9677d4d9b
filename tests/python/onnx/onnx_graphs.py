"""Writes small ONNX models, and compares Tenon with ONNX Runtime on them.

This folder has no __init__.py, which would hide the real `onnx` package.
"""

import os
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import tenon

SEEDS = int(os.environ.get("TENON_TEST_SEEDS", "12"))
MICROSOFT = "com.microsoft"

node = helper.make_node


def floats(rng, *shape):
    return rng.uniform(-1, 1, shape).astype(np.float32)


def codes(rng, dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def sizes(rng, low, high, count):
    """`count` integers from low to high."""
    return rng.integers(low, high, count, endpoint=True).tolist()


def choose(rng, *options):
    return options[rng.integers(len(options))]


def ints(*values):
    return np.array(values, np.int64)


def declare(name, dtype=np.float32, shape=None):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def as_initializer(name, value):
    if not isinstance(value, onnx.TensorProto):
        return numpy_helper.from_array(np.asarray(value), name)
    value.name = name
    return value


def graph(nodes, inputs, outputs, constants=None):
    """Inputs and outputs are declarations, or names whose types are left to be inferred."""

    def declared(values):
        return [helper.make_empty_tensor_value_info(v) if isinstance(v, str) else v for v in values]

    initializers = [as_initializer(*item) for item in (constants or {}).items()]
    return helper.make_graph(nodes, "test", declared(inputs), declared(outputs), initializers)


def model(nodes, feed, outputs, constants=None, opset=21, functions=(), any_size=False):
    """A model that takes the arrays of `feed`, or any others of their ranks."""
    inputs = [
        declare(name, x.dtype, [None] * x.ndim if any_size else x.shape) for name, x in feed.items()
    ]
    domains = {MICROSOFT: 1, "local": 1, "": opset}
    return helper.make_model(
        graph(nodes, inputs, outputs, constants),
        opset_imports=[helper.make_opsetid(*item) for item in domains.items()],
        functions=functions,
        ir_version=10,
    )


@dataclass
class Fed:
    """Marks an operand as an input of the model."""

    array: np.ndarray


def one_node(op, *operands, outputs=1, opset=21, **attributes):
    """A model and its feed. The first operand is fed, and others are constants or None."""
    feed, constants, names = {}, {}, []
    for position, operand in enumerate(operands):
        names.append("" if operand is None else f"x{position}")
        if isinstance(operand, Fed) or (
            position == 0 and not isinstance(operand, onnx.TensorProto)
        ):
            feed[names[-1]] = np.asarray(getattr(operand, "array", operand))
        elif operand is not None:
            constants[names[-1]] = operand
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    domain, _, name = op.rpartition(".")
    step = node(name, names, results, domain=domain, **attributes)
    return model([step], feed, filter(None, results), constants, opset), feed


def run_tenon(made, feed, **options):
    return tenon.Session(made.SerializeToString(), threads=1, **options).run(feed)


def run_onnxruntime(made, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(made.SerializeToString(), options).run(None, feed)


def assert_same(ours, theirs, steps=0, note=""):
    """Floats agree to rounding, and integers to within `steps`."""
    for got, wanted in zip(ours, theirs, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), note
        if wanted.dtype.kind == "f":
            tolerance = 200 * np.finfo(np.float32).eps if wanted.itemsize > 2 else 2e-3
            scale = np.abs(wanted).max(initial=1, where=np.isfinite(wanted))
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * scale, err_msg=note)
        else:
            difference = np.abs(got.astype(np.int64) - wanted.astype(np.int64))
            assert difference.max(initial=0) <= steps, note


def check(made, feed, steps=0):
    note = onnx.printer.to_text(made)[:1500]
    assert_same(run_tenon(made, feed), run_onnxruntime(made, feed), steps, note)


def check_seeds(generate, steps=0):
    """`generate` draws a model and its feed from a random generator."""
    for seed in range(SEEDS):
        check(*generate(np.random.default_rng(seed)), steps)
