"""Seeded generators of one-operator models. Importing a module registers its generators."""

from . import elementwise, indexing, recurrent, reductions, shapes, spatial
from .draw import GENERATORS, Draw

__all__ = [
    "GENERATORS",
    "Draw",
    "elementwise",
    "indexing",
    "recurrent",
    "reductions",
    "shapes",
    "spatial",
]
