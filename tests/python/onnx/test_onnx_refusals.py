"""Files that are damaged, wrong or beyond Tenon get an error that names the cause."""

import contextlib

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_graphs import MICROSOFT, SEEDS, declare, floats, graph, ints, model, node, one_node

import tenon

X = floats(np.random.default_rng(0), 2, 3)


def refusal(made):
    """The message from loading a model and planning it."""
    with pytest.raises(tenon.Error) as caught:
        tenon.Session(made.SerializeToString() if isinstance(made, onnx.ModelProto) else made)
    return str(caught.value)


def of_x(nodes, **options):
    return model(nodes, {"x": X}, ["y"], **options)


def test_one_message_lists_everything_that_is_unsupported():
    hidden = graph([node("RandomNormalLike", ["x"], ["noise"])], [], ["noise"])
    nodes = [
        node("Frobnicate", ["x"], ["a"]),
        node("Warp", ["a"], ["b"], domain="com.example"),
        node("Relu", ["b"], ["c"], sharpness=2),
        node("Cast", ["c"], ["d"], to=TensorProto.STRING),
        node("Gelu", ["d", "d"], ["e"], domain=MICROSOFT),
        node("If", ["e"], ["y"], then_branch=hidden, else_branch=hidden),
    ]
    message = refusal(of_x(nodes))
    for part in [
        "Frobnicate",
        "com.example.Warp",
        "Relu with attribute 'sharpness'",
        "type string",
        "com.microsoft.Gelu with more than 1 inputs",
        "RandomNormalLike",
    ]:
        assert message.count(part) == 1


def test_an_unknown_version_is_refused_with_both_versions():
    newest = onnx.defs.onnx_opset_version()
    message = refusal(one_node("Neg", X, opset=newest + 1)[0])
    assert f"opset {newest + 1} of ai.onnx" in message
    assert f"is {newest}" in message
    assert "Add in opset 6 (it runs from opset 7)" in refusal(one_node("Add", X, X, opset=6)[0])


def test_a_sequence_as_an_output_is_refused():
    output = helper.make_tensor_sequence_value_info("y", TensorProto.FLOAT, None)
    made = model([node("SequenceConstruct", ["x"], ["y"])], {"x": X}, [output])
    assert "a sequence as output 'y'" in refusal(made)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Neg", ["z"], ["y"], "n")], "node 'n' (Neg): tensor 'z' is not defined"),
        ([node("Neg", ["x"], ["a"])], "tensor 'y' is not defined"),
        ([node("Neg", ["x"], ["y"]), node("Abs", ["x"], ["y"])], "'y' is defined twice"),
        ([node("Neg", ["a"], ["y"]), node("Abs", ["y"], ["a"])], "depends on itself"),
        ([node("Add", ["x"], ["y"])], "input 1 is missing"),
        ([node("Neg", ["x"], ["a", "y"])], "output 1 is not supported"),
        ([node("Concat", ["x"], ["y"])], "attribute 'axis' is missing"),
        ([node("Concat", ["x"], ["y"], axis="first")], "'axis' must be one integer"),
        ([node("Softmax", ["x"], ["y"], axis=2)], "axis 2 is out of range"),
        ([node("Gelu", ["x"], ["y"], approximate="fast")], 'approximate "fast"'),
        ([node("Einsum", ["x"], ["y"], equation="ab->c")], "'c' must be in an input"),
        ([node("If", ["x"], ["y"])], "attribute 'then_branch' is missing"),
    ],
)
def test_a_wrong_graph_is_refused_with_the_cause(nodes, cause):
    assert cause in refusal(of_x(nodes))


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ([3, 3], "takes 36 bytes, but the file holds 24"),
        ([-2, -3], "tensor 'w'"),
        ([2**62, 8], "tensor 'w'"),
    ],
)
def test_a_constant_must_hold_its_shape(shape, cause):
    weights = TensorProto(data_type=TensorProto.FLOAT, dims=shape, raw_data=X.tobytes())
    assert cause in refusal(of_x([node("Add", ["x", "w"], ["y"])], constants={"w": weights}))


def calling(name, *callees):
    names = ["x", *(f"t{i}" for i in range(1, len(callees))), "y"]
    nodes = [node(op, [names[i]], [names[i + 1]], domain="local") for i, op in enumerate(callees)]
    return helper.make_function(
        "local", name, ["x"], ["y"], nodes, [helper.make_opsetid("local", 1)]
    )


def test_functions_cannot_recurse_or_multiply_without_end():
    call = [node("f0", ["x"], ["y"], domain="local")]
    assert "nest more than 64 deep" in refusal(of_x(call, functions=[calling("f0", "f0")]))
    doubling = [calling(f"f{i}", f"f{i + 1}", f"f{i + 1}") for i in range(40)]
    assert "expand to more than" in refusal(of_x(call, functions=doubling))


