"""Time to first result, and memory, beside the format's own runtime, each in a fresh process."""

import statistics

from ..formats import is_tflite
from ..measure import job_for
from ..runtimes import Job
from ..worker import Subject, Worker
from . import present_models, suite_parser, verdict


def footprint(runtime: str, job: Job) -> tuple[float, float]:
    with Worker(runtime) as worker:
        worker.answers(job, [job.example] * 2)
        return worker.call(Subject.footprint)


def main(arguments: list[str]) -> int:
    parser = suite_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    options = parser.parse_args(arguments)
    verdicts = []
    for model in present_models(options):
        job = job_for(model, options.threads)
        own = "litert" if is_tflite(job.path) else "ort"
        rounds = [(*footprint("tenon", job), *footprint(own, job)) for _ in range(options.repeats)]
        ms, mib, own_ms, own_mib = map(statistics.median, zip(*rounds, strict=True))
        text = f"{ms:6.1f} ms {mib:6.1f} MiB   {own:6} {own_ms:6.1f} ms {own_mib:6.1f} MiB"
        verdicts.append(verdict(ms <= own_ms and mib <= own_mib, f"{model.name:24} {text}"))
    return int(not all(verdicts))
