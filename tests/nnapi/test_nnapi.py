"""What the conformance vectors leave out of NNAPI: ways to execute, memory and errors."""

import json
import mmap
import os
import platform
import subprocess
import sys
from contextlib import contextmanager
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import nnapi
import numpy as np
import pytest
from nnapi import Status, buffer_of, call

import tenon

VECTORS = Path(__file__).resolve().parents[3] / "shared" / "nnapi_cts" / "cases.jsonl.gz"
ROWS = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)
needs_cpu_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs cpu_x86")


def operand(dims, lifetime="TEMPORARY_VARIABLE", type="TENSOR_FLOAT32", **fields):
    return {"type": type, "dims": dims, "lifetime": lifetime, **fields}


def constant(value, type):
    array = np.array(value, nnapi.OPERAND_TYPES[type])
    return operand(list(array.shape), "CONSTANT_COPY", type, data=array.tobytes().hex())


def graph(operands, operations, inputs, outputs, **fields):
    listed = [dict(zip(("type", "inputs", "outputs"), each, strict=True)) for each in operations]
    return {
        "operands": operands,
        "operations": listed,
        "inputs": inputs,
        "outputs": outputs,
    } | fields


def doubling(dims=(2, 3)):
    """y = x + x"""
    operands = [operand(dims), constant(0, "INT32"), operand(dims)]
    return graph(operands, [("ADD", [0, 0, 1], [2])], [0], [2])


@contextmanager
def fails_with(status):
    with pytest.raises(nnapi.Refusal) as caught:
        yield
    assert caught.value.status == status


@pytest.fixture
def objects():
    with nnapi.Objects() as made:
        yield made


@pytest.fixture
def compilation(objects):
    return objects.compilation(objects.model(doubling()))


def start(objects, execution, *dependencies):
    events = nnapi.counted(dependencies, c_void_p)[::-1]
    function = "Execution_startComputeWithDependencies"
    return objects.create(function, execution, *events, c_uint64(0), kind="Event")


def memory_on(objects, file, size, protection=mmap.PROT_READ | mmap.PROT_WRITE):
    return objects.create("Memory_createFromFd", c_size_t(size), protection, file, c_size_t(0))


@pytest.mark.parametrize("way", ["synchronous", "asynchronous", "burst"])
@pytest.mark.parametrize("reusable", [False, True])
def test_each_way_to_compute(objects, compilation, way, reusable):
    def compute():
        if way == "asynchronous":
            call("Event_wait", objects.create("Execution_startCompute", execution, kind="Event"))
        elif way == "burst":
            call("Execution_burstCompute", execution, objects.create("Burst_create", compilation))
        else:
            call("Execution_compute", execution)

    x, y = ROWS.copy(), np.zeros_like(ROWS)
    execution = objects.execution(compilation, [x], [y])
    call("Execution_setReusable", execution, reusable)
    compute()
    np.testing.assert_array_equal(y, 2 * ROWS)
    x += 1
    if reusable:
        compute()
        np.testing.assert_array_equal(y, 2 * x)
    else:
        with fails_with(Status.BAD_STATE):
            compute()


def test_executions_wait_for_a_fence_and_for_each_other(objects, compilation):
    x, y, z = np.zeros((3, *ROWS.shape), np.float32)
    signal = os.eventfd(0)
    objects.callback(os.close, signal)
    fence = objects.create("Event_createFromSyncFenceFd", signal)
    first = start(objects, objects.execution(compilation, [x], [y]), fence)
    second = start(objects, objects.execution(compilation, [y], [z]), first)
    x[...] = ROWS
    os.eventfd_write(signal, 1)
    call("Event_wait", second)
    np.testing.assert_array_equal(z, 4 * ROWS)

    copy = c_int()
    call("Event_getSyncFenceFd", fence, byref(copy))
    objects.callback(os.close, copy.value)
    assert os.eventfd_read(copy.value) == 1


def test_an_event_does_not_keep_those_that_it_waited_for(objects, compilation):
    signal = os.eventfd(1)
    objects.callback(os.close, signal)
    y = np.zeros_like(ROWS)
    execution = objects.execution(compilation, [ROWS], [y])
    open_files = os.listdir("/proc/self/fd")
    with nnapi.Objects() as passing:
        done = start(objects, execution, passing.create("Event_createFromSyncFenceFd", signal))
    call("Event_wait", done)
    assert os.listdir("/proc/self/fd") == open_files


