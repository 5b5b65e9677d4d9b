"""Puts the figures of `--json` files, one for each thread count, into a page and its chart.

The tables stand between the lines `<!-- summary -->` or `<!-- models -->` and `<!-- end -->`. The
chart is the SVG file of the page's name.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import geometric_mean

from ..measure import Outcome
from ..models import load_suite
from ..report import Result, escaped, milliseconds, table, times
from . import SUITE
from .chart import bar_chart

NAMES = {
    "litert": "LiteRT",
    "ort": "ONNX Runtime",
    "ort-exact": "ONNX Runtime",
    "openvino": "OpenVINO",
    "mnn": "MNN",
    "ncnn": "ncnn",
}

Run = dict[str, Result]  # by model


def read_runs(files: list[Path], suite: Path) -> dict[str, Run]:
    """By a label such as "2 threads", and with only the models that every run timed."""
    models = {model.name: model for model in load_suite(suite)}
    runs: dict[str, Run] = {}
    for position, file in enumerate(files):
        figures = json.loads(file.read_text())
        threads = figures.get("threads", position + 1)
        run = runs.setdefault(f"{threads} thread{'s' * (threads > 1)}", {})
        for name, outcomes in figures.get("models", figures).items():
            run[name] = Result(models[name], {key: Outcome(**o) for key, o in outcomes.items()})
    timed = [n for n in models if all(n in run and run[n].leads()[1] for run in runs.values())]
    return {label: {name: run[name] for name in timed} for label, run in runs.items()}


def leads(run: Run, group: str) -> dict[str, float]:
    return {name: r.leads()[1] or 0 for name, r in run.items() if r.model.group == group}


def summary_table(runs: dict[str, Run], groups: list[str]) -> list[str]:
    header = ["networks", "count", *(x for label in runs for x in (f"mean lead, {label}", "least"))]
    rows = []
    for group in groups:
        columns = [leads(run, group).values() for run in runs.values()]
        figures = (times(of(column)) for column in columns for of in (geometric_mean, min))
        rows.append([escaped(group), str(len(columns[0])), *figures])
    return table(header, rows)


def models_table(runs: dict[str, Run]) -> list[str]:
    def cells(result: Result) -> list[str]:
        rival = NAMES[result.fastest_rival() or ""]
        return [milliseconds(result.ms("tenon")), times(result.leads()[1]), rival]

    header = ["model", *(x for label in runs for x in (f"ms, {label}", "lead", "fastest rival"))]
    names = next(iter(runs.values()))
    return table(
        header, [[escaped(n), *(x for run in runs.values() for x in cells(run[n]))] for n in names]
    )


def with_block(text: str, name: str, lines: list[str]) -> str:
    block = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
    if not block:
        raise SystemExit(f"the page has no '<!-- {name} -->' line with '<!-- end -->' after it")
    return text[: block.start(1)] + "\n".join(["", *lines, "", ""]) + text[block.end(1) :]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("figures", type=Path, nargs="+")
    parser.add_argument("--suite", type=Path, default=SUITE, metavar="FILE")
    options = parser.parse_args(arguments)

    runs = read_runs(options.figures, options.suite)
    groups = list(dict.fromkeys(r.model.group for run in runs.values() for r in run.values()))
    text = with_block(options.page.read_text(), "summary", summary_table(runs, groups))
    options.page.write_text(with_block(text, "models", models_table(runs)))
    sections = {group: [leads(run, group) for run in runs.values()] for group in groups}
    chart = bar_chart("Tenon's speed over the fastest rival's", list(runs), sections)
    options.page.with_suffix(".svg").write_text(chart)
    return 0
