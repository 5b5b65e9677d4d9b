"""Runs NNAPI's conformance vectors through the libneuralnetworks.so of the `tenon` package.

It exits with 1 if any answer is wrong, and otherwise with 0 even if some cases are refused.
"""

import argparse
import gzip
import json
import sys
from collections import Counter
from ctypes import c_uint64

import nnapi
import numpy as np

# The operations at the heart of image networks, which each backend is meant to claim.
CORE = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "GROUPED_CONV_2D", "TRANSPOSE_CONV_2D", "FULLY_CONNECTED"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D", "ADD", "SUB", "MUL", "DIV"),
    *("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
}
CORE_TYPES = {"TENSOR_FLOAT32", "TENSOR_QUANT8_ASYMM", "TENSOR_QUANT8_ASYMM_SIGNED"}
SHORT_LOOP_TIMEOUT_NS = 10**7


class Unclaimed(Exception):
    """The device does not support every operation, or the library refuses the model itself."""


def is_core(case):
    """Whether it tests a core operation in float32 or 8 bits. Extra ADDs only feed the others."""
    operations = case["operations"]
    tested = [op for op in operations if op["type"] != "ADD"] or operations
    return not case.get("expect_failure") and (
        tested[-1]["type"] in CORE
        and case["operands"][tested[-1]["outputs"][0]]["type"] in CORE_TYPES
    )


def tolerance(case, operand, expected):
    if expected.dtype.kind != "f":
        return ("QUANT" in operand["type"]) * (3 if "mobilenet" in case["name"] else 1)
    if case.get("relaxed") or expected.dtype == np.float16:
        return 5 * 2.0**-10 * (1 + np.abs(expected, dtype=np.float64))
    return 1e-5 + 5 * 2.0**-23 * np.abs(expected, dtype=np.float64)


def fault_in(case, operand, shape, got):
    """What is wrong with an output, or None."""
    if operand.get("ignored"):
        return None
    if shape != operand["dims"]:
        return f"has shape {shape}, not {operand['dims']}"
    if (expected := nnapi.data_of(operand)) is None:
        return None
    with np.errstate(invalid="ignore"):
        gap = np.abs(got.astype(np.float64) - expected)
    wrong = np.flatnonzero((got != expected) & ~(gap <= tolerance(case, operand, expected)))
    if not wrong.size:
        return None
    return (
        f"has {wrong.size} wrong: element {wrong[0]} is {got[wrong[0]]}, not {expected[wrong[0]]}"
    )


def room_for(operand):
    """Filled with ones, so that what is not written shows. An empty output gets one element."""
    expected = nnapi.data_of(operand)
    dtype = np.dtype(nnapi.OPERAND_TYPES[operand["type"]])
    size = dtype.itemsize if expected is None else expected.nbytes
    return np.full(size, 255, np.uint8).view("uint8" if dtype.kind == "b" else dtype)


def claimed_model(objects, case, device):
    try:
        model = objects.model(case)
    except nnapi.Refusal as refusal:
        raise Unclaimed from refusal
    if not all(nnapi.supported_operations(model, len(case["operations"]), device)):
        raise Unclaimed
    return model


def run(case, device):
    """Gives what is wrong with the answer, or None."""
    inputs = [nnapi.data_of(case["operands"][index]) for index in case["inputs"]]
    operands = [case["operands"][index] for index in case["outputs"]]
    outputs = [room_for(operand) for operand in operands]
    with nnapi.Objects() as objects:
        model = claimed_model(objects, case, device) if device else objects.model(case)
        execution = objects.execution(objects.compilation(model, device), inputs, outputs)
        if case.get("expect_failure"):
            nnapi.call("Execution_setLoopTimeout", execution, c_uint64(SHORT_LOOP_TIMEOUT_NS))
        nnapi.call("Execution_compute", execution)
        if case.get("expect_failure"):
            return "it ran, but must be refused"
        for index, (operand, got) in enumerate(zip(operands, outputs, strict=True)):
            if fault := fault_in(case, operand, nnapi.output_shape(execution, index), got):
                return f"output {index} {fault}"
    return None


def judge(case, device):
    """Gives the outcome, and for a failure its cause."""
    try:
        fault = run(case, device)
    except Unclaimed:
        return "unclaimed", None
    except nnapi.Refusal as refusal:
        return ("passed", None) if case.get("expect_failure") else ("refused", refusal)
    return ("wrong" if fault else "passed"), fault


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="one case a line, as JSON, and perhaps gzipped")
    parser.add_argument("--backend", help="run only what this device claims, and only on it")
    parser.add_argument("--only", default="", help="run only the cases with this in their names")
    options = parser.parse_args()
    devices = nnapi.devices() if options.backend else {None: None}
    if options.backend not in devices:
        parser.error(f"there is no device {options.backend}, only {', '.join(devices)}")

    outcomes, core = Counter(), Counter()
    with (gzip.open if options.file.endswith(".gz") else open)(options.file, "rb") as lines:
        for case in map(json.loads, lines):
            if options.only not in case["name"]:
                continue
            outcome, cause = judge(case, devices[options.backend])
            outcomes[outcome] += 1
            core[outcome] += is_core(case)
            if cause:
                print(f"{outcome}: {case['name']}: {cause}", flush=True)

    if options.backend:
        print(
            f"{options.backend} leaves {outcomes['unclaimed']} cases, and claims "
            f"{core.total() - core['unclaimed']} of the {core.total()} float32 and 8-bit ones of "
            "convolution, pooling, fully connected, resize and arithmetic"
        )
    print(f"{outcomes['refused']} refused, {outcomes['wrong']} wrong")
    print(f"{outcomes['passed']} passed, {outcomes['refused'] + outcomes['wrong']} failed")
    return 1 if outcomes["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
