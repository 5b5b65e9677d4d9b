"""The `tenon` command: its subcommands, its files and its exit statuses."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from small_models import difference, identity

import tenon

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.array([[1, 1, 1], [9, 9, 9]], np.float32)
SHAPES = ["--shape", "a=4x3", "--shape", "b=4x3"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(difference())
    np.save("a.npy", A)
    np.save("b=2.npy", B)
    return tmp_path


def npy_bytes(array, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize(
    "inputs", [["a.npy", "./b=2.npy"], ["b=b=2.npy", "a=a.npy"], ["./b=2.npy", "a=a.npy"]]
)
def test_run_takes_inputs_in_order_or_by_name(cli, inputs):
    options = ["--input", inputs[0], "--input", inputs[1], "--output", "gap"]
    printed = cli("run", *options, "m.onnx", "--output-dir", "new/out").stdout
    assert_array_equal(np.load("new/out/gap.npy"), A - B, strict=True)
    assert printed == "gap: float32 [2, 3] -> new/out/gap.npy\n  -1 0 1 -6 -5 -4\n"


@pytest.mark.parametrize(
    ("array", "version"),
    [
        *((A.astype(dtype), (1, 0)) for dtype in "efdbhilBHIL?"),
        (A, (2, 0)),
        (A, (3, 0)),
        (A.astype(">i8"), (1, 0)),
        (np.asfortranarray(np.arange(24, dtype=">f4").reshape(2, 3, 4)), (1, 0)),
        (np.array(3.5), (1, 0)),
        (np.zeros((0, 2)), (1, 0)),
    ],
)
def test_npy_files_pass_through(cli, folder, array, version):
    (folder / "m.onnx").write_bytes(identity(array.dtype.name, array.shape))
    (folder / "x.npy").write_bytes(npy_bytes(array, version))
    cli("run", "m.onnx", "--input", "x.npy", "--output-dir", ".")
    assert_array_equal(np.load("y.npy"), array.astype(array.dtype.name), strict=True)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not a .npy"),
        (b"1,2,3\n", "not a .npy"),
        (npy_bytes(A)[:7], "truncated"),
        (npy_bytes(A)[:40], "truncated"),
        (npy_bytes(A)[:-1], "truncated"),
        (npy_bytes(A).replace(b"NUMPY\1", b"NUMPY\7"), "version 7"),
        (npy_bytes(A).replace(b"shape", b"sizes"), "no 'shape'"),
        (npy_bytes(A).replace(b"(2, 3)", b"(2, x)"), "malformed shape"),
        (npy_bytes(A).replace(b"(2, 3)", b"(2,-3)"), "-3"),
        (npy_bytes(A).replace(b"3), }" + b" " * 9, b"9999999999), }"), "truncated"),
        (npy_bytes(A.astype(np.complex64)), "<c8"),
        (npy_bytes(A.astype(object)), "|O"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_input_file_is_explained(cli, folder, contents, cause):
    (folder / "bad.npy").write_bytes(contents)
    message = cli("run", "m.onnx", "--input", "bad.npy", "--input", "a.npy", status=1).stderr
    assert "bad.npy" in message
    assert cause in message


def test_names_stay_inside_the_output_folder(cli, folder):
    names = ["../up", str(folder / "abs"), "..", "a/b", "a:b", "a_b_2", "x" * 500, '"\x1b[2J\n']
    (folder / "m.onnx").write_bytes(identity(np.float32, [2, 3], names))
    before = set(folder.iterdir())
    printed = cli("run", "m.onnx", "--input", "a.npy", "--output-dir", "out").stdout
    assert set(folder.iterdir()) - before == {folder / "out"}
    assert [np.array_equal(np.load(f), A) for f in (folder / "out").iterdir()] == [True] * len(
        names
    )
    assert "\x1b" not in printed + cli("info", "m.onnx").stdout
    described = json.loads(cli("info", "m.onnx", "--json").stdout)
    assert [output["name"] for output in described["outputs"]] == names


def test_info(cli):
    info = json.loads(cli("info", "m.onnx", "--json").stdout)
    assert info["inputs"][0] == {
        "name": "a",
        "dtype": "float32",
        "shape": [-1, 3],
        "dimension_names": ["rows", None],
        "scale": None,
        "zero_point": None,
    }
    assert (info["format"], info["operators"]) == ("onnx", {"Abs": 1, "Sub": 1})
    assert info["metadata"]["author"] == "Zoë"
    text = cli("info", "m.onnx").stdout
    assert all(words in text for words in ["float32  [rows, 3]", "1  Sub", "Zoë"])


def test_info_shows_quantisation(cli, models):
    (tensor,) = tenon.Session(models / "vww_i8.tflite").inputs
    (shown,) = json.loads(cli("info", models / "vww_i8.tflite", "--json").stdout)["inputs"]
    assert (shown["scale"], shown["zero_point"]) == (tensor.scale, tensor.zero_point)
    assert f"zero point {tensor.zero_point}" in cli("info", models / "vww_i8.tflite").stdout


def test_plan(cli):
    plan = json.loads(cli("plan", "m.onnx", *SHAPES, "--backends", "reference", "--json").stdout)
    assert [(n["name"], n["op"], n["backend"], n["refusals"]) for n in plan["nodes"]] == [
        ("subtract", "binary.sub", "reference", {}),
        ("abs", "unary.abs", "reference", {}),
    ]
    assert plan["nodes"][0]["output_shapes"] == [[4, 3]]
    guessed = cli("plan", "m.onnx", "--backends", "reference")
    assert "2 on reference" in guessed.stdout
    assert "taking input 'a' as [1, 3]" in guessed.stderr


def test_backends_says_why_a_plugin_did_not_load(cli, folder):
    (folder / "broken.so").write_text("not a library")
    found = json.loads(cli("backends", "--json", "--plugin", "./broken.so").stdout)["backends"]
    assert "reference" in [backend["name"] for backend in found if backend["available"]]
    (broken,) = (backend for backend in found if "broken.so" in backend["path"])
    assert not broken["available"]
    assert broken["reason"] in cli("backends", "--plugin", "./broken.so").stdout


def test_bench_with_a_profile_and_a_trace(cli, folder):
    options = [*SHAPES, "--backends", "reference", "--threads", 1, "--runs", 7, "--profile"]
    result = json.loads(cli("bench", "m.onnx", *options, "--trace", "t.json", "--json").stdout)
    assert (result["runs"], result["threads"], result["inputs"][0]["shape"]) == (7, 1, [4, 3])
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p90_ms"]
    rows = result["profile"]
    assert [(row["name"], row["bytes_moved"]) for row in rows] == [("subtract", 144), ("abs", 96)]
    assert sum(row["share"] for row in rows) == pytest.approx(1)
    events = json.loads((folder / "t.json").read_text())["traceEvents"]
    assert [(event["name"], event["ph"]) for event in events] == [("subtract", "X"), ("abs", "X")]
    text = cli("bench", "m.onnx", *options).stdout
    assert all(words in text for words in ["reference  subtract", "7 runs, 1 thread"])


def test_bench_gives_a_share_of_peak_to_products_alone(cli, root):
    model = root / "demo" / "shapes.onnx"
    rows = json.loads(cli("bench", model, "--runs", 3, "--profile", "--json").stdout)["profile"]
    shares = {row["multiply_accumulates"] > 0: row["share_of_peak"] for row in rows}
    assert shares[True] > 0 and shares[False] is None


@pytest.mark.parametrize("dtype", "efdbhilBHIL?")
def test_bench_makes_up_inputs_of_any_type(cli, folder, dtype):
    (folder / "m.onnx").write_bytes(identity(dtype, [2]))
    assert np.dtype(dtype).name in cli("bench", "m.onnx", "--runs", 1).stdout


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("", 2, "subcommand"),
        ("walk m.onnx", 2, "subcommand"),
        ("run", 2, "MODEL"),
        ("run m.onnx --colour", 2, "--colour"),
        ("bench m.onnx --threads -1", 2, "--threads"),
        ("bench m.onnx --runs 0", 2, "--runs"),
        ("plan m.onnx --shape a=4xx3", 2, "4xx3"),
        ("plan m.onnx --shape a=4x", 2, "4x"),
        ("plan m.onnx --shape a=-4x3", 2, "-4x3"),
        ("plan m.onnx --shape a=4x3 --shape a=5x3", 2, "twice"),
        ("plan m.onnx --option colour=red", 2, "BACKEND.KEY=VALUE"),
        ("run m.onnx --input a.npy --input a.npy --mean 3", 2, "pictures"),
        ("info absent.onnx", 1, "absent.onnx"),
        ("info a.npy", 1, "a.npy"),
        ("run m.onnx --input a.npy", 1, "'b' needs an --input"),
        ("run m.onnx --input absent.npy", 1, "No such file"),
        ("run m.onnx --input .", 1, "directory"),
        ("run m.onnx --input c=a.npy", 1, "no input named 'c'"),
        ("run m.onnx --input a.npy --input a.npy --input a.npy", 1, "no input left"),
        ("run m.onnx --input a.npy --input a.npy --shape a=4x3", 1, "[4, 3]"),
        ("run m.onnx --input a.npy --input a.npy --output-dir a.npy", 1, "a.npy"),
        ("plan m.onnx --shape a=4x2 --shape b=4x3", 1, "[4, 2]"),
        ("plan m.onnx --backends absent", 1, "absent"),
        ("plan m.onnx --signature absent", 1, "absent"),
        ("plan m.onnx --option reference.colour=red", 1, "colour"),
        ("bench m.onnx --runs 1 --trace absent/t.json", 1, "absent/t.json"),
    ],
)
def test_a_refusal_exits_with_1_and_bad_usage_with_2(cli, line, status, cause):
    assert cause in cli(*line.split(), status=status).stderr


def test_a_full_disk_is_a_failure(command):
    with open("/dev/full", "w") as full:
        assert subprocess.run([command, "info", "m.onnx"], stdout=full).returncode == 1


def test_the_package_runs_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "tenon", "--version"], text=True)
    assert printed.strip() == tenon.__version__
