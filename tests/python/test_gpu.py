"""The GPU backends as users meet them. tests/gpu tests their kernels and devices."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from small_models import model, node

import tenon

LOADERS = {"opencl": "libOpenCL.so.1", "vulkan": "libvulkan.so.1"}
DRIVER_LISTS = ["OCL_ICD_VENDORS", "VK_ICD_FILENAMES", "VK_DRIVER_FILES"]


@pytest.fixture(params=LOADERS)
def gpu(request, monkeypatch, tmp_path_factory):
    """A GPU backend that this machine can open."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    try:
        tenon.Runtime(backends=[request.param])
    except tenon.Error as error:
        pytest.skip(str(error))
    return request.param


def product(weights):
    form = (np.float32, [2, 4])
    return model([node("MatMul", ["x", "w"], ["y"])], {"x": form}, {"y": form}, {"w": weights})


def assert_declines(cli, root, gpu, variables, reason):
    env, demo = os.environ | variables, root / "demo" / "shapes.onnx"
    found = {
        b["name"]: b for b in json.loads(cli("backends", "--json", env=env).stdout)["backends"]
    }
    assert not found[gpu]["available"] and reason in found[gpu]["reason"]
    assert reason in cli("plan", demo, "--backends", f"{gpu},reference", env=env, status=1).stderr
    assert cli("run", demo, "--input", root / "demo" / "picture.png", env=env).stdout


def test_without_a_loader_it_declines_and_the_rest_works(cli, root, gpu, tmp_path):
    (tmp_path / LOADERS[gpu]).touch()
    assert_declines(cli, root, gpu, {"LD_LIBRARY_PATH": str(tmp_path)}, LOADERS[gpu])


def test_without_a_driver_it_declines_and_the_rest_works(cli, root, gpu, tmp_path):
    assert_declines(cli, root, gpu, dict.fromkeys(DRIVER_LISTS, str(tmp_path)), "no device")


def test_the_command_lists_its_devices(cli, gpu):
    (backend,) = (one for one in tenon.backends() if one.name == gpu)
    assert backend.device in cli("backends").stdout


def test_new_weights_under_an_old_file_name(gpu, tmp_path):
    path, x = tmp_path / "model.onnx", np.arange(8, dtype=np.float32).reshape(2, 4)
    for factor in (2, 3):
        path.write_bytes(product(factor * np.eye(4, dtype=np.float32)))
        os.utime(path, (0, 0))
        session = tenon.Session(path, backends=[gpu])
        np.testing.assert_array_equal(session.run([x])[0], factor * x)
        del session


def test_what_it_refuses_goes_to_the_next_backend(gpu):
    form = (np.float32, [2, 4])
    nodes = [node("Abs", ["x"], ["size"]), node("CumSum", ["size", "axis"], ["y"])]
    made = model(nodes, {"x": form}, {"y": form}, {"axis": 1})
    session = tenon.Session(made, backends=[gpu, "reference"])
    x = -np.ones((2, 4), np.float32)
    assert {span.backend for span in session.profile([x])} == {gpu, "reference"}
    np.testing.assert_array_equal(session.run([x])[0], np.cumsum(-x, axis=1))


@pytest.mark.parametrize("name", ["resnet8_f32.tflite", "kws_dscnn_i8.tflite"])
def test_real_models_run_whole_and_right(gpu, models, name):
    # With no other backend to fall back on, the model is one partition.
    session = tenon.Session(models / name, backends=[gpu])
    (given,) = session.inputs
    x = np.random.default_rng(0).integers(0, 100, (1, *given.shape[1:])).astype(given.dtype)
    (expected,) = tenon.Session(models / name).run([x])
    bound = 1e-4 if x.dtype == np.float32 else 1
    np.testing.assert_allclose(session.run([x])[0], expected.astype(float), rtol=0, atol=bound)


def test_the_benchmark_checks_and_times_it(gpu, root, tmp_path):
    demo, figures = str(root / "demo" / "shapes.onnx"), tmp_path / "figures.json"
    env = os.environ | {"TENON_COMPARE_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "compare.gpu", demo, "--only", gpu, "--json", figures]
    subprocess.run(command, cwd=root / "bench", env=env, check=True)
    outcome = json.loads(figures.read_text())[demo][gpu]
    assert outcome["ms"] > 0 and outcome["error_over_bound"] <= 1
