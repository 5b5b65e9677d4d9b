"""One binary runs on any x86-64, shown on emulated processors."""

import platform
import shutil

import numpy as np
import pytest

import tenon

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs an x86-64 build and qemu-x86_64",
)
each_cpu = pytest.mark.parametrize("cpu", ["qemu64", "Nehalem", "Haswell"])


def emulated(cpu):
    return ["qemu-x86_64", "-cpu", cpu]


@each_cpu
def test_the_demo_runs(cli, root, cpu):
    arguments = ["shapes.onnx", "--input", "picture.png", "--labels", "labels.txt", "--top", 1]
    assert "star" in cli("run", *arguments, prefix=emulated(cpu), cwd=root / "demo").stdout


@each_cpu
@pytest.mark.parametrize(("name", "tolerance"), [("vww_f32.tflite", 1e-5), ("vww_i8.tflite", 0)])
def test_a_real_model_gives_this_machines_answer(cli, models, tmp_path, cpu, name, tolerance):
    session = tenon.Session(models / name)
    (tensor,) = session.inputs
    noise = np.random.default_rng(0).random([1, *tensor.shape[1:]])
    x = (noise * 256 - 128 if tensor.scale else noise).astype(tensor.dtype)
    np.save(tmp_path / "x.npy", x)
    options = ["--input", "x.npy", "--output-dir", "out", "--threads", 2]
    cli("run", models / name, *options, prefix=emulated(cpu), cwd=tmp_path)
    (written,) = (tmp_path / "out").iterdir()
    np.testing.assert_allclose(np.load(written), session.run([x])[0], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("cpu", "backend"), [("qemu64", "reference"), ("Nehalem", "cpu_x86"), ("Haswell", "cpu_x86")]
)
def test_convolutions_take_the_best_backend_that_the_cpu_allows(cli, root, cpu, backend):
    plan = cli("plan", root / "demo" / "shapes.onnx", "--nodes", prefix=emulated(cpu)).stdout
    assert {row[1] for row in map(str.split, plan.splitlines()) if row[2:3] == ["conv"]} == {
        backend
    }
