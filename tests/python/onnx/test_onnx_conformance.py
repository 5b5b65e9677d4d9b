"""ONNX's own node cases, those whose inputs and outputs are tensors of types that numpy has."""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx_graphs import run_tenon

import tenon

ORDINARY = {np.dtype(kind + width) for kind in "fiu" for width in "248"}
ORDINARY |= {np.dtype(name) for name in ("i1", "u1", "bool")}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    is_ordinary = isinstance(value, np.ndarray | np.generic) and value.dtype in ORDINARY
    return np.asarray(value) if is_ordinary else None


def inverse_dft(signal):
    result = np.fft.ifft(signal.astype(np.float64) @ [1, 1j], axis=1)
    return np.stack([result.real, result.imag], -1).astype(np.float32)


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some generators overflow on purpose
        tests = load_model_tests(kind="node")
    found = []
    for test in tests:
        inputs, expected = ([as_array(value) for value in side] for side in test.data_sets[0])
        if any(array is None for array in inputs + expected):
            continue
        # Where the answer is 0, these two store float32 rounding noise of twice their tolerance.
        if test.name in ("test_dft_inverse", "test_dft_inverse_opset19"):
            expected = [inverse_dft(inputs[0])]
        names = [value.name for value in test.model.graph.input]
        found.append((test, dict(zip(names, inputs, strict=False)), expected))
    return found


def matches(got, wanted, test):
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return False
    if wanted.dtype.kind != "f":
        return np.array_equal(got, wanted)
    return np.allclose(got, wanted, test.rtol, test.atol, equal_nan=True)


@pytest.mark.parametrize("backends", [None, ["reference"]], ids=["default", "reference"])
def test_cases_are_right_or_refused_as_unsupported(cases, backends):
    right, faults = 0, []
    for test, feed, expected in cases:
        try:
            outputs = run_tenon(test.model, feed, backends=backends)
        except tenon.Error as error:
            if "not support" not in str(error):
                faults.append(f"{test.name}: {error}")
            continue
        if all(matches(*pair, test) for pair in zip(outputs, expected, strict=True)):
            right += 1
        else:
            faults.append(test.name)
    assert faults == []
    assert right >= 1900
