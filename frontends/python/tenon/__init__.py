"""Runs .tflite and .onnx networks.

>>> session = tenon.Session("model.tflite")
>>> outputs = session.run({"image": array})
"""

from tenon import _native
from tenon._native import Error, supported_operators
from tenon._records import Backend, Plan, PlannedNode, Signature, Span, TensorInfo
from tenon._session import Model, Session, backends, library_path

__version__ = _native.version()
__all__ = [
    "Backend",
    "Error",
    "Model",
    "Plan",
    "PlannedNode",
    "Session",
    "Signature",
    "Span",
    "TensorInfo",
    "backends",
    "library_path",
    "supported_operators",
]
