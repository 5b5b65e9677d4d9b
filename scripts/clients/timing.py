"""What the checks of real clients share."""

import statistics
import time
from collections.abc import Callable


def median_ms(*runs: Callable[[], object], seconds: float) -> list[float]:
    """Each one's median time. They take turns, so that noise hits them all."""
    times: list[list[float]] = [[] for _ in runs]
    end = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for run, samples in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            samples.append(time.perf_counter() - start)
    return [1e3 * statistics.median(samples) for samples in times]
