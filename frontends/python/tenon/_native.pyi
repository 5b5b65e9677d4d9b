import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_Inputs = Sequence[ArrayLike] | Mapping[str, ArrayLike]
_Outputs = Sequence[NDArray[Any]] | Mapping[str, NDArray[Any]]
_Operand: TypeAlias = Value | ArrayLike
_Stored: TypeAlias = DTypeLike | Encoding
_Sizes = Sequence[int]
_Padding = Literal["same", "same_lower"] | Sequence[tuple[int, int]]
_Clamp = tuple[float | None, float | None] | None
_Path = str | os.PathLike[str]
_Records = list[tuple[Any, ...]]

class Error(RuntimeError): ...

class Encoding:
    """A quantised type: real = (element - zero_point) * scale. Several scales lie along `axis`."""

    def __init__(
        self, dtype: DTypeLike, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int = 0
    ) -> None: ...

class Value:
    """A tensor of the graph that is being built."""

    __array_ufunc__: None
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, key: slice | tuple[slice, ...], /) -> Value: ...
    def __neg__(self) -> Value: ...
    def __add__(self, other: _Operand, /) -> Value: ...
    def __radd__(self, other: _Operand, /) -> Value: ...
    def __sub__(self, other: _Operand, /) -> Value: ...
    def __rsub__(self, other: _Operand, /) -> Value: ...
    def __mul__(self, other: _Operand, /) -> Value: ...
    def __rmul__(self, other: _Operand, /) -> Value: ...
    def __truediv__(self, other: _Operand, /) -> Value: ...
    def __rtruediv__(self, other: _Operand, /) -> Value: ...
    def __pow__(self, other: _Operand, /) -> Value: ...
    def __rpow__(self, other: _Operand, /) -> Value: ...
    def __matmul__(self, other: _Operand, /) -> Value: ...
    def __rmatmul__(self, other: _Operand, /) -> Value: ...
    def __lt__(self, other: _Operand, /) -> Value: ...
    def __le__(self, other: _Operand, /) -> Value: ...
    def __gt__(self, other: _Operand, /) -> Value: ...
    def __ge__(self, other: _Operand, /) -> Value: ...

