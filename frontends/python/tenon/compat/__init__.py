"""Tenon behind the Python APIs of ONNX Runtime and LiteRT.

>>> import tenon.compat.onnxruntime as ort
>>> from tenon.compat.litert import Interpreter

Or, with no change to a program's imports:

>>> tenon.compat.install()
"""

import importlib
import importlib.machinery
import importlib.util
import sys
from typing import Any

from tenon.compat import _sessions, litert, onnxruntime

__all__ = ["install", "litert", "onnxruntime"]


def install(**session_arguments: Any) -> None:
    """Makes later imports of ONNX Runtime and of LiteRT's interpreter give Tenon's modules.

    Any arguments, such as `backends` or `threads`, go to every `tenon.Session` that those modules
    make, and win over what the program asks for.
    """
    _sessions.set_arguments(session_arguments)
    sys.modules["onnxruntime"] = onnxruntime
    for name in ("ai_edge_litert", "tflite_runtime"):
        # An installed package keeps its other modules.
        if name not in sys.modules and importlib.util.find_spec(name) is None:
            empty = importlib.machinery.ModuleSpec(name, None, is_package=True)
            sys.modules[name] = importlib.util.module_from_spec(empty)
        sys.modules[f"{name}.interpreter"] = litert
        vars(importlib.import_module(name))["interpreter"] = litert
