"""tenon.compat.onnxruntime beside the real ONNX Runtime, and tenon.compat.install()."""

import subprocess
import sys

import numpy as np
import onnxruntime as real
import pytest
from small_models import difference, identity, model, node

import tenon
from tenon.compat import onnxruntime as ort


def described(arguments):
    return [(argument.name, argument.type, argument.shape) for argument in arguments]


@pytest.mark.parametrize(
    "content",
    [difference(), identity("float64", [None, 2]), identity("int64", []), identity("bool", [3])],
    ids=["named", "free", "scalar", "fixed"],
)
def test_describes_a_model_as_onnx_runtime_does(content):
    ours, theirs = ort.InferenceSession(content), real.InferenceSession(content)
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    assert ours.get_modelmeta().custom_metadata_map == theirs.get_modelmeta().custom_metadata_map
    assert ours.get_providers() == theirs.get_providers()


@pytest.mark.parametrize("names", [None, [], ["second"], ["second", "first"]])
def test_gives_the_outputs_asked_for(names):
    row = (np.float32, [2])
    nodes = [node("Neg", ["x"], ["first"]), node("Abs", ["x"], ["second"])]
    content = model(nodes, {"x": row}, {"first": row, "second": row})
    got, expected = (
        api.InferenceSession(content).run(names, {"x": [1, -2]}) for api in (ort, real)
    )
    np.testing.assert_equal(got, expected)


def test_an_unknown_output_is_named():
    with pytest.raises(tenon.Error, match="no output named 'z'; the model gives 'y'"):
        ort.InferenceSession(identity("int64", [])).run(["z"], {"x": np.array(1)})


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_have_every_attribute_with_its_default(kind):
    ours, theirs = getattr(ort, kind)(), getattr(real, kind)()
    for name in dir(theirs):
        if not name.startswith("_") and not callable(default := getattr(theirs, name)):
            assert getattr(ours, name) == getattr(default, "value", default)
    with pytest.raises(AttributeError):
        ours.intra_op_threads = 1


def test_options_that_could_change_results_are_errors():
    options = ort.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    for attempt in (
        lambda: options.add_session_config_entry("optimization.enable_gelu_approximation", "1"),
        lambda: options.add_initializer("weights", object()),
        lambda: options.register_custom_ops_library("custom.so"),
        lambda: ort.RunOptions().add_active_adapter(object()),
        lambda: ort.InferenceSession(difference(), read_config_from_model=1),
    ):
        with pytest.raises(tenon.Error, match="cannot honour"):
            attempt()


def test_common_idioms_do_as_in_onnx_runtime():
    def outcome(api):
        options = api.SessionOptions()
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_free_dimension_override_by_name("rows", 2)
        session = api.InferenceSession(difference(), options, provider="misspelt")
        session.disable_fallback()
        assert api.get_version_string() == api.__version__
        return described(session.get_inputs() + session.get_outputs()), session.end_profiling()

    assert outcome(ort) == outcome(real)


def test_another_provider_is_passed_over_with_a_warning():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        ort.InferenceSession(difference(), providers=[("CUDAExecutionProvider", {"device_id": 0})])


def test_install_redirects_the_imports_and_configures_every_session(root):
    program = """
import importlib.util, sys
import tenon.compat
tenon.compat.install(backends=["abacus"])
import onnxruntime
import ai_edge_litert.schema_py_generated
from ai_edge_litert.interpreter import Interpreter
import tflite_runtime.interpreter as tflite
assert onnxruntime is tenon.compat.onnxruntime and importlib.util.find_spec("onnxruntime")
assert Interpreter is tflite.Interpreter is tenon.compat.litert.Interpreter
onnxruntime.InferenceSession(sys.argv[1])
"""
    arguments = [sys.executable, "-c", program, root / "demo" / "shapes.onnx"]
    assert "no backend 'abacus'" in subprocess.run(arguments, capture_output=True, text=True).stderr