class Builder:
    """Adds nodes to the graph, for one set of input shapes. Spatial operators are channels-last.

    An `encoding` is how the result is stored, by default as the first input is. A `clamp` is its
    real (low, high) bounds. `padding` is "same", or a (before, after) pair for each spatial axis.
    """

    def constant(self, elements: ArrayLike, encoding: Encoding | None = None) -> Value: ...
    def custom(
        self, name: str, inputs: Sequence[_Operand | None], options: bytes = b""
    ) -> tuple[Value, ...]: ...
    def name_nodes(self, name: str) -> None:
        """Names the nodes that are added from here on, for plans and overrides."""
    def conv(
        self,
        x: _Operand,
        weights: _Operand,
        bias: _Operand | None = None,
        *,
        stride: _Sizes = (),
        dilation: _Sizes = (),
        padding: _Padding = (),
        groups: int = 1,
        encoding: _Stored | None = None,
        clamp: _Clamp = None,
    ) -> Value:
        """The weights are [outputs, kernel..., channels / groups]."""
    conv_transpose = conv
    def matmul(
        self,
        a: _Operand,
        b: _Operand,
        bias: _Operand | None = None,
        *,
        b_transposed: bool = False,
        encoding: _Stored | None = None,
        clamp: _Clamp = None,
    ) -> Value: ...
    def pool(
        self,
        kind: Literal["max", "average"],
        x: _Operand,
        size: _Sizes,
        *,
        stride: _Sizes = (),
        dilation: _Sizes = (),
        padding: _Padding = (),
        encoding: _Stored | None = None,
    ) -> Value: ...
    def unary(
        self,
        kind: str,
        x: _Operand,
        *,
        alpha: float | None = None,
        beta: float | None = None,
        encoding: _Stored | None = None,
        clamp: _Clamp = None,
    ) -> Value:
        """A kind is as "sigmoid". By default, alpha and beta are as PyTorch has them."""
    def clamp(self, x: _Operand, low: float | None = None, high: float | None = None) -> Value: ...
    def binary(
        self,
        kind: str,
        a: _Operand,
        b: _Operand,
        *,
        encoding: _Stored | None = None,
        clamp: _Clamp = None,
    ) -> Value: ...
    def select(self, condition: _Operand, a: _Operand, b: _Operand) -> Value: ...
    def convert(self, x: _Operand, encoding: _Stored) -> Value:
        """Casts, quantises or dequantises."""
    def reduce(
        self,
        kind: Literal["sum", "mean", "max", "min", "product"],
        x: _Operand,
        axes: _Sizes,
        *,
        keep_axes: bool = False,
        encoding: _Stored | None = None,
    ) -> Value: ...
    def arg_reduce(
        self, kind: Literal["max", "min"], x: _Operand, axis: int = -1, *, keep_axis: bool = False
    ) -> Value: ...
    def softmax(
        self,
        x: _Operand,
        axis: int = -1,
        *,
        logarithm: bool = False,
        encoding: _Stored | None = None,
    ) -> Value: ...
    def normalize(
        self,
        x: _Operand,
        scale: _Operand | None = None,
        bias: _Operand | None = None,
        *,
        epsilon: float = 1e-5,
        centred: bool = True,
    ) -> Value:
        """Along the last axis. If not centred, by the root mean square."""
    def cumulate(self, kind: Literal["sum", "product"], x: _Operand, axis: int = -1) -> Value: ...
    def top_k(
        self, x: _Operand, k: int, axis: int = -1, *, smallest: bool = False
    ) -> tuple[Value, Value]:
        """The values, and their positions."""
    def reshape(self, x: _Operand, shape: _Sizes) -> Value: ...
    def transpose(self, x: _Operand, order: _Sizes) -> Value: ...
    def broadcast(self, x: _Operand, shape: _Sizes) -> Value: ...
    def concat(self, parts: Sequence[_Operand], axis: int) -> Value: ...
    def pad(
        self,
        x: _Operand,
        before: _Sizes,
        after: _Sizes,
        *,
        mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
        value: _Operand | None = None,
    ) -> Value: ...
    def gather(self, x: _Operand, indices: _Operand, axis: int = 0) -> Value: ...
    def gather_nd(self, x: _Operand, indices: _Operand) -> Value: ...
    def scatter_nd(self, x: _Operand, indices: _Operand, updates: _Operand) -> Value: ...

class Config:
    backends: list[str]
    threads: int
    plugins: list[_Path]
    options: dict[str, dict[str, str]]
    operator_backends: dict[str, list[str]]
    node_backends: dict[str, list[str]]
    cheapest: bool
    cache_dir: _Path | None
    def set_log(self, function: object, /) -> None: ...
    def add_custom_operator(self, name: str, shapes: object, run: object, /) -> None: ...

class Runtime:
    def __init__(self, config: Config, /) -> None: ...
    def threads(self) -> int: ...
    def chosen(self) -> _Records: ...
    def backends(self) -> _Records: ...

class Model:
    @staticmethod
    def load(path: str, /) -> Model: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Model: ...
    @staticmethod
    def build(inputs: dict[str, Any], outputs: list[str], body: object, /) -> Model: ...
    def format(self) -> str: ...
    def metadata(self) -> dict[str, str]: ...
    def signatures(self) -> list[str]: ...

class Session:
    def __init__(self, runtime: Runtime, model: Model, outputs: list[str], /) -> None: ...
    def run(self, inputs: _Inputs, signature: str = "") -> list[NDArray[Any]]: ...
    def run_into(self, inputs: _Inputs, outputs: _Outputs, signature: str = "") -> None: ...
    def reset_state(self) -> None: ...
    def release_memory(self) -> None: ...
    def _prepare(
        self, shapes: object, signature: str, /
    ) -> tuple[_Records, int, bool, list[list[int]]]: ...
    def _profile(self, inputs: _Inputs, signature: str, /) -> _Records: ...
    def _describe(self, signature: str, /) -> tuple[_Records, _Records]: ...

def load_config(path: _Path, settings: Config, /) -> Config: ...
def version() -> str: ...
def supported_operators() -> dict[str, list[str]]: ...
def library_path(name: str, /) -> Path: ...
