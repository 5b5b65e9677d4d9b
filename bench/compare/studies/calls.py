"""What a call costs, from C++ and from Python: the latency of a model of one tiny node."""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tenon

from . import verdict
from .networks import microseconds, one_node

SHAPE = [1, 4]
WANTED_CPP_US, WANTED_PYTHON_US = 1, 3


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    x = np.ones(SHAPE, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = one_node(Path(folder, "model.onnx"), SHAPE)
        command = [sys.executable, "-m", "tenon", "bench", str(path), "--seconds", "0.2", "--json"]
        cpp_us = 1e3 * json.loads(subprocess.check_output(command))["median_ms"]
        run = tenon.Session(path).run
        list_us, dict_us = microseconds([partial(run, [x]), partial(run, {"x": x})])
    verdicts = [
        verdict(cpp_us < WANTED_CPP_US, f"C++: {cpp_us:.2f} us"),
        verdict(list_us < WANTED_PYTHON_US, f"Python, with a list: {list_us:.2f} us"),
        verdict(dict_us < WANTED_PYTHON_US, f"Python, with a dict: {dict_us:.2f} us"),
    ]
    return int(not all(verdicts))
