"""One loader per runtime. Each gives a function from inputs to outputs, in the file's order.

Every rival runs as its makers recommend for latency, with float32 kept as float32. A loader imports
its own runtime, so that a process holds only one.
"""

import contextlib
import subprocess
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .formats import Description, Precision, is_tflite
from .inputs import Arrays

Run = Callable[[Arrays], Arrays]

CONVERSION_PATIENCE_S = 240


@dataclass
class Job:
    """What a loader is given."""

    path: Path
    description: Description
    workspace: Path  # for converted files
    example: Arrays  # fixes the shapes
    threads: int = 1
    backends: list[str] | None = None  # Tenon's
    options: dict[str, dict[str, str]] | None = None  # Tenon's
    halves: bool = False  # whether a rival on a GPU may use float16


def load_tenon(job: Job) -> Run:
    import tenon

    session = tenon.Session(
        job.path, threads=job.threads, backends=job.backends, options=job.options
    )
    return session.run


def load_litert(job: Job, resolver: str = "AUTO") -> Run:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        str(job.path),
        num_threads=job.threads,
        experimental_op_resolver_type=OpResolverType[resolver],
    )
    for entry, array in zip(interpreter.get_input_details(), job.example, strict=True):
        if tuple(entry["shape"]) != array.shape:
            interpreter.resize_tensor_input(entry["index"], array.shape)
    interpreter.allocate_tensors()
    inputs = [entry["index"] for entry in interpreter.get_input_details()]
    outputs = [entry["index"] for entry in interpreter.get_output_details()]

    def run(arrays: Arrays) -> Arrays:
        for index, array in zip(inputs, arrays, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def load_onnxruntime(job: Job, exact: bool = False, optimise: bool = True) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.log_severity_level = 4
    if exact:  # Without VNNI its default 8-bit kernels saturate.
        options.add_session_config_entry("session.x64quantprecision", "1")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(job.path, options, providers=["CPUExecutionProvider"])
    inputs, outputs = job.description.input_names, job.description.output_names
    return lambda arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))


def load_openvino(job: Job) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(str(job.path))
    if model.is_dynamic():
        model.reshape(dict(enumerate(openvino.PartialShape(list(x.shape)) for x in job.example)))
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": job.threads,
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda arrays: list(request.infer(arrays, share_inputs=True).values())


def convert_mnn(job: Job) -> None:
    import _tools  # MNN's converter itself: its command-line wrapper reports usage.

    if (job.workspace / "model.mnn").exists():
        return
    source = ["-f", "TFLITE" if is_tflite(job.path) else "ONNX", "--modelFile", str(job.path)]
    with contextlib.chdir(job.workspace):  # It leaves a scratch file where it runs.
        _tools.mnnconvert(["", *source, "--MNNModel", "model.mnn", "--bizCode", "x"])


class MnnRun:
    def __init__(self, job: Job) -> None:
        import MNN

        config = {"backend": 0, "precision": "high", "numThread": job.threads}
        self.manager = MNN.nn.create_runtime_manager((config,))  # It must outlive the module.
        self.module = MNN.nn.load_module_from_file(
            str(job.workspace / "model.mnn"),
            job.description.input_names,
            job.description.output_names,
            runtime_manager=self.manager,
            shape_mutable=False,
        )
        self.expr = MNN.expr
        self.layout = MNN.expr.NHWC if is_tflite(job.path) else MNN.expr.NCHW
        self.types = {"float32": MNN.expr.float, "int32": MNN.expr.int}

    def __call__(self, arrays: Arrays) -> Arrays:
        narrowed = (x.astype(np.int32) if x.dtype == np.int64 else x for x in arrays)
        variables = [
            self.expr.const(x, list(x.shape), self.layout, self.types[x.dtype.name])
            for x in narrowed
        ]
        results = [self.expr.convert(y, self.layout) for y in self.module.onForward(variables)]
        return [result.read().copy() for result in results]


