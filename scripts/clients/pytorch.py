"""Runs MobileNet v2 and ResNet-18 through PyTorch's NNAPI back end, and compares with PyTorch.

It needs `pip install torch==2.15.0 timm`; later releases have no NNAPI back end.
"""

import ctypes
import sys

import timm
import torch
from timing import median_ms
from torch.backends._nnapi.prepare import convert_model_to_nnapi

import tenon

# Of the spread of PyTorch's scores.
BOUND = 1e-4


def check(name: str, channels_last: bool) -> bool:
    torch.manual_seed(0)
    network = timm.create_model(name, pretrained=True).eval()
    for module in network.modules():
        if hasattr(module, "inplace"):
            module.inplace = False
    x = torch.randn(1, 3, 224, 224)
    if channels_last:
        x = x.contiguous(memory_format=torch.channels_last)
        x.nnapi_nhwc = True
    converted = convert_model_to_nnapi(torch.jit.trace(torch.fx.symbolic_trace(network), x), x)

    expected = network(x)
    error = float((converted(x) - expected).abs().max() / expected.std())
    ours, theirs = median_ms(lambda: converted(x), lambda: network(x), seconds=0.5)
    print(
        f"{name:16} {'NHWC' if channels_last else 'NCHW'}  error {error:.1e}  "
        f"{ours:.1f} ms, and {theirs:.1f} in PyTorch"
    )
    return error <= BOUND


def main() -> int:
    # PyTorch opens the library by its bare name, which finds one that is loaded already.
    ctypes.CDLL(tenon.library_path("neuralnetworks"))
    with torch.no_grad():
        passed = [
            check(name, channels_last)
            for name in ("mobilenetv2_100", "resnet18")
            for channels_last in (False, True)
        ]
    print(f"{sum(passed)} passed, {passed.count(False)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
