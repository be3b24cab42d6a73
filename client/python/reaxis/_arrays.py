"""Sees every kind of array as something to slice into slabs."""

from __future__ import annotations

import itertools
import math
import mmap
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reaxis._errors import InvalidArgumentError
from reaxis._specs import NARROW_FLOATS, TensorSpec, dtype_name

# Large enough that the cost of one slicing vanishes, small enough to stay in the last cache.
_SLAB_BYTES = 4 << 20
# A strip of a transposed array has a cache line for each column, and those should stay in cache.
_STRIP_COLUMNS = 256


class Array:
    """A caller's array: a NumPy view of it where there is one, and otherwise the object itself."""

    def __init__(self, value: Any) -> None:
        if isinstance(value, str | os.PathLike):
            raise TypeError(
                f"{value!r} is not an array; np.load with mmap_mode opens a file as one, and "
                "np.lib.format.open_memmap makes one"
            )
        self.value = value
        if is_torch(value):
            self.spec = TensorSpec(value.dtype, value.shape)
            self.data: Any = _from_torch(value)
        else:
            self.data = _view(value)
            self.spec = TensorSpec(self.data.dtype, self.data.shape)
        # What a slab holds on the wire. PyTorch's narrow floats are seen as integers here.
        self.wire_dtype: np.dtype[Any] = np.dtype(self.data.dtype).newbyteorder("<")

    def slabs(self, max_bytes: int) -> Iterator[tuple[tuple[slice, ...], tuple[int, ...]]]:
        """The index and the shape of each slab: boxes that follow each other in row-major order.

        Where the array is stored in chunks, a slab is a whole layer of them if that fits
        `max_bytes`, for a chunk is decoded or encoded again for every slab that cuts it.
        """
        shape = self.spec.shape
        if 0 in shape:
            return
        if not shape:
            yield (), ()
            return
        grid = _chunk_shape(self.data)
        steps = [self.spec.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        layer = next((n * step for n, step in zip(grid, steps, strict=True) if n > 1), 0)
        budget = max(min(max(layer, _SLAB_BYTES), max_bytes), self.spec.itemsize)
        axis = next(axis for axis, step in enumerate(steps) if step <= budget)
        count = budget // steps[axis]
        # Whole chunks, or as even a part of one as fits.
        period = max(count - count % grid[axis], grid[axis])
        count = math.ceil(period / math.ceil(period / count))
        for outer in itertools.product(*map(range, shape[:axis])):
            for first in range(0, shape[axis], period):
                last = min(first + period, shape[axis])
                for start in range(first, last, count):
                    stop = min(start + count, last)
                    index = (*(slice(i, i + 1) for i in outer), slice(start, stop))
                    rest = shape[axis + 1 :]
                    yield (
                        (*index, *(slice(0, extent) for extent in rest)),
                        (*(1 for _ in outer), stop - start, *rest),
                    )

    def read(self, max_bytes: int) -> Iterator[NDArray[np.uint8]]:
        """The row-major, little-endian bytes. Memory that already holds them is not copied."""
        for index, shape in self.slabs(max_bytes):
            slab = _row_major(np.asarray(self.data[index]), self.wire_dtype)
            if slab.shape != shape:
                raise InvalidArgumentError(
                    f"slicing the {type(self.value).__name__} with {index} gave shape "
                    f"{slab.shape}, not {shape}"
                )
            yield as_bytes(slab)
            del slab  # Before the next one is read.
            self.release_pages()

    def release_pages(self) -> None:
        """Unmaps a memmap's pages, or the process would grow to the size of the file."""
        base = self.value
        # Copy-on-write pages hold the only copy of a change, and a strided view revisits its pages.
        if not isinstance(base, np.memmap) or base.mode == "c" or not base.flags.c_contiguous:
            return
        while isinstance(base, np.ndarray):
            base = base.base
        if isinstance(base, mmap.mmap) and sys.platform == "linux" and len(base) > _SLAB_BYTES:
            base.madvise(mmap.MADV_DONTNEED)

    def may_overlap(self, other: Array) -> bool:
        """Whether writing one may change the other."""
        both = (self.data, other.data)
        if all(isinstance(data, np.ndarray) for data in both) and np.may_share_memory(*both):
            return True
        # Where a memmap, an h5py dataset and a Zarr array say what they are stored in.
        return self.value is other.value or any(
            (place := getattr(self.value, name, None)) is not None
            and place == getattr(other.value, name, None)
            for name in ("filename", "id", "store_path")
        )


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A flat view of a C-contiguous array."""
    return array.reshape(-1).view(np.uint8)


def _row_major(slab: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """NumPy copies a transposed array about four times faster in strips than whole."""
    # With few rows, the strips would be too small to pay for their calls.
    if slab.ndim < 2 or slab.shape[-2] < 16 or abs(slab.strides[-1]) <= abs(slab.strides[-2]):
        return np.asarray(slab, dtype, order="C")
    copy = np.empty(slab.shape, dtype)
    for start in range(0, slab.shape[-1], _STRIP_COLUMNS):
        strip = np.s_[..., start : start + _STRIP_COLUMNS]
        copy[strip] = slab[strip]
    return copy


def is_torch(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _from_torch(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if width := NARROW_FLOATS.get(dtype_name(tensor.dtype)):
        tensor = tensor.detach().resolve_neg().view(getattr(torch, f"int{8 * width}"))
    return tensor.numpy(force=True)


def _view(value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise InvalidArgumentError(
            "a masked array would lose its mask: send x.data, and ~x.mask as the mask of reduce"
        )
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    sliceable = all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__"))
    if hasattr(value, "__dlpack__"):
        try:
            return np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError):
            # NumPy takes neither another device nor bfloat16 this way. Slices may still convert.
            if not sliceable:
                raise
    if sliceable:
        return value
    # To NumPy, bytes are one string.
    return np.asarray(memoryview(value) if isinstance(value, bytes) else value)


def _chunk_shape(data: Any) -> tuple[int, ...]:
    """The unit of storage of a Zarr, h5py or Dask array, and one element for any other."""
    for name in ("shards", "chunksize", "chunks"):
        extents = getattr(data, name, None)
        if (
            isinstance(extents, tuple)
            and len(extents) == len(data.shape)
            and all(isinstance(extent, int) and extent > 0 for extent in extents)
        ):
            return tuple(map(min, extents, data.shape))
    return (1,) * len(data.shape)
