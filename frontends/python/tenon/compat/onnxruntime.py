"""ONNX Runtime's Python API, on Tenon. What it refuses raises `tenon.Error`."""

import enum
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from numpy.typing import ArrayLike, NDArray

from tenon._native import Error
from tenon._records import TensorInfo
from tenon._session import _Source
from tenon.compat._sessions import open_session

__version__ = "1.32.0"
"""The release whose API this follows."""

_PROVIDER = "CPUExecutionProvider"
_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}

# These tune how ONNX Runtime spends time and memory, or ask for arithmetic that is Tenon's anyway.
_HARMLESS_ENTRIES = frozenset(
    {
        "memory.enable_memory_arena_shrinkage",
        "session.disable_prepacking",
        "session.dynamic_block_base",
        "session.force_spinning_stop",
        "session.inter_op.allow_spinning",
        "session.intra_op.allow_spinning",
        "session.intra_op_thread_affinities",
        "session.load_model_format",
        "session.set_denormal_as_zero",
        "session.use_device_allocator_for_initializers",
        "session.use_env_allocators",
        "session.use_ort_model_bytes_directly",
        "session.x64quantprecision",
    }
)


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _refuse(what: str) -> NoReturn:
    raise Error(f"Tenon cannot honour {what}, and ignoring it could change the results")


@dataclass(slots=True)
class _CommonOptions:
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict)

    def _add_entry(self, key: str, value: str) -> None:
        if key not in _HARMLESS_ENTRIES:
            _refuse(f"the config entry '{key}'")
        self._entries[key] = value

    def _get_entry(self, key: str) -> str:
        if key not in self._entries:
            raise Error(f"there is no config entry '{key}'")
        return self._entries[key]


@dataclass(slots=True)
class SessionOptions(_CommonOptions):
    """Of the attributes, only `intra_op_num_threads` has an effect."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _sizes: dict[str, int] = field(default_factory=dict)

    add_session_config_entry = _CommonOptions._add_entry
    get_session_config_entry = _CommonOptions._get_entry

    def add_free_dimension_override_by_name(self, dim_name: str, dim_value: int) -> None:
        """Shows in `get_inputs` and `get_outputs`. Tenon still plans for each run's sizes."""
        self._sizes[dim_name] = dim_value

    def add_free_dimension_override_by_denotation(self, denotation: str, dim_value: int) -> None:
        """Has no effect."""

    def add_initializer(self, *_: object) -> NoReturn:
        _refuse("initializers from outside the model")

    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer

    def register_custom_ops_library(self, library_path: str) -> NoReturn:
        _refuse("a library of ONNX Runtime's custom operators")


@dataclass(slots=True)
class RunOptions(_CommonOptions):
    terminate: bool = False
    """Refuses runs that start while it is set. It does not stop one that is under way."""
    only_execute_path_to_fetches: bool = False

    add_run_config_entry = _CommonOptions._add_entry
    get_run_config_entry = _CommonOptions._get_entry

    def add_active_adapter(self, adapter: object) -> NoReturn:
        _refuse("a LoRA adapter")


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]


def _node_arg(tensor: TensorInfo, overrides: Mapping[Any, int]) -> NodeArg:
    sizes = zip(tensor.shape or (), tensor.dimension_names, strict=True)
    return NodeArg(
        tensor.name,
        f"tensor({_ONNX_TYPE_NAMES.get(tensor.dtype.name, tensor.dtype.name)})",
        [overrides.get(name, name) if size < 0 else size for size, name in sizes],
    )


_Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]


class InferenceSession:
    def __init__(
        self,
        path_or_bytes: _Source,
        sess_options: SessionOptions | None = None,
        providers: _Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        read_config_from_model: object = False,
        **_: object,  # ONNX Runtime passes over keywords that it does not know
    ) -> None:
        if read_config_from_model:
            _refuse("options that are stored in the model")
        self._options = options = sess_options or SessionOptions()
        if options.enable_profiling or options.optimized_model_filepath:
            warnings.warn("Tenon writes no profile and no optimised model", stacklevel=2)
        self.set_providers(providers, provider_options)
        self._session = open_session(path_or_bytes, "onnx", max(options.intra_op_num_threads, 0))
        self._positions = {tensor.name: i for i, tensor in enumerate(self._session.outputs)}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        if run_options is not None and run_options.terminate:
            raise Error("the run was refused, because RunOptions.terminate is set")
        outputs = self._session.run(input_feed)
        if not output_names:
            return outputs
        try:
            return [outputs[self._positions[name]] for name in output_names]
        except KeyError as name:
            known = ", ".join(map(repr, self._positions))
            raise Error(f"there is no output named {name}; the model gives {known}") from None

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(tensor, self._options._sizes) for tensor in self._session.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(tensor, self._options._sizes) for tensor in self._session.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: to Tenon every initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(dict(self._session.metadata))

    def get_session_options(self) -> SessionOptions:
        return self._options

    def disable_fallback(self) -> None:
        """Has no effect: there is only one provider."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """The name of no file."""
        return ""

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(
        self,
        providers: _Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        """As in ONNX Runtime, a provider that is not available is passed over with a warning."""
        for provider in providers or ():
            name = provider if isinstance(provider, str) else provider[0]
            if name != _PROVIDER:
                warnings.warn(f"Tenon has no provider '{name}', only '{_PROVIDER}'", stacklevel=2)


def get_available_providers() -> list[str]:
    return [_PROVIDER]


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def preload_dlls(*_: object, **__: object) -> None:
    """Has no effect: Tenon needs none of CUDA's libraries."""


def disable_telemetry_events() -> None:
    """Has no effect: Tenon sends none."""


def set_default_logger_severity(severity: int) -> None:
    """Has no effect."""


enable_telemetry_events = disable_telemetry_events
get_all_providers = get_available_providers
set_default_logger_verbosity = set_default_logger_severity
