"""Runs models on LiteRT, and compares Tenon's answers with its."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import tenon


class LiteRT:
    """LiteRT's reference kernels, or those of another resolver, with Session's run()."""

    def __init__(self, model, resolver="BUILTIN_REF", **options):
        self.interpreter = Interpreter(
            model_content=model, experimental_op_resolver_type=OpResolverType[resolver], **options
        )
        self.interpreter.allocate_tensors()

    def run(self, arrays):
        for entry, array in zip(self.interpreter.get_input_details(), arrays, strict=True):
            self.interpreter.set_tensor(entry["index"], array)
        self.interpreter.invoke()
        return [self.output(entry) for entry in self.interpreter.get_output_details()]

    def output(self, entry):
        if 0 in entry["shape"]:  # get_tensor() refuses an empty one.
            return np.empty(entry["shape"], entry["dtype"])
        return self.interpreter.get_tensor(entry["index"])


def assert_close(got, expected, steps=0, tolerance=1e-5):
    """Integers may differ by `steps`; floats by `tolerance` of the largest magnitude, or of 1."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if got.dtype.kind == "f":
        bound = tolerance * float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
        np.testing.assert_allclose(got, expected, rtol=0, atol=bound)
    else:
        assert np.abs(got.astype(np.int64) - expected.astype(np.int64)).max(initial=0) <= steps


def assert_agrees(model, *feeds, resolver="BUILTIN_REF"):
    """Runs the feeds in turn on one session of each runtime, and returns Tenon's."""
    session, oracle = tenon.Session(model), LiteRT(model, resolver)
    for feed in feeds:
        for got, expected in zip(session.run(feed), oracle.run(feed), strict=True):
            assert_close(got, expected)
    return session
