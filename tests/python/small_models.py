"""Small ONNX models for the tests of the front ends and the reference kernels."""

import numpy as np
from onnx import helper, numpy_helper

node = helper.make_node


def model(nodes, inputs, outputs, constants=None, metadata=None, domains=()):
    """A file's bytes. `inputs` and `outputs` map names to (dtype, shape)."""

    def declare(tensors):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(t)), shape)
            for name, (t, shape) in tensors.items()
        ]

    initializers = [numpy_helper.from_array(np.asarray(v), k) for k, v in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", declare(inputs), declare(outputs), initializers)
    opsets = [helper.make_opsetid("", 21), *(helper.make_opsetid(name, 1) for name in domains)]
    made = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    helper.set_model_props(made, metadata or {})
    return made.SerializeToString()


def identity(dtype, shape, outputs=("y",)):
    nodes = [node("Identity", ["x"], [name]) for name in outputs]
    return model(nodes, {"x": (dtype, shape)}, dict.fromkeys(outputs, (dtype, shape)))


def difference():
    """gap = a - b, and size = |gap|, for any number of rows of three."""
    rows = (np.float32, ["rows", 3])
    nodes = [node("Sub", ["a", "b"], ["gap"], "subtract"), node("Abs", ["gap"], ["size"], "abs")]
    return model(nodes, {"a": rows, "b": rows}, {"size": rows}, metadata={"author": "Zoë"})


def chain(operators, names=None):
    """Unary operators in a row, on four floats. Each result is named after its node."""
    names = names or [f"{op.lower()}{i}" for i, op in enumerate(operators)]
    tensors = ["x", *(f"{name}_out" for name in names)]
    nodes = [node(op, [tensors[i]], [tensors[i + 1]], names[i]) for i, op in enumerate(operators)]
    return model(nodes, {"x": (np.float32, [4])}, {tensors[-1]: (np.float32, [4])})
