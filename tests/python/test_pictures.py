"""`tenon run` on pictures, and the classes that it prints."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from small_models import identity

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


@pytest.fixture
def seen(cli, tmp_path):
    """What a model with such an input is given for a picture, or else the error."""

    def run(dtype, shape, *options, name="p.png", status=0):
        (tmp_path / "m.onnx").write_bytes(identity(dtype, shape))
        if not (tmp_path / name).exists():
            Image.fromarray(PIXELS).save(tmp_path / name)
        arguments = ["run", "m.onnx", "--input", name, "--output-dir", ".", *options]
        result = cli(*arguments, status=status, cwd=tmp_path)
        return result.stderr if status else np.load(tmp_path / "y.npy")

    return run


@pytest.fixture
def classify(cli, root):
    def run(labels, *options, status=0):
        demo = root / "demo"
        arguments = [demo / "shapes.onnx", "--input", demo / "picture.png", "--labels", labels]
        return cli("run", *arguments, *options, status=status)

    return run


@pytest.mark.parametrize("name", ["p.png", "p.bmp"])
def test_eight_bit_inputs_take_the_pixels_as_they_are(seen, name):
    assert_array_equal(seen(np.uint8, [1, 20, 30, 3], name=name)[0], PIXELS)
    assert_array_equal(seen(np.int8, [20, 30, 3], name=name), PIXELS.astype(int) - 128)


def test_a_jpeg_is_read(seen, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "p.jpg", subsampling=0)
    expected = np.asarray(Image.open(tmp_path / "p.jpg"), int)
    assert_allclose(seen(np.uint8, [20, 30, 3], name="p.jpg"), expected, atol=3)


@pytest.mark.parametrize(("height", "width"), [(7, 9), (45, 31), (20, 2)])
def test_resizing_agrees_with_pillow(seen, height, width):
    planes = [Image.fromarray(plane.astype(np.float32)) for plane in PIXELS.transpose(2, 0, 1)]
    expected = np.array([p.resize((width, height), Image.Resampling.BILINEAR) for p in planes])
    assert_allclose(seen(np.float32, [1, 3, height, width])[0], expected / 255, atol=1e-5)


def test_free_dimensions_follow_the_picture_or_shape(seen):
    assert seen(np.float32, ["n", 3, "h", "w"]).shape == (1, 3, 20, 30)
    assert seen(np.float32, ["n", 3, "h", "w"], "--shape", "1x3x8x6").shape == (1, 3, 8, 6)


def test_one_channel_is_grey_and_a_fourth_is_opaque(seen):
    grey = np.asarray(Image.fromarray(PIXELS).convert("L"), int)
    assert_allclose(seen(np.uint8, [1, 20, 30])[0], grey, atol=2)
    assert_array_equal(seen(np.uint8, [20, 30, 4])[..., 3], 255)


def test_mean_and_std_apply_per_channel(seen):
    found = seen(np.float32, [1, 20, 30, 3], "--mean", "10,20,30", "--std", 4)
    assert_array_equal(found[0], (PIXELS - np.array([10, 20, 30])) / 4)
    assert "2 values" in seen(np.float32, [1, 20, 30, 3], "--mean", "1,2", status=2)
    assert "positive" in seen(np.float32, [1, 20, 30, 3], "--std", 0, status=2)


@pytest.mark.parametrize("name", ["p.png", "p.bmp", "p.jpg"])
def test_half_a_picture_is_refused(seen, tmp_path, name):
    path = tmp_path / name
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    message = seen(np.uint8, [20, 30, 3], name=name, status=1)
    assert "truncated" in message or "damaged" in message


def test_an_input_that_is_no_picture_is_refused(seen):
    assert "[1, 49]" in seen(np.float32, [1, 49], status=1)


def test_the_demo_sees_a_star_as_onnx_runtime_does(classify, root):
    lines = classify(root / "demo" / "labels.txt", "--top", 2).stdout.splitlines()
    assert len(lines) == 3
    score, index, label = lines[1].split()
    assert label == "star"
    picture = Image.open(root / "demo" / "picture.png").resize((48, 48), Image.Resampling.BILINEAR)
    feed = {"picture": np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 255}
    (expected,) = onnxruntime.InferenceSession(root / "demo" / "shapes.onnx").run(None, feed)
    assert float(score) == pytest.approx(expected[0, int(index)], abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", " \t\n\n"),
        lambda text: text.rstrip(),
        lambda text: "Background\n" + text,
    ],
    ids=["windows", "carriage-returns", "blank-lines", "no-last-newline", "background"],
)
def test_labels_read_the_same_however_they_are_saved(classify, root, tmp_path, change):
    original, changed = root / "demo" / "labels.txt", tmp_path / "labels.txt"
    changed.write_bytes(change(original.read_text()).encode())
    assert classify(changed, "--top", 9).stdout == classify(original, "--top", 9).stdout


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "0 labels"), (b"shape\n" * 8, "8 labels"), ("star\n".encode("utf-16") * 7, "UTF-8")],
)
def test_labels_that_do_not_fit_are_refused(classify, tmp_path, contents, cause):
    (tmp_path / "labels.txt").write_bytes(contents)
    assert cause in classify(tmp_path / "labels.txt", status=1).stderr


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mobilenet_v2_u8.tflite", []),
        ("mobilenet_v2_i8.tflite", ["--mean", 127.5, "--std", 127.5]),
        ("squeezenet_qdq.onnx", ["--mean", "123.7,116.3,103.5", "--std", "58.4,57.1,57.4"]),
    ],
)
def test_imagenet_models_see_the_uniform(cli, shared, name, options):
    picture, labels = (shared / "images" / f for f in ["grace_hopper.bmp", "imagenet_labels.txt"])
    result = cli("run", shared / "models" / name, "--input", picture, "--labels", labels, *options)
    assert "military uniform" in result.stdout
