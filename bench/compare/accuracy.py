"""Whether a runtime's answers are right.

No runtime is bit-exact with another, and rounding grows differently in every network. So each
output's bound is measured: a multiple of how far the oracle is from a second opinion, or from
itself when the inputs' last bits change.
"""

import contextlib
import math
import pickle
from dataclasses import dataclass

import numpy as np

from .formats import Precision
from .inputs import Array, Arrays
from .runtimes import Job, oracles
from .worker import Failed, Worker

SAMPLES = 6
LEAST_BOUND = {Precision.FLOAT32: 1e-4, Precision.FLOAT16: 1e-2, Precision.QUANTISED: 2e-2}


def stacked(answers: list[Arrays], output: int) -> Array:
    return np.concatenate([np.ravel(answer[output]) for answer in answers]).astype(np.float64)


def distance(answers: list[Arrays], expected: list[Arrays], output: int) -> float:
    """Root-mean-square difference over all samples, relative to the expected values' spread."""
    got, wanted = stacked(answers, output), stacked(expected, output)
    finite = np.isfinite(wanted)
    if got.shape != wanted.shape or not np.isfinite(got[finite]).all():
        return math.inf
    if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
        return math.inf
    if not finite.any():
        return 0
    got, wanted = got[finite], wanted[finite]
    spread = wanted.std() if wanted.size > 4 * SAMPLES else max(wanted.std(), np.abs(wanted).mean())
    return float(np.sqrt(np.mean((got - wanted) ** 2)) / max(spread, 1e-30))


def jitter(array: Array, precision: Precision, rng: np.random.Generator) -> Array:
    if array.size == 1:
        return array
    if array.dtype.kind == "f":
        step = 2.0**-22 if precision is Precision.FLOAT32 else 2.0**-10
        return np.array(array * (1 + step * rng.uniform(-1, 1, array.shape)), array.dtype)
    if array.dtype.kind in "iu" and array.dtype.itemsize <= 2:
        return np.array(array ^ (rng.random(array.shape) < 0.02), array.dtype)
    return array


def margin(precision: Precision, output: Array) -> float:
    """How many times the distance between two right answers is still right."""
    if precision is Precision.FLOAT32:
        return 10  # Faults there are far larger than rounding.
    is_large_map = output.ndim == 4 and output.size > 2000  # Its distance is steadier.
    return 2 if precision is Precision.QUANTISED and is_large_map else 3


@dataclass
class Truth:
    samples: list[Arrays]
    expected: list[Arrays]
    bounds: list[float]
    stateless: bool

    def excess(self, answers: list[Arrays]) -> float:
        """The worst output's distance as a share of its bound: 1 or less is right."""
        if any(len(answer) != len(self.bounds) for answer in answers):
            return math.inf
        return max(
            distance(answers, self.expected, output) / bound
            for output, bound in enumerate(self.bounds)
        )

    def same_form(self, answers: list[Arrays]) -> bool:
        def form(results: list[Arrays]) -> object:
            return [[(array.shape, array.dtype) for array in arrays] for arrays in results]

        return form(answers) == form(self.expected)


def ask(runtime: str, job: Job, samples: list[Arrays]) -> list[Arrays]:
    with Worker(runtime) as worker:
        try:
            return worker.answers(job, samples)
        except Failed as failure:
            raise Failed(f"{runtime} gives no answers to check against: {failure}") from None


def establish(job: Job, samples: list[Arrays]) -> Truth:
    precision = job.description.precision
    oracle, second = oracles(job)
    twice = ask(oracle, job, samples + samples)
    expected, again = twice[: len(samples)], twice[len(samples) :]
    rng = np.random.default_rng(0)
    jittered = [[jitter(array, precision, rng) for array in sample] for sample in samples]
    opinions = [ask(oracle, job, jittered)]
    with contextlib.suppress(Failed):  # Custom operators exist only in the default resolver.
        opinions.append(ask(second, job, samples))
    bounds = []
    for output, array in enumerate(expected[0]):
        distances = (distance(opinion, expected, output) for opinion in opinions)
        noise = max(filter(math.isfinite, distances), default=0)
        bounds.append(max(LEAST_BOUND[precision], margin(precision, array) * noise))
    stateless = all(distance(again, expected, output) == 0 for output in range(len(bounds)))
    return Truth(samples, expected, bounds, stateless)


def truth(job: Job, samples: list[Arrays]) -> Truth:
    file = job.workspace / "truth.pickle"
    if not file.exists():
        file.write_bytes(pickle.dumps(establish(job, samples)))
    known: Truth = pickle.loads(file.read_bytes())
    return known
