"""The ways in which a file stores tensors, and what it says about them."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tenon

from .oracle import assert_agrees
from .writer import Graph, Operator, Tensor, constant, options, pack, tables, write


def sparse_model(dense, order, blocks, sparse_levels, index_type="Int32"):
    """DENSIFY of `dense`. `blocks` maps axes to block sizes, and `order` arranges the levels."""
    split = [(size // blocks.get(a, 1), blocks.get(a, 1)) for a, size in enumerate(dense.shape)]
    tree = dense.reshape(np.ravel(split))
    unit_axes = [2 * a + 1 for a in range(dense.ndim) if a not in blocks]
    axes = [*range(0, tree.ndim, 2), *(2 * a + 1 for a in blocks)]
    tree = tree.transpose([*(axes[level] for level in order), *unit_axes])

    nodes, levels = [tree], []
    for level in range(len(order)):
        table = schema.DimensionMetadataT(denseSize=tree.shape[level])
        children = [[*enumerate(node)] for node in nodes]
        if level in sparse_levels:
            children = [[(i, child) for i, child in node if child.any()] for node in children]
            vector = getattr(schema, f"{index_type}VectorT")
            table.format = schema.DimensionType.SPARSE_CSR
            table.arraySegmentsType = getattr(schema.SparseIndexVector, f"{index_type}Vector")
            table.arrayIndicesType = table.arraySegmentsType
            table.arraySegments = vector(np.cumsum([0, *map(len, children)]).tolist())
            table.arrayIndices = vector([i for node in children for i, _ in node])
        nodes = [child for node in children for _, child in node]
        levels.append(table)

    values = constant(np.ravel(nodes), dense.dtype.name)
    model = tables(Graph([Operator("DENSIFY", [values], [Tensor(values.type)])]))
    stored = model.subgraphs[0].tensors[0]
    stored.shape = list(dense.shape)
    stored.sparsity = schema.SparsityParametersT(order, list(blocks) or None, levels)
    return model


def mostly_zeros(shape, type="float32"):
    rng = np.random.default_rng(0)
    return (rng.integers(1, 99, shape) * (rng.random(shape) < 0.2)).astype(type)


@pytest.mark.parametrize(
    ("shape", "type", "layout"),
    [
        ((5, 7), "float32", ([0, 1], {}, {1})),
        ((5, 7), "float16", ([1, 0], {}, {0, 1}, "Uint8")),
        ((6, 1, 1, 8), "int8", ([0, 1, 2, 3, 4], {3: 4}, {3}, "Uint16")),
        ((6, 8), "float32", ([0, 1, 2, 3], {0: 2, 1: 4}, {1})),
    ],
)
def test_sparse_tensors_are_expanded(shape, type, layout):
    dense = mostly_zeros(shape, type)
    session = assert_agrees(pack(sparse_model(dense, *layout)), [])
    np.testing.assert_array_equal(session.run([])[0], dense)


def test_buffers_may_follow_the_flatbuffer_at_any_alignment():
    x, addend = Tensor("float32", [1, 2, 3]), constant([10, 20, 30], "float32")
    model = tables(Graph([Operator("ADD", [x, addend], [Tensor("float32")])]))
    model.buffers[1] = schema.BufferT(offset=4097, size=12)
    content = pack(model).ljust(4097, b"\0") + addend.data.tobytes()
    assert tenon.Session(content).run([x.data])[0].tolist() == [11, 22, 33]
    with pytest.raises(tenon.Error, match="truncated"):
        tenon.Session(content[:-1])


def test_inputs_show_their_signature_and_scale_and_a_model_its_metadata():
    x = Tensor("int8", [[1, 2]], scale=0.5, zero_point=-1, name="picture")
    model = tables(Graph([Operator("DEQUANTIZE", [x], [Tensor("float32")])]))
    model.subgraphs[0].tensors[0].shapeSignature = [-1, 2]
    model.buffers.append(schema.BufferT(data=list(b"1.5.0")))
    model.metadata = [schema.MetadataT("min_runtime_version", 1)]
    session = tenon.Session(pack(model))
    [info] = session.inputs
    assert (info.name, info.shape, info.scale, info.zero_point) == ("picture", (-1, 2), 0.5, -1)
    assert session.metadata == {"min_runtime_version": "1.5.0"}
    assert session.run([np.int8([[1, 3], [5, 7]])])[0].tolist() == [[1, 2], [3, 4]]


def test_a_slice_that_changes_scale_keeps_real_values():
    x = Tensor("int8", [10, 20, 30, 100], scale=0.5)
    part = Tensor("int8", scale=0.25, zero_point=-100)
    graph = Graph([Operator("SLICE", [x, constant([1]), constant([3])], [part])])
    assert tenon.Session(write(graph)).run(graph.feed())[0].tolist() == [-60, -40, 100]


def dense_layer(x, weights, result):
    graph = Graph([Operator("FULLY_CONNECTED", [x, weights], [result], options("FullyConnected"))])
    return tenon.Session(write(graph)).run(graph.feed())[0].tolist()


def test_a_channel_of_zeros_may_have_a_scale_of_zero():
    weights = Tensor("int8", [[1, 2], [0, 0]], True, np.float32([0.5, 0]))
    x, result = Tensor("int8", [[4, 6]], scale=1), Tensor("int8", scale=1, zero_point=3)
    assert dense_layer(x, weights, result) == [[11, 3]]


def test_symmetric_weights_stored_as_uint8_are_signed():
    weights = Tensor("uint8", np.int8([[127, -127]]).view(np.uint8), True, 0.5)
    assert dense_layer(Tensor("float32", [[1, 3]]), weights, Tensor("float32")) == [[-127]]


@pytest.mark.parametrize("name", ["person_detect_i8", "keyword_svdf_i8"])
def test_microcontroller_models_give_probabilities(models, name):
    """LiteRT runs neither, so there is no oracle for them as they are."""
    session = tenon.Session(models / f"{name}.tflite")
    [given], [result] = session.inputs, session.outputs
    x = np.random.default_rng(0).integers(-128, 128, given.shape).astype(given.dtype)
    probabilities = (session.run([x])[0].astype(np.int64) - result.zero_point) * result.scale
    assert probabilities.sum() == pytest.approx(1, abs=0.01)
