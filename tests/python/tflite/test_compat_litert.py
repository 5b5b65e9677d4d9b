"""tenon.compat.litert, beside the real LiteRT."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as real
from ai_edge_litert import schema_py_generated as schema

from tenon.compat import litert

from .cases import Case
from .oracle import assert_close
from .writer import Graph, Operator, Tensor, options, pack, tables, write


def both(**arguments):
    return litert.Interpreter(**arguments), real.Interpreter(**arguments)


def sum_of_rows():
    """Adds two tensors of three columns, and of any number of rows."""
    a, b = (Tensor("float32", np.zeros((2, 3)), name=name) for name in "ab")
    model = tables(Graph([Operator("ADD", [a, b], [Tensor("float32")], options("Add"))]))
    for tensor in model.subgraphs[0].tensors[:2]:
        tensor.shapeSignature = [-1, 3]
    return pack(model)


def invoke(interpreter, arrays):
    for entry, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(entry["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(entry["index"]) for entry in interpreter.get_output_details()]


def assert_same_details(ours, theirs):
    np.testing.assert_equal(ours.get_input_details(), theirs.get_input_details())
    np.testing.assert_equal(ours.get_output_details(), theirs.get_output_details())


@pytest.mark.parametrize("precision", ["float32", "q8", "qu8"])
def test_details_and_answers_match(precision):
    case = Case("CONV_2D", precision, 0)
    ours, theirs = both(model_content=case.model)
    for interpreter in (ours, theirs):
        interpreter.allocate_tensors()
    assert_same_details(ours, theirs)
    tensors = ours.get_tensor_details()
    np.testing.assert_equal(tensors, theirs.get_tensor_details()[: len(tensors)])
    assert_close(invoke(ours, case.graph.feed())[0], case.expected[0][0], steps=1)


def test_a_resize_shows_in_the_details_before_a_run():
    ours, theirs = both(model_content=sum_of_rows())
    rows = np.arange(15, dtype=np.float32).reshape(5, 3)
    for interpreter in (ours, theirs):
        with pytest.raises(RuntimeError):
            interpreter.resize_tensor_input(0, [5, 4], strict=True)
        interpreter.resize_tensor_input(0, [5, 3], strict=True)
        interpreter.resize_tensor_input(1, [5, 3])
        with pytest.raises(RuntimeError):
            interpreter.invoke()
        interpreter.allocate_tensors()
    assert_same_details(ours, theirs)
    np.testing.assert_array_equal(invoke(ours, [rows, rows])[0], 2 * rows)


def test_set_and_get_copy_but_tensor_does_not():
    interpreter = litert.Interpreter(model_content=sum_of_rows())
    interpreter.allocate_tensors()
    ones = np.ones((2, 3), np.float32)
    interpreter.set_tensor(0, ones)
    ones[...] = 100
    interpreter.tensor(1)()[...] = 2
    interpreter.invoke()
    interpreter.get_tensor(2)[...] = 0
    assert (interpreter.tensor(2)() == 3).all()


@pytest.mark.parametrize("value", [np.zeros((2, 3)), np.zeros(3, np.float32), [[0.5] * 3] * 2])
def test_a_wrong_type_or_shape_is_a_value_error(value):
    for interpreter in both(model_content=sum_of_rows()):
        interpreter.allocate_tensors()
        with pytest.raises(ValueError):
            interpreter.set_tensor(0, value)


def test_state_lasts_until_it_is_reset():
    case = Case("UNIDIRECTIONAL_SEQUENCE_LSTM", "float32", 0)
    interpreter = litert.Interpreter(model_content=case.model)
    for _ in range(2):
        for expected in case.expected:
            interpreter.allocate_tensors()
            assert_close(invoke(interpreter, case.graph.feed())[0], expected[0])
        interpreter.reset_all_variables()


def test_what_cannot_be_honoured_is_refused(root):
    model = sum_of_rows()
    for arguments, cause in [
        ({"model_content": model, "experimental_delegates": [object()]}, "delegates"),
        ({"model_content": model, "experimental_preserve_all_tensors": True}, "preserve"),
        ({"model_path": root / "demo" / "shapes.onnx"}, "takes .tflite models"),
        ({"model_path": "absent.tflite"}, "absent.tflite"),
        ({}, "model_path"),
    ]:
        with pytest.raises(ValueError, match=cause):
            litert.Interpreter(**arguments)
    with pytest.raises(ValueError, match="backends instead"):
        litert.load_delegate("libedgetpu.so.1")


def test_an_inner_tensor_is_refused():
    first = Operator("NEG", [Tensor("float32", [1])], [Tensor("float32")])
    model = write(Graph([first, Operator("ABS", first.outputs, [Tensor("float32")])]))
    interpreter = litert.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match="only inputs and outputs"):
        interpreter.get_tensor(1)


def test_a_signature_runner_shares_its_tensors_with_the_interpreter():
    model = tables(Graph([Operator("NEG", [Tensor("float32", [1])], [Tensor("float32")])]))
    ports = [schema.TensorMapT("x", 0)], [schema.TensorMapT("y", 1)]
    model.signatureDefs = [schema.SignatureDefT(*ports, "negate")]
    for interpreter in both(model_content=pack(model)):
        interpreter.allocate_tensors()
        x = np.float32([2, 3])
        y = interpreter.get_signature_runner()(x=x)["y"]
        assert interpreter.get_tensor(1, subgraph_index=0).tolist() == [-2, -3]
        assert invoke(interpreter, [np.float32([4, 5])])[0].tolist() == [-4, -5]
        assert (x.tolist(), y.tolist()) == ([2, 3], [-2, -3])


def test_signature_runners_match(models):
    ours, theirs = both(model_path=str(models / "toy_llm_kv_multisig_f32.tflite"))
    assert ours.get_signature_list() == theirs.get_signature_list()
    with pytest.raises(ValueError, match="signature_1"):
        ours.get_signature_runner()
    for name in theirs.get_signature_list():
        runner, oracle = ours.get_signature_runner(name), theirs.get_signature_runner(name)
        np.testing.assert_equal(runner.get_input_details(), oracle.get_input_details())
        rng = np.random.default_rng(0)
        feed = {
            key: rng.uniform(0, 2, entry["shape"]).astype(entry["dtype"])
            for key, entry in oracle.get_input_details().items()
        }
        got, expected = runner(**feed), oracle(**feed)
        assert list(got) == list(expected)
        for key in expected:
            assert_close(got[key], expected[key], tolerance=1e-4)
        np.testing.assert_equal(runner.get_output_details(), oracle.get_output_details())
