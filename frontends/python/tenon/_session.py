"""Models and sessions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tenon import _native
from tenon._native import Error
from tenon._records import Backend, Plan, PlannedNode, Signature, Span, TensorInfo

_T = TypeVar("_T")
_Path = str | os.PathLike[str]
_Source = _Path | bytes | bytearray | memoryview


class Model:
    """A .tflite or .onnx network, from a path or from bytes. Its sessions share its weights."""

    def __init__(self, source: _Source) -> None:
        if isinstance(source, bytes | bytearray | memoryview):
            self._native = _native.Model.from_bytes(bytes(source))
        else:
            self._native = _native.Model.load(os.fspath(source))
        self.format: str = self._native.format()
        self.metadata: dict[str, str] = self._native.metadata()


class Session(_native.Session):
    """Runs a model. Any threads may call it at once.

    Args:
        model: a path, a file's bytes or a Model.
        threads: by default, as many as the process's affinity and CPU quota allow.
        backends: in order of preference; no other is used. By default, this machine's CPU
            plugin and then "reference".
        plugins: paths of libraries to load besides the bundled ones.
        options: {backend: {key: value}}.
        outputs: named tensors of the model to give in place of its own outputs.
    """

    def __init__(
        self,
        model: Model | _Source,
        *,
        threads: int | None = None,
        backends: Sequence[str] | None = None,
        plugins: Sequence[_Path] = (),
        options: Mapping[str, Mapping[str, object]] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> None:
        runtime = _native.Runtime(
            threads or 0,
            _names("backends", backends),
            list(plugins),
            {
                backend: {key: _option_text(value) for key, value in values.items()}
                for backend, values in (options or {}).items()
            },
        )
        self.model: Model = model if isinstance(model, Model) else Model(model)
        super().__init__(runtime, self.model._native, _names("outputs", outputs))
        self.threads: int = runtime.threads()
        self.metadata: dict[str, str] = self.model.metadata
        default = self._signature("")
        self.inputs: list[TensorInfo] = default.inputs
        self.outputs: list[TensorInfo] = default.outputs

    @property
    def signatures(self) -> dict[str, Signature]:
        """By name. The first is the default."""
        return {name: self._signature(name) for name in self.model._native.signatures()}

    def prepare(
        self,
        shapes: Sequence[Sequence[int]] | Mapping[str, Sequence[int]] | None = None,
        signature: str = "",
    ) -> Plan:
        """Plans ahead for input shapes, given in order or by name, and explains the plan.

        An input left out of a mapping keeps its declared shape, which must then be fixed.
        """
        if shapes is None or isinstance(shapes, Mapping):
            inputs = self._signature(signature).inputs
            fixed = {i.name: i.shape for i in inputs if i.shape is not None and -1 not in i.shape}
            shapes = {**fixed, **(shapes or {})}
        nodes, arena_bytes, complete, outputs = self._prepare(shapes, signature)
        return Plan([PlannedNode(*node) for node in nodes], arena_bytes, complete, outputs)

    def profile(
        self, inputs: Sequence[ArrayLike] | Mapping[str, ArrayLike], signature: str = ""
    ) -> list[Span]:
        """Runs once, and says where the time went."""
        return [Span(*span) for span in self._profile(inputs, signature)]

    def _signature(self, name: str) -> Signature:
        inputs, outputs = self._describe(name)
        return Signature([_tensor_info(*i) for i in inputs], [_tensor_info(*o) for o in outputs])


def backends(plugins: Sequence[_Path] = ()) -> list[Backend]:
    """The bundled plugins and those at the given paths, whether or not they can be used."""
    return [Backend(*info) for info in _native.Runtime(1, [], list(plugins), {}).backends()]


def library_path(name: str) -> str:
    """The path of a library that ships with Tenon, such as "cpu_x86"."""
    return str(_native.library_path(name))


def _names(parameter: str, names: Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    if isinstance(names, str) or not names:
        raise Error(f"{parameter} must be a list of one or more names, not {names!r}")
    return list(names)


def _option_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _per_tensor_or_channel(values: list[_T]) -> _T | tuple[_T, ...] | None:
    return values[0] if len(values) == 1 else tuple(values) or None


def _tensor_info(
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
