"""Times Tenon beside LiteRT, ONNX Runtime, OpenVINO, MNN and ncnn, through their Python APIs.

A runtime is timed only if its answers on six seeded inputs are close to those of the format's own
runtime. "own" is Tenon's lead over that runtime, and "fastest" its lead over the best rival.
Downloads and conversions are kept in ~/.cache/tenon-compare, or in TENON_COMPARE_CACHE.

These first arguments choose another study, with a --help of its own:
  footprint  time to first result, and memory
  shapes     a new input size on every call
  calls      the cost of a call from C++ and from Python
  pitfalls   idle workers, tiny models, denormal weights and narrow quantised networks
  page       writes the tables and the chart of docs/performance.md
"""

import argparse
import importlib
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path

from . import report
from .measure import Outcome, check, race
from .models import Model, load_suite, select

STUDIES = ("footprint", "shapes", "calls", "pitfalls", "page")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def named_shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"\d+(x\d+)*", sizes):
        raise argparse.ArgumentTypeError(f"'{sizes}' is not like 1x3x224x224")
    return name, [int(size) for size in sizes.split("x")]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/compare",
        usage="%(prog)s MODEL... [options]\n       %(prog)s --suite FILE [GROUP...] [options]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="MODEL",
        help=".tflite and .onnx files; in a suite, models, groups, 'tflite', 'onnx' or 'hub'",
    )
    add("--suite", type=Path, metavar="FILE", help="a table like bench/compare/suite.toml")
    add("--no-hub", action="store_true", help="leave out a suite's models that need a download")
    add("--threads", type=positive, default=1, metavar="N", help="for every runtime; 1 by default")
    add(
        "--shape",
        type=named_shape,
        action="append",
        default=[],
        metavar="[NAME=]1x3x224x224",
        help="an input's shape, by name or in order; other free dimensions are 1",
    )
    add("--backends", type=lambda text: text.split(","), metavar="A,B", help="Tenon's backends")
    add("--json", type=Path, metavar="FILE", help="write every figure, and why a rival has none")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--markdown", action="store_true", help="print a table, with the CPU's name")
    mode("--check", action="store_true", help="only check Tenon's answers")
    return parser


def models_from_files(options: argparse.Namespace) -> list[Model]:
    shapes = {name or str(position): shape for position, (name, shape) in enumerate(options.shape)}
    models = []
    for name in options.names:
        file = Path(name).absolute()
        if not file.is_file() or file.suffix.lower() not in (".tflite", ".onnx"):
            raise ValueError(f"{name} is not a .tflite or .onnx file")
        models.append(Model(name, file=file, shapes=shapes))
    return models


def models_from_suite(options: argparse.Namespace) -> list[Model]:
    if options.shape:
        raise ValueError("a suite gives its own shapes")
    models = []
    for model in select(load_suite(options.suite), set(options.names), timing=not options.check):
        if model.file and not model.file.is_file():
            print(f"{model.name:24} skipped: there is no {model.file.resolve()}", file=sys.stderr)
        elif model.file or not options.no_hub:
            models.append(model)
    return models


def main() -> int:
    if sys.argv[1:] and sys.argv[1] in STUDIES:
        study = importlib.import_module(f".studies.{sys.argv[1]}", __package__)
        return int(study.main(sys.argv[2:]))
    parser = make_parser()
    options = parser.parse_intermixed_args()
    try:
        models = models_from_suite(options) if options.suite else models_from_files(options)
        if options.json:
            options.json.touch()  # An unwritable path is better found before the timing.
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))
    if not models:
        parser.error("there is no model to compare on")

    measure = check if options.check else race
    results = []
    for model in models:
        try:
            outcomes = measure(model, options.threads, options.backends)
        except Exception as error:  # Each format's library has errors of its own.
            outcomes = {"tenon": Outcome(f"not tried: {' '.join(str(error).split())}")}
        results.append(report.Result(model, outcomes))
        progress = sys.stderr if options.markdown else sys.stdout
        print(report.line(results[-1]), file=progress, flush=True)

    if options.markdown:
        print(report.markdown(results, options.threads))
    else:
        print(*report.summary(results), sep="\n")
    if options.json:
        by_model = {result.model.name: result.outcomes for result in results}
        figures = {"cpu": report.cpu_name(), "threads": options.threads, "models": by_model}
        options.json.write_text(json.dumps(figures, default=asdict, indent=1))
    return int(any(result.problem for result in results))


if __name__ == "__main__":
    sys.exit(main())
