"""The models of ../shared/models: right by the yardstick, and planned on the CPU plugin."""

import json
import platform
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

YARDSTICK = Path(__file__).resolve().parents[3] / "shared" / "yardstick"
TABLE = YARDSTICK / "suite.toml"
SUITE = tomllib.loads(TABLE.read_text()) if TABLE.exists() else {}
LOCAL = {name: entry for name, entry in SUITE.items() if "file" in entry}
CONVOLUTIONAL = [name for name, entry in LOCAL.items() if entry["group"] in ("float", "quantised")]
# Each of these would keep the reference backend busy for many seconds.
LARGE = {"deeplab_u8", "esrgan_dynamic_range", "ppocr_det", "style_transfer_i8", "super_resolution"}

pytestmark = pytest.mark.usefixtures("shared")


def each(names):
    """Without the shared folder, one case stands in, so that its skip gives the reason."""
    return pytest.mark.parametrize("name", list(names) or ["absent"])


def check(name, option):
    arguments = [sys.executable, YARDSTICK, "check", name, "--no-hub", option]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 passed, 0 failed" in result.stdout


@pytest.mark.parametrize("threads", [1, 2])
@each(LOCAL)
def test_answers_match_the_formats_own_runtime(name, threads):
    check(name, f"--threads={threads}")


@each(name for name in LOCAL if name not in LARGE)
def test_the_reference_backends_answers_match_too(name):
    check(name, "--backends=reference")


def is_heavy(node):
    kind = node["op"].partition(".")[0]
    if kind in ("unary", "binary"):
        shape = node["output_shapes"][0]
        return len(shape) == 4 and sum(size > 1 for size in shape) >= 3
    return kind in ("conv", "conv_transpose", "pool", "arg_max_pool", "unpool", "resize")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build")
@each(CONVOLUTIONAL)
def test_work_on_feature_maps_is_planned_on_cpu_x86(cli, models, name):
    shapes = [f"--shape={'x'.join(map(str, s))}" for s in LOCAL[name].get("shapes", {}).values()]
    plan = json.loads(cli("plan", models / LOCAL[name]["file"], *shapes, "--json").stdout)
    heavy = list(filter(is_heavy, plan["nodes"]))
    assert heavy
    assert [node for node in heavy if node["backend"] != "cpu_x86"] == []
