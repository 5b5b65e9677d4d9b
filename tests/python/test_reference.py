"""Corners of the reference kernels that the formats' own suites do not reach, against numpy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from small_models import model, node

import tenon

RANDOM = np.random.default_rng(0)


def run(op, *arrays, dtype=None, constants=(), **attributes):
    inputs = {f"x{i}": (array.dtype, array.shape) for i, array in enumerate(arrays)}
    fixed = {f"k{i}": constant for i, constant in enumerate(constants)}
    nodes = [node(op, [*inputs, *fixed], ["y"], **attributes)]
    made = model(nodes, inputs, {"y": (dtype or arrays[0].dtype, None)}, fixed)
    return tenon.Session(made, backends=["reference"]).run(arrays)[0]


def cast(x, dtype):
    return run("Cast", x, dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@pytest.mark.parametrize("short", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_short_float_widens_exactly_and_every_tie_rounds_to_even(short):
    every = np.arange(1 << 16, dtype=np.uint16).view(short)
    wide = every.astype(np.float32)
    assert_array_equal(cast(every, np.float32), wide)

    ties = wide[:-1] / 2 + wide[1:] / 2
    near = np.concatenate([wide, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
    near = np.append(near, np.float32([65519.9, 65520, 3.4e38]))
    # A run flushes float32's own denormals.
    near = near[(near == 0) | ~(np.abs(near) < np.finfo(np.float32).tiny)]
    assert_array_equal(cast(near, short).astype(np.float32), near.astype(short).astype(np.float32))


@pytest.mark.parametrize("dtype", "bhilBHIL")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_integers_wrap_at_their_limits(dtype):
    limits = np.iinfo(dtype)
    values = np.array([limits.min or 2, limits.max, limits.max - 1, 1, 3, 7], dtype)
    values = np.concatenate([values, -values])
    a, b = values[:, None], values[None, :]
    oracles = {"Add": np.add, "Mul": np.multiply, "Mod": np.mod, "Max": np.maximum}
    for op, oracle in oracles.items():
        assert_array_equal(run(op, a, b), oracle(a, b), op, strict=True)
    assert_array_equal(run("Div", a, b), (a - np.fmod(a, b)) // b)
    assert_array_equal(run("Less", a, b, dtype=bool), a < b)


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_an_integer_division_by_zero_fails_the_run(op):
    with pytest.raises(tenon.Error, match="division by zero"):
        run(op, np.int32([4, 4]), np.int32([2, 0]))


@pytest.mark.parametrize("index", [3, -4, 1 << 40, -(1 << 63)])
def test_an_index_out_of_range_fails_the_run(index):
    x, indices = np.zeros((3, 2), np.float32), np.int64([[0], [index]])
    for op, *updates in [("Gather",), ("GatherND",), ("ScatterND", x[:2])]:
        with pytest.raises(tenon.Error, match=f"index {index} is out of range for axis 0"):
            run(op, x, indices, *updates)


def test_sums_over_nothing_are_zero():
    a, b = np.zeros((2, 0), np.float32), np.zeros((0, 3), np.float32)
    assert_array_equal(run("MatMul", a, b), a @ b, strict=True)
    assert_array_equal(run("ReduceSum", a, constants=[[1]]), a.sum(1, keepdims=True), strict=True)
    assert_array_equal(run("Pad", a, constants=[[0, 1, 0, 1]]), np.zeros((2, 2)))


def test_eight_bit_products_stay_exact_past_32_bits():
    depth = 70_000
    a, b = np.full((1, depth), 255, np.uint8), np.full((depth, 1), 255, np.uint8)
    one, zero = np.float32(1), np.uint8(0)
    made = model(
        [node("QLinearMatMul", ["a", "one", "zero", "b", "one", "zero", "step", "zero"], ["y"])],
        {"a": (a.dtype, a.shape)},
        {"y": (np.uint8, [1, 1])},
        {"b": b, "one": one, "zero": zero, "step": np.float32(255 * 255 * depth / 200)},
    )
    assert tenon.Session(made, backends=["reference"]).run([a])[0] == 200


@pytest.mark.parametrize("dtype", "Bhfd")
def test_transposes_of_any_order(dtype):
    for _ in range(25):
        shape = RANDOM.choice([1, 2, 3, 70], RANDOM.integers(2, 5), p=[0.2, 0.3, 0.3, 0.2])
        x, order = RANDOM.integers(0, 200, shape).astype(dtype), RANDOM.permutation(len(shape))
        assert_array_equal(run("Transpose", x, perm=order.tolist()), x.transpose(order))


@pytest.mark.parametrize("size", [1, 2, 17, 60, 400, 512])
def test_fourier_transforms_of_any_size(size):
    x = RANDOM.normal(size=(2, size, 2))
    for inverse, oracle in enumerate([np.fft.fft, np.fft.ifft]):
        found = run("DFT", x, inverse=inverse) @ [1, 1j]
        assert_allclose(found, oracle(x @ [1, 1j]), atol=1e-10)


def test_scratch_freed_in_small_pieces_serves_a_larger_array():
    def halves_and_joins(rounds):
        nodes = []
        for i in range(rounds):
            nodes += [
                node("Split", [f"x{i}"], [f"a{i}", f"b{i}"], num_outputs=2),
                node("Add", [f"a{i}", f"a{i}"], [f"c{i}"]),
                node("Neg", [f"b{i}"], [f"d{i}"]),
                node("Concat", [f"d{i}", f"c{i}"], [f"e{i}"], axis=0),
                node("Abs", [f"e{i}"], [f"x{i + 1}"]),
            ]
        made = model(nodes, {"x0": ("d", x.shape)}, {f"x{rounds}": ("d", x.shape)})
        return tenon.Session(made, backends=["reference"])

    x = RANDOM.uniform(size=2000)
    short, long = halves_and_joins(4), halves_and_joins(40)
    assert_array_equal(long.run([x])[0], x * 2**20)
    assert long.prepare().arena_bytes == short.prepare().arena_bytes < 4 * x.nbytes
