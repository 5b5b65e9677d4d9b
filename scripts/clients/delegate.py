"""Times .tflite files on one thread: through the delegate in LiteRT, and on Tenon alone."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from timing import median_ms

import tenon


def compare(path: Path, report: Path, seconds: float) -> None:
    delegate = load_delegate(tenon.library_path("tflite_delegate"), {"report": report})
    interpreter = Interpreter(
        str(path),
        experimental_delegates=[delegate],
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    rng = np.random.default_rng(0)
    arrays = [rng.uniform(0, 2, entry["shape"]).astype(entry["dtype"]) for entry in inputs]

    def through_litert() -> object:
        for entry, array in zip(inputs, arrays, strict=True):
            interpreter.set_tensor(entry["index"], array)
        interpreter.invoke()
        return [interpreter.get_tensor(entry["index"]) for entry in outputs]

    session = tenon.Session(path, threads=1)
    delegated, own = median_ms(through_litert, lambda: session.run(arrays), seconds=seconds)
    taken = report.read_text().partition("\n")[0]
    print(f"{path.stem:32} {delegated:9.3f} ms, {delegated / own:.3f} of Tenon's own; {taken}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=1, help="to spend on each model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in options.models:
            compare(path, Path(folder) / "report.txt", options.seconds)


if __name__ == "__main__":
    main()
