"""Models from Hugging Face: a file as it is, or a timm classifier exported to ONNX."""

import multiprocessing
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from .formats import Input, describe
from .inputs import unit_values
from .models import CACHE, Model

IMAGE = [1, 3, 224, 224]
CALIBRATION_SAMPLES = 8


def export(name: str, shape: list[int], target: Path) -> None:
    import timm
    import torch

    network = timm.create_model(name, pretrained=True).eval()
    example = (torch.zeros(shape),)
    torch.onnx.export(
        network, example, target, opset_version=18, external_data=False, verbose=False
    )


class Calibration:
    """What ONNX Runtime's quantiser takes as a CalibrationDataReader."""

    def __init__(self, image: Input, photograph: Path | None) -> None:
        samples = range(CALIBRATION_SAMPLES)
        units = (unit_values(photograph, image.shape, sample, 0) for sample in samples)
        self.feeds = ({image.name: (2 * unit - 1).astype(np.float32)} for unit in units)

    def get_next(self) -> object:
        return next(self.feeds, None)


def quantise(source: Path, photograph: Path | None, target: Path, signed: bool = False) -> None:
    from onnxruntime.quantization import QuantType, quantize_static

    reader = Calibration(describe(source).inputs[0], photograph)
    codes = QuantType.QInt8 if signed else QuantType.QUInt8
    quantize_static(source, target, reader, per_channel=True, activation_type=codes)


def cached(target: Path, make: Callable[[Path], None]) -> Path:
    """`make` gets a process of its own, so that its threads and memory are gone before timing."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_suffix(".partial.onnx")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(make, (unfinished,))
        unfinished.rename(target)
    return target


def fetch(model: Model) -> Path:
    owner, name, *file = model.hub.split("/", 2)
    if file:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(f"{owner}/{name}", file[0]))
    shape = model.shapes.get("0", IMAGE)
    stem = f"{name}.{'x'.join(map(str, shape))}"
    exported = cached(CACHE / f"{stem}.onnx", partial(export, name, shape))
    if not model.quantise:
        return exported
    suffix = "qdq" if model.photograph else "qdq-on-noise"
    return cached(CACHE / f"{stem}.{suffix}.onnx", partial(quantise, exported, model.photograph))
