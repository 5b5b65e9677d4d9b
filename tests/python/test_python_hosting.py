"""What a Python host brings: graphs in code, its own buffers, a log and custom operators."""

import gc
import logging
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from small_models import difference, model, node

import tenon

RANDOM = np.random.default_rng(1)
X = RANDOM.standard_normal((2, 5, 4, 3), np.float32)
FILTER = RANDOM.standard_normal((6, 2, 2, 3), np.float32)
MATRIX = RANDOM.standard_normal((3, 7), np.float32)
WINDOWS = sliding_window_view(X, (2, 2), (1, 2))
ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)


def built(body, x=X, outputs=("y",), **settings):
    return tenon.Session(tenon.Model.build({"x": (x.dtype, x.shape)}, outputs, body), **settings)


def scattered():
    result = X.copy()
    result[1, 2] = 7
    return result


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda b, x: (2 - x) * X / 4 + -(x**2), (2 - X) * X / 4 - X**2),
        (lambda b, x: MATRIX.T @ b.transpose(x, [0, 1, 3, 2]), MATRIX.T @ X.swapaxes(2, 3)),
        (lambda b, x: b.matmul(x, MATRIX, [1] * 7, clamp=(0, None)), np.maximum(X @ MATRIX + 1, 0)),
        (lambda b, x: b.select(x > 0.5, 1, x), np.where(X > 0.5, 1, X)),
        (lambda b, x: x[1:, ::-2, :-1], X[1:, ::-2, :-1]),
        (
            lambda b, x: b.conv(x, FILTER, stride=(2, 1)),
            np.einsum("nhwcij,oijc->nhwo", WINDOWS[:, ::2], FILTER),
        ),
        (
            lambda b, x: b.conv_transpose(x, FILTER, stride=(2, 2)),
            np.einsum("nhwc,oijc->nhiwjo", X, FILTER).reshape(2, 10, 8, 6),
        ),
        (lambda b, x: b.pool("average", x, (2, 2)), WINDOWS.mean((4, 5))),
        (lambda b, x: b.pool("max", x, (2, 2), padding="same")[:, :4, :3], WINDOWS.max((4, 5))),
        (
            lambda b, x: b.pool("max", x, (2, 2), padding=[(1, 0), (0, 0)])[:, 1:],
            WINDOWS.max((4, 5)),
        ),
        (lambda b, x: b.unary("hard_swish", x), X * np.clip(X + 3, 0, 6) / 6),
        (lambda b, x: b.unary("leaky_relu", x, alpha=0.5), np.maximum(X, X / 2)),
        (lambda b, x: b.clamp(x, high=0.5), np.minimum(X, 0.5)),
        (lambda b, x: b.convert(x * 9, "int32") + 1, (X * 9).astype(np.int32) + 1),
        (lambda b, x: b.reduce("mean", x, [1, -1], keep_axes=True), X.mean((1, 3), keepdims=True)),
        (lambda b, x: b.arg_reduce("min", x, 1), X.argmin(1).astype(np.int32)),
        (lambda b, x: b.softmax(x, 1), np.exp(X) / np.exp(X).sum(1, keepdims=True)),
        (
            lambda b, x: b.normalize(x, [2] * 3, epsilon=0, centred=False),
            2 * X / np.sqrt((X**2).mean(-1, keepdims=True)),
        ),
        (lambda b, x: b.cumulate("sum", x), X.cumsum(-1)),
        (lambda b, x: b.top_k(x, 2, 1, smallest=True)[0], np.sort(X, 1)[:, :2]),
        (lambda b, x: b.reshape(x, [x.shape[0], -1]), X.reshape(2, -1)),
        (lambda b, x: b.broadcast(x[:1], x.shape), np.broadcast_to(X[:1], X.shape)),
        (lambda b, x: b.concat([x, X], 1), np.concatenate([X, X], 1)),
        (lambda b, x: b.pad(x, [1] * 4, [1] * 4, mode="wrap"), np.pad(X, 1, "wrap")),
        (lambda b, x: b.pad(x, [1] * 4, [1] * 4, value=3), np.pad(X, 1, constant_values=3)),
        (lambda b, x: b.gather(x, [4, 0], 1), X[:, [4, 0]]),
        (lambda b, x: b.gather_nd(x, [[1, 2]]), X[[1], [2]]),
        (lambda b, x: b.scatter_nd(x, [1, 2], [[7] * 3] * 4), scattered()),
    ],
)
def test_a_built_graph_computes_as_numpy_does(body, expected):
    (result,) = built(body).run([X])
    assert_allclose(result, expected, atol=1e-5, strict=True)


