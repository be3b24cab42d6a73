"""Sees every kind of array as something to slice into slabs."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
import mmap
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reaxis._errors import InvalidArgumentError
from reaxis._specs import TensorSpec
from reaxis._values import Values, is_a, is_lazy, is_xarray, load, without_mask

Index = tuple[slice, ...]

# Large enough that the cost of one slicing vanishes, small enough to stay in the last cache.
_SLAB_BYTES = 4 << 20
# A strip of a transposed array has a cache line for each column, and those should stay in cache.
_STRIP_COLUMNS = 256
# The netCDF library crashes when two threads are in it at once, and netCDF4 has no lock of its own.
_NETCDF_LOCK = threading.Lock()


class Array:
    """A caller's array: a NumPy view of it where there is one, and otherwise the object itself.

    The dtype of such an object is that of its first slab. The one it declares may be that of its
    file, which it scales as it reads.
    """

    def __init__(self, value: Any, first_slab_bytes: int = 1, *, is_mask: bool = False) -> None:
        """The first slab is kept for a `read` with the same limit. By default it is one element."""
        self.value = value
        self._is_mask = is_mask
        self._read_ahead: tuple[Index, Values] | None = None
        self.data: Any = value
        self.declared: TensorSpec | None = None
        if is_lazy(value):
            first = self._read_first_slab(first_slab_bytes)
        else:
            first = load(value)
            self.data = first.array
            self.chunks = (1,) * first.array.ndim
            self.spec = TensorSpec(first.dtype, first.array.shape)
        # What a slab holds on the wire. PyTorch's narrow floats are seen as integers here.
        self.wire_dtype: np.dtype[Any] = first.array.dtype.newbyteorder("<")

    def __str__(self) -> str:
        return f"this {type(self.value).__name__}"

    def _read_first_slab(self, max_bytes: int) -> Values:
        with self._turn():
            shape, declared = self.value.shape, self.value.dtype
            if shape is None or not all(isinstance(n, int | np.integer) for n in shape):
                raise InvalidArgumentError(f"the shape of {self} is not known: it is {shape}")
            self.chunks = _chunk_shape(self.value)
        with contextlib.suppress(InvalidArgumentError, TypeError):
            self.declared = TensorSpec(declared, shape)
        self.spec = self.declared or TensorSpec("float64", shape)
        index, _ = next(self.slabs(max_bytes), (tuple(slice(0, min(n, 1)) for n in shape), ()))
        first = self.get(index)
        self.spec = TensorSpec(first.dtype, shape)
        self._read_ahead = index, first
        return first

    def slab_bytes(self, max_bytes: int) -> int:
        """The most that one of the `slabs` holds."""
        _, shape = next(self.slabs(max_bytes), ((), (0,)))
        return math.prod(shape) * self.spec.itemsize

    def slabs(self, max_bytes: int) -> Iterator[tuple[Index, tuple[int, ...]]]:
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
        grid = self.chunks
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
        for index, _ in self.slabs(max_bytes):
            yield self.slab_as_bytes(index)
            self.release_pages()

    def slab_as_bytes(self, index: Index) -> NDArray[np.uint8]:
        return as_bytes(_row_major(self.slab(index), self.wire_dtype))

    def slab(self, index: Index) -> NDArray[Any]:
        """The values to send for a part of the array."""
        ahead, self._read_ahead = self._read_ahead, None
        values = ahead[1] if ahead and ahead[0] == index else self.get(index)
        return checked_slab(values, self.spec.dtype, str(self), is_mask=self._is_mask)

    def get(self, index: Index) -> Values:
        """What slicing gives, with its mask and in whatever dtype."""
        if isinstance(self.data, np.ndarray):
            as_array: Any = (*index, ...)  # At rank 0 the ellipsis keeps it from being a scalar.
            return Values(self.data[as_array], self.spec.dtype)
        with self._turn():
            slab = self.data[index]
            # NumPy has one masked scalar for all dtypes.
            values = load(np.ma.masked_all((), self.spec.dtype) if slab is np.ma.masked else slab)
        shape = tuple(len(range(n)[part]) for n, part in zip(self.spec.shape, index, strict=True))
        if values.array.shape != shape:
            raise InvalidArgumentError(
                f"slicing the {type(self.value).__name__} with {index} gave shape "
                f"{values.array.shape}, not {shape}"
            )
        return values

    def set(self, index: Index, slab: NDArray[Any]) -> None:
        with self._turn():
            self.data[index] = slab

    def _turn(self) -> contextlib.AbstractContextManager[Any]:
        return _NETCDF_LOCK if is_a(self.value, "netCDF4", "Variable") else contextlib.nullcontext()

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
            (place := _own_attribute(self.value, name)) is not None
            and place == _own_attribute(other.value, name)
            for name in ("filename", "id", "store_path")
        )


def checked_slab(slab: Values, dtype: str, what: str, *, is_mask: bool) -> NDArray[Any]:
    """The values to send for a part of an array of `dtype`. They are never converted."""
    if slab.dtype != dtype:
        raise InvalidArgumentError(
            f"a part of {what} is {slab.dtype}, where {dtype} was expected; give all of its parts "
            "one dtype, as astype does"
        )
    if is_mask and np.ma.is_masked(slab.array):
        raise InvalidArgumentError(
            f"{what} is a mask with missing elements, which as NaN would count as true; say what "
            "they mean, as in np.ma.filled(mask[...], 0)"
        )
    return without_mask(slab.array, what)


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


def _own_attribute(value: Any, name: str) -> Any:
    """xarray, pandas and netCDF4 also answer to the names of their coordinates and labels."""
    return None if inspect.getattr_static(value, name, None) is None else getattr(value, name)


def _chunk_shape(data: Any) -> tuple[int, ...]:
    """The unit of storage of a Zarr, HDF5, netCDF or Dask array, and one element for any other."""
    candidates = [getattr(data, name, None) for name in ("shards", "chunksize", "chunks")]
    if is_a(data, "netCDF4", "Variable"):
        candidates = [data.chunking()]
    elif is_xarray(data):
        stored = data.encoding.get("preferred_chunks", {})
        candidates = [[max(sizes) for sizes in data.chunks or ()], [*map(stored.get, data.dims)]]
    for extents in candidates:
        if (
            isinstance(extents, tuple | list)
            and len(extents) == len(data.shape)
            and all(isinstance(extent, int) and extent > 0 for extent in extents)
        ):
            return tuple(map(min, extents, data.shape))
    return (1,) * len(data.shape)
