"""Config files, through the command and through Python."""

import json
import random
import shutil

import pytest
from small_models import chain

import tenon

EVERY_KEY = """\
version = 1
backends = ["reference"]
threads = 3
plugins = ["lib/libtenon_faulty.so"]
cheapest = false

[options.faulty]
tolerance = 0.5

[operators]
unary.tanh = "faulty"

[nodes]
"sin0" = ["faulty", "reference"]
tanh3 = "reference"

[cache]
dir = "cache"
mebibytes = 16
"""
SPLIT = ["faulty", "faulty", "reference", "reference"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, built_plugin):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(chain(["Sin", "Tanh", "Cos", "Tanh"]))
    (tmp_path / "etc" / "lib").mkdir(parents=True)
    shutil.copy(built_plugin("faulty"), tmp_path / "etc" / "lib")
    (tmp_path / "etc" / "c.toml").write_text(EVERY_KEY)
    return tmp_path


def planned(cli, *flags):
    plan = json.loads(cli("plan", "m.onnx", "--config", "etc/c.toml", "--json", *flags).stdout)
    return [node["backend"] for node in plan["nodes"]]


@pytest.mark.parametrize(
    "saved",
    [
        EVERY_KEY.encode(),
        EVERY_KEY.encode("utf-8-sig"),
        EVERY_KEY.replace("\n", "\r\n").encode("utf-8-sig"),
        EVERY_KEY.replace("\n", " \n\n").rstrip().encode(),
    ],
    ids=["plain", "mark", "windows", "loose"],
)
def test_a_file_of_version_1_reads_the_same_however_it_was_saved(cli, folder, saved):
    (folder / "etc" / "c.toml").write_bytes(saved)
    assert planned(cli) == SPLIT
    session = tenon.Session("m.onnx", config=folder / "etc" / "c.toml")
    assert [node.backend for node in session.prepare().nodes] == SPLIT
    assert session.threads == 3


def test_flags_beat_the_file(cli):
    assert planned(cli, "--backends", "reference") == ["reference"] * 4
    assert planned(cli, "--backends", "faulty,reference") == ["faulty"] * 3 + ["reference"]
    bench = ["bench", "m.onnx", "--config", "etc/c.toml", "--runs", 1, "--json"]
    assert json.loads(cli(*bench, "--threads", 1).stdout)["threads"] == 1
    assert json.loads(cli(*bench, "--threads", 0).stdout)["threads"] == tenon.Runtime().threads
    compare = ["compare", "m.onnx", "--config", "etc/c.toml", "--option", "faulty.fault=wrong"]
    cli(*compare)
    cli(*compare, "--option", "faulty.tolerance=0", status=1)


def test_a_flag_moves_a_model_off_a_backend_that_this_machine_lacks(cli, folder):
    text = EVERY_KEY.replace("plugins =", "# plugins =")
    (folder / "etc" / "c.toml").write_text(text)
    assert planned(cli, "--backends", "reference") == ["reference"] * 4


def test_a_plugin_that_does_not_load_gets_a_warning(cli, folder, built_plugin):
    command = ["plan", "m.onnx", "--config=etc/c.toml", "--backends=reference"]
    assert cli(*command, "--plugin", built_plugin("faulty")).stderr == ""
    (folder / "etc" / "lib" / "libtenon_faulty.so").unlink()
    assert "plugin 'faulty' is not loaded" in cli(*command).stderr


def test_arguments_beat_the_file():
    session = tenon.Session("m.onnx", config="etc/c.toml", threads=1, nodes={"sin0": "reference"})
    assert [node.backend for node in session.prepare().nodes] == ["reference", *SPLIT[1:]]
    assert session.threads == 1


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('\nBackend = ["reference"]', ["c.toml:2", "'Backend'", "did you mean 'backends'"]),
        ("[cache]\n\ndri = ''", ["c.toml:3", "did you mean 'dir'"]),
        ('backends = [\n"reference",\n"referense"]', ["c.toml:3", "did you mean 'reference'"]),
        ("\n[options.referense]", ["c.toml:2", "did you mean 'reference'"]),
        ('[nodes]\nsin0 = "referense"', ["c.toml:2", "did you mean 'reference'"]),
        ('[nodes]\n\ncos3 = "reference"', ["c.toml:3", "'cos3'", "did you mean 'cos2'"]),
        ('[operators]\n"unary.tahn" = "reference"', ["c.toml:2", "did you mean 'unary.tan"]),
        ('[nodes]\na.b = "reference"\n"a.b" = "reference"', ["'a.b' must be set only once"]),
        ("[nodes]\nsin0 = []", ["c.toml:2", "at least one backend"]),
        ('threads = "2"', ["c.toml:1", "whole number"]),
        ("threads = -1", ["c.toml:1", "from 0 to 1024"]),
        ("options = 3", ["c.toml:1", "a table"]),
        ("\n\nbackends = [reference]", ["c.toml:3"]),
        ("colour = 1\nversion = 2", ["c.toml:2", "version 2", "up to 1"]),
        ('plugins = "absent.so"\nbackends = "absent"', ["etc/absent.so"]),
        ('[cache]\ndir = "~/compiled"', ["c.toml:2", "'~'"]),
        ("a" + ".a" * 100_000 + " = 1", ["c.toml:1", "dots"]),
        ("a = " + "[" * 100_000, ["c.toml:1", "depth"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_an_error_names_the_line_and_the_nearest_name(cli, folder, text, parts):
    (folder / "etc" / "c.toml").write_text(text)
    message = cli("plan", "m.onnx", "--config", "etc/c.toml", status=1).stderr
    assert [part for part in parts if part not in message] == [], message


def test_what_is_no_config_is_refused(folder):
    (folder / "wide.toml").write_text(EVERY_KEY, encoding="utf-16")
    for path, cause in [("wide.toml", "UTF-16"), ("absent", "No such"), ("etc", "directory")]:
        with pytest.raises(tenon.Error, match=cause):
            tenon.Runtime(config=path)


def test_a_damaged_file_is_read_or_refused(folder):
    draw, refused = random.Random(1), 0
    for _ in range(1000):
        text = bytearray(EVERY_KEY.encode())
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(text))
            text[at : at + draw.randint(0, 5)] = draw.choices(b"[]{}\"'=.,#\\\n\r-:0e\xc3\xff", k=2)
        (folder / "c.toml").write_bytes(text)
        try:
            tenon.Runtime(config="c.toml")
        except tenon.Error:
            refused += 1
    assert refused > 900
