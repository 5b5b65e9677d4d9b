"""Tenon's lead over ONNX Runtime when every call has a new size, for the models that `vary`."""

import random
import time
from dataclasses import replace

from ..accuracy import LEAST_BOUND, distance
from ..inputs import Arrays, make_inputs
from ..measure import job_for
from ..models import Model
from ..runtimes import Job
from ..worker import Subject, Worker
from . import present_models, suite_parser, verdict

WANTED_LEAD = 1.3
CALLS_PER_TURN = 8


def timed_answers(subject: Subject, samples: list[Arrays]) -> tuple[float, list[Arrays]]:
    start = time.perf_counter()
    answers = [subject.run(sample) for sample in samples]
    return time.perf_counter() - start, answers


def samples_of_each_size(model: Model, job: Job) -> list[Arrays]:
    axis, *sizes = model.vary
    samples = []
    for size in range(*sizes):
        shapes = {key: [*s[:axis], size, *s[axis + 1 :]] for key, s in model.shapes.items()}
        if shapes != model.shapes:  # That one warms up.
            samples.append(make_inputs(replace(model, shapes=shapes), job.description.inputs, 0))
    return samples


def mean_ms(ours: Worker, theirs: Worker, job: Job, samples: list[Arrays]) -> tuple[float, float]:
    our_total = their_total = 0.0
    for first in range(0, len(samples), CALLS_PER_TURN):
        turn = samples[first : first + CALLS_PER_TURN]
        our_seconds, answers = ours.call(timed_answers, turn)
        their_seconds, expected = theirs.call(timed_answers, turn)
        error = max(distance(answers, expected, output) for output in range(len(expected[0])))
        if error > LEAST_BOUND[job.description.precision]:
            raise SystemExit(f"{job.path}: the answers are {error:.2g} of their spread apart")
        our_total += our_seconds
        their_total += their_seconds
    return 1e3 * our_total / len(samples), 1e3 * their_total / len(samples)


def main(arguments: list[str]) -> int:
    options = suite_parser(__doc__).parse_args(arguments)
    verdicts = []
    for model in filter(lambda model: model.vary, present_models(options)):
        job = job_for(model, options.threads)
        samples = samples_of_each_size(model, job)
        with Worker("tenon") as ours, Worker("ort") as theirs:
            for worker in ours, theirs:
                worker.answers(job, [job.example])
            for occasion in "new", "seen once":
                random.Random(occasion).shuffle(samples)
                ms, ort_ms = mean_ms(ours, theirs, job, samples)
                text = f"{ort_ms / ms:.2f}x   mean ms: tenon {ms:.2f}  ort {ort_ms:.2f}"
                label = f"{model.name}, {len(samples)} sizes, each {occasion}:"
                verdicts.append(verdict(ort_ms >= WANTED_LEAD * ms, f"{label:44} {text}"))
    return int(not all(verdicts))
