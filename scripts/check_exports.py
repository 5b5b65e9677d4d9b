"""Checks Tenon against ONNX Runtime on transformers that it exports from Hugging Face.

Run it where `tenon` and `onnxruntime` are installed: `python scripts/check_exports.py [NAME...]`.
The first run installs the exporter in an environment of its own, and downloads and exports each
model. All of that, about 10 GB, is kept in ~/.cache/tenon-exports.
"""

import argparse
import os
import subprocess
import sys
import venv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CACHE = Path.home() / ".cache" / "tenon-exports"
EXPORTER = ["optimum-onnx==0.1.0", "torch==2.8.0", "torchvision==0.23.0", "timm", "onnxruntime"]
TOKENS = 32
TOLERANCE = 1e-4  # of an output's spread
FAST_OPERATORS = {"conv", "matmul", "normalize", "softmax"}

Feed = dict[str, NDArray[Any]]


class Pair:
    """One file in both runtimes."""

    def __init__(self, path: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        import tenon

        self.path = path
        self.tenon = tenon.Session(path)
        self.oracle = onnxruntime.InferenceSession(path)
        self.worst = 0.0
        self.planned: dict[tuple[str, str], int] = {}

    def run(self, feed: Feed, oracle_feed: Feed | None = None) -> tuple[Feed, Feed]:
        """Gives Tenon's outputs and the oracle's, and notes how far apart they are."""
        names = [output.name for output in self.tenon.outputs]
        ours = dict(zip(names, self.tenon.run(feed), strict=True))
        theirs = dict(zip(names, self.oracle.run(names, oracle_feed or feed), strict=True))
        for name in names:
            if ours[name].shape != theirs[name].shape:
                raise SystemExit(f"{self.path}: {name} has the wrong shape {ours[name].shape}")
            error = np.abs(ours[name] - theirs[name]).max() / np.ptp(theirs[name])
            self.worst = float(np.maximum(self.worst, error))
        self.planned = {}
        for node in self.tenon.prepare([feed[item.name].shape for item in self.tenon.inputs]).nodes:
            if node.op in FAST_OPERATORS:
                key = (node.op, node.backend)
                self.planned[key] = self.planned.get(key, 0) + 1
        return ours, theirs

    def report(self) -> bool:
        fast = {op for op, _ in self.planned} >= {"matmul", "normalize"} and all(
            backend != "reference" for _, backend in self.planned
        )
        passed = fast and self.worst <= TOLERANCE
        counts = ", ".join(f"{n} {op} on {on}" for (op, on), n in sorted(self.planned.items()))
        name = f"{self.path.parent.name}/{self.path.name}"
        print(f"{'ok  ' if passed else 'FAIL'} {name}: error {self.worst:.1e}; {counts}")
        return passed


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def check_classifier(folder: Path) -> list[Pair]:
    model = Pair(folder / "model.onnx")
    model.run({"pixel_values": noise(2, 3, 224, 224)})
    return [model]


def check_detector(folder: Path) -> list[Pair]:
    model = Pair(folder / "model.onnx")
    feed: Feed = {"pixel_values": noise(1, 3, 416, 544)}
    if len(model.tenon.inputs) > 1:
        feed["pixel_mask"] = np.ones((1, 64, 64), np.int64)
    model.run(feed)
    return [model]


def generate(model: Pair, prompt: list[int], caches: tuple[Feed, Feed]) -> None:
    """Decodes greedily. Each runtime keeps its own key-value cache, and both must agree."""
    tokens, length = prompt, len(prompt)
    wanted = {item.name for item in model.tenon.inputs}
    for _ in range(TOKENS):
        step: Feed = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, length), np.int64),
            "position_ids": np.arange(length - len(tokens), length)[None],
        }
        feeds = [{k: v for k, v in (step | cache).items() if k in wanted} for cache in caches]
        results = model.run(*feeds)
        ours, theirs = (int(outputs["logits"][0, -1].argmax()) for outputs in results)
        if ours != theirs:
            raise SystemExit(f"{model.path}: token {length} is {ours}, and should be {theirs}")
        for cache, outputs in zip(caches, results, strict=True):
            cache.update(as_past(outputs))
        tokens, length = [ours], length + 1


def as_past(outputs: Feed) -> Feed:
    return {name.replace("present", "past_key_values"): x for name, x in outputs.items()}


def check_language_model(folder: Path) -> list[Pair]:
    model = Pair(folder / "model.onnx")
    empty: Feed = {
        item.name: np.zeros((1, item.shape[1], 0, item.shape[3]), np.float32)
        for item in model.tenon.inputs
        if item.name.startswith("past") and item.shape
    }
    generate(model, [464, 2068, 7586, 21831], (empty, dict(empty)))
    return [model]


def check_speech_model(folder: Path) -> list[Pair]:
    encoder, first, later = (
        Pair(folder / f"{part}_model.onnx") for part in ("encoder", "decoder", "decoder_with_past")
    )
    heard = encoder.run({"input_features": noise(1, 80, 3000)})
    start = np.array([[50258, 50259, 50359]])
    ours, theirs = first.run(
        *({"input_ids": start, "encoder_hidden_states": h["last_hidden_state"]} for h in heard)
    )
    generate(later, [50363], (as_past(ours), as_past(theirs)))
    return [encoder, first, later]


@dataclass
class Export:
    repository: str
    task: str
    check: Callable[[Path], list[Pair]]

    def folder(self) -> Path:
        target = CACHE / self.repository.split("/")[1]
        if not target.exists():
            partial = target.with_name(target.name + ".partial")
            options = ["--model", self.repository, "--task", self.task]
            subprocess.run([exporter(), "export", "onnx", *options, partial], check=True)
            partial.rename(target)
        return target


EXPORTS = {
    "vit": Export("google/vit-base-patch16-224", "image-classification", check_classifier),
    "gpt2": Export("distilbert/distilgpt2", "text-generation-with-past", check_language_model),
    "whisper": Export(
        "openai/whisper-tiny", "automatic-speech-recognition-with-past", check_speech_model
    ),
    "detr": Export("facebook/detr-resnet-50", "object-detection", check_detector),
}


def exporter() -> Path:
    programs = CACHE / "environment" / "bin"
    if not (programs / "optimum-cli").exists():
        print(f"Installing the exporter in {programs.parent}", flush=True)
        venv.create(programs.parent, with_pip=True)
        subprocess.run([programs / "pip", "install", "-q", "--no-compile", *EXPORTER], check=True)
    return programs / "optimum-cli"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(EXPORTS)}")
    names = parser.parse_args().names or list(EXPORTS)
    if unknown := set(names) - set(EXPORTS):
        parser.error(f"there is no model {', '.join(unknown)}")
    exports = [(EXPORTS[name], EXPORTS[name].folder()) for name in names]
    results = [pair.report() for export, folder in exports for pair in export.check(folder)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
