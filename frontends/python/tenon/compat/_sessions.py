"""Makes the sessions behind both APIs."""

import inspect
from typing import Any

from tenon._native import Error
from tenon._runtime import Runtime
from tenon._session import Model, Session, _Source

_arguments: dict[str, Any] = {}


def set_arguments(arguments: dict[str, Any]) -> None:
    inspect.signature(Runtime).bind_partial(**arguments)  # refuses an unknown name
    _arguments.clear()
    _arguments.update(arguments)


def open_session(source: _Source, model_format: str, threads: int) -> Session:
    model = Model(source)
    if model.format != model_format:
        raise Error(f"this API takes .{model_format} models, but was given a .{model.format} one")
    return Session(model, **{"threads": threads, **_arguments})
