"""Trains the demo's classifier on shapes that it draws itself, and writes the files beside it.

Needs torch, onnxscript and pillow, and under a minute of one core.
"""

import math
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw
from torch import nn

CLASSES = ["circle", "cross", "heart", "ring", "square", "star", "triangle"]
SIDE = 48
PICTURES, HELD_OUT, EPOCHS, BATCH = 12_000, 2_000, 6, 64
FOLDER = Path(__file__).parent


def outline(name: str) -> list[complex]:
    """A shape's corners, within the unit circle."""

    def around(radii: list[float]) -> list[complex]:
        return [r * 1j ** (4 * i / len(radii) - 1) for i, r in enumerate(radii)]

    if name == "cross":
        arm = [0.3 - 0.3j, 0.95 - 0.3j, 0.95 + 0.3j]
        return [corner * 1j**turn for turn in range(4) for corner in arm]
    if name == "heart":
        heights = [(1, 13), (2, -5), (3, -2), (4, -1)]
        return [
            complex(16 * math.sin(t) ** 3, -sum(h * math.cos(n * t) for n, h in heights)) / 17
            for t in np.linspace(0, 2 * math.pi, 48)
        ]
    corners = {"square": [1.0] * 4, "star": [1, 0.42] * 5, "triangle": [1.0] * 3}
    return around(corners.get(name, [0.9] * 48))


def draw(name: str, side: int, rng: np.random.Generator) -> Image.Image:
    """The shape at a random place, size, angle and colour, on a blotchy background."""
    large = 2 * side
    paper, ink = rng.integers(0, 256, (2, 3))
    while np.abs(paper - ink).sum() < 200:
        ink = rng.integers(0, 256, 3)
    blotches = np.clip(paper + rng.normal(0, 18, (4, 4, 3)), 0, 255).astype(np.uint8)
    picture = Image.fromarray(blotches).resize((large, large), Image.Resampling.BILINEAR)

    radius = rng.uniform(0.25, 0.47) * large
    centre = complex(*rng.uniform(radius, large - radius, 2))
    turn = 1j ** rng.uniform(0, 4)
    mask = Image.new("L", picture.size)
    for size, level in [(1, 255), (0.55, 0)] if name == "ring" else [(1, 255)]:
        points = [centre + corner * turn * radius * size for corner in outline(name)]
        ImageDraw.Draw(mask).polygon([(p.real, p.imag) for p in points], level)
    picture.paste(tuple(map(int, ink)), mask=mask)
    return picture.reduce(2)


def data_set(count: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    labels = rng.integers(0, len(CLASSES), count)
    pixels = np.stack([np.asarray(draw(CLASSES[label], SIDE, rng)) for label in labels])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255, torch.from_numpy(labels)


def network() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs, stride in [(3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 48, 2)]:
        conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(
        *layers, nn.AvgPool2d(SIDE // 8), nn.Flatten(), nn.Linear(48, len(CLASSES))
    )


def train(model: nn.Module, pictures: torch.Tensor, labels: torch.Tensor) -> None:
    optimiser = torch.optim.AdamW(model.parameters())
    steps = EPOCHS * math.ceil(len(labels) / BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels)).split(BATCH):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(model(pictures[batch]), labels[batch])
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()


def export(model: nn.Module, example: torch.Tensor, path: Path) -> None:
    torch.onnx.export(
        nn.Sequential(model, nn.Softmax(1)).eval(),
        (example,),
        path,
        input_names=["picture"],
        output_names=["probabilities"],
        external_data=False,
        verbose=False,
    )
    # The exporter notes each node's source file, as a path on the machine that ran it.
    exported = onnx.load(path)
    for node in exported.graph.node:
        del node.metadata_props[:]
    onnx.save(exported, path)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = network()
    train(model, *data_set(PICTURES, rng))

    pictures, labels = data_set(HELD_OUT, rng)
    with torch.no_grad():
        right = int((model.eval()(pictures).argmax(1) == labels).sum())
    print(f"{right} of {HELD_OUT} new pictures are classified right")

    export(model, pictures[:1], FOLDER / "shapes.onnx")
    (FOLDER / "labels.txt").write_text("\n".join(CLASSES) + "\n")
    draw("star", 160, rng).save(FOLDER / "picture.png")


if __name__ == "__main__":
    main()