def test_constants_inputs_and_outputs_in_a_file(objects):
    file = os.memfd_create("tensors")
    objects.callback(os.close, file)
    os.write(file, b"\0" + ROWS.tobytes() + (10 * ROWS).tobytes() + bytes(24))  # none is aligned
    memory, read_only = memory_on(objects, file, 73), memory_on(objects, file, 73, mmap.PROT_READ)

    def region(offset, source=memory):
        return source, c_size_t(offset), c_size_t(24)

    operands = [operand([2, 3]), operand([2, 3]), constant(0, "INT32"), operand([2, 3])]
    model = objects.unfinished_model(graph(operands, [("ADD", [0, 1, 2], [3])], [0], [3]))
    call("Model_setOperandValueFromMemory", model, 1, *region(25, read_only))
    call("Model_finish", model)
    execution = objects.execution(objects.compilation(model))
    for bad in (region(50), region(2**64 - 1), region(49, read_only)):
        with fails_with(Status.BAD_DATA):
            call("Execution_setOutputFromMemory", execution, 0, None, *bad)
    call("Execution_setInputFromMemory", execution, 0, None, *region(1))
    call("Execution_setOutputFromMemory", execution, 0, None, *region(49))
    call("Execution_compute", execution)
    np.testing.assert_array_equal(np.frombuffer(os.pread(file, 24, 49), "f4"), 11 * ROWS.ravel())
    with fails_with(Status.BAD_DATA):
        memory_on(objects, file, 5000)


def test_memory_from_a_description_passes_between_executions(objects, compilation):
    description = objects.create("MemoryDesc_create")
    call("MemoryDesc_addOutputRole", description, compilation, 0, c_float(1))
    call("MemoryDesc_addInputRole", description, compilation, 0, c_float(1))
    with fails_with(Status.BAD_DATA):
        call("MemoryDesc_setDimensions", description, *nnapi.counted([2, 4]))
    call("MemoryDesc_finish", description)
    between, copy = (objects.create("Memory_createFromDesc", description) for _ in range(2))

    y, whole = np.zeros_like(ROWS), (c_size_t(0), c_size_t(0))
    first, second = objects.execution(compilation, [ROWS]), objects.execution(compilation, [], [y])
    call("Execution_setOutputFromMemory", first, 0, None, between, *whole)
    call("Execution_setInputFromMemory", second, 0, None, copy, *whole)
    call("Execution_compute", first)
    call("Memory_copy", between, copy)
    call("Execution_compute", second)
    np.testing.assert_array_equal(y, 4 * ROWS)


@pytest.mark.parametrize("declared", [[0, 3], []])
def test_shapes_that_the_model_leaves_open(objects, declared):
    compilation = objects.compilation(objects.model(doubling(declared)))

    def execution_on(x, y):
        execution = objects.execution(compilation, [], [y])
        with fails_with(Status.BAD_DATA):
            call("Execution_setInput", execution, 0, None, *buffer_of(x))
        call(
            "Execution_setInput", execution, 0, nnapi.operand_type(operand(x.shape)), *buffer_of(x)
        )
        return execution

    for x in (ROWS, ROWS[:1]):
        y = np.full(7, 99, np.float32)
        call("Execution_compute", execution := execution_on(x, y))
        assert nnapi.output_shape(execution, 0) == list(x.shape)
        assert y.tolist() == [*(2 * x.ravel()), *[99] * (7 - x.size)]

    y, sizes = np.full(6, 99, np.float32), nnapi.counted([0, 0])[1]
    with fails_with(Status.OUTPUT_INSUFFICIENT_SIZE):
        call("Execution_compute", execution := execution_on(ROWS, y[:5]))
    with fails_with(Status.OUTPUT_INSUFFICIENT_SIZE):
        call("Execution_getOutputOperandDimensions", execution, 0, sizes)
    assert list(sizes) == [2, 3]
    assert y[5] == 99


def test_a_buffer_may_be_longer_only_with_padding(objects, compilation):
    y = np.zeros(8, np.float32)
    with fails_with(Status.BAD_DATA):
        objects.execution(compilation, [ROWS], [y])
    execution = objects.execution(compilation)
    call("Execution_enableInputAndOutputPadding", execution, True)
    call("Execution_setInput", execution, 0, None, *buffer_of(ROWS))
    call("Execution_setOutput", execution, 0, None, *buffer_of(y))
    call("Execution_compute", execution)
    np.testing.assert_array_equal(y[:6], 2 * ROWS.ravel())


def test_operations_may_be_added_in_any_order(objects):
    operands = [operand([2, 3]) for _ in range(3)]
    model = objects.model(graph(operands, [("NEG", [1], [2]), ("ABS", [0], [1])], [0], [2]))
    y = np.zeros_like(ROWS)
    call("Execution_compute", objects.execution(objects.compilation(model), [ROWS], [y]))
    np.testing.assert_array_equal(y, -abs(ROWS))


