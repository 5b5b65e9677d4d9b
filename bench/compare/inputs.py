"""The seeded inputs that every runtime is given."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .formats import Input
from .models import Model

Array = NDArray[Any]
Arrays = list[Array]

MODES = {1: "L", 3: "RGB", 4: "RGBA"}
SMALLEST_PICTURE = 24


def picture(photograph: Path, shape: list[int], sample: int) -> Array | None:
    """A crop of the photograph in [0, 1), if `shape` is that of an image."""
    if len(shape) != 4:
        return None
    channels_last = shape[3] in MODES
    height, width, channels = shape[1:] if channels_last else [*shape[2:], shape[1]]
    if channels not in MODES or min(height, width) < SMALLEST_PICTURE:
        return None
    photo = Image.open(photograph).convert(MODES[channels])
    left, top, right, bottom = np.random.default_rng(sample).uniform(0, 0.3, 4) * (sample > 0)
    across, down = photo.size
    box = (left * across, top * down, (1 - right) * across, (1 - bottom) * down)
    crop = photo.resize((width, height), box=box)
    pixels = np.asarray(crop).reshape(height, width, channels) / 256
    pixels = pixels[:, ::-1] if sample % 2 else pixels
    return np.broadcast_to(pixels if channels_last else pixels.transpose(2, 0, 1), shape)


def unit_values(photograph: Path | None, shape: list[int], sample: int, position: int) -> Array:
    """Values in [0, 1): a picture where there can be one, and otherwise noise."""
    crop = picture(photograph, shape, sample) if photograph else None
    return np.random.default_rng([sample, position]).random(shape) if crop is None else crop


def default_range(dtype: np.dtype[Any]) -> list[float]:
    if dtype.kind == "f":
        return [-1, 1]
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return [np.iinfo(dtype).min, np.iinfo(dtype).max + 1]
    return [0, 2]


def make_inputs(model: Model, declared: list[Input], sample: int) -> Arrays:
    positions = {str(position): position for position in range(len(declared))}
    positions |= {entry.name: position for position, entry in enumerate(declared)}
    if unknown := (model.shapes.keys() | model.ranges.keys()) - positions.keys():
        names = ", ".join(entry.name for entry in declared)
        raise ValueError(f"there is no input '{min(unknown)}'; the inputs are {names}")
    shapes = {positions[key]: shape for key, shape in model.shapes.items()}
    ranges = {positions[key]: bounds for key, bounds in model.ranges.items()}
    arrays = []
    for position, entry in enumerate(declared):
        shape = shapes.get(position, [max(size, 1) for size in entry.shape])
        low, high = ranges.get(position, default_range(entry.dtype))
        values = low + unit_values(model.photograph, shape, sample, position) * (high - low)
        values = values if entry.dtype.kind == "f" else np.floor(values)
        arrays.append(np.array(values, entry.dtype, order="C"))
    return arrays
