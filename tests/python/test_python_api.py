"""The Python package, as its users call it."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import difference, identity, model, node

import tenon

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.full((2, 3), 2, np.float32)
SIZE = np.abs(A - B)


@pytest.fixture
def session():
    return tenon.Session(difference(), threads=1)


@pytest.mark.parametrize("form", [str, Path, bytes, bytearray, memoryview, tenon.Model])
def test_a_model_comes_from_a_path_or_bytes(form, tmp_path):
    path = tmp_path / "modèle"
    path.write_bytes(difference())
    source = form(path if form in (str, Path, tenon.Model) else difference())
    assert_array_equal(tenon.Session(source).run([A, B])[0], SIZE)


def test_a_session_describes_its_model(session):
    assert session.inputs == [
        tenon.TensorInfo(name, (-1, 3), np.dtype("float32"), None, None, ("rows", None))
        for name in "ab"
    ]
    assert [output.name for output in session.outputs] == ["size"]
    assert list(session.signatures.values()) == [tenon.Signature(session.inputs, session.outputs)]
    assert session.metadata["author"] == "Zoë"
    assert (session.model.format, session.threads) == ("onnx", 1)


def test_quantised_tensors_show_what_litert_shows(models):
    from ai_edge_litert.interpreter import Interpreter

    path = models / "vww_i8.tflite"
    session, oracle = tenon.Session(path), Interpreter(str(path))
    details = oracle.get_input_details() + oracle.get_output_details()
    for ours, theirs in zip(session.inputs + session.outputs, details, strict=True):
        assert (ours.name, ours.dtype) == (theirs["name"], theirs["dtype"])
        assert (ours.scale, ours.zero_point) == theirs["quantization"]


@pytest.mark.parametrize(
    "feed",
    [(A, B), {"b": B, "a": A}, MappingProxyType({"a": A, "b": B}), [A.tolist(), [[2, 2, 2]] * 2]],
    ids=["tuple", "dict", "mapping", "lists"],
)
def test_inputs_come_in_order_or_by_name(session, feed):
    assert_array_equal(session.run(feed)[0], SIZE, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1].copy()[::-1],
        A.astype(">f4"),
        np.frombuffer(b"." + A.tobytes(), np.float32, offset=1).reshape(2, 3),
        np.broadcast_to(A[0], (2, 3)),
    ],
    ids=["fortran", "strided", "reversed", "byte-swapped", "unaligned", "broadcast"],
)
def test_any_memory_layout_is_read_right(session, array):
    assert_array_equal(session.run([array, B])[0], np.abs(array - B))


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
@pytest.mark.parametrize("dtype", [*"efdbhilqBHILQ?", ml_dtypes.bfloat16])
def test_every_type_and_shape_passes_through(dtype, shape):
    x = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    (y,) = tenon.Session(identity(np.dtype(dtype).name, shape)).run([x])
    assert_array_equal(y, x, strict=True)
    assert not np.shares_memory(x, y)


def test_outputs_are_the_callers_own():
    tensor = (np.float32, [2, 3])
    session = tenon.Session(model([node("Neg", ["k"], ["y"])], {}, {"y": tensor}, {"k": A}))
    (first,) = session.run([])
    first[:] = 7
    (second,) = session.run([])
    del session
    gc.collect()
    assert_array_equal(first, 7)
    assert_array_equal(second, -A)


def test_a_run_keeps_no_reference_to_its_inputs(session):
    before = sys.getrefcount(A)
    session.run([A, B])
    session.run({"a": A, "b": B})
    with pytest.raises(tenon.Error):
        session.run([A, "text"])
    assert sys.getrefcount(A) == before


@pytest.mark.parametrize(
    ("feed", "words"),
    [
        ([A], ["given is 1", "'a', 'b'"]),
        (A, ["list or a dict", "ndarray"]),
        (None, ["list or a dict"]),
        ({"a": A}, ["'b' is missing"]),
        ({"a": A, "b": B, "c": B}, ["named 'c'", "'a', 'b'"]),
        ([A.astype(np.float64), B], ["'a'", "float64", "float32"]),
        ([A, B.astype(np.complex64)], ["'b'", "complex64", "float32"]),
        ([A, None], ["'b'", "object"]),
        ([A, [[1, 2, 3], [4]]], ["'b' is not an array"]),
        ([A.ravel(), B], ["'a'", "[6]", "3]"]),
        ([A.T, B], ["[3, 2]"]),
    ],
)
def test_a_wrong_input_is_explained(session, feed, words):
    with pytest.raises(tenon.Error) as raised:
        session.run(feed)
    assert [word for word in words if word not in str(raised.value)] == []


@pytest.mark.parametrize("values", [[0.5], [300], [-1]])
def test_python_numbers_are_never_changed_to_fit(values):
    with pytest.raises(tenon.Error, match="'x'"):
        tenon.Session(identity(np.uint8, [1])).run([values])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"backends": ["absent"]}, "absent"),
        ({"backends": []}, "one or more names"),
        ({"backends": "reference"}, "list"),
        ({"plugins": ["/no/such/plugin.so"], "backends": ["plugin"]}, "plugin"),
        ({"options": {"reference": {"colour": True}}}, "colour"),
        ({"outputs": ["absent"]}, "absent"),
        ({"threads": -1}, "-1"),
    ],
)
def test_a_wrong_setting_is_explained(arguments, cause):
    with pytest.raises(tenon.Error, match=cause):
        tenon.Session(difference(), **arguments)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(tenon.Error, match=r"absent\.onnx"):
        tenon.Session(tmp_path / "absent.onnx")


def test_names_need_not_be_utf8():
    session = tenon.Session(identity(np.float32, [2, 3], ["QQ"]).replace(b"QQ", b"\xff\xfe"))
    name = session.outputs[0].name
    assert name.encode(errors="surrogateescape") == b"\xff\xfe"
    assert_array_equal(tenon.Session(session.model, outputs=[name]).run([A])[0], A)


def test_any_named_tensor_can_be_an_output():
    gap, size = tenon.Session(difference(), outputs=["gap", "size"]).run([A, B])
    assert_array_equal(gap, A - B)
    assert_array_equal(size, SIZE)


def test_prepare_explains_the_plan():
    session = tenon.Session(difference(), backends=["reference"])
    plan = session.prepare({"a": (5, 3), "b": (5, 3)})
    assert plan == session.prepare([[5, 3], [5, 3]])
    assert [(n.op, n.backend, n.output_shapes) for n in plan.nodes] == [
        ("binary.sub", "reference", [[5, 3]]),
        ("unary.abs", "reference", [[5, 3]]),
    ]
    with pytest.raises(tenon.Error, match="'b' is missing"):
        session.prepare({"a": (5, 3)})
    with pytest.raises(tenon.Error, match="integers"):
        session.prepare([[5, 3], ["5", 3]])


def test_a_profile_has_each_node_in_order():
    spans = tenon.Session(difference(), backends=["reference"]).profile([A, B])
    assert [(span.name, span.bytes_moved) for span in spans] == [("subtract", 72), ("abs", 48)]
    assert 0 <= spans[0].begin_ns <= spans[0].end_ns <= spans[1].begin_ns


def test_results_outlast_released_memory(session):
    (before,) = session.run([A, B])
    session.release_memory()
    assert_array_equal(session.run([A, B])[0], SIZE)
    assert_array_equal(before, SIZE)


def test_state_carries_over_until_it_is_reset(models):
    session = tenon.Session(models / "lyra_decoder_variables.tflite")
    feed = [np.ones(tensor.shape, tensor.dtype) for tensor in session.inputs]
    first, second = session.run(feed)[0], session.run(feed)[0]
    session.reset_state()
    assert not np.array_equal(first, second)
    assert_array_equal(session.run(feed)[0], first)


def test_each_signature_runs_by_name(models):
    session = tenon.Session(models / "toy_llm_kv_multisig_f32.tflite")
    assert len(session.signatures) > 1
    for name, signature in session.signatures.items():
        feed = {tensor.name: np.zeros(tensor.shape, tensor.dtype) for tensor in signature.inputs}
        shapes = [output.shape for output in session.run(feed, signature=name)]
        assert shapes == [tensor.shape for tensor in signature.outputs]
    with pytest.raises(tenon.Error, match="absent"):
        session.run([], signature="absent")


def test_threads_share_a_session(session):
    def is_right(rows):
        a = np.full((rows % 7 + 1, 3), rows, np.float32)
        return np.array_equal(session.run([a, -a])[0], 2 * a)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(500)))


def test_other_threads_work_during_a_run(session):
    """With forced switches off, this thread can only go on if a run lets go of the GIL."""
    large, runs, stop = np.ones((10_000, 3), np.float32), [], threading.Event()

    def work():
        while len(runs) < 10_000 and not stop.is_set():
            runs.append(session.run([large, large])[0].size)

    worker, interval = threading.Thread(target=work), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        stop.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(runs) < 10_000


def test_bundled_libraries_are_found():
    (reference,) = (backend for backend in tenon.backends() if backend.name == "reference")
    assert reference.available
    assert reference.path.samefile(tenon.library_path("reference"))
    with pytest.raises(tenon.Error, match="absent"):
        tenon.library_path("absent")
