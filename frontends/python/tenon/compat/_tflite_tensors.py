"""How a .tflite file numbers and declares its tensors, which LiteRT's API shows and Tenon's hides.

It reads only fields that Tenon's importer has checked already.
"""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The format's element types that numpy has, by their numbers.
_DTYPES: dict[int, type[np.generic]] = {
    0: np.float32,
    1: np.float16,
    2: np.int32,
    3: np.uint8,
    4: np.int64,
    6: np.bool_,
    7: np.int16,
    8: np.complex64,
    9: np.int8,
    10: np.float64,
    12: np.uint64,
    15: np.uint32,
    16: np.uint16,
}


class _Table:
    """A flatbuffer table. Its fields are known by position, and an absent one is 0 or empty."""

    def __init__(self, file: memoryview, pointer: int) -> None:
        self._file = file
        self._start = self._follow(pointer)
        self._offsets = self._start - self._read("<i", self._start)

    def number(self, field: int, layout: str = "<i") -> int:
        place = self._place(field)
        return self._read(layout, place) if place else 0

    def array(self, field: int, dtype: str = "<i4") -> NDArray[Any]:
        first, count = self._vector(field)
        return np.frombuffer(self._file, dtype, count, first).copy()

    def text(self, field: int) -> str:
        return self.array(field, "u1").tobytes().decode(errors="surrogateescape")

    def table(self, field: int) -> "_Table | None":
        place = self._place(field)
        return _Table(self._file, place) if place else None

    def tables(self, field: int) -> list["_Table"]:
        first, count = self._vector(field)
        return [_Table(self._file, first + 4 * i) for i in range(count)]

    def _read(self, layout: str, place: int) -> int:
        return int(struct.unpack_from(layout, self._file, place)[0])

    def _follow(self, pointer: int) -> int:
        return pointer + self._read("<I", pointer)

    def _place(self, field: int) -> int:
        entry = 4 + 2 * field
        is_listed = entry < self._read("<H", self._offsets)
        offset = self._read("<H", self._offsets + entry) if is_listed else 0
        return offset and self._start + offset

    def _vector(self, field: int) -> tuple[int, int]:
        if not (place := self._place(field)):
            return 0, 0
        start = self._follow(place)
        return start + 4, self._read("<I", start)


class Tensor:
    def __init__(self, index: int, table: _Table) -> None:
        self.index = index
        self.name = table.text(3)
        self.dtype = _DTYPES.get(table.number(1, "<b"))
        self.shape = tuple(table.array(0).tolist())
        """Follows resizes and runs."""
        self.shape_signature = tuple(table.array(7).tolist())
        self.is_variable = table.number(5, "<b") != 0
        self._quantization = table.table(4)

    def details(self) -> dict[str, Any]:
        """In the form of LiteRT's get_input_details()."""
        codes = self._quantization
        scales = codes.array(2, "<f4") if codes else np.zeros(0, np.float32)
        zero_points = codes.array(3, "<i8") if codes and scales.size else np.zeros(0)
        return {
            "name": self.name,
            "index": self.index,
            "shape": np.array(self.shape, np.int32),
            "shape_signature": np.array(self.shape_signature or self.shape, np.int32),
            "dtype": self.dtype,
            "quantization": (scales.item(), int(zero_points.sum()))
            if scales.size == 1
            else (0.0, 0),
            "quantization_parameters": {
                "scales": scales,
                "zero_points": zero_points.astype(np.int32),
                "quantized_dimension": codes.number(6) if codes and scales.size else 0,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }


@dataclass
class Subgraph:
    tensors: list[Tensor]
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass
class Signature:
    """Each side is sorted by name."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


def _read_subgraph(table: _Table) -> Subgraph:
    tensors = [Tensor(index, tensor) for index, tensor in enumerate(table.tables(0))]
    inputs, outputs = ([tensors[i] for i in table.array(field)] for field in (1, 2))
    return Subgraph(tensors, inputs, outputs)


def _read_signature(table: _Table, subgraphs: list[Subgraph]) -> Signature:
    tensors = subgraphs[table.number(4)].tensors

    def ports(field: int) -> dict[str, Tensor]:
        indices = {port.text(0): port.number(1) for port in table.tables(field)}
        return {name: tensors[indices[name]] for name in sorted(indices)}

    return Signature(ports(0), ports(1))


def read(file: memoryview) -> tuple[list[Subgraph], dict[str, Signature]]:
    model = _Table(file, 0)
    subgraphs = [_read_subgraph(table) for table in model.tables(2)]
    return subgraphs, {
        table.text(2): _read_signature(table, subgraphs) for table in model.tables(7)
    }
