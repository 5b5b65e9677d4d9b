"""Damaged and unsupported files get an error that names the cause."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tenon

from .cases import Case
from .test_storage import mostly_zeros, sparse_model
from .writer import Graph, Operator, Tensor, constant, options, pack, tables, write


def convolution():
    x = Tensor("int8", np.ones((1, 4, 4, 2)), scale=0.1)
    weights = Tensor("int8", np.ones((3, 1, 1, 2)), True, np.float32([1, 2, 3]), name="kernel")
    bias = Tensor("int32", [1, 2, 3], True)
    result = Tensor("int8", scale=0.2, name="features")
    table = options("Conv2D", strideH=1, strideW=1)
    return tables(Graph([Operator("CONV_2D", [x, weights, bias], [result], table)]))


def change(model, path, value):
    """For example change(model, "tensors.1.shape", [2]). A path may start in the first subgraph."""
    *steps, last = path.split(".")
    at = model if hasattr(model, [*steps, last][0]) else model.subgraphs[0]
    for step in steps:
        at = at[int(step)] if step.isdigit() else getattr(at, step)
    assert hasattr(at, last)
    setattr(at, last, value)
    return pack(model)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("version", 4, "version 4 .* version 3"),
        ("subgraphs", [], "no subgraph"),
        ("inputs", [9], "tensor 9 is out of range"),
        ("outputs", [-1], "tensor -1 is out of range"),
        ("inputs", [], "read before anything writes it"),
        ("metadata", [schema.MetadataT("m", 7)], "metadata buffer 7 is out of range"),
        ("signatureDefs", [schema.SignatureDefT([], [], "s", 2)], "subgraph 2 is out of range"),
        ("operators.0.opcodeIndex", 5, "operator code 5 is out of range"),
        ("operators.0.inputs", [0, 77], "operator 0: tensor 77 is out of range"),
        ("operators.0.inputs", [0], "features.*input 1 is missing"),
        ("operators.0.outputs", [3, 3], "gives 1 outputs, but 2 are declared"),
        ("operators.0.builtinOptions.strideH", 0, "stride"),
        ("operators.0.builtinOptions.fusedActivationFunction", 4, "fused activation"),
        ("operators.0.builtinOptions.padding", 9, r"CONV_2D \(version 1, with an option"),
        ("operatorCodes.0.builtinCode", 9999, "builtin operator 9999"),
        ("tensors.1.buffer", 99, "kernel.*buffer 99 is out of range"),
        ("tensors.1.shape", [3, 2, 1, 2], "kernel.*6 bytes, too few"),
        ("tensors.1.shape", [3, 2**31 - 1, 2**31 - 1, 2**31 - 1], "kernel"),
        ("tensors.1.shape", [3, -1, 1, 2], "kernel"),
        ("tensors.1.shape", [3, 2], "input 1 must have rank 4"),
        ("tensors.1.shape", [1] * 9, "rank is 9"),
        ("tensors.1.type", 99, "tensors of type 99"),
        ("tensors.1.externalBuffer", 1, "weights in another file"),
        ("tensors.1.quantization.quantizedDimension", 4, "quantised axis 4 is out of range"),
        ("tensors.1.quantization.quantizedDimension", 3, "3 scales for axis 3"),
        ("tensors.1.quantization.zeroPoint", [0, 0], "3 scales but 2 zero points"),
        ("tensors.0.quantization.zeroPoint", [2**40], "zero point"),
        ("tensors.0.quantization.scale", [float("nan")], "scale"),
        ("tensors.0.shape", [1, 4, 4, 3], "features.*channels"),
    ],
)
def test_a_bad_field_is_named(path, value, cause):
    with pytest.raises(tenon.Error, match=cause):
        tenon.Session(change(convolution(), path, value))


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("sparsity.traversalOrder", [0, 0], "leaves an axis out"),
        ("sparsity.blockMap", [1], "one level for each axis"),
        ("sparsity.dimMetadata.1.arraySegments.values", [0, 1], "too few segments"),
        ("sparsity.dimMetadata.1.arraySegments.values", [0, 99, 99], "segment is out of range"),
        ("sparsity.dimMetadata.1.arrayIndices.values", [7] * 20, "sparse index 7 is out of range"),
        ("buffer", 0, "too few values"),
        ("shape", [2**18, 2**18], "expands to more than the limit"),
    ],
)
def test_a_bad_sparse_layout_is_named(path, value, cause):
    model = sparse_model(mostly_zeros((5, 7)), [0, 1], {}, {1})
    with pytest.raises(tenon.Error, match=cause):
        tenon.Session(change(model, f"tensors.0.{path}", value))


def test_one_message_lists_every_unsupported_operator():
    x = Tensor("float32", [1])
    text, shuffled = Tensor("string"), options("FullyConnected", weightsFormat=1)
    operators = [
        Operator("MULTINOMIAL", [x], [Tensor("float32")]),
        Operator("FlexEinsum", [x], [text], b""),
        Operator("GATHER", [text, constant(0)], [Tensor("string")]),
        Operator("ADD", [x, x], [Tensor("complex64")]),
        Operator("FULLY_CONNECTED", [x, x], [Tensor("float32")], shuffled, version=2),
    ]
    with pytest.raises(tenon.Error) as error:
        tenon.Session(write(Graph(operators)))
    for part in (
        "MULTINOMIAL",
        'custom operator "FlexEinsum"',
        "GATHER (with string tensors)",
        "ADD (with complex64 tensors)",
        "FULLY_CONNECTED (version 2,",
    ):
        assert part in str(error.value)


def test_a_newer_operator_version_runs_unless_it_sets_a_newer_option():
    x, weights = Tensor("float32", [[1, 2]]), constant([[3, 4]], "float32")
    op = Operator("FULLY_CONNECTED", [x, weights], [Tensor("float32")], options("FullyConnected"))
    op.version = 99
    assert tenon.Session(write(Graph([op]))).run([x.data])[0].tolist() == [[11]]
    op.options.quantSpec = [1]
    with pytest.raises(tenon.Error, match=r"FULLY_CONNECTED \(version 99,"):
        tenon.Session(write(Graph([op])))


def caller(subgraph, calls):
    table = schema.StableHLOCompositeOptionsT(decompositionSubgraphIndex=subgraph)
    x = Tensor("float32", [1])
    return Graph([Operator("STABLEHLO_COMPOSITE", [x], [Tensor("float32")], table)] * calls)


def test_calls_are_bounded():
    with pytest.raises(tenon.Error, match="call themselves"):
        tenon.Session(write(caller(0, 1)))
    x = Tensor("float32", [1])
    with pytest.raises(tenon.Error, match="expands to more than the limit"):
        tenon.Session(write(*(caller(i + 1, 2) for i in range(50)), Graph([], [x], [x])))


def test_a_huge_state_is_refused():
    case = Case("RNN", "float32", 0)
    case.op.inputs[4].shape = (2**16, 2**16)
    with pytest.raises(tenon.Error, match="expands to more than the limit"):
        tenon.Session(write(case.graph))


def test_every_truncation_is_refused():
    content = pack(convolution())
    # The file ends with a string's terminator and padding, which nothing reads.
    for size in range(len(content) - 4):
        with pytest.raises(tenon.Error):
            tenon.Session(content[:size], threads=1)


@pytest.mark.parametrize(
    "builtin",
    ["CONV_2D", "TRANSPOSE_CONV", "STRIDED_SLICE", "GATHER", "SPLIT_V", "LSTM", "SVDF", "PAD"],
)
def test_changed_bytes_give_an_answer_or_an_error(builtin):
    case = Case(builtin, "float32", 0)
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        content = bytearray(case.model)
        content[rng.integers(8, len(content))] = rng.choice([0, 1, 2, 7, 255])
        try:
            session = tenon.Session(content, threads=1)
            if session.prepare().arena_bytes < 2**24:
                session.run(case.graph.feed())
        except tenon.Error:
            refused += 1
    assert refused > 0
