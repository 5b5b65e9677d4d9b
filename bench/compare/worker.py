"""A runtime in a process of its own, stopped while it waits, so that it cannot slow another."""

import ctypes
import importlib
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar, cast

from .inputs import Arrays
from .runtimes import RUNTIMES, Job

PATIENCE_S = 300
PR_SET_PDEATHSIG = 1

P = ParamSpec("P")
T = TypeVar("T")


class Failed(Exception):
    """The runtime refused the model, crashed or hung."""


def resident_mib() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


class Subject:
    """The worker's side."""

    def __init__(self, runtime: str) -> None:
        self.runtime = RUNTIMES[runtime]

    def convert(self, job: Job) -> None:
        assert self.runtime.convert
        self.runtime.convert(job)

    def load(self, job: Job) -> None:
        importlib.import_module(self.runtime.module)
        self.resident_before = resident_mib()
        start = time.perf_counter()
        self.run = self.runtime.load(job)
        self.load_s = time.perf_counter() - start

    def answers(self, samples: list[Arrays]) -> list[Arrays]:
        start = time.perf_counter()
        first = self.run(samples[0])
        self.first_result_s = self.load_s + time.perf_counter() - start
        self.samples = samples
        return [first] + [self.run(sample) for sample in samples[1:]]

    def burst(self, seconds: float) -> float:
        """The median latency in ms, after one run that refills the caches. Inputs alternate."""
        self.run(self.samples[0])
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < 2 or time.perf_counter() < end:
            sample = self.samples[(len(times) + 1) % 2]
            start = time.perf_counter()
            self.run(sample)
            times.append(time.perf_counter() - start)
        return 1e3 * statistics.median(times)

    def footprint(self) -> tuple[float, float]:
        """The ms from the start of loading to the first result, and the MiB gained since."""
        return 1e3 * self.first_result_s, resident_mib() - self.resident_before


def serve(pipe: Connection, runtime: str) -> None:
    # A stopped worker cannot notice that its caller died.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if runtime != "tenon":
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
    subject = Subject(runtime)
    while True:
        method, arguments, keywords = pipe.recv()
        try:
            pipe.send((True, method(subject, *arguments, **keywords)))
        except Exception as error:
            pipe.send((False, f"{type(error).__name__}: {error}"))


class Worker:
    """The caller's side. Use it in a `with` statement."""

    def __init__(self, runtime: str) -> None:
        self.runtime = runtime
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, runtime), daemon=True)
        self.process.start()
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.join()

    def answers(self, job: Job, samples: list[Arrays]) -> list[Arrays]:
        """Loads the model, and runs it on each sample."""
        if RUNTIMES[self.runtime].convert:
            with Worker(self.runtime) as converter:
                converter.call(Subject.convert, job)
        self.call(Subject.load, job)
        return self.call(Subject.answers, samples)

    def call(
        self, method: Callable[Concatenate[Subject, P], T], *arguments: P.args, **keywords: P.kwargs
    ) -> T:
        assert self.process.pid
        try:
            os.kill(self.process.pid, signal.SIGCONT)
            self.pipe.send((method, arguments, keywords))
            if not self.pipe.poll(PATIENCE_S):
                self.process.kill()
                raise Failed(f"no answer in {PATIENCE_S} s")
            succeeded, value = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            raise Failed(f"crashed with status {self.process.exitcode}") from None
        os.kill(self.process.pid, signal.SIGSTOP)
        if not succeeded:
            raise Failed(" ".join(value.split()))
        return cast(T, value)
