"""Branches, loops, composites, variables and signatures."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tenon

from .cases import Case
from .oracle import LiteRT, assert_agrees, assert_close
from .writer import Graph, Operator, Tensor, constant, options, pack, tables, write

PLAIN = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"


def vector():
    return Tensor("float32", shape=(3,))


def apply(name, *inputs, result=None):
    return Operator(name, list(inputs), [result or Tensor(inputs[0].type, shape=inputs[0].shape)])


def with_constant(name, value):
    x = vector()
    return Graph([apply(name, x, constant([value], "float32"))], [x])


def handle(name="total"):
    table = options("VarHandle", container="", sharedName=name)
    return Operator("VAR_HANDLE", [], [Tensor("resource")], table)


def accumulate(variable, x):
    """Operators that add x to a variable, and the sum."""
    before, after = vector(), vector()
    return [
        Operator("READ_VARIABLE", [variable], [before]),
        apply("ADD", before, x, result=after),
        Operator("ASSIGN_VARIABLE", [variable, after], []),
    ], after


def initialiser():
    variable = handle()
    assign = Operator("ASSIGN_VARIABLE", [*variable.outputs, constant([1, 2, 3], "float32")], [])
    return Graph([variable, assign], [], [])


def call_once(subgraph):
    return Operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=subgraph))


def branch(inputs, outputs):
    return Operator("IF", inputs, outputs, options("If", thenSubgraphIndex=1, elseSubgraphIndex=2))


def loop(inputs):
    outputs = [Tensor(x.type, shape=x.shape) for x in inputs]
    table = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    return Operator("WHILE", inputs, outputs, table)


def countdown(*types):
    """A loop's condition, and the start of its body: its inputs, and the counter's decrement."""

    def parameters():
        return [
            Tensor("int32", shape=(1,)),
            *(Tensor(t, shape=(3,) * (t != "resource")) for t in types),
        ]

    tested, inputs = parameters(), parameters()
    test = apply("GREATER", tested[0], constant([0]), result=Tensor("bool", shape=(1,)))
    return Graph([test], tested), inputs, apply("SUB", inputs[0], constant([1]))


X = np.array([1, -2, 0.5], np.float32)


def test_if_runs_the_branch_that_its_data_chooses():
    main = Graph([branch([Tensor("bool", [True]), Tensor("float32", X)], [vector()])])
    model = write(main, with_constant("ADD", 1), with_constant("MUL", 3))
    assert_agrees(model, *([np.array([flag]), X] for flag in (True, False, True)))


def test_while_carries_a_tensor_that_grows():
    condition, (count, x), decrement = countdown("float32")
    doubled = Operator("CONCATENATION", [x, x], [vector()], options("Concatenation"))
    body = Graph([decrement, doubled], [count, x], [*decrement.outputs, *doubled.outputs])
    main = Graph([loop([Tensor("int32", [0]), Tensor("float32", X)])])
    session = tenon.Session(write(main, condition, body))
    for trips in (3, 0, 1):
        left, grown = session.run([np.array([trips], np.int32), X])
        assert left == [0]
        np.testing.assert_array_equal(grown, np.tile(X, 2**trips))


def test_a_composite_runs_its_decomposition():
    table = schema.StableHLOCompositeOptionsT(name="any.name", decompositionSubgraphIndex=1)
    first = Operator("STABLEHLO_COMPOSITE", [Tensor("float32", X)], [vector()], table)
    second = Operator("STABLEHLO_COMPOSITE", first.outputs, [vector()], table)
    session = tenon.Session(write(Graph([first, second]), with_constant("MUL", 3)))
    np.testing.assert_array_equal(session.run([X])[0], X * 9)


def test_a_variable_lasts_until_reset():
    variable, x = handle(), Tensor("float32", X)
    steps, total = accumulate(*variable.outputs, x)
    model = write(Graph([call_once(1), variable, *steps], [x], [total]), initialiser())
    session = assert_agrees(model, [X], [X], [2 * X], resolver=PLAIN)
    session.reset_state()
    np.testing.assert_array_equal(session.run([X])[0], X + np.array([1, 2, 3]))


def test_a_loop_updates_a_variable_through_its_handle():
    condition, (count, inner, x), decrement = countdown("resource", "float32")
    steps, _ = accumulate(inner, x)
    body = Graph([decrement, *steps], [count, inner, x], [*decrement.outputs, inner, x])
    variable = handle()
    repeat = loop([Tensor("int32", [0]), *variable.outputs, Tensor("float32", X)])
    read = Operator("READ_VARIABLE", variable.outputs, [vector()])
    model = write(Graph([call_once(3), variable, repeat, read]), condition, body, initialiser())
    assert_agrees(model, *([np.array([n], np.int32), X] for n in (2, 0, 3)), resolver=PLAIN)


def test_one_branch_updates_a_variable():
    variable, x, unused = handle(), vector(), vector()
    steps, total = accumulate(*variable.outputs, x)
    other = handle()
    read = Operator("READ_VARIABLE", other.outputs, [vector()])
    main = Graph([call_once(3), branch([Tensor("bool", [True]), Tensor("float32", X)], [vector()])])
    adds, reads = Graph([variable, *steps], [x], [total]), Graph([other, read], [unused])
    feeds = ([np.array([flag]), X] for flag in (False, True, True, False))
    assert_agrees(write(main, adds, reads, initialiser()), *feeds, resolver=PLAIN)


def signature(name, subgraph, graph):
    inputs = [schema.TensorMapT("x", index) for index in graph.inputs]
    return schema.SignatureDefT(inputs, [schema.TensorMapT("y", graph.outputs[0])], name, subgraph)


def test_signatures_share_variables_and_have_their_own_names():
    variable, other, x = handle(), handle(), Tensor("float32", X, name="add_x:0")
    steps, total = accumulate(*variable.outputs, x)
    model = tables(
        Graph([call_once(2), variable, *steps], [x], [total]),
        Graph([other, Operator("READ_VARIABLE", other.outputs, [vector()])]),
        initialiser(),
    )
    model.signatureDefs = [
        signature(n, i, model.subgraphs[i]) for i, n in enumerate(["add", "get"])
    ]
    session = tenon.Session(pack(model))
    assert [i.name for i in session.inputs] == ["add_x:0"]
    assert [o.name for o in session.signatures["get"].outputs] == ["y"]

    session.run({"add_x:0": X})
    session.run({"x": X}, signature="add")
    np.testing.assert_array_equal(session.run([], signature="get")[0], 2 * X + [1, 2, 3])


def test_each_signature_of_a_real_model(models):
    content = (models / "toy_llm_kv_multisig_f32.tflite").read_bytes()
    session, oracle = tenon.Session(content), LiteRT(content).interpreter
    rng = np.random.default_rng(0)
    for name in oracle.get_signature_list():
        ports = session.signatures[name]
        feed = {i.name: rng.uniform(0, 3, i.shape).astype(i.dtype) for i in ports.inputs}
        expected = oracle.get_signature_runner(name)(**feed)
        for info, got in zip(ports.outputs, session.run(feed, signature=name), strict=True):
            assert_close(got, expected[info.name], tolerance=1e-4)


@pytest.mark.parametrize("builtin", ["UNIDIRECTIONAL_SEQUENCE_LSTM", "RNN", "SVDF"])
def test_reset_clears_a_recurrent_layer(builtin):
    case = Case(builtin, "float32", 0)
    session = tenon.Session(case.model)
    first, second = (session.run(case.graph.feed())[0] for _ in range(2))
    session.reset_state()
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(session.run(case.graph.feed())[0], first)