def test_graphs_cannot_nest_without_end():
    def field(number, content):
        size, length = len(content), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + content

    nested = b""
    for _ in range(5000):
        nested = field(1, field(5, field(6, nested)))  # a node's attribute's graph
    assert "nest more than 64 deep" in refusal(
        b"\x08\x0a" + field(7, nested) + field(8, b"\x10\x15")
    )


def small_network():
    rng = np.random.default_rng(0)
    body = graph([node("Neg", ["pooled"], ["negated"])], [], [declare("negated")])
    nodes = [
        node("Conv", ["x", "w"], ["map"], pads=[1, 1, 1, 1], strides=[2, 1]),
        node("Resize", ["map", "", "scales"], ["large"], mode="linear"),
        node("AveragePool", ["large"], ["pooled"], kernel_shape=[2, 2], ceil_mode=1),
        node("If", ["yes"], ["chosen"], then_branch=body, else_branch=body),
        node("Reshape", ["chosen", "shape"], ["y"]),
    ]
    constants = {
        "w": floats(rng, 2, 1, 3, 3),
        "scales": np.float32([1, 1, 2, 2]),
        "yes": np.array(True),
        "shape": ints(2, -1),
    }
    made = model(nodes, {"x": floats(rng, 1, 1, 4, 4)}, ["y"], constants)
    del made.opset_import[:-1]
    return made.SerializeToString()


def test_every_truncation_is_refused():
    whole = small_network()
    tenon.Session(whole)
    for size in range(3, len(whole)):
        assert "truncated" in refusal(whole[:size])


def test_changed_bytes_are_refused_or_planned():
    whole = np.frombuffer(small_network(), np.uint8)
    rng = np.random.default_rng(0)
    planned, trials = 0, 200 * SEEDS
    for _ in range(trials):
        changed = whole.copy()
        changed[rng.integers(whole.size)] = rng.integers(256)
        with contextlib.suppress(tenon.Error):
            tenon.Session(changed.tobytes(), threads=1)
            planned += 1
    assert 0 < planned < trials / 2


class TestExternalData:
    @pytest.fixture
    def save(self, tmp_path):
        """Saves a model whose weights are X, from byte 5 of a file both in its folder and above."""
        folder = tmp_path / "model"
        (folder / "data").mkdir(parents=True)
        for path in (folder / "data" / "weights", tmp_path / "outside"):
            path.write_bytes(b"hello" + X.tobytes())
        (folder / "link").symlink_to(tmp_path / "outside")

        def write(location, offset="5", length=None):
            weights = TensorProto(
                data_type=TensorProto.FLOAT, dims=X.shape, data_location=TensorProto.EXTERNAL
            )
            for key, value in {"location": location, "offset": offset, "length": length}.items():
                if value is not None:
                    weights.external_data.add(key=key, value=value)
            made = of_x([node("Add", ["x", "w"], ["y"])], constants={"w": weights})
            (folder / "model.onnx").write_bytes(made.SerializeToString())
            return folder / "model.onnx"

        return write

    @pytest.mark.parametrize("length", [None, "24"])
    def test_is_read_from_the_models_folder(self, save, length):
        (y,) = tenon.Session(save("data/weights", length=length)).run([X])
        np.testing.assert_array_equal(y, 2 * X)

    def test_is_found_from_a_bare_file_name(self, save, monkeypatch):
        monkeypatch.chdir(save("data/weights").parent)
        np.testing.assert_array_equal(tenon.Session("model.onnx").run([X])[0], 2 * X)

    def test_may_be_a_link_to_where_the_model_is_a_link_to(self, save, tmp_path):
        blobs, snapshot = save("weights").parent, tmp_path / "snapshot"
        snapshot.mkdir()
        (snapshot / "model.onnx").symlink_to(blobs / "model.onnx")
        (snapshot / "weights").symlink_to((blobs / "data" / "weights").rename(blobs / "blob"))
        np.testing.assert_array_equal(tenon.Session(snapshot / "model.onnx").run([X])[0], 2 * X)

    def test_is_refused_outside_the_folder(self, save, tmp_path):
        for location in ["../outside", "data/../../outside", "link", str(tmp_path / "outside")]:
            assert "outside the model's folder" in refusal(save(location))

    @pytest.mark.parametrize(
        ("entries", "cause"),
        [
            (["absent"], "absent: No such file"),
            (["data"], "cannot read"),
            ([None], "no valid file name"),
            (["data/weights", "6"], "has only 29"),
            (["data/weights", str(2**64 - 1)], "has only 29"),
            (["data/weights", "-1"], "not a size"),
            (["data/weights", "5", "20"], "takes 24 bytes"),
        ],
    )
    def test_is_refused_if_missing_or_short(self, save, entries, cause):
        assert cause in refusal(save(*entries))

    def test_is_refused_for_a_model_given_as_bytes(self, save):
        assert "must be loaded by its path" in refusal(save("data/weights").read_bytes())
