"""Writes small .tflite files."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


@dataclass(eq=False)
class Tensor:
    """A constant, an input with the data to feed it, or (without data) a result."""

    type: str
    data: np.ndarray | None = None
    constant: bool = False
    scale: float | np.ndarray | None = None
    zero_point: int = 0
    axis: int = 0
    block: int = 0
    variable: bool = False
    shape: tuple = ()
    name: str | None = None

    def __post_init__(self):
        if self.data is not None:
            self.data = np.asarray(self.data, "int8" if self.type == "int4" else self.type)
            self.shape = self.data.shape

    def real(self, codes=None):
        """What the tensor's data, or the given codes, stand for."""
        codes = self.data if codes is None else codes
        scale = np.asarray(self.scale, np.float64)
        if self.block:
            scale = np.repeat(scale, self.block, -1)
        elif scale.ndim:
            scale = scale.reshape([-1 if a == self.axis else 1 for a in range(codes.ndim)])
        return (codes.astype(np.float64) - self.zero_point) * scale


def constant(data, type="int32"):
    return Tensor(type, data, constant=True)


@dataclass
class Operator:
    """A builtin, whose `options` are one of the schema's tables; or with bytes, a custom one."""

    name: str
    inputs: list
    outputs: list
    options: object = None
    intermediates: list = field(default_factory=list)
    version: int = 1


def options(table, **fields):
    """For example options("Softmax", beta=1.0)."""
    return getattr(schema, f"{table}OptionsT")(**fields)


@dataclass
class Graph:
    """By default, takes every tensor with data to feed, and gives the last operator's outputs."""

    operators: list
    inputs: list | None = None
    outputs: list | None = None

    def __post_init__(self):
        if self.inputs is None:
            used = dict.fromkeys(t for op in self.operators for t in op.inputs if t)
            self.inputs = [t for t in used if t.data is not None and not t.constant]
        if self.outputs is None:
            self.outputs = self.operators[-1].outputs

    def feed(self):
        return [tensor.data for tensor in self.inputs]


def stored_bytes(tensor):
    if tensor.type != "int4":
        return np.frombuffer(tensor.data.tobytes(), np.uint8)
    nibbles = np.append(tensor.data.ravel(), [0] * (tensor.data.size % 2)).astype(np.uint8) & 15
    return nibbles[0::2] | nibbles[1::2] << 4


class SubgraphWriter:
    def __init__(self, model, graph):
        self.model = model
        self.indices = {}
        self.table = schema.SubGraphT(tensors=[])
        self.table.inputs = self.tensors(graph.inputs)
        self.table.operators = [self.operator(op) for op in graph.operators]
        self.table.outputs = self.tensors(graph.outputs)

    def tensors(self, tensors):
        return [self.tensor(tensor) if tensor else -1 for tensor in tensors]

    def tensor(self, tensor):
        if tensor not in self.indices:
            index = self.indices[tensor] = len(self.indices)
            table = schema.TensorT(
                shape=list(tensor.shape),
                type=getattr(schema.TensorType, tensor.type.upper()),
                name=tensor.name or f"t{index}",
                isVariable=tensor.variable,
            )
            self.table.tensors.append(table)
            if tensor.constant:
                table.buffer = len(self.model.buffers)
                self.model.buffers.append(schema.BufferT(data=stored_bytes(tensor)))
            if tensor.scale is not None:
                table.quantization = self.quantization(tensor)
        return self.indices[tensor]

    def quantization(self, tensor):
        if tensor.block:
            scales = self.tensor(constant(tensor.scale, "float16"))
            return schema.QuantizationParametersT(
                detailsType=schema.QuantizationDetails.BlockwiseQuantization,
                details=schema.BlockwiseQuantizationT(scales, -1, tensor.block),
            )
        scales = np.atleast_1d(tensor.scale).tolist()
        return schema.QuantizationParametersT(
            scale=scales,
            zeroPoint=[int(tensor.zero_point)] * len(scales),
            quantizedDimension=tensor.axis,
        )

    def operator(self, op):
        table = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes),
            inputs=self.tensors(op.inputs),
            outputs=self.tensors(op.outputs),
            intermediates=self.tensors(op.intermediates),
        )
        custom = isinstance(op.options, bytes)
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else op.name)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), op.name if custom else None, op.version, code)
        )
        kind = type(op.options).__name__.removesuffix("T")
        if custom:
            table.customOptions = list(op.options)
        elif hasattr(schema.BuiltinOptions, kind):
            table.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            table.builtinOptions = op.options
        elif op.options:
            table.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            table.builtinOptions2 = op.options
        return table


def tables(*graphs):
    """The model as the schema's objects, for a test to change before pack()."""
    model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()])
    model.subgraphs = [SubgraphWriter(model, graph).table for graph in graphs]
    return model


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def write(*graphs):
    return pack(tables(*graphs))
