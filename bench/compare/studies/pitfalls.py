"""Cases in which runtimes are often slow: idle workers, threads on a tiny model, denormal weights,
and quantised networks with narrow channels."""

import argparse
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import tenon

from ..hub import quantise
from ..inputs import Arrays
from . import verdict
from .networks import microseconds, one_node, separable

IMAGE = [1, 3, 96, 96]
THREADS = max(2, len(os.sched_getaffinity(0)))
NOISE = 1.05  # Two latencies this close are equal.
PAUSE_S, PAUSES = 0.1, 10
MOST_IDLE_SHARE = 0.01  # of a core, for each worker


def caller(path: Path, shape: list[int], threads: int = 1) -> Callable[[], Arrays]:
    x = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    return partial(tenon.Session(path, threads=threads).run, [x])


def idle_workers(path: Path) -> Iterator[bool]:
    call = caller(separable(path, IMAGE, 64), IMAGE, THREADS)
    idle_s = 0.0
    for _ in range(PAUSES):
        call()
        start = time.process_time()
        time.sleep(PAUSE_S)
        idle_s += time.process_time() - start
    share = idle_s / (PAUSES * PAUSE_S) / (THREADS - 1)
    yield verdict(share < MOST_IDLE_SHARE, f"between runs, a worker uses {share:.2%} of a core")


def threads_on_tiny_models(path: Path) -> Iterator[bool]:
    for size in 4, 8, 16, 32, 48:
        shape = [1, 3, size, size]
        model = path.with_stem(f"tiny{size}")
        model = one_node(model, shape) if size == 4 else separable(model, shape, 16)
        one, many = caller(model, shape), caller(model, shape, THREADS)
        one_us, many_us = microseconds([one, many])
        same = np.array_equal(one()[0], many()[0])
        text = f"{one_us:.1f} us on 1 thread, {many_us:.1f} us on {THREADS}"
        outputs = "the same outputs" if same else "other outputs"
        yield verdict(same and many_us <= NOISE * one_us, f"{size}x{size}: {text}, {outputs}")


def denormal_weights(path: Path) -> Iterator[bool]:
    models = separable(path, IMAGE, 32), separable(path.with_stem("small"), IMAGE, 32, 1e-40)
    ordinary, denormal = microseconds([caller(model, IMAGE) for model in models])
    text = f"weights near 1e-40: {denormal:.0f} us, against {ordinary:.0f} us"
    yield verdict(denormal <= NOISE * ordinary, text)


def quantised_networks(path: Path) -> Iterator[bool]:
    logging.disable()  # The quantiser gives advice.
    for channels in 3, 4, 8, 12, 16, 32, 64:
        source = separable(path.with_stem(f"float{channels}"), IMAGE, channels)
        models = {"float32": source}
        for codes in "int8", "uint8":
            models[codes] = source.with_stem(f"{codes}_{channels}")
            quantise(source, None, models[codes], signed=codes == "int8")
        times = microseconds([caller(model, IMAGE) for model in models.values()])
        text = ", ".join(f"{name} {us:.0f} us" for name, us in zip(models, times, strict=True))
        yield verdict(max(times) <= NOISE * times[0], f"{channels} channels: {text}")


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    verdicts: list[bool] = []
    for case in idle_workers, threads_on_tiny_models, denormal_weights, quantised_networks:
        with tempfile.TemporaryDirectory() as folder:
            verdicts += case(Path(folder, "model.onnx"))
    return int(not all(verdicts))