@pytest.mark.parametrize(("family", "count"), [("unary", 36), ("binary", 22)])
def test_kinds_have_the_names_that_plans_show(family, count):
    def apply(kind, x):
        return built(
            lambda b, x: getattr(b, family)(
                kind,
                x,
                *[x[::-1]] * (family == "binary"),
                clamp=None if kind in ("equal", "not_equal", "less", "less_equal") else (1, 5),
            ),
            x,
        )

    with pytest.raises(tenon.Error, match="is not one of") as refusal:
        apply("?", X)
    kinds = str(refusal.value).split("one of: ")[-1].split(" (")[0].split()
    assert len(kinds) == count
    for kind in kinds:
        is_bitwise = kind in ("not", "and", "or", "xor", "shift_left", "shift_right")
        plan = apply(kind, X.astype(np.int32) if is_bitwise else X).prepare()
        assert f"{family}.{kind}" in [node.op for node in plan.nodes]


def test_a_quantised_graph():
    weights = np.array([[1, -2], [3, 4], [-5, 6]], np.int8)

    def body(b, x):
        per_column = b.constant(weights, tenon.Encoding("int8", [0.5, 0.25], axis=1))
        return b.matmul(x, per_column, encoding=tenon.Encoding("int8", 0.125, -3))

    graph = tenon.Model.build({"x": (tenon.Encoding(np.uint8, 0.5, 2), [2, 3])}, ["y"], body)
    session = tenon.Session(graph)
    assert (session.inputs[0].scale, session.inputs[0].zero_point) == (0.5, 2)
    reals = (ROWS - 2) * 0.5 @ (weights * [0.5, 0.25])
    assert_array_equal(session.run([ROWS.astype(np.uint8)])[0], reals / 0.125 - 3)


def test_the_body_is_called_once_for_each_shape_from_any_thread():
    seen = []

    def body(b, x):
        seen.append(x.shape)
        b.name_nodes("double")
        return x * 2, x

    graph = tenon.Model.build({"x": ("float32", [-1])}, ["twice", "once"], body)
    runtime = tenon.Runtime(threads=1)
    keeper = tenon.Session(graph, runtime=runtime)

    def run(size):
        return tenon.Session(graph, runtime=runtime).run([np.ones(size, np.float32)])[0].sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, [1, 2, 3] * 20)) == [2, 4, 6] * 20
    assert (seen.count((2,)), seen.count((3,))) == (1, 1)
    assert keeper.prepare([[2]]).nodes[0].name == "double"
    assert keeper.prepare([[2]]).output_shapes == [[2], [2]]
    with pytest.raises(tenon.Error, match="threads"):
        tenon.Session(graph, runtime=runtime, threads=2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda b, x: 1 / 0, "ZeroDivisionError"),
        (lambda b, x: x + np.ones(7, np.float32), "do not broadcast"),
        (lambda b, x: x if x > 0 else -x, "not known until a run"),
        (lambda b, x: x[0], "only slices"),
        (lambda b, x: x + "one", "operand"),
        (lambda b, x: None, "output"),
        (lambda b, x: b.convert(x, complex), "no type complex128"),
        (lambda b, x: b.constant(X, tenon.Encoding("int8", 1)), "its encoding's type"),
    ],
)
def test_a_faulty_body_is_an_error(body, message):
    with pytest.raises(tenon.Error, match=message):
        built(body)


