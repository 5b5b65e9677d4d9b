"""Control flow, local functions, sequences, and the ways that a file may store things."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import (
    assert_same,
    check,
    declare,
    floats,
    graph,
    ints,
    model,
    node,
    one_node,
    run_onnxruntime,
    run_tenon,
)

import tenon

X = floats(np.random.default_rng(0), 4, 3)


def branch(*nodes):
    return graph(nodes, [], [declare(nodes[-1].output[0])])


def loop_body(nodes, carried, outputs):
    inputs = [declare("trip", np.int64, []), declare("going", bool, []), *carried]
    return graph(nodes, inputs, outputs)


def check_feeds(made, feeds):
    """One session takes them all in turn."""
    session = tenon.Session(made.SerializeToString())
    for feed in feeds:
        assert_same(session.run(feed), run_onnxruntime(made, feed))


def test_nested_branches_see_outer_values_and_constants():
    inner = node(
        "If",
        ["q"],
        ["inner"],
        then_branch=branch(node("Mul", ["x", "w"], ["a"])),
        else_branch=branch(node("Concat", ["negated", "x"], ["b"], axis=0)),
    )
    otherwise = branch(node("Add", ["negated", "w"], ["c"]))
    nodes = [
        node("Neg", ["x"], ["negated"]),
        node("If", ["p"], ["y"], then_branch=branch(inner), else_branch=otherwise),
    ]
    flags = np.array(True), np.array(False)
    feeds = [{"x": X, "p": p, "q": q} for p in flags for q in flags]
    check_feeds(model(nodes, feeds[0], ["y"], {"w": X[0]}), feeds)


def test_loop_stops_at_its_limit_or_condition_and_grows_what_it_carries():
    steps = [
        node("Concat", ["rows", "x"], ["more"], axis=0),
        node("Less", ["trip", "last"], ["again"]),
        node("ReduceSum", ["more"], ["total"], keepdims=0),
    ]
    outputs = [declare("again", bool, []), declare("more"), declare("total", shape=[])]
    body = loop_body(steps, [declare("rows")], outputs)
    nodes = [node("Loop", ["limit", "start", "x"], ["all", "totals"], body=body)]
    feeds = [
        {"x": X, "limit": np.array(limit), "last": np.array(last), "start": np.array(start)}
        for limit, last, start in [(3, 9, True), (9, 1, True), (0, 9, True), (5, 9, False)]
    ]
    check_feeds(model(nodes, feeds[0], ["all", "totals"]), feeds)


def test_loop_collects_a_sequence():
    def sequence(name):
        return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)

    steps = [
        node("SequenceAt", ["rows", "trip"], ["row"]),
        node("Exp", ["row"], ["raised"]),
        node("SequenceInsert", ["done", "raised", "front"], ["longer"]),
        node("Identity", ["going"], ["again"]),
    ]
    body = loop_body(steps, [sequence("done")], [declare("again", bool, []), sequence("longer")])
    nodes = [
        node("SplitToSequence", ["x"], ["rows"], keepdims=0),
        node("SequenceLength", ["rows"], ["count"]),
        node("SequenceEmpty", [], ["none"]),
        node("Loop", ["count", "", "none"], ["results"], body=body),
        node("ConcatFromSequence", ["results"], ["y"], axis=1, new_axis=1),
    ]
    made = model(nodes, {"x": X}, ["y"], {"front": np.array(0)}, any_size=True)
    check_feeds(made, [{"x": X}, {"x": X[:2]}])


@pytest.mark.parametrize("pieces", [np.array(3), ints(1, 1, 2)])
def test_sequences_are_split_edited_and_joined(pieces):
    nodes = [
        node("SplitToSequence", ["x", "pieces"], ["parts"]),
        node("SequenceErase", ["parts", "position"], ["fewer"]),
        node("SequenceConstruct", ["x", "x"], ["pair"]),
        node("SequenceAt", ["pair", "position"], ["same"]),
        node("SequenceInsert", ["fewer", "same"], ["more"]),
        node("Optional", ["more"], ["perhaps"]),
        node("OptionalGetElement", ["perhaps"], ["surely"]),
        node("ConcatFromSequence", ["surely"], ["y"], axis=0),
    ]
    check(model(nodes, {"x": X}, ["y"], {"pieces": pieces, "position": np.array(-2)}), {"x": X})


def test_scan_follows_its_axes_and_directions():
    steps = [node("Add", ["sum", "column"], ["next"]), node("Mul", ["next", "w"], ["scaled"])]
    body = graph(steps, [declare("sum"), declare("column")], [declare("next"), declare("scaled")])
    attributes = {
        f"scan_{side}_{what}": [1]
        for side in ("input", "output")
        for what in ("axes", "directions")
    }
    nodes = [node("Scan", ["w", "x"], ["last", "all"], body=body, num_scan_inputs=1, **attributes)]
    feed = {"x": X, "w": X[:, 0].copy()}
    check(model(nodes, feed, ["last", "all"]), feed)


def local_function(name, inputs, nodes, attributes=(), **defaults):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    protos = [helper.make_attribute(*item) for item in defaults.items()]
    return helper.make_function("local", name, inputs, ["y"], nodes, opsets, attributes, protos)


def with_reference(step, name, to):
    reference = step.attribute.add()
    reference.name, reference.ref_attr_name, reference.type = name, to, onnx.AttributeProto.FLOAT
    return step


def test_functions_pass_on_attributes_defaults_and_absent_inputs():
    leak = with_reference(node("LeakyRelu", ["x"], ["leaked"]), "alpha", "slope")
    clip = node("Clip", ["leaked", "", "top"], ["y"])
    call = with_reference(node("Inner", ["x", "top"], ["y"], domain="local"), "slope", "steepness")
    functions = [
        local_function("Inner", ["x", "top"], [leak, clip], slope=0.5),
        local_function("Outer", ["x", "top"], [call], ["steepness"]),
    ]
    nodes = [
        node("Outer", ["x", "top"], ["a"], domain="local", steepness=0.25),
        node("Outer", ["x"], ["b"], domain="local"),
    ]
    made = model(nodes, {"x": X}, ["a", "b"], {"top": np.float32(0.1)}, functions=functions)
    expected = [np.minimum(np.maximum(X, X / 4), np.float32(0.1)), np.maximum(X, X / 2)]
    assert_same(run_tenon(made, {"x": X}), expected)


def test_nodes_may_come_in_any_order():
    nodes = [node("Add", ["a", "b"], ["y"]), node("Exp", ["a"], ["b"]), node("Neg", ["x"], ["a"])]
    check(model(nodes, {"x": X}, ["y"]), {"x": X})


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]
)
def test_elements_may_be_stored_in_typed_fields(dtype):
    values = np.array([[0, 1, -2], [100, -100, 7]]).astype(dtype)
    stored = helper.make_tensor("", helper.np_dtype_to_tensor_dtype(values.dtype), (2, 3), values)
    assert not stored.raw_data
    made = model([node("Identity", ["w"], ["y"])], {}, ["y"], {"w": stored})
    np.testing.assert_array_equal(run_tenon(made, {})[0], values, strict=True)


@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.UINT4])
@pytest.mark.parametrize("axis", [0, 1])
def test_four_bit_weights_in_blocks(kind, axis):
    rng = np.random.default_rng(0)

    def nibbles(*shape):
        return helper.make_tensor("", kind, shape, rng.integers(0, 8, shape))

    blocks = [(2, 5), (3, 3)][axis]
    constants = {"w": nibbles(3, 5), "s": np.abs(floats(rng, *blocks)), "z": nibbles(*blocks)}
    nodes = [
        node("DequantizeLinear", ["w", "s", "z"], ["real"], axis=axis, block_size=2),
        node("MatMul", ["x", "real"], ["y"]),
    ]
    check(model(nodes, {"x": X}, ["y"], constants), {"x": X})


@pytest.mark.parametrize("positions", [ints(1, 5), ints([0, 1], [1, 2])])
def test_sparse_constants(positions):
    values = numpy_helper.from_array(np.float32([3, 4]), "w")
    made = model([node("Add", ["x", "w"], ["y"])], {"x": X}, ["y"])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(positions), X.shape)
    made.graph.sparse_initializer.append(sparse)
    check(made, {"x": X})


def test_interface_and_metadata_are_the_files():
    inputs = [declare("x", shape=["batch", None, 3, -1]), declare("w", shape=[1])]
    made = model([], {}, [])
    made.graph.CopyFrom(
        graph(
            [node("Mul", ["x", "w"], ["y"])],
            inputs,
            [declare("y", shape=["batch", "n", 3, 2])],
            {"w": X[0, :1]},
        )
    )
    helper.set_model_props(made, {"labels": "cat\ndog"})
    session = tenon.Session(made.SerializeToString())
    (x,), (y,) = session.inputs, session.outputs
    assert (x.name, x.shape, x.dtype) == ("x", (-1, -1, 3, -1), np.float32)
    assert [bool(name) for name in x.dimension_names] == [True, False, False, False]
    assert (y.shape, *y.dimension_names[:2]) == ((-1, -1, 3, 2), "batch", "n")
    assert session.metadata == {"labels": "cat\ndog"}


def test_a_newer_file_format_with_known_operators_runs():
    made, feed = one_node("Neg", X)
    made.ir_version = 99
    unknown_field = b"\xf8\x07\x01"
    (y,) = tenon.Session(made.SerializeToString() + unknown_field).run(feed)
    np.testing.assert_array_equal(y, -X)