@pytest.mark.parametrize(
    ("operations", "changes"),
    [
        ([("NEG", [1], [2])], {}),
        ([("NEG", [0], [1])], {}),
        ([("NEG", [0], [2]), ("ABS", [0], [2])], {}),
        ([("NEG", [2], [1]), ("ABS", [1], [2])], {}),
        ([("NEG", [0], [7])], {}),
        ([("ADD", [0, 0], [2])], {}),
        ([("NEG", [0], [2])], {"type": "TENSOR_INT32"}),
        ([("NEG", [0], [2])], {"dims": [3, 2]}),
        ([("NEG", [0], [2])], {"dims": [2**31, 2**31, 2**31]}),
        ([("NEG", [0], [2])], {"scale": 1.0}),
        ([("QUANTIZE", [0], [2])], {"type": "TENSOR_QUANT8_ASYMM", "scale": 1, "zero_point": 256}),
    ],
)
def test_a_bad_model_is_bad_data_and_its_cause_is_printed(objects, operations, changes, capfd):
    operands = [operand([2, 3]), operand([2, 3]), operand([2, 3]) | changes]
    with fails_with(Status.BAD_DATA):
        objects.compilation(objects.model(graph(operands, operations, [0], [2])))
    assert "Tenon NNAPI: " in capfd.readouterr().err


def test_calls_out_of_turn_and_null_pointers(objects, compilation):
    unfinished, finished = objects.unfinished_model(doubling()), objects.model(doubling())
    execution = objects.execution(compilation, [ROWS])
    for status, function, *arguments in [
        (Status.BAD_STATE, "Compilation_create", unfinished, byref(c_void_p())),
        (Status.BAD_STATE, "Model_addOperand", finished, nnapi.operand_type(operand([1]))),
        (Status.BAD_STATE, "Model_finish", finished),
        (Status.BAD_STATE, "Compilation_setPreference", compilation, 1),
        (Status.BAD_STATE, "Execution_getOutputOperandRank", execution, 0, byref(c_int())),
        (Status.BAD_STATE, "Execution_setInput", execution, 0, None, *buffer_of(ROWS)),
        (Status.BAD_DATA, "Execution_setOutput", execution, 1, None, *buffer_of(ROWS)),
        (Status.BAD_DATA, "Execution_compute", execution),
        (Status.BAD_DATA, "Execution_setMeasureTiming", execution, True),
        (Status.UNEXPECTED_NULL, "Model_create", None),
        (Status.UNEXPECTED_NULL, "Model_addOperand", unfinished, None),
        (Status.UNEXPECTED_NULL, "Execution_compute", None),
        (Status.UNEXPECTED_NULL, "Event_wait", None),
    ]:
        with fails_with(status):
            call(function, *arguments)


def test_detections_of_each_image_come_before_the_spare_rows(objects):
    """The vectors have one image, and never room for more classes than there are."""
    scores = np.float32([[[0, 0.9, 0.6], [0, 0.2, 0.8]], [[0, 0.1, 0.5], [0, 0.3, 0.7]]])
    anchors = constant([[1, 1, 2, 2], [9, 9, 2, 2]], "TENSOR_FLOAT32")
    one, half = constant(1, "FLOAT32"), constant(0.5, "FLOAT32")
    limits = [constant(count, "INT32") for count in (2, 3, 1)]
    given = [operand([2, 2, 3]), operand([2, 2, 4]), anchors, *[one] * 4, constant(False, "BOOL")]
    given += [*limits, half, half, constant(True, "BOOL")]
    outputs = [np.ones(*form) for form in [(12, "f4"), ((12, 4), "f4"), (12, "i4"), (2, "i4")]]
    results = [operand([]), operand([]), *[operand([], type="TENSOR_INT32")] * 2]
    operation = ("DETECTION_POSTPROCESSING", range(14), range(14, 18))
    model = objects.model(graph(given + results, [operation], [0, 1], range(14, 18)))
    inputs = [scores, np.zeros((2, 2, 4), np.float32)]
    call("Execution_compute", objects.execution(objects.compilation(model), inputs, outputs))
    best, boxes, classes, counts = outputs
    np.testing.assert_allclose(best, [0.9, 0.6, 0.8, 0.2, 0, 0, 0.7, 0.3, 0, 0, 0, 0], 1e-6)
    assert boxes[:, 3].tolist() == [2, 2, 10, 10, 0, 0, 10, 10, 0, 0, 0, 0]
    assert classes.tolist() == [1, 2, 2, 1, 0, 0, 2, 1, 0, 0, 0, 0]
    assert counts.tolist() == [4, 2]


