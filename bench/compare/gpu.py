"""Times Tenon's GPU backends beside ncnn on Vulkan, and PyTorch with cuDNN and CUDA graphs.

Each runs at batch 1 on its default device, with copies included, and is timed only if its answers
are close to ONNX Runtime's. A network is a timm classifier with seeded weights, so nothing is
downloaded, or a model file, which PyTorch cannot run.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from unittest import mock

from . import hub
from .accuracy import LEAST_BOUND, Truth
from .formats import Precision
from .measure import Outcome, Outcomes, admit, prepare, take_turns
from .models import CACHE, Model
from .report import milliseconds, times
from .runtimes import Job
from .worker import Subject, Worker

NETWORKS = ["mobilenetv2_100", "resnet18", "resnet50"]
BACKENDS = ["vulkan", "opencl"]
RIVALS = ["ncnn-vulkan", "torch", "torch-nhwc"]
# Where Tenon, Mesa, PoCL and NVIDIA's drivers keep compiled kernels.
CACHE_VARIABLES = ["XDG_CACHE_HOME", "CUDA_CACHE_PATH", "__GL_SHADER_DISK_CACHE_PATH"]


def export_seeded(name: str, target: Path) -> None:
    """Writes the network as ONNX, and beside that as a PyTorch module."""
    import timm
    import torch

    torch.manual_seed(0)
    network = timm.create_model(name)
    # As initialised, whole branches are zero, and others fade away or amplify rounding.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.4, 0.8)
            torch.nn.init.uniform_(layer.bias, 0.4, 0.8)
            layer.momentum = 1
    with torch.no_grad():
        network(torch.rand(2, *hub.IMAGE[1:]) * 2 - 1)
    torch.save(network.eval(), target.parent / f"{name}.pt")
    torch.onnx.export(network, (torch.zeros(hub.IMAGE),), target, opset_version=17, dynamo=False)


def locate(name: str) -> Path:
    if Path(name).suffix.lower() in (".onnx", ".tflite"):
        return Path(name).absolute()
    return hub.cached(CACHE / "seeded" / f"{name}.onnx", partial(export_seeded, name))


def enter(stack: ExitStack, entrant: str, job: Job, known: Truth) -> tuple[Worker, Outcome]:
    if entrant in BACKENDS:
        precision = {"precision": "fp16" if job.halves else "fp32"}
        job = replace(job, backends=[entrant, "reference"], options={entrant: precision})
    worker = stack.enter_context(Worker("tenon" if entrant in BACKENDS else entrant))
    return worker, admit(worker, job, known)


def race(entrants: list[str], job: Job, known: Truth) -> Outcomes:
    with ExitStack() as stack:
        entries = {entrant: enter(stack, entrant, job, known) for entrant in entrants}
        take_turns(list(entries.values()), known)
    return {entrant: outcome for entrant, (_, outcome) in entries.items()}


def time_start(entrant: str, job: Job, known: Truth) -> Outcome:
    with ExitStack() as stack:
        worker, outcome = enter(stack, entrant, job, known)
        if not outcome.problem:
            outcome.ms, _ = worker.call(Subject.footprint)
    return outcome


def time_starts(entrants: list[str], job: Job, known: Truth) -> Outcomes:
    """From loading to the first result: with every cache empty, and then in a second process."""
    outcomes = {}
    for entrant in entrants:
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.dict(os.environ, dict.fromkeys(CACHE_VARIABLES, folder)),
        ):
            for state in ("cold", "warm"):
                outcomes[f"{entrant} {state}"] = time_start(entrant, job, known)
    return outcomes


def summary(outcomes: Outcomes) -> str:
    """Each time, with a backend's lead over the fastest rival; then a line for each problem."""
    best = min((o.ms for name, o in outcomes.items() if o.ms and name in RIVALS), default=None)
    cells, problems = [], []
    for name, outcome in outcomes.items():
        lead = f" ({times(best / outcome.ms)})" if best and outcome.ms and name in BACKENDS else ""
        cells.append(f"{name} {milliseconds(outcome.ms)}{lead}")
        if outcome.problem:
            problems.append(f"\n  {name}: {outcome.problem}")
    return "ms: " + "  ".join(cells) + "".join(problems)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/compare --gpu",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("names", nargs="*", default=NETWORKS, metavar="NETWORK", help=", ".join(NETWORKS))
    add("--fp16", action="store_true", help="let every runtime use float16")
    add("--only", nargs="+", choices=BACKENDS + RIVALS, help="the runtimes to enter")
    add("--start", action="store_true", help="time Tenon's cold and warm start instead")
    add("--json", type=Path, metavar="FILE", help="write every figure")
    return parser


def main() -> int:
    options = make_parser().parse_args()
    entrants = options.only or (BACKENDS if options.start else BACKENDS + RIVALS)
    measure = time_starts if options.start else race
    results = {}
    for name in options.names:
        job, known = prepare(Model(name), len(os.sched_getaffinity(0)), None, locate(name))
        if options.fp16:
            least = LEAST_BOUND[Precision.FLOAT16]
            known = replace(known, bounds=[max(bound, least) for bound in known.bounds])
        results[name] = measure(entrants, replace(job, halves=options.fp16), known)
        print(f"{name:24} {summary(results[name])}", flush=True)
    if options.json:
        options.json.write_text(json.dumps(results, default=asdict, indent=1))
    ours = (
        o for outcomes in results.values() for name, o in outcomes.items() if name not in RIVALS
    )
    return int(any(outcome.problem for outcome in ours))


if __name__ == "__main__":
    sys.exit(main())
