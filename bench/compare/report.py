"""Results as lines of text, and as a Markdown table."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .measure import Outcomes
from .models import Model
from .runtimes import OWN_RUNTIMES, RUNTIMES

LONGEST_PROBLEM = 300


@dataclass
class Result:
    model: Model
    outcomes: Outcomes

    @property
    def problem(self) -> str:
        return self.outcomes["tenon"].problem

    def ms(self, runtime: str) -> float | None:
        return self.outcomes[runtime].ms if runtime in self.outcomes else None

    def fastest_rival(self) -> str | None:
        timed = {name: ms for name in self.outcomes if name != "tenon" and (ms := self.ms(name))}
        return min(timed, key=timed.__getitem__, default=None)

    def leads(self) -> tuple[float | None, float | None]:
        """Tenon's speed over the format's own runtime's, and over the fastest right rival's."""
        ours = self.ms("tenon")
        own = next(filter(None, map(self.ms, OWN_RUNTIMES)), None)
        fastest = self.ms(self.fastest_rival() or "")
        return own / ours if own and ours else None, fastest / ours if fastest and ours else None


def times(lead: float | None) -> str:
    return f"{lead:.2f}x" if lead else "-"


def milliseconds(ms: float | None) -> str:
    return "-" if ms is None else f"{ms:.0f}" if ms >= 99.95 else f"{ms:#.3g}"


def line(result: Result) -> str:
    name, ours = f"{result.model.name:24}", result.outcomes["tenon"]
    if ours.problem:
        return f"{name} FAIL {ours.problem[:LONGEST_PROBLEM]}"
    if ours.ms is None:
        return f"{name} ok   {ours.error_over_bound:.2f} of the bound"
    own, fastest = map(times, result.leads())
    cells = "  ".join(
        f"{runtime} {milliseconds(result.ms(runtime))}" for runtime in result.outcomes
    )
    return f"{name} {own:>6} own {fastest:>6} fastest   ms: {cells}"


def summary(results: list[Result]) -> list[str]:
    """Each timed group's geometric mean leads, and the count of failures."""
    lines = []
    for group in dict.fromkeys(result.model.group for result in results):
        leads = [result.leads() for result in results if result.model.group == group]
        own, fastest = (list(filter(None, column)) for column in zip(*leads, strict=True))
        if own:
            lines.append(
                f"{group}: {times(geometric_mean(own))} own, "
                f"{times(geometric_mean(fastest))} fastest, worst {times(min(fastest))} "
                f"({len(fastest)} of {len(leads)} timed)"
            )
    failed = sum(bool(result.problem) for result in results)
    return [*lines, f"{len(results) - failed} passed, {failed} failed"]


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def escaped(text: str) -> str:
    return re.sub(r"[\\|`*<\[]", r"\\\g<0>", " ".join(text.split()))


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    alignment = ["---"] + ["---:"] * (len(header) - 1)
    return [f"| {' | '.join(row)} |" for row in [header, alignment, *rows]]


def markdown(results: list[Result], threads: int) -> str:
    runtimes = [name for name in RUNTIMES if any(name in result.outcomes for result in results)]
    header = ["model", *runtimes, "lead over own", "lead over fastest"]
    rows = []
    for result in results:
        latencies = (milliseconds(result.ms(runtime)) for runtime in runtimes)
        rows.append([escaped(result.model.name), *latencies, *map(times, result.leads())])
    return "\n".join(
        [
            f"{cpu_name()}, {threads} thread{'s' * (threads > 1)}. Median latency in ms; "
            "a dash means that the runtime was not entered, failed or gave wrong answers.",
            "",
            *table(header, rows),
            "",
            *(f"- {escaped(text)}" for text in summary(results)),
        ]
    )
