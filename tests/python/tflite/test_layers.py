"""Each layer of the real quantised models, fed LiteRT's own input to that layer."""

import copy

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tenon

from .oracle import LiteRT, assert_close
from .writer import pack

MODELS = [
    "kws_dscnn_i8",
    "vww_i8",
    "resnet8_i8",
    "mobilenet_v2_i8",
    "mobilenet_v2_u8",
    "deeplabv3_u8",
    "movenet_lightning_i8",
    "ssd_mobilenet_v1_u8",
    "style_transfer_i8",
    "yamnet_i8",
    "micro_speech_i8",
    "anomaly_i8",
]


def random_input(rng, entry):
    if entry["dtype"] == np.float32:
        return rng.random(entry["shape"], np.float32)
    codes = np.iinfo(entry["dtype"])
    return rng.integers(codes.min, codes.max, entry["shape"], entry["dtype"], endpoint=True)


def cut_apart(model):
    """Makes every operator read inputs of its own and give outputs of the model.

    Returns the tensor that each new input stands for.
    """
    graph = model.subgraphs[0]
    real = [t.type != schema.TensorType.COMPLEX64 for t in graph.tensors]
    computed = {*graph.inputs, *(i for op in graph.operators for i in op.outputs if real[i])}
    originals, graph.inputs, graph.outputs = [], [], []
    for op in graph.operators:
        op.inputs = list(op.inputs)
        for position, index in enumerate(op.inputs):
            if index in computed:
                op.inputs[position] = len(graph.tensors)
                graph.inputs.append(len(graph.tensors))
                graph.tensors.append(copy.copy(graph.tensors[index]))
                graph.tensors[-1].name = f"input {len(originals)}"
                originals.append(int(index))
        graph.outputs += [int(index) for index in op.outputs if real[index]]
    model.signatureDefs = None
    return originals


@pytest.mark.parametrize("name", MODELS)
def test_each_layer_is_within_one_step(models, name):
    content = (models / f"{name}.tflite").read_bytes()
    oracle = LiteRT(
        content, "BUILTIN_WITHOUT_DEFAULT_DELEGATES", experimental_preserve_all_tensors=True
    )
    rng = np.random.default_rng(1)
    oracle.run([random_input(rng, entry) for entry in oracle.interpreter.get_input_details()])

    model = schema.ModelT.InitFromPackedBuf(content, 0)
    feed = [oracle.interpreter.get_tensor(index) for index in cut_apart(model)]
    session = tenon.Session(pack(model))
    layers = zip(session.outputs, session.run(feed), model.subgraphs[0].outputs, strict=True)
    for info, got, index in layers:
        print(info.name)
        assert_close(got, oracle.interpreter.get_tensor(index), 0 if info.scale is None else 1)