def test_a_builder_and_its_values_end_with_the_call():
    kept = []
    built(lambda b, x: kept.extend([b, x]) or x)
    with pytest.raises(tenon.Error, match="one call"):
        kept[0].constant(1)
    with pytest.raises(tenon.Error, match="another call"):
        built(lambda b, x: x + kept[1])


def test_a_host_that_owns_its_callbacks_is_collected():
    class Host:
        def __init__(self):
            self.session = built(lambda b, x: x * self.factor(), log=self.factor)

        def factor(self, *_):
            return 2

    host = Host()
    gc.collect()
    assert_array_equal(host.session.run([X])[0], X * 2)
    reference = weakref.ref(host)
    del host
    gc.collect()
    assert reference() is None


def test_bound_outputs_are_written_in_place():
    session = tenon.Session(difference())
    frames = np.zeros((3, 2, 3), np.float32)
    session.run_into([ROWS, ROWS * 3], [frames[1]])
    session.run_into({"a": ROWS, "b": ROWS * 2}, {"size": frames[2]})
    assert_array_equal(frames, [ROWS * 0, ROWS * 2, ROWS])
    session.run_into([frames[1], ROWS * 5], [frames[1]])
    assert_array_equal(frames[1], ROWS * 3)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ([np.zeros((2, 3))], "float64"),
        ([np.zeros((3, 3), np.float32)], r"\[3, 3\]"),
        ([np.zeros((3, 2), np.float32).T], "C-contiguous"),
        ([np.frombuffer(bytes(24), np.float32).reshape(2, 3)], "writable"),
        ([np.zeros((2, 3), ">f4")], "byte order"),
        ([[[0.0] * 3] * 2], "numpy array"),
        ({"gap": ROWS}, "no output named 'gap'; the model gives 'size'"),
        ([], "number of outputs"),
    ],
)
def test_an_output_that_cannot_be_written_in_place_is_refused(outputs, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.Session(difference()).run_into([ROWS, ROWS * 2], outputs)


def test_the_log_goes_to_the_host(built_plugin, caplog):
    settings = {"plugins": [built_plugin("faulty")], "backends": ["faulty"]}
    settings["options"] = {"faulty": {"fault": "talkative"}}
    session = tenon.Session(difference(), log=logging.getLogger("host").log, **settings)
    runner = threading.Thread(target=session.run, args=([ROWS, ROWS],))
    runner.start()
    runner.join()
    assert caplog.record_tuples == [("host", logging.WARNING, "faulty: running")]


def repeat_operator(run=None):
    def times(options):
        return int(options.removeprefix(b"times="))

    return tenon.CustomOperator(
        "my.Repeat",
        lambda inputs, options: [(inputs[0].dtype, [times(options), *inputs[0].shape])],
        run or (lambda inputs, options: [np.stack([inputs[0]] * times(options))]),
    )


def repeated(b, x):
    return b.custom("my.Repeat", [x + 1], b"times=2")[0] * 3


def test_a_custom_operator_in_code():
    session = built(repeated, ROWS, custom_operators=[repeat_operator()])
    assert_array_equal(session.run([ROWS])[0], [(ROWS + 1) * 3] * 2)
    assert session.prepare().nodes[1].backend == "host"


def test_a_custom_operator_in_a_file():
    nodes = [node("Repeat", ["x"], ["y"], domain="my", times=4)]
    file = model(nodes, {"x": (np.float32, [2, 3])}, {"y": (np.float32, None)}, domains=["my"])
    session = tenon.Session(file, custom_operators=[repeat_operator()])
    assert_array_equal(session.run([ROWS])[0], [ROWS] * 4)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda inputs, options: {}["absent"], "KeyError"),
        (lambda inputs, options: inputs[0], "a list"),
        (lambda inputs, options: inputs, r"\[2, 3\]"),
    ],
)
def test_a_faulty_custom_operator_fails_the_run(run, message):
    session = built(repeated, ROWS, custom_operators=[repeat_operator(run)])
    with pytest.raises(tenon.Error, match=message):
        session.run([ROWS])
