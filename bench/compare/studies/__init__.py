"""Measurements besides latency at one shape. Each module's main() gives the exit status."""

import argparse
from pathlib import Path

from ..models import Model, load_suite, select

SUITE = Path(__file__).parent.parent / "suite.toml"


def suite_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="MODEL", help="models or groups; all if none")
    parser.add_argument("--suite", type=Path, default=SUITE, metavar="FILE")
    parser.add_argument("--threads", type=int, default=1, metavar="N")
    return parser


def present_models(options: argparse.Namespace) -> list[Model]:
    models = select(load_suite(options.suite), set(options.names), timing=True)
    return [model for model in models if not model.file or model.file.is_file()]


def verdict(holds: bool, text: str) -> bool:
    print(f"{'ok  ' if holds else 'MISS'} {text}", flush=True)
    return holds
