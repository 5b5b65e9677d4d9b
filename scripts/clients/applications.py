"""Runs three applications on ONNX Runtime, and unchanged after tenon.compat.install().

It needs `pip install onnxruntime magika==1.0.3 rapidocr==3.10.0 silero-vad==6.3`.
"""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from timing import median_ms

import tenon.compat

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
ROOT = Path(__file__).resolve().parents[2]
SCORE_BOUND = 1e-3

# What must be equal, and the scores, which must be close.
Answer = tuple[object, list[float]]
Run = Callable[[], Answer]


def classify_files(magika: Any) -> Run:
    classifier = magika.Magika()
    names = ["README.md", "CMakeLists.txt", "pyproject.toml", "demo/picture.png", "demo/train.py"]
    contents = [(ROOT / name).read_bytes() for name in names]

    def run() -> Answer:
        results = [classifier.identify_bytes(content) for content in contents]
        return [str(result.output.label) for result in results], [r.score for r in results]

    return run


def read_text(rapidocr: Any) -> Run:
    reader = rapidocr.RapidOCR(params={"Global.log_level": "error"})
    page = Image.new("RGB", (640, 320), "white")
    lines = "A tenon fits its mortise\nInvoice 20417, due 3 March\nTotal: 1,284.50"
    ImageDraw.Draw(page).text((30, 30), lines, "black", ImageFont.load_default(40), spacing=40)

    def run() -> Answer:
        result = reader(np.asarray(page))
        return (result.txts, result.boxes.tolist()), list(result.scores)

    return run


def vowels() -> Any:
    """Four seconds at 16 kHz: a voice's harmonics under two gliding formants, with pauses."""
    time = np.arange(64000) / 16000
    pitch = 120 + 25 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / 16000
    formants = (
        550 + 250 * np.sin(2 * np.pi * 2.7 * time),
        1500 + 600 * np.cos(2 * np.pi * 1.9 * time),
    )
    sound = sum(
        np.sin(n * phase) / (1 + ((n * pitch - formant) / 90) ** 2)
        for n in range(1, 30)
        for formant in formants
    )
    return (0.15 * sound * np.abs(np.sin(2 * np.pi * 2 * time)) * (time % 2 < 1.3)).astype("f4")


def find_speech(silero_vad: Any) -> Run:
    model = silero_vad.load_silero_vad(onnx=True)
    audio = importlib.import_module("torch").from_numpy(vowels())

    def run() -> Answer:
        spans = silero_vad.get_speech_timestamps(audio, model)
        return spans, model.audio_forward(audio, 16000)[0].tolist()

    return run


APPLICATIONS = {"magika": classify_files, "rapidocr": read_text, "silero_vad": find_speech}


def start(name: str) -> Run:
    """Imports the application afresh, so that it finds whichever `onnxruntime` is there now."""
    for module in [module for module in sys.modules if module.partition(".")[0] == name]:
        del sys.modules[module]
    run = APPLICATIONS[name](importlib.import_module(name))
    run()  # some load their models only now
    return run


def main() -> int:
    names = sys.argv[1:] or list(APPLICATIONS)
    originals = [start(name) for name in names]
    tenon.compat.install()
    failed = 0
    for name, original in zip(names, originals, strict=True):
        replaced = start(name)
        (found, scores), (expected, expected_scores) = replaced(), original()
        gap = float(np.abs(np.subtract(scores, expected_scores)).max())
        failed += found != expected or not gap <= SCORE_BOUND
        # Not in turns, because ONNX Runtime's idle threads spin after each run.
        (ours,), (theirs,) = (median_ms(run, seconds=0.5) for run in (replaced, original))
        print(
            f"{name:11} {'same' if found == expected else 'DIFFERENT'}, scores within {gap:.0e}; "
            f"{ours:.1f} ms, and {theirs:.1f} on ONNX Runtime"
        )
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
