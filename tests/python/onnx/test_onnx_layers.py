"""Each layer of the real quantised models, fed onnx.reference's own input to that layer.

The export of ResNet-50 is tested if the yardstick has made it, and TENON_TEST_HUB is set.
"""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx_graphs import MICROSOFT, assert_same, model
from PIL import Image

import tenon

HUB = Path(os.environ.get("YARDSTICK_CACHE", Path.home() / ".cache" / "tenon-yardstick"))


class QLinearAdd(OpRun):
    op_domain = MICROSOFT

    def _run(self, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero):
        real = (a.astype(np.float64) - a_zero) * a_scale + (b.astype(np.float64) - b_zero) * b_scale
        limits = np.iinfo(zero.dtype)
        return (np.clip(np.rint(real / scale) + zero, limits.min, limits.max).astype(zero.dtype),)


def reference_values(source, picture):
    """Every tensor of one run. The reference has DequantizeLinear only from opset 19 on."""
    opsets = {entry.domain: entry.version for entry in source.opset_import}
    values = {item.name: onnx.numpy_helper.to_array(item) for item in source.graph.initializer}
    values[source.graph.input[0].name] = picture
    for step in source.graph.node:
        versions = opsets | {"": 19} if step.op_type == "DequantizeLinear" else opsets
        evaluator = ReferenceEvaluator(step, opsets=versions, new_ops=[QLinearAdd])
        results = evaluator.run(None, {name: values[name] for name in step.input if name})
        values.update(zip(step.output, results, strict=True))
    return values


def layers(source, values):
    """For each computed 8-bit tensor, a model from the 8-bit tensors before it, and its feed."""
    constants = {item.name for item in source.graph.initializer}
    producers = {name: step for step in source.graph.node for name in step.output}
    opset = next(entry.version for entry in source.opset_import if entry.domain == "")

    def collect(step, steps, feed, weights):
        for name in filter(None, step.input):
            if name in constants:
                weights[name] = values[name]
            elif name not in producers or values[name].itemsize == 1:
                feed[name] = np.ascontiguousarray(values[name])
            else:
                collect(producers[name], steps, feed, weights)
        steps[step.output[0]] = step

    for name, step in producers.items():
        if values[name].itemsize == 1:
            steps, feed, weights = {}, {}, {}
            collect(step, steps, feed, weights)
            yield name, model(steps.values(), feed, [name], weights, opset), feed


@pytest.fixture(
    params=["squeezenet_qdq.onnx", "shufflenet_v2_qop.onnx", "resnet50.a1_in1k.qdq.onnx"]
)
def path(request, models):
    if (models / request.param).exists():
        return models / request.param
    if not (os.environ.get("TENON_TEST_HUB") and (HUB / request.param).exists()):
        pytest.skip("needs TENON_TEST_HUB=1, and the yardstick's export of ResNet-50")
    return HUB / request.param


def test_each_layer_is_within_one_step_and_computed_on_codes(path, shared):
    source = onnx.load(path)
    photo = Image.open(shared / "images" / "grace_hopper.bmp").convert("RGB").resize((224, 224))
    picture = (np.asarray(photo, np.float32) / 128 - 1).transpose(2, 0, 1)[None]
    values = reference_values(source, picture)

    convolutions = 0
    for name, layer, feed in layers(source, values):
        session = tenon.Session(layer.SerializeToString(), threads=1)
        assert_same(session.run(feed), [values[name]], steps=1, note=name)
        planned = [step.op for step in session.prepare().nodes]
        if "conv" in planned:
            convolutions += 1
            assert "convert" not in planned, name
    assert convolutions == sum(step.op_type.endswith("Conv") for step in source.graph.node)
