"""What Tenon tells of a model, a plan and a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

_T = TypeVar("_T")


@dataclass(frozen=True)
class TensorInfo:
    """An input or output, as its model declares it."""

    name: str
    shape: tuple[int, ...] | None
    """-1 is a free dimension, and None an unknown rank."""
    dtype: np.dtype[Any]
    scale: float | tuple[float, ...] | None
    """real = (element - zero_point) * scale. None if plain, and a tuple if per channel."""
    zero_point: int | tuple[int, ...] | None
    dimension_names: tuple[str | None, ...]
    """One for each axis, or None where the model gives no name."""


@dataclass(frozen=True)
class Signature:
    """One way into a model."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]


@dataclass(frozen=True)
class PlannedNode:
    name: str
    op: str
    """Tenon's operator, such as "conv" or "binary.add"."""
    output_shapes: list[list[int]]
    backend: str
    partition: int
    refusals: dict[str, str]
    """Why each more preferred backend did not take the node."""
    estimated_seconds: float
    """0 if its backend gives no estimate."""


@dataclass(frozen=True)
class Plan:
    nodes: list[PlannedNode]
    arena_bytes: int
    complete: bool
    """False if later nodes depend on a run's data, and so are planned during that run."""
    output_shapes: list[list[int]]
    """Those of the signature's outputs, if the plan is complete."""


@dataclass(frozen=True)
class Span:
    """A stretch of one worker's time, counted from the start of the run."""

    name: str
    backend: str
    worker: int
    begin_ns: int
    end_ns: int
    multiply_accumulates: int
    bytes_moved: int


@dataclass(frozen=True)
class Backend:
    name: str
    path: Path
    available: bool
    reason: str
    """Why it is not available."""
    device: str
    """The one that it uses, if it says."""
    devices: list[str]
    """All that it could use."""


def _per_tensor_or_channel(values: list[_T]) -> _T | tuple[_T, ...] | None:
    return values[0] if len(values) == 1 else tuple(values) or None


def tensor_info(
    name: str,
    shape: list[int] | None,
    dtype: np.dtype[Any],
    scales: list[float],
    zero_points: list[int],
    dimension_names: list[str],
) -> TensorInfo:
    return TensorInfo(
        name,
        None if shape is None else tuple(shape),
        dtype,
        _per_tensor_or_channel(scales),
        _per_tensor_or_channel(zero_points),
        tuple(axis or None for axis in dimension_names or [""] * len(shape or ())),
    )
