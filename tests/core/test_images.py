"""resize, rgb and nms against Pillow, OpenCV and torchvision themselves."""

import numpy as np
import pytest

import reaxis
from harness.arrays import assert_same

pytestmark = pytest.mark.conda

METHODS = ["nearest", "linear", "cubic", "lanczos", "area"]


def sizes(seed, count=40):
    """Heights and widths before and after: ordinary ones, single pixels and extreme proportions."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        extents = [int(rng.integers(1, rng.choice([2, 8, 70, 70, 400]))) for _ in range(4)]
        yield rng, tuple(extents[:2]), tuple(extents[2:])
    yield from ((rng, *pair) for pair in [((3000, 2), (5, 90)), ((2, 5000), (300, 3))])
    yield from ((rng, *pair) for pair in [((90, 120), (30, 60)), ((31, 17), (62, 68))])


def pixels(rng, shape):
    """Noise, with flat black and white so that cubic and Lanczos overshoot."""
    return rng.normal(128, 150, shape).clip(0, 255).astype(np.uint8)


def in_pillow(x, size, method):
    from PIL import Image

    names = {"linear": "BILINEAR", "cubic": "BICUBIC", "area": "BOX"}
    resample = Image.Resampling[names.get(method, method.upper())]
    planes = [Image.fromarray(x[..., c]).resize(size[::-1], resample) for c in range(x.shape[2])]
    return np.stack(planes, axis=-1)


def in_opencv(x, size, method):
    import cv2

    flag = getattr(cv2, f"INTER_{method.upper().replace('LANCZOS', 'LANCZOS4')}")
    return cv2.resize(x, size[::-1], interpolation=flag).reshape(*size, -1)


@pytest.mark.parametrize("method", METHODS)
def test_bytes_are_pillows_in_any_layout(client, method):
    for rng, before, after in sizes(1):
        x = pixels(rng, (*before, rng.choice([1, 2, 3, 3, 4, 19])))
        wanted = in_pillow(x, after, method)
        step = f"resize({list(after)}, method={method}"
        assert_same(client.apply(x, f"{step})"), wanted)
        planar = np.stack([x.transpose(2, 0, 1)] * 2)
        assert_same(
            client.apply(planar, f"{step}, axes=[2,3]) | slice(1) | permute(1,2,0)"), wanted
        )


@pytest.mark.parametrize("method", METHODS)
def test_floats_are_pillows(client, method):
    for rng, before, after in sizes(2):
        x = rng.random((*before, 2), np.float32)
        resized = client.apply(x, f"resize({list(after)}, method={method})")
        np.testing.assert_allclose(resized, in_pillow(x, after, method), 0, 1e-5, strict=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("uint8", 1), ("uint16", 1), ("float32", 1e-4)])
def test_opencvs_pixels(client, method, dtype, tolerance):
    for rng, before, after in sizes(3):
        x = pixels(rng, (*before, rng.choice([1, 3, 4]))).astype(dtype)
        x = x / 255 if dtype == "float32" else x
        resized = client.apply(x, f"resize({list(after)}, method={method}, like=opencv)")
        assert resized.dtype == dtype
        np.testing.assert_allclose(
            resized.astype(float),
            in_opencv(x, after, method),
            rtol=0,
            atol=0 if method == "nearest" else tolerance,
            err_msg=f"{x.shape} to {after}",
        )


@pytest.mark.parametrize(
    ("mode", "before", "after"),
    [
        ("linear", [50], [121]),
        ("bilinear", [33, 65], [100, 17]),
        ("bicubic", [33, 65], [100, 17]),
        ("trilinear", [9, 20, 31], [14, 7, 64]),
    ],
)
def test_floats_are_pytorchs(client, mode, before, after):
    import torch

    x = np.random.default_rng(4).random((2, 3, *before), np.float32)
    wanted = torch.nn.functional.interpolate(torch.from_numpy(x), after, mode=mode)
    chain = f"resize({after}, axes={list(range(2, x.ndim))}, mode={mode}, like=opencv)"
    np.testing.assert_allclose(client.apply(x, chain), wanted, 0, 1e-4, strict=True)


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "int16", "uint32", "int64", "uint64", "float16", "float64"]
)
def test_the_dtype_stays_and_is_rounded_once(client, dtype):
    x = np.random.default_rng(5).integers(0, 2 if dtype == "bool" else 100, (13, 11)).astype(dtype)
    resized = client.apply(x, "resize([20,7])")
    assert resized.dtype == dtype
    exact = client.apply(x.astype(np.float64), "resize([20,7])")
    assert np.abs(resized - exact).max() <= (0.0313 if "float" in dtype else 0.5001)


def test_proportions_are_torchvisions_and_yolos(client):
    import torch
    from torchvision.transforms.v2 import functional

    for _, (height, width), (goal, _) in sizes(6):
        x = np.zeros((height, width), np.uint8)
        wanted = functional.resize(torch.empty(1, height, width, device="meta"), [goal]).shape[1:]
        assert client.describe(x, f"resize(shortest={goal})").outputs["result"].shape == wanted
        ratio = min(goal / height, goal / width)
        wanted = max(round(height * ratio), 1), max(round(width * ratio), 1)
        assert client.describe(x, f"resize(longest={goal})").outputs["result"].shape == wanted


def test_what_surrounds_a_resize_shares_its_work(client, cli, tmp_path):
    photo = reaxis.TensorSpec("uint8", (1080, 1920, 3))
    whole = client.describe(photo, "resize([2160,3840])")
    assert client.describe(photo, "resize([2160,3840]) | crop([216,384])").work < whole.work / 50
    chain = "resize([640,640]) | pad(multiple=96) | cast(float32) | div(255) | permute(2,0,1)"
    np.save(tmp_path / "photo.npy", np.zeros(photo.shape, np.uint8))
    assert "1 pass, no temporary" in cli("explain", "photo.npy", chain, "-o", "x.npy").stdout

    scores = reaxis.TensorSpec("float32", (21, 65, 65))
    chain = "resize([1080,1920], axes=[1,2], like=opencv) | reduce(argmax, axes=[0]) | cast(uint8)"
    assert client.describe(scores, chain).memory_bytes < 32 << 20


def test_an_image_larger_than_the_memory_limit(cli, tmp_path):
    x = pixels(np.random.default_rng(7), (1500, 2000, 3))
    np.save(tmp_path / "large.npy", x)
    for size in [(300, 200), (1700, 2300)]:
        job = ["large.npy", f"resize({list(size)}, method=cubic)", "--memory-limit", "1MiB"]
        cli("apply", *job, "-o", "resized.npy")
        assert_same(np.load(tmp_path / "resized.npy"), in_pillow(x, size, "cubic"))


def test_rgb_is_pillows_convert(client):
    from PIL import Image

    rng = np.random.default_rng(8)
    for shape in [(5, 7), (5, 7, 2), (5, 7, 3), (5, 7, 4)]:
        x = pixels(rng, shape)
        wanted = np.asarray(Image.fromarray(x).convert("RGB"))
        assert_same(client.apply(x, "rgb()"), wanted)
        low = rng.integers(0, 256, shape, np.uint16)
        assert_same(client.apply(x.astype(np.uint16) << 8 | low, "rgb()"), wanted)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [0, 1, 40, 900, 20000])
def test_nms_is_torchvisions(client, dtype, count):
    import torch
    from torchvision.ops import nms

    rng = np.random.default_rng(count)
    corners = rng.integers(0, 60, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(0, 40, (count, 2))]).astype(dtype)
    scores = (rng.permutation(count) / max(count, 1)).astype(dtype)
    labels = rng.integers(0, 3, count)
    for iou, k, by_class in [(0.5, 30, False), (0.25, 5000, True), (0, 7, True)]:
        # Boxes of different classes are moved apart, which is exact for whole numbers.
        apart = boxes + (128 * labels[:, None] * by_class).astype(dtype)
        wanted = nms(torch.from_numpy(apart), torch.from_numpy(scores), iou).numpy()
        wanted = wanted[scores[wanted] >= 0.3][:k]
        chain = f"nms(@s, k={k}, iou={iou}, min_score=0.3{', classes=@c' * by_class})"
        kept = client.apply(boxes, chain, {"s": scores, "c": labels})
        assert kept["count"] == len(wanted)
        assert_same(kept["indices"], np.pad(wanted, (0, k - len(wanted)), constant_values=-1))


@pytest.mark.parametrize(
    ("shape", "chain", "cause"),
    [
        ((4, 4), "resize()", "a size such as"),
        ((4, 4), "resize([2,2], shortest=3)", "give one of these"),
        ((4, 4), "resize([0,2])", "size 0 must be 1 or more"),
        ((4, 4), "resize(shortest=-1)", "must be 1 or more"),
        ((0, 4), "resize([2,2])", "is empty"),
        ((4, 4), "resize([2,2,2])", "axes"),
        ((4, 4), "resize([2,2], method=cubik)", "did you mean 'cubic'"),
        ((2, 2, 2, 2), "resize(3, axes=[0,1,2,3])", "one to three axes"),
        ((4, 4), "interpolate([2,2])", "resize"),
        ((3, 8, 8), "rgb()", "1 to 4 channels"),
        ((8, 8), "cast(float32) | rgb()", "uint8 or uint16"),
        ((4, 5), "nms(x[:, 0])", r"\[n,4\]"),
        ((5, 4), "nms(x[0])", r"5 boxes need \[5\]"),
        ((5, 4), "nms(x[:, 0], iou=45)", "from 0 to 1"),
    ],
)
def test_mistakes_name_their_cause(client, shape, chain, cause):
    with pytest.raises(ValueError, match=cause):
        client.apply(np.zeros(shape, np.uint8), chain)
