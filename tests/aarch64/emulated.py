"""The cross-built `tenon` under qemu, held against this machine's.

`scripts/test aarch64` names this file, which pytest would not otherwise collect.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
YARDSTICK = ROOT.parent / "shared" / "yardstick"
LEVELS = {"cortex-a53": "neon", "cortex-a76": "dotprod", "max": "i8mm"}
QUICK = {"kws_i8", "vww_i8", "vww_f32", "resnet8_i8", "mnist_lstm"}

each_cpu = pytest.mark.parametrize("cpu", LEVELS)
SUITE = {}
if YARDSTICK.is_dir():
    sys.path.append(str(YARDSTICK))
    import accuracy
    import suite

    SUITE = {m.name: m for m in suite.load_suite(YARDSTICK / "suite.toml") if m.file}


def tenon(cpu, *arguments):
    """Without a processor to emulate, this machine's build."""
    emulated = ["qemu-aarch64", "-cpu", cpu, BUILD / "aarch64/bin/tenon"]
    command = [*(emulated if cpu else [BUILD / "bin/tenon"]), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@each_cpu
@pytest.mark.parametrize("effort", [pytest.param(0.1, id="quick"), pytest.param(1, id="whole")])
def test_the_plugin_conforms(cpu, effort):
    options = ["--effort", effort, "--timeout", 600, "--json"]
    report = json.loads(tenon(cpu, "check-plugin", "cpu_neon", *options))
    assert report["device"].endswith(LEVELS[cpu])


@pytest.fixture(
    params=list(SUITE) or [None], ids=lambda name: f"{name}{'-quick' * (name in QUICK)}"
)
def model(request):
    return SUITE.get(request.param) or pytest.skip("there are no real models in ../shared/models")


@pytest.fixture
def arguments(model, tmp_path):
    """The model, and the yardstick's first inputs."""
    words = [model.path(), "--threads", 2]
    for position, array in enumerate(accuracy.truth(model).samples[0]):
        np.save(tmp_path / f"{position}.npy", array)
        words += ["--input", tmp_path / f"{position}.npy"]
    return words


def test_cpu_neon_takes_the_same_nodes(arguments):
    def placement(cpu):
        nodes = json.loads(tenon(cpu, "plan", *arguments, "--json"))["nodes"]
        return [(node["name"], node["op"], node["backend"].startswith("cpu_")) for node in nodes]

    assert placement("max") == placement(None)


@each_cpu
def test_answers_match(model, arguments, tmp_path, cpu):
    def answers(cpu):
        tenon(cpu, "run", *arguments, "--output-dir", tmp_path / str(cpu))
        files = (tmp_path / str(cpu)).iterdir()
        return {file.name: np.load(file) for file in files}

    got, expected = answers(cpu), answers(None)
    assert got.keys() == expected.keys()
    for name, wanted in expected.items():
        if model.precision == "quantised" and wanted.dtype.kind != "f":
            np.testing.assert_array_equal(got[name], wanted, name)
        elif not np.array_equal(got[name], wanted):
            bound = min(accuracy.truth(model).bounds)
            assert accuracy.distance([[got[name]]], [[wanted]], 0) <= bound, name