def convert_ncnn(job: Job) -> None:
    if (job.workspace / "model.ncnn.bin").exists():
        return
    link = job.workspace / "model.onnx"  # pnnx writes beside its input.
    link.unlink(missing_ok=True)
    link.symlink_to(job.path)
    shapes = ",".join(str(list(array.shape)).replace(" ", "") for array in job.example)
    pnnx = Path(sysconfig.get_path("purelib")) / "pnnx" / "pnnx"
    command = [str(pnnx), link.name, f"inputshape={shapes}", "fp16=0"]
    subprocess.run(command, cwd=job.workspace, check=True, timeout=CONVERSION_PATIENCE_S)


def load_ncnn(job: Job, vulkan: bool = False) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = job.threads
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = job.halves
    net.opt.use_bf16_storage = False
    net.opt.use_vulkan_compute = vulkan
    if vulkan and not ncnn.get_gpu_count():  # It would run on the CPU without a word.
        raise RuntimeError("ncnn finds no Vulkan device")
    stem = job.workspace / "model.ncnn"
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise RuntimeError("ncnn cannot load the converted model")
    outputs = [f"out{index}" for index in range(len(job.description.output_names))]

    def run(arrays: Arrays) -> Arrays:
        with net.create_extractor() as extractor:
            for index, array in enumerate(arrays):
                extractor.input(f"in{index}", ncnn.Mat(array[0]).clone())
            return [np.array(extractor.extract(name)[1])[None] for name in outputs]

    return run


def load_torch(job: Job, channels_last: bool = False) -> Run:
    """The module that is saved beside the model, as one CUDA graph with its copies."""
    import torch

    if not torch.cuda.is_available():
        raise RuntimeError("PyTorch finds no CUDA device")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    form = {
        "dtype": torch.float16 if job.halves else torch.float32,
        "memory_format": torch.channels_last if channels_last else torch.contiguous_format,
    }
    network = torch.load(job.path.with_suffix(".pt"), weights_only=False).cuda().to(**form)
    given = torch.from_numpy(job.example[0]).pin_memory()

    def forward() -> "torch.Tensor":
        return network(given.cuda(non_blocking=True).to(**form)).float()

    with torch.cuda.stream(torch.cuda.Stream()):  # cuDNN chooses its kernels.
        result = [forward().cpu() for _ in range(3)][-1].pin_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result.copy_(forward(), non_blocking=True)
    given_array, result_array = given.numpy(), result.numpy()

    def run(arrays: Arrays) -> Arrays:
        np.copyto(given_array, arrays[0])
        graph.replay()
        torch.cuda.synchronize()
        return [result_array.copy()]

    return run


@dataclass
class Runtime:
    module: str  # imported before the clock starts
    load: Callable[[Job], Run]
    convert: Callable[[Job], None] | None = None  # offline, so not timed


LITERT = "ai_edge_litert.interpreter"
RUNTIMES = {
    "tenon": Runtime("tenon", load_tenon),
    "litert": Runtime(LITERT, load_litert),
    "litert-reference": Runtime(LITERT, partial(load_litert, resolver="BUILTIN_REF")),
    "ort": Runtime("onnxruntime", load_onnxruntime),
    "ort-exact": Runtime("onnxruntime", partial(load_onnxruntime, exact=True)),
    "ort-reference": Runtime("onnxruntime", partial(load_onnxruntime, exact=True, optimise=False)),
    "openvino": Runtime("openvino", load_openvino),
    "mnn": Runtime("MNN", MnnRun, convert_mnn),
    "ncnn": Runtime("ncnn", load_ncnn, convert_ncnn),
    "ncnn-vulkan": Runtime("ncnn", partial(load_ncnn, vulkan=True), convert_ncnn),
    "torch": Runtime("torch", load_torch),
    "torch-nhwc": Runtime("torch", partial(load_torch, channels_last=True)),
}
# A format's own runtime is the first of these to give right answers.
OWN_RUNTIMES = ("litert", "ort", "ort-exact")


def oracles(job: Job) -> tuple[str, str]:
    """The format's own runtime, then a second opinion on how far two right answers may differ."""
    return ("litert", "litert-reference") if is_tflite(job.path) else ("ort-exact", "ort-reference")


def rivals(job: Job) -> list[str]:
    quantised = job.description.precision is Precision.QUANTISED
    if is_tflite(job.path):
        return ["litert", "openvino"] if quantised else ["litert", "openvino", "mnn"]
    return ["ort", "ort-exact", "openvino"] if quantised else ["ort", "openvino", "mnn", "ncnn"]
