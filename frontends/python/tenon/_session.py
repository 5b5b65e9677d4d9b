"""Models and sessions."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Self, Unpack

from numpy.typing import ArrayLike

from tenon import _native
from tenon._native import Error, Value
from tenon._records import Plan, PlannedNode, Signature, Span, TensorInfo, tensor_info
from tenon._runtime import Form, Runtime, Settings, names

_Source = str | os.PathLike[str] | bytes | bytearray | memoryview


class Model:
    """A .tflite or .onnx network, from a path or from bytes. Its sessions share its weights."""

    def __init__(self, source: _Source) -> None:
        if isinstance(source, bytes | bytearray | memoryview):
            self._adopt(_native.Model.from_bytes(bytes(source)))
        else:
            self._adopt(_native.Model.load(os.fspath(source)))

    @classmethod
    def build(
        cls,
        inputs: Mapping[str, Form],
        outputs: Sequence[str],
        body: Callable[..., Value | Sequence[Value]],
    ) -> Self:
        """A graph in code.

        Args:
            inputs: {name: (dtype, shape)}, with -1 for a free dimension.
            outputs: their names.
            body: takes a Builder and a Value for each input, and gives a Value for each output. It
                is called for each new set of input shapes, and must always do the same for them.
        """
        model = cls.__new__(cls)
        kept = partial(body)
        model._adopt(_native.Model.build(dict(inputs), names("outputs", outputs), kept), kept)
        return model

    def _adopt(self, native: _native.Model, body: object = None) -> None:
        self._native = native
        self._body = body  # to which the native model has only a weak reference
        self.format: str = native.format()
        self.metadata: dict[str, str] = native.metadata()


class Session(_native.Session):
    """Runs a model. Any threads may call it at once.

    Args:
        model: a path, a file's bytes or a Model.
        outputs: named tensors of the model to give in place of its own outputs.
        runtime: one to share with other sessions.
        settings: or else those of a Runtime of its own, such as `threads` and `backends`.
    """

    def __init__(
        self,
        model: Model | _Source,
        *,
        outputs: Sequence[str] | None = None,
        runtime: Runtime | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        if runtime is not None and settings:
            raise Error(
                f"a session takes a runtime or its settings, but has {', '.join(settings)} too"
            )
        self.runtime: Runtime = runtime or Runtime(**settings)
        self.model: Model = model if isinstance(model, Model) else Model(model)
        super().__init__(self.runtime._native, self.model._native, names("outputs", outputs))
        self.threads: int = self.runtime.threads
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
        nodes, arena_bytes, complete, output_shapes = self._prepare(shapes, signature)
        return Plan([PlannedNode(*node) for node in nodes], arena_bytes, complete, output_shapes)

    def profile(
        self, inputs: Sequence[ArrayLike] | Mapping[str, ArrayLike], signature: str = ""
    ) -> list[Span]:
        """Runs once, and says where the time went."""
        return [Span(*span) for span in self._profile(inputs, signature)]

    def _signature(self, name: str) -> Signature:
        inputs, outputs = self._describe(name)
        return Signature([tensor_info(*i) for i in inputs], [tensor_info(*o) for o in outputs])
