"""The two measurements: is Tenon right, and how fast is it beside each rival that is right too."""

import statistics
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import hub
from .accuracy import SAMPLES, Truth, truth
from .formats import Precision, describe
from .inputs import make_inputs
from .models import Model
from .runtimes import Job, rivals
from .taps import tapped
from .worker import Failed, Subject, Worker

ROUNDS = 5
BURST_S = 0.12
RIVAL_LENIENCE = 2  # A rival counts unless it is beyond twice the bound that Tenon must keep.


@dataclass
class Outcome:
    problem: str = ""
    error_over_bound: float | None = None
    ms: float | None = None
    first_result_ms: float | None = None
    memory_mib: float | None = None
    rounds_ms: list[float] = field(default_factory=list)


Outcomes = dict[str, Outcome]  # by runtime


def job_for(model: Model, threads: int, path: Path | None = None) -> Job:
    """`path` is a file to run in place of the model's own."""
    path = path or model.file or hub.fetch(model)
    description = describe(path)
    example = make_inputs(model, description.inputs, 0)
    return Job(path, description, model.workspace(path), example, threads)


def prepare(
    model: Model, threads: int, backends: list[str] | None, path: Path | None = None
) -> tuple[Job, Truth]:
    job = job_for(model, 1, path)
    samples = [make_inputs(model, job.description.inputs, sample) for sample in range(SAMPLES)]
    return replace(job, threads=threads, backends=backends), truth(job, samples)


def admit(worker: Worker, job: Job, known: Truth) -> Outcome:
    try:
        answers = worker.answers(job, known.samples)
    except Failed as failure:
        return Outcome(str(failure))
    if worker.runtime == "tenon" and not known.same_form(answers):
        return Outcome("outputs differ from the oracle's in number, shape or type")
    excess = known.excess(answers)
    if excess > (1 if worker.runtime == "tenon" else RIVAL_LENIENCE):
        return Outcome(f"wrong: {excess:.3g} times the bound")
    return Outcome(error_over_bound=excess)


def check(model: Model, threads: int, backends: list[str] | None) -> Outcomes:
    """Tenon's outcome alone. A quantised model is checked at inner layers too."""
    job, known = prepare(model, threads, backends)
    with Worker("tenon") as worker:
        outer = admit(worker, job, known)
    if outer.problem or job.description.precision is not Precision.QUANTISED:
        return {"tenon": outer}
    job, known = prepare(model, threads, backends, tapped(job.path, job.workspace))
    with Worker("tenon") as worker:
        inner = admit(worker, job, known)
    if inner.problem:
        return {"tenon": Outcome(f"{inner.problem} (in {job.path})")}
    return {"tenon": max(outer, inner, key=lambda outcome: outcome.error_over_bound or 0)}


def take_turn(worker: Worker, outcome: Outcome, known: Truth) -> None:
    outcome.rounds_ms.append(worker.call(Subject.burst, BURST_S))
    if len(outcome.rounds_ms) < ROUNDS:
        return
    outcome.first_result_ms, outcome.memory_mib = worker.call(Subject.footprint)
    recheck = worker.runtime == "tenon" and known.stateless
    if recheck and known.excess(worker.call(Subject.answers, known.samples)) > 1:
        raise Failed("right at first, but wrong after many runs")
    outcome.ms = statistics.median(outcome.rounds_ms)


def take_turns(entries: list[tuple[Worker, Outcome]], known: Truth) -> None:
    """Runtimes take turns in short bursts, so that a noisy minute hits them all."""
    for worker, outcome in entries * ROUNDS:
        try:
            if not outcome.problem:
                take_turn(worker, outcome, known)
        except Failed as failure:
            outcome.problem = str(failure)


def race(model: Model, threads: int, backends: list[str] | None) -> Outcomes:
    job, known = prepare(model, threads, backends)
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(runtime)) for runtime in ["tenon", *rivals(job)]]
        entries = [(worker, admit(worker, job, known)) for worker in workers]
        take_turns(entries, known)
    return {worker.runtime: outcome for worker, outcome in entries}
