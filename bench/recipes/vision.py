"""Jobs 1 to 5: what goes into a model, and what comes out of it."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.recipes.job import Arrays, CallJob, assert_agree, within

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def scene() -> NDArray[np.uint8]:
    """1080p pixels with detail at every scale, which compress about as a photograph does."""
    from PIL import Image

    rng = np.random.default_rng(1)
    total = np.full((1080, 1920, 3), 128, np.float32)
    for cell, strength in [(120, 0.6), (30, 0.25), (8, 0.12), (2, 0.06)]:
        noise = rng.integers(0, 256, (1080 // cell, 1920 // cell, 3), np.uint8)
        layer = Image.fromarray(noise).resize((1920, 1080), Image.Resampling.BICUBIC)
        total += strength * (np.asarray(layer, np.float32) - 128)
    return total.clip(0, 255).astype(np.uint8)


def photo_inputs(_scale: float) -> dict[str, Any]:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(scene()).save(file, "JPEG", quality=90)
    return {"photo": file.getvalue()}


def photo_in_pillow(photo: bytes) -> Arrays:
    from PIL import Image

    image = Image.open(io.BytesIO(photo))
    width = 256 * image.width // image.height
    left = (width - 224) // 2
    image = image.resize((width, 256), Image.Resampling.BICUBIC).crop((left, 16, left + 224, 240))
    pixels = (np.asarray(image, np.float32) / 255 - np.float32(MEAN)) / np.float32(STD)
    return {"result": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])}


def photo_in_torchvision(photo: bytes) -> Arrays:
    import torch
    from torchvision.io import decode_jpeg
    from torchvision.transforms.v2 import functional

    image = decode_jpeg(torch.frombuffer(bytearray(photo), dtype=torch.uint8))
    image = functional.resize(image, [256], functional.InterpolationMode.BICUBIC)
    image = functional.to_dtype(functional.center_crop(image, [224]), torch.float32, scale=True)
    return {"result": functional.normalize(image, MEAN, STD)[None].contiguous().numpy()}


PHOTO = CallJob(
    number=1,
    inputs=photo_inputs,
    peers={"Pillow and NumPy": photo_in_pillow, "torchvision": photo_in_torchvision},
    check=within(0),
)


def frame_in_opencv(frame: NDArray[Any]) -> Arrays:
    import cv2

    small = cv2.resize(frame, (640, 360))
    square = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    return {"result": cv2.dnn.blobFromImage(square, 1 / 255, swapRB=True)}


FRAME = CallJob(
    number=2,
    inputs=lambda _: {"frame": scene()},
    peers={"OpenCV": frame_in_opencv},
    check=within(1.001 / 255),  # A resize like OpenCV's may be one grey level from it.
)


def detections_inputs(_scale: float) -> dict[str, Any]:
    """Faint scores everywhere, and 30 objects that 20 boxes each have found."""
    rng = np.random.default_rng(3)
    rows = np.concatenate([rng.uniform(20, 620, (4, 8400)), rng.uniform(0, 0.05, (80, 8400))])
    for found in rng.permutation(8400)[:600].reshape(30, 20):
        box = np.concatenate([rng.uniform(100, 540, 2), rng.uniform(40, 200, 2)])
        rows[:4, found] = box[:, None] + rng.normal(0, 8, (4, 20))
        rows[4 + rng.integers(80), found] = rng.uniform(0.1, 0.95, 20)
    return {"detections": rows[None].astype(np.float32)}


def boxes_in_torchvision(detections: NDArray[Any]) -> Arrays:
    import torch
    from torchvision.ops import batched_nms

    rows = torch.from_numpy(detections)[0]
    scores, labels = rows[4:].max(0)
    likely = scores >= 0.25
    centres, sizes = rows[:2, likely], rows[2:4, likely]
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2]).T
    scores, labels = scores[likely], labels[likely]
    keep = batched_nms(boxes, scores, labels, 0.45)[:300]
    found = {"boxes": boxes, "scores": scores, "labels": labels}
    return {name: tensor[keep].numpy() for name, tensor in found.items()}


def check_boxes(results: Arrays, wanted: Arrays, **_: Any) -> None:
    assert_agree({name: results[name][: int(results["count"])] for name in wanted}, wanted)


BOXES = CallJob(
    number=3,
    inputs=detections_inputs,
    peers={"torchvision": boxes_in_torchvision},
    check=check_boxes,
)


def logits_inputs(scale: float) -> dict[str, Any]:
    shape = (max(2, round(256 * scale)), 32000)
    return {"logits": 4 * np.random.default_rng(4).standard_normal(shape, np.float32)}


def labels_in_pytorch(logits: NDArray[Any]) -> Arrays:
    import torch

    values, indices = torch.from_numpy(logits).softmax(-1).topk(5)
    return {"values": values.numpy(), "indices": indices.numpy()}


LABELS = CallJob(
    number=4, inputs=logits_inputs, peers={"PyTorch": labels_in_pytorch}, check=within(1e-5)
)


def _enlarged(scores: NDArray[Any]) -> Any:
    import torch

    batch = torch.from_numpy(scores)[None]
    return torch.nn.functional.interpolate(batch, (1080, 1920), mode="bilinear")[0]


def mask_in_pytorch(scores: NDArray[Any]) -> Arrays:
    # Along an outer axis, `max` is several times as fast as `argmax`.
    return {"result": _enlarged(scores).max(0).indices.byte().numpy()}


def check_mask(results: Arrays, wanted: Arrays, scores: NDArray[Any]) -> None:
    """Rounding may choose either of two classes that all but tie, so this compares their scores."""
    assert results["result"].dtype == np.uint8
    large = _enlarged(scores).numpy()
    ours, theirs = (
        np.take_along_axis(large, mask["result"][None], 0) for mask in (results, wanted)
    )
    assert_agree({"score": ours}, {"score": theirs}, 1e-4)


MASK = CallJob(
    number=5,
    inputs=lambda _: {"scores": np.random.default_rng(5).standard_normal((21, 65, 65), np.float32)},
    peers={"PyTorch": mask_in_pytorch},
    check=check_mask,
)
