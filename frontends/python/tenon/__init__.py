"""Runs .tflite and .onnx networks.

>>> session = tenon.Session("model.tflite")
>>> outputs = session.run({"image": array})
"""

from tenon import _native
from tenon._native import Builder, Encoding, Error, Value, supported_operators
from tenon._records import Backend, Plan, PlannedNode, Signature, Span, TensorInfo
from tenon._runtime import CustomOperator, Runtime, backends, library_path
from tenon._session import Model, Session

__version__ = _native.version()
__all__ = [
    "Backend",
    "Builder",
    "CustomOperator",
    "Encoding",
    "Error",
    "Model",
    "Plan",
    "PlannedNode",
    "Runtime",
    "Session",
    "Signature",
    "Span",
    "TensorInfo",
    "Value",
    "backends",
    "library_path",
    "supported_operators",
]
