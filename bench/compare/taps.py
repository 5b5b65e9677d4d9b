"""A copy of a quantised model that also outputs some of its inner feature maps.

A classifier's last output says little: rounding moves it about as much as a small fault does.
Feature maps tell the two apart.
"""

from pathlib import Path
from typing import TypeVar

from .formats import is_tflite

TAPS = 4

T = TypeVar("T")


def spread_out(candidates: list[T]) -> list[T]:
    chosen = {(len(candidates) - 1) * (tap + 1) // TAPS for tap in range(TAPS)}
    return [candidate for index, candidate in enumerate(candidates) if index in chosen]


def tap_tflite(source: Path) -> bytes:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(source.read_bytes(), 0)
    graph, kinds = model.subgraphs[0], schema.BuiltinOperator
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    weighted = {kinds.CONV_2D, kinds.DEPTHWISE_CONV_2D, kinds.FULLY_CONNECTED}
    maps = [int(node.outputs[0]) for node in graph.operators if codes[node.opcodeIndex] in weighted]
    graph.outputs = list(dict.fromkeys([*map(int, graph.outputs), *spread_out(maps)]))
    model.signatureDefs = model.metadata = None  # Both describe the original outputs.
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def tap_onnx(source: Path) -> bytes:
    import onnx

    model = onnx.load(source, format="protobuf")
    graph = model.graph
    taken = {value.name for value in graph.initializer} | {value.name for value in graph.output}
    maps = [
        node.output[0]
        for node in graph.node
        if node.op_type == "DequantizeLinear" and not taken & {node.input[0], node.output[0]}
    ]
    for name in spread_out(maps):
        graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    return bytes(model.SerializeToString())


def tapped(source: Path, folder: Path) -> Path:
    target = folder / f"tapped{source.suffix}"
    if not target.exists():
        target.write_bytes(tap_tflite(source) if is_tflite(source) else tap_onnx(source))
    return target
