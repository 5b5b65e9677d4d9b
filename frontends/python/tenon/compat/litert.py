"""LiteRT's `interpreter` module, on Tenon.

As there, a bad model or argument raises ValueError, and a failed run a RuntimeError.
"""

import enum
import mmap
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tenon._native import Error
from tenon.compat import _tflite_tensors
from tenon.compat._sessions import open_session
from tenon.compat._tflite_tensors import Tensor

_Details = dict[str, Any]


class OpResolverType(enum.Enum):
    """Chooses among LiteRT's kernels, so it has no effect."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> NoReturn:
    raise ValueError(f"Tenon cannot load the delegate {library}: it has backends instead")


class SignatureRunner:
    def __init__(self, interpreter: "Interpreter", name: str) -> None:
        self._interpreter = interpreter
        self._session = session = interpreter._session
        self._name = name
        self._signature = signature = interpreter._signatures[name]
        positions = {t.name: i for i, t in enumerate(session.signatures[name].outputs)}
        self._positions = {output: positions[output] for output in signature.outputs}

    def __call__(self, /, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Runs at the shapes of the arrays given."""
        tensors = self._signature.inputs
        if inputs.keys() != tensors.keys():
            raise ValueError(f"'{self._name}' takes {list(tensors)}, but was given {list(inputs)}")
        for name, array in inputs.items():
            _check_type(tensors[name], array)
        arrays = self._session.run(inputs, self._name)
        results = {name: arrays[position] for name, position in self._positions.items()}
        for side, values in ((tensors, inputs), (self._signature.outputs, results)):
            for name, array in values.items():
                self._interpreter._note(side[name], array)
        return results

    def get_input_details(self) -> dict[str, _Details]:
        return {name: tensor.details() for name, tensor in self._signature.inputs.items()}

    def get_output_details(self) -> dict[str, _Details]:
        return {name: tensor.details() for name, tensor in self._signature.outputs.items()}


class Interpreter:
    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
    ) -> None:
        source = model_content or model_path
        if not source or (model_content and model_path):
            raise ValueError("give one of model_path and model_content")
        if experimental_delegates:
            raise ValueError("Tenon cannot honour experimental_delegates: it has backends instead")
        if experimental_preserve_all_tensors:
            raise ValueError(
                "Tenon cannot honour experimental_preserve_all_tensors: "
                "tenon.Session(outputs=...) gives inner tensors"
            )
        if num_threads is not None and num_threads < 1:
            raise ValueError(f"num_threads must be at least 1, not {num_threads}")
        try:
            self._session = open_session(source, "tflite", num_threads or 1)
        except Error as error:
            raise ValueError(str(error)) from None
        file = memoryview(model_content or _mapped(source))
        self._subgraphs, self._signatures = _tflite_tensors.read(file)
        self._graph = self._subgraphs[0]
        self._arrays: dict[int, NDArray[Any]] = {}  # the inputs and outputs, once allocated

    def allocate_tensors(self) -> None:
        graph = self._graph
        if self._arrays and all(self._arrays[t.index].shape == t.shape for t in graph.inputs):
            return
        plan = self._session.prepare([tensor.shape for tensor in graph.inputs])
        # A plan that is not complete has no shapes, and leaves them to the run.
        for tensor, shape in zip(graph.outputs, plan.output_shapes, strict=False):
            tensor.shape = tuple(shape)
        self._arrays = {t.index: np.zeros(t.shape, t.dtype) for t in graph.outputs + graph.inputs}
        self.reset_all_variables()

    def resize_tensor_input(
        self, input_index: int, tensor_size: Sequence[int], strict: bool = False
    ) -> None:
        tensor = next((t for t in self._graph.inputs if t.index == input_index), None)
        if tensor is None:
            raise ValueError(f"tensor {input_index} is not an input")
        shape = tuple(map(int, tensor_size))
        declared = tensor.shape_signature or tensor.shape
        fits = len(shape) == len(declared) and all(
            size in (-1, given) for size, given in zip(declared, shape, strict=True)
        )
        if strict and not fits:
            raise Error(f"a strict resize cannot make '{tensor.name}' {shape}: it is {declared}")
        if shape != tensor.shape:
            tensor.shape = shape
            self._arrays = {}

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        stored, given = self._array(tensor_index), np.asarray(value)
        tensor = self._graph.tensors[tensor_index]
        _check_type(tensor, given)
        if given.shape != stored.shape:
            raise ValueError(f"'{tensor.name}' was given shape {given.shape}, not {stored.shape}")
        stored[...] = given

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> NDArray[Any]:
        if subgraph_index != 0:
            raise ValueError("Tenon keeps only the inputs and outputs of the first subgraph")
        return self._array(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives the tensor's own memory, which is valid until the next run."""
        return lambda: self._array(tensor_index).view()

    def invoke(self) -> None:
        arrays, graph = self._arrays, self._graph
        if not arrays:
            raise Error("call allocate_tensors() before invoke()")
        results = self._session.run([arrays[tensor.index] for tensor in graph.inputs])
        for tensor, result in zip(graph.outputs, results, strict=True):
            arrays[tensor.index] = result
            tensor.shape = result.shape

    def reset_all_variables(self) -> None:
        """Clears the state of recurrent layers. A model without any keeps its variables."""
        if any(tensor.is_variable for tensor in self._graph.tensors):
            self._session.reset_state()

    def get_input_details(self) -> list[_Details]:
        return [tensor.details() for tensor in self._graph.inputs]

    def get_output_details(self) -> list[_Details]:
        return [tensor.details() for tensor in self._graph.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[_Details]:
        """Of the tensors whose type numpy has. Inner ones keep the shapes that the file gives."""
        return [t.details() for t in self._subgraphs[subgraph_index].tensors if t.dtype]

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            name: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for name, signature in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        names = list(self._signatures)
        name = names[0] if signature_key is None and len(names) == 1 else signature_key
        if name not in self._signatures:
            raise ValueError(f"signature_key must be one of {names}, not {signature_key!r}")
        return SignatureRunner(self, name)

    def _note(self, tensor: Tensor, value: NDArray[Any]) -> None:
        """A signature may share its tensors with `get_tensor` and `invoke`."""
        tensor.shape = value.shape
        if tensor.index in self._arrays and self._graph.tensors[tensor.index] is tensor:
            self._arrays[tensor.index] = value.copy()

    def _array(self, index: int) -> NDArray[Any]:
        if index in self._arrays:
            return self._arrays[index]
        if not self._arrays:
            raise ValueError("call allocate_tensors() first")
        raise ValueError(f"Tenon keeps only inputs and outputs, and tensor {index} is neither")


def _mapped(path: bytes | str | os.PathLike[str]) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _check_type(tensor: Tensor, array: NDArray[Any]) -> None:
    if array.dtype != tensor.dtype:
        raise ValueError(f"'{tensor.name}' was given {array.dtype}, not {np.dtype(tensor.dtype)}")