def test_an_endless_loop_misses_its_deadline(objects):
    truth = operand([1], type="TENSOR_BOOL8")
    condition = graph([operand([1]), truth], [("EQUAL", [0, 0], [1])], [0], [1])
    body = graph([operand([1]), operand([1])], [("NEG", [0], [1])], [0], [1])
    models = [constant(index, "SUBGRAPH") | {"lifetime": "SUBGRAPH"} for index in range(2)]
    operands = [*models, operand([1]), operand([1])]
    loop = graph(operands, [("WHILE", [0, 1, 2], [3])], [2], [3], referenced=[condition, body])
    x, y = np.ones((2, 1), np.float32)
    execution = objects.execution(objects.compilation(objects.model(loop)), [x], [y])
    call("Execution_setLoopTimeout", execution, c_uint64(10**6))
    with fails_with(Status.MISSED_DEADLINE_TRANSIENT):
        call("Execution_compute", execution)


def test_the_devices_are_the_backends_that_open():
    assert set(nnapi.devices()) == {each.name for each in tenon.backends() if each.available}


@needs_cpu_x86
def test_a_device_takes_only_what_it_claims(objects):
    cpu, reference = (nnapi.devices()[name] for name in ("cpu_x86", "reference"))
    keys = constant([1, 2], "TENSOR_INT32")
    hits = operand([2], type="TENSOR_QUANT8_ASYMM", scale=1.0)
    operands = [operand([2, 3]), operand([2, 3]), keys, operand([2, 3]), hits]
    operations = [("ABS", [0], [1]), ("HASHTABLE_LOOKUP", [2, 2, 1], [3, 4])]
    model = objects.model(graph(operands, operations, [0], [3, 4]))
    assert nnapi.supported_operations(model, 2, cpu) == [True, False]
    assert nnapi.supported_operations(model, 2, reference) == [True, True]
    with fails_with(Status.BAD_DATA):
        objects.compilation(model, cpu)

    y, duration = np.zeros_like(ROWS), c_uint64()
    execution = objects.execution(objects.compilation(objects.model(doubling()), cpu), [ROWS], [y])
    call("Execution_setMeasureTiming", execution, True)
    call("Execution_compute", execution)
    call("Execution_getDuration", execution, 0, byref(duration))
    assert 0 < duration.value < 2**63


def run_vectors(*arguments):
    runner = Path(__file__).with_name("run_vectors.py")
    return subprocess.run([sys.executable, runner, *arguments], capture_output=True, text=True)


def one_vector(folder, expected):
    case = doubling() | {"name": "doubling"}
    case["operands"][0]["data"] = ROWS.tobytes().hex()
    case["operands"][2]["data"] = expected.tobytes().hex()
    (folder / "case.jsonl").write_text(json.dumps(case))
    return folder / "case.jsonl"


def test_a_config_file_chooses_the_backends(tmp_path, monkeypatch):
    (tmp_path / "tenon.toml").write_text('backends = ["abacus"]\n')
    monkeypatch.setenv("TENON_NNAPI_CONFIG", str(tmp_path / "tenon.toml"))
    result = run_vectors(one_vector(tmp_path, 2 * ROWS))
    assert "abacus" in result.stderr
    assert result.stdout.endswith("1 refused, 0 wrong\n0 passed, 1 failed\n")


@pytest.mark.parametrize(("error", "summary"), [(0, "1 passed, 0"), (1e-3, "0 passed, 1")])
def test_the_runner_tells_right_from_wrong(tmp_path, error, summary):
    result = run_vectors(one_vector(tmp_path, 2 * ROWS + error))
    assert result.stdout.endswith(f"{summary} failed\n")
    assert result.returncode == (1 if error else 0)


@pytest.mark.skipif(not VECTORS.exists(), reason="there are no vectors in ../shared/nnapi_cts")
@pytest.mark.parametrize(
    "backend", [None, "reference", pytest.param("cpu_x86", marks=needs_cpu_x86)]
)
def test_the_conformance_vectors(backend):
    result = run_vectors(VECTORS, *([f"--backend={backend}"] if backend else []))
    assert result.returncode == 0, result.stdout[-2000:]
    *_, claims, _, last = result.stdout.splitlines()
    passed, failed = (int(word) for word in last.split() if word.isdigit())
    if backend:
        claimed, core = map(int, claims.partition("claims ")[2].split()[0:4:3])
        assert failed == 0
        assert claimed >= 0.9 * core
    if backend != "cpu_x86":
        assert passed >= 0.99 * 8193
