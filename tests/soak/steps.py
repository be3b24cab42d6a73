"""Steps drawn at random, each with its meaning in NumPy or Pillow.

A step takes a `Draft` and gives its text and its result, or None where it does not suit the tensor.
Floats hold whole numbers until the last step, so that sums are exact in any order.
"""

import dataclasses
import io

import numpy as np
from PIL import Image

DTYPES = ["uint8", "int16", "int32", "float32", "float64"]
METHODS = {
    "nearest": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
    "area": Image.Resampling.BOX,
}


@dataclasses.dataclass
class Draft:
    """A program that is being drawn: its inputs so far, and the tensor that flows."""

    rng: np.random.Generator
    inputs: dict
    x: np.ndarray

    def below(self, stop):
        return int(self.rng.integers(stop))

    def pick(self, options):
        return options[self.below(len(options))]

    def axis(self):
        return self.below(self.x.ndim)

    def add_input(self, array):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = array
        return f"@{name}"


def decoded(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def resized(pixels, height, width, method):
    return np.asarray(Image.fromarray(pixels).resize((width, height), METHODS[method]))


def permute(d):
    axes = d.rng.permutation(d.x.ndim).tolist()
    return f"permute({axes})", d.x.transpose(axes)


def merge(d):
    if d.x.ndim < 2:
        return None
    at = d.below(d.x.ndim - 1)
    shape = [*d.x.shape[:at], -1, *d.x.shape[at + 2 :]]
    return f"reshape({shape})", d.x.reshape(shape)


def slice_(d):
    cuts = [(d.below(extent), d.pick([1, 1, 2, -1, -3])) for extent in d.x.shape]
    text = ", ".join(f"{start}::{step}" for start, step in cuts)
    return f"slice({text})", d.x[tuple(slice(start, None, step) for start, step in cuts)]


def concat(d):
    axis = d.axis()
    return f"concat(@self, axis={axis})", np.concatenate([d.x, d.x], axis)


def pad(d):
    axis, mode = d.axis(), d.pick(["constant", "edge", "reflect"])
    widths = [[0, 0]] * d.x.ndim
    widths[axis] = [d.below(min(d.x.shape[axis], 9)) for _ in range(2)]
    return f"pad({widths}, mode={mode})", np.pad(d.x, widths, mode)


def take(d):
    axis = d.axis()
    extent = d.x.shape[axis]
    indices = d.rng.integers(-extent, extent, 1 + d.below(min(extent, 500)))
    return f"take({d.add_input(indices)}, axis={axis})", d.x.take(indices, axis)


def cast(d):
    dtype = np.dtype(d.pick(DTYPES))
    if dtype.kind == "f":
        return f"cast({dtype})", d.x.astype(dtype)
    limits = np.iinfo(dtype)
    return f"cast({dtype})", d.x.astype(np.float64).clip(limits.min, limits.max).astype(dtype)


def arithmetic(d):
    shape = [d.pick([1, extent]) for extent in d.x.shape]
    other = d.rng.integers(0, 8, shape, np.uint8).astype(d.x.dtype)
    name = d.add_input(other)
    if d.below(2):
        return f"map(3 * x - {name})", 3 * d.x - other
    return f"map(where(x > {name}, x, {name} + 1))", np.where(d.x > other, d.x, other + 1)


def extreme(d):
    axis, op = d.axis(), d.pick(["min", "max", "argmin", "argmax"])
    return f"reduce({op}, axes=[{axis}], keepdims=true)", getattr(d.x, op)(axis, keepdims=True)


def sums(d):
    if not _is_moderate(d.x):
        return None
    axis, wide = d.axis(), np.float64 if d.x.dtype.kind == "f" else None
    if d.below(2):
        text, total = f"cumsum(axis={axis})", d.x.cumsum(axis, wide)
    else:
        text, total = f"sum(axis={axis}, keepdims=true)", d.x.sum(axis, wide, keepdims=True)
    return text, total.astype(d.x.dtype) if wide else total


def sort(d):
    axis, op = d.axis(), d.pick(["sort", "argsort"])
    return f"{op}(axis={axis})", getattr(np, op)(d.x, axis, stable=True)


def resize(d):
    if d.x.dtype != np.uint8 or d.x.shape[2:] not in [(), (3,)] or d.x.ndim < 2:
        return None
    height, width, method = 1 + d.below(400), 1 + d.below(400), d.pick(list(METHODS))
    # Pillow shrinks a very tall image in the other order.
    if d.x.shape[0] > 100 * d.x.shape[1]:
        return None
    return f"resize([{height},{width}], method={method})", resized(d.x, height, width, method)


STEPS = [permute, permute, merge, slice_, concat, pad, take, cast, arithmetic, extreme, sums, sort]
STEPS += [resize]


def topk(d):
    k = 1 + d.below(min(d.x.shape[-1], 20))
    indices = np.argsort(d.x, stable=True)[..., :k]
    values = np.take_along_axis(d.x, indices, -1)
    return f"topk({k}, largest=false)", {"values": values, "indices": indices}


def statistic(d):
    if not _is_moderate(d.x):
        return None
    axis, op = d.axis(), d.pick(["mean", "std", "median"])
    exact = getattr(np, op)(d.x.astype(np.float64), axis)
    return f"reduce({op}, axes=[{axis}])", {"result": _as_float(exact, d.x)}


def softmax(d):
    if not _is_moderate(d.x):
        return None
    axis = d.axis()
    powers = np.exp(d.x.astype(np.float64) - d.x.max(axis, keepdims=True))
    exact = powers / powers.sum(axis, keepdims=True)
    return f"softmax(axis={axis})", {"result": _as_float(exact, d.x)}


# These give their results by name, and only the first of them gives exact ones.
LAST_STEPS = [topk, statistic, softmax]


def _is_moderate(x):
    return max(-int(x.min()), int(x.max())) < 1 << 24


def _as_float(exact, x):
    return np.asarray(exact, x.dtype if x.dtype.kind == "f" else np.float64)
