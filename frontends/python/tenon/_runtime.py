"""Opened backends, and what they are given."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

from numpy.typing import ArrayLike, DTypeLike

from tenon import _native
from tenon._native import Encoding, Error
from tenon._records import Backend, TensorInfo, tensor_info

_Path = str | os.PathLike[str]
_Overrides = Mapping[str, str | Sequence[str]]
Form = tuple[DTypeLike | Encoding, Sequence[int]]


@dataclass(frozen=True)
class CustomOperator:
    """An operator that Tenon does not define. Its functions also get the node's options."""

    name: str
    """A .tflite file's custom code, or an .onnx file's "domain.Operator"."""
    shapes: Callable[[list[TensorInfo], bytes], Sequence[Form]]
    """Gives each output's (dtype, shape). An absent input's shape is None."""
    run: Callable[[list[Any], bytes], Sequence[ArrayLike]]
    """Gives the outputs, from a list of arrays in which an absent input is None."""


class Settings(TypedDict, total=False):
    """The arguments of a Runtime."""

    config: _Path | None
    threads: int | None
    backends: Sequence[str] | None
    plugins: Sequence[_Path]
    options: Mapping[str, Mapping[str, object]] | None
    operators: _Overrides | None
    nodes: _Overrides | None
    cheapest: bool | None
    cache_dir: _Path | None
    log: Callable[[int, str], object] | None
    custom_operators: Sequence[CustomOperator]


class Runtime:
    """Opened backends. Its sessions of one Model share their compiled plans.

    Args:
        config: a TOML file. The other arguments beat what it says.
        threads: by default, as many as the process's affinity and CPU quota allow.
        backends: in order of preference; no other is used. By default, this machine's CPU
            plugin and then "reference".
        plugins: paths of libraries to load besides the bundled ones.
        options: {backend: {key: value}}.
        operators: {operator: backends}, which stand in for `backends` at its nodes.
        nodes: {node's name: backends}, likewise.
        cheapest: whether a node goes to the backend that is estimated to be best, not the first.
        cache_dir: where plugins keep compiled programs; "" for nowhere.
        log: takes a level of the logging module and a message, on any thread, as Logger.log does.
        custom_operators: those that a model may use.
    """

    def __init__(
        self,
        *,
        config: _Path | None = None,
        threads: int | None = None,
        backends: Sequence[str] | None = None,
        plugins: Sequence[_Path] = (),
        options: Mapping[str, Mapping[str, object]] | None = None,
        operators: _Overrides | None = None,
        nodes: _Overrides | None = None,
        cheapest: bool | None = None,
        cache_dir: _Path | None = None,
        log: Callable[[int, str], object] | None = None,
        custom_operators: Sequence[CustomOperator] = (),
    ) -> None:
        settings = _native.Config()
        settings.backends = names("backends", backends)
        settings.plugins = list(plugins)
        settings.options = {
            backend: {key: _option_text(value) for key, value in values.items()}
            for backend, values in (options or {}).items()
        }
        settings.operator_backends = _overrides(operators)
        settings.node_backends = _overrides(nodes)
        if config is not None:
            settings = _native.load_config(config, settings)
        if threads is not None:
            settings.threads = threads
        if cheapest is not None:
            settings.cheapest = cheapest
        if cache_dir is not None:
            settings.cache_dir = cache_dir

        self._callbacks: list[object] = []
        if log is not None:
            settings.set_log(self._keep(log))
        for operator in custom_operators:
            shapes = self._keep(partial(_apply_shape_rule, operator))
            settings.add_custom_operator(operator.name, shapes, self._keep(operator.run))
        self._native = _native.Runtime(settings)
        self.threads: int = self._native.threads()

    @property
    def backends(self) -> list[Backend]:
        """Those in use, in order of preference."""
        return [Backend(*info) for info in self._native.chosen()]

    def _keep(self, function: Callable[..., object]) -> object:
        """The native runtime has only a weak reference to what this gives."""
        self._callbacks.append(partial(function))
        return self._callbacks[-1]


def backends(plugins: Sequence[_Path] = ()) -> list[Backend]:
    """The bundled plugins and those at the given paths, whether or not they can be used."""
    return [Backend(*info) for info in Runtime(threads=1, plugins=plugins)._native.backends()]


def library_path(name: str) -> str:
    """The path of a library that ships with Tenon, such as "cpu_x86"."""
    return str(_native.library_path(name))


def names(parameter: str, given: Sequence[str] | None) -> list[str]:
    if given is None:
        return []
    if isinstance(given, str) or not given:
        raise Error(f"{parameter} must be a list of one or more names, not {given!r}")
    return list(given)


def _overrides(given: _Overrides | None) -> dict[str, list[str]]:
    return {
        key: [value] if isinstance(value, str) else names(f"the backends of '{key}'", value)
        for key, value in (given or {}).items()
    }


def _option_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _apply_shape_rule(
    operator: CustomOperator, inputs: list[tuple[Any, ...]], options: bytes
) -> Sequence[Form]:
    return operator.shapes([tensor_info(*info) for info in inputs], options)
