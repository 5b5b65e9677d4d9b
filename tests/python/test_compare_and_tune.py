"""`tenon compare` and `tenon tune`, on plugins that are wrong or slow where a test says."""

import contextlib
import json
import os
import pty
import subprocess
import tomllib

import pytest
from small_models import chain

import tenon

OPERATORS = ["Sin", "Tanh", "Cos", "Tanh", "Sin", "Cos", "Tanh", "Sin"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(chain(OPERATORS))
    return tmp_path


@pytest.fixture
def faulty(built_plugin):
    def options(fault, node="", name="faulty"):
        settings = [f"--option={name}.fault={fault}", f"--option={name}.node={node}"]
        return ["--plugin", built_plugin(name), *settings]

    return options


def test_compare_names_the_layer_that_errs(cli, faulty):
    command = ["compare", "m.onnx", *faulty("wrong", "tanh3"), "--backends=faulty"]
    printed = cli(*command, "--against=reference", status=1).stdout
    assert "part at node 'tanh3' (unary.tanh), on faulty against reference" in printed
    assert "3 nodes agreed" in printed
    parting = json.loads(cli(*command, "--json", status=1).stdout)["parting"]
    assert (parting["node"]["name"], parting["only_together"]) == ("tanh3", False)
    assert parting["error"] == pytest.approx(0.01, rel=0.01)
    assert "agree at 8 nodes" in cli(*command, "--tolerance=0.05").stdout


def test_compare_finds_a_fault_of_fusion(cli, faulty):
    command = ["compare", "m.onnx", *faulty("fused", "sin4"), "--backends=faulty", "--json"]
    parting = json.loads(cli(*command, status=1).stdout)["parting"]
    assert (parting["node"]["name"], parting["only_together"]) == ("sin4", True)


def test_the_default_backends_agree_with_the_reference(cli, root):
    result = json.loads(cli("compare", root / "demo" / "shapes.onnx", "--json").stdout)
    assert result["parting"] is None
    assert result["nodes"] > 5
    assert result["largest_error"] < 1e-5


def tuned(cli, *options):
    """The config that tune writes, and the backend that it gives each node."""
    result = cli("tune", "m.onnx", "--seconds=0", *options)
    assert result.stderr == ""
    with open("m.toml", "rb") as file:
        config = tomllib.load(file)
    plan = json.loads(cli("plan", "m.onnx", "--config=m.toml", "--json").stdout)
    return config, [node["backend"] for node in plan["nodes"]]


@pytest.mark.parametrize("order", ["faulty,faulty_twin", "faulty_twin,faulty"])
def test_tune_rejects_a_slow_plugin_and_keeps_a_fast_one(cli, faulty, order):
    plugins = [*faulty("slow"), *faulty("none", name="faulty_twin")]
    config, backends = tuned(cli, *plugins, "--backends", order)
    assert config["backends"][0] == "faulty_twin"
    assert backends == ["faulty_twin"] * 8


def test_tune_splits_by_operator(cli, faulty):
    plugins = [*faulty("slow", "tanh"), *faulty("slow", "sin", "faulty_twin")]
    _, backends = tuned(cli, *plugins, "--backends=faulty,faulty_twin")
    placed = set(zip(OPERATORS, backends, strict=True))
    assert not placed & {("Tanh", "faulty"), ("Sin", "faulty_twin")}


def test_tune_cuts_a_model_in_two(cli, faulty, folder):
    names = [f'{"early" if i < 4 else "late"} "{i}".é' for i in range(8)]
    (folder / "m.onnx").write_bytes(chain(["Sin"] * 8, names))
    plugins = [*faulty("slow", "late"), *faulty("slow", "early", "faulty_twin")]
    _, backends = tuned(cli, *plugins, "--backends=faulty,faulty_twin")
    assert backends == ["faulty"] * 4 + ["faulty_twin"] * 4


def test_tune_keeps_the_users_overrides_and_files(cli, faulty, folder):
    (folder / "mine.toml").write_text('[nodes]\ncos2 = "faulty"')
    options = [*faulty("slow"), "--config=mine.toml", "--backends=faulty,reference"]
    assert tuned(cli, *options)[1] == ["reference"] * 2 + ["faulty"] + ["reference"] * 5
    assert "--write" in cli("tune", "m.onnx", status=1).stderr


def test_tune_shows_progress_on_a_terminal(command):
    ours, theirs = pty.openpty()
    arguments = ["tune", "m.onnx", "--seconds=0", "--backends=reference", "--write=best.toml"]
    subprocess.run([command, *arguments], stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    os.close(theirs)
    with contextlib.closing(os.fdopen(ours, "rb", buffering=0)) as terminal:
        assert b"\r[----" in terminal.read(4096)
    assert tenon.Runtime(config="best.toml").backends[0].name == "reference"


def test_tune_rejects_a_fast_plugin_that_is_wrong(cli, faulty):
    plugins = [*faulty("wrong"), *faulty("slow", name="faulty_twin")]
    options = [*plugins, "--backends=faulty,faulty_twin", "--write=m.toml"]
    assert tuned(cli, *options)[1] == ["faulty_twin"] * 8
    assert "results differ" in cli("tune", "m.onnx", "--seconds=0", *options).stdout
    assert tuned(cli, *options, "--tolerance=0.05")[1] == ["faulty"] * 8


def test_tune_says_once_that_a_plugin_is_missing(cli):
    result = cli("tune", "m.onnx", "--seconds=0", "--backends=reference", "--plugin=absent.so")
    assert result.stderr.count("is not loaded") == 1


def test_compare_says_when_it_held_a_backend_against_itself(cli, faulty):
    command = ["compare", "m.onnx", "--backends=faulty,reference"]
    assert "same backend" in cli(*command, *faulty("claims_nothing")).stderr
    assert cli(*command, *faulty("none")).stderr == ""
