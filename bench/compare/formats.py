"""What a model file says about itself, as its format's own library reads it."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

import numpy as np


class Precision(Enum):
    """The coarsest arithmetic in a model."""

    FLOAT32 = auto()
    FLOAT16 = auto()
    QUANTISED = auto()


@dataclass
class Input:
    name: str
    shape: list[int]  # Free dimensions are -1.
    dtype: np.dtype[Any]


@dataclass
class Description:
    inputs: list[Input]
    output_names: list[str]
    precision: Precision

    @property
    def input_names(self) -> list[str]:
        return [declared.name for declared in self.inputs]


def is_tflite(path: Path) -> bool:
    return path.suffix.lower() == ".tflite"


def describe_tflite(path: Path) -> Description:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path))
    inputs = [
        Input(entry["name"], entry["shape_signature"].tolist(), np.dtype(entry["dtype"]))
        for entry in interpreter.get_input_details()
    ]
    output_names = [entry["name"] for entry in interpreter.get_output_details()]
    # Weights stored as float16 are widened before any arithmetic.
    quantised = any(
        tensor["dtype"] in (np.int8, np.uint8, np.int16)
        and tensor["quantization_parameters"]["scales"].size
        for tensor in interpreter.get_tensor_details()
    )
    return Description(
        inputs, output_names, Precision.QUANTISED if quantised else Precision.FLOAT32
    )


def describe_onnx(path: Path) -> Description:
    import onnx

    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    constants = {constant.name for constant in graph.initializer}
    inputs = [
        Input(
            value.name,
            [dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type),
        )
        for value in graph.input
        if value.name not in constants
    ]
    precision = Precision.FLOAT32
    if any("quantize" in node.op_type.lower() or "QLinear" in node.op_type for node in graph.node):
        precision = Precision.QUANTISED
    elif any(constant.data_type == onnx.TensorProto.FLOAT16 for constant in graph.initializer):
        precision = Precision.FLOAT16
    return Description(inputs, [value.name for value in graph.output], precision)


def describe(path: Path) -> Description:
    return describe_tflite(path) if is_tflite(path) else describe_onnx(path)
