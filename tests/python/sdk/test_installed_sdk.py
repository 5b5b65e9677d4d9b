"""Tenon as a vendor or a host gets it: installed, moved, and without its source tree."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from tflite.writer import Graph, Operator, Tensor, write

SPLIT = 'plugins = ["plugin/build/libtenon_example.so"]\nbackends = ["example", "cpu_x86"]\n'


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def numbers(result):
    return np.array(result.stdout.split(), np.float32)


def pattern(count):
    """What the example hosts give a model."""
    return np.arange(count, dtype=np.float32) % 7 / 7


def expected(model, fill=pattern):
    session = onnxruntime.InferenceSession(model)
    (port,) = session.get_inputs()
    x = fill(np.prod(port.shape)).astype(np.float32).reshape(port.shape)
    return pytest.approx(session.run(None, {port.name: x})[0].ravel(), rel=1e-4, abs=1e-5)


@pytest.fixture(scope="module")
def work(tmp_path_factory, root):
    """A folder with copies of the examples, and a config file that names the example plugin."""
    folder = tmp_path_factory.mktemp("vendor")
    shutil.copytree(root / "sdk" / "examples", folder, dirs_exist_ok=True)
    shutil.copytree(Path(__file__).parent / "static_host", folder / "static_host")
    (folder / "split.toml").write_text(SPLIT)
    return folder


@pytest.fixture(scope="module")
def prefix(work, command):
    run("cmake", "--install", command.parents[1], "--prefix", work / "first")
    return (work / "first").rename(work / "moved here")


def build(project, prefix):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    return project / "build"


@pytest.fixture(scope="module")
def plugin(work, prefix):
    return build(work / "plugin", prefix)


@pytest.fixture(scope="module")
def hosts(work, prefix):
    return build(work / "host", prefix)


@pytest.mark.parametrize("name", ["demo", "mnist"])
@pytest.mark.usefixtures("plugin")
def test_a_config_file_splits_a_model_between_the_example_and_the_cpu(
    name, hosts, work, root, request
):
    demo = root / "demo" / "shapes.onnx"
    model = demo if name == "demo" else request.getfixturevalue("models") / "mnist.onnx"
    result = run(hosts / "host", model, work / "split.toml", cwd="/")
    assert numbers(result) == expected(model)
    assert {"log: example: opened", "conv on cpu_x86", "matmul on example"} <= set(
        result.stderr.splitlines()
    )
    assert numbers(run(hosts / "host_c", model, work / "split.toml")) == expected(model)


def test_the_example_plugin_passes_its_check(plugin):
    printed = run("ctest", "--test-dir", plugin, "--verbose", "--no-tests=error").stdout
    assert "not checked: com.example.Swish" in printed


def onnx_swish():
    nodes = [
        helper.make_node("Neg", ["x"], ["minus"]),
        helper.make_node("Swish", ["minus"], ["y"], domain="com.example", beta=2.5),
    ]
    x, y = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [9])] for name in "xy")
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.example", 1)]
    graph = helper.make_graph(nodes, "g", x, y)
    return helper.make_model(graph, opset_imports=opsets).SerializeToString()


def tflite_swish():
    x, minus, y = Tensor("float32", np.zeros(9)), Tensor("float32"), Tensor("float32")
    swish = Operator("com.example.Swish", [minus], [y], b"beta=2.5")
    return write(Graph([Operator("NEG", [x], [minus]), swish]))


@pytest.mark.parametrize("make", [onnx_swish, tflite_swish])
@pytest.mark.usefixtures("plugin")
def test_the_example_plugin_brings_an_operator_to_either_format(hosts, work, make):
    model = work / make.__name__
    model.write_bytes(make())
    swish = -pattern(9) / (1 + np.exp(2.5 * pattern(9)))
    assert numbers(run(hosts / "host", model, work / "split.toml")) == pytest.approx(
        swish, abs=1e-5
    )
    refused = subprocess.run([hosts / "host_c", model], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "com.example.Swish" in refused.stderr


def test_pkg_config_builds_a_c99_host(prefix, work, root):
    # A shell would split pkg-config's output at the space in the prefix.
    (work / "link").symlink_to(prefix)
    lib = work / "link" / "lib"
    environment = {**os.environ, "PKG_CONFIG_PATH": str(lib / "pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "tenon", env=environment).stdout.split()
    program, model = work / "c99", root / "demo" / "shapes.onnx"
    run("cc", "-std=c99", "-pedantic-errors", work / "host" / "host.c", "-o", program, *flags)
    assert numbers(run(program, model, env={"LD_LIBRARY_PATH": str(lib)})) == expected(model)


def test_a_static_host_loads_no_library_of_tenon(prefix, work, root):
    program, model = (
        build(work / "static_host", prefix) / "static_host",
        root / "demo" / "shapes.onnx",
    )
    result = run(program, model, env={"LD_DEBUG": "files"})
    assert numbers(result) == expected(model, np.zeros)
    assert {"cpu_x86", "example"} <= set(result.stderr.splitlines())
    assert "file=libc.so" in result.stderr
    assert "libtenon" not in result.stderr


def test_the_library_is_versioned_and_exports_only_what_its_headers_name(prefix):
    library = prefix / "lib" / "libtenon.so"
    assert re.search(r"SONAME +libtenon\.so\.\d", run("objdump", "-p", library).stdout)
    headers = " ".join(path.read_text() for path in (prefix / "include" / "tenon").iterdir())
    words = set(re.findall(r"\w+", headers))
    symbols = run("nm", "-DCj", "--defined-only", library).stdout.splitlines()
    names = {re.sub(r"^.* for |[\[(].*", "", symbol) for symbol in symbols}
    assert "tenon::Session::run" in names
    for name in names:
        assert name.startswith("tenon")
        assert set(re.findall(r"\w+", name)) <= words - {"State"}


def test_the_guide_leads_from_an_empty_folder_to_a_passing_check(prefix, work, root):
    guide = (root / "docs" / "writing-a-plugin.md").read_text()
    cmake, source, commands = (
        re.search(rf"^```{language}\n(.*?)^```$", guide, re.DOTALL | re.MULTILINE)[1]
        for language in ("cmake", "cpp", "sh")
    )
    folder = work / "guide"
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(cmake)
    (folder / "mine.cpp").write_text(source)
    run("sh", "-ec", commands, cwd=folder, env={**os.environ, "TENON": str(prefix)})
