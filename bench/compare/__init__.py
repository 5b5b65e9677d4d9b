"""Times Tenon beside LiteRT, ONNX Runtime, OpenVINO, MNN and ncnn, after checking every answer."""

import os
import sys

# Every process of the comparison imports this package before numpy or any runtime.
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's own pool would spin beside the runtimes.
# ONNX Runtime and OpenVINO report usage to their makers unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
