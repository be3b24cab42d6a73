"""Puts the bytes of a result, which arrive front to back, where the caller wants them."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reaxis._arrays import Array, as_bytes, is_torch
from reaxis._errors import InvalidArgumentError
from reaxis._specs import TensorSpec, numpy_dtype


def allocate(spec: TensorSpec, first_input: Any) -> Array:
    try:
        return Array(np.empty(spec.shape, numpy_dtype(spec.dtype)))
    except ImportError:
        if not is_torch(first_input):
            raise
        torch = sys.modules["torch"]
        return Array(torch.empty(spec.shape, dtype=getattr(torch, spec.dtype), device="cpu"))


def writable(value: Any) -> Array:
    """Refuses an `out` that a result would never reach."""
    array = Array(value)
    if is_torch(value):
        reachable = value.device.type == "cpu" and not value.is_conj() and not value.is_neg()
    elif isinstance(array.data, np.ndarray):
        reachable = array.data.flags.writeable and (
            array.data is value or not array.data.flags.owndata
        )
        if not reachable and not isinstance(value, np.ndarray) and _takes_slices(value):
            # DLPack gives a read-only view before NumPy 2.2.
            array.data, reachable = value, True
    else:
        reachable = _takes_slices(value)
    if not reachable:
        raise InvalidArgumentError(
            f"out must be writable in place, and this {type(value).__name__} is not"
        )
    return array


def _takes_slices(value: Any) -> bool:
    return all(hasattr(value, name) for name in ("shape", "dtype", "__setitem__"))


class Sink:
    """Fills an array slab by slab: in place where it has the layout of the wire."""

    def __init__(self, array: Array, max_slab_bytes: int) -> None:
        self.array = array
        self.written = 0
        self._in_place = (
            isinstance(array.data, np.ndarray)
            and array.data.flags.c_contiguous
            and array.data.dtype == array.wire_dtype
        )
        self._slabs = array.slabs(max_slab_bytes)
        self._index: tuple[slice, ...] = ()
        self._slab: NDArray[Any] | None = None
        self._room = np.empty(0, np.uint8)  # The part of the slab that is still to come.

    def write(self, data: bytes | memoryview) -> None:
        rest = np.frombuffer(data, np.uint8)
        self.written += rest.size
        while rest.size:
            if self._slab is None:
                self._begin_slab()
            count = min(rest.size, self._room.size)
            self._room[:count] = rest[:count]
            self._room, rest = self._room[count:], rest[count:]
            if not self._room.size:
                self._end_slab()

    def _begin_slab(self) -> None:
        self._index, shape = next(self._slabs)
        if self._in_place:
            self._slab = self.array.data[(*self._index, ...)]
        else:
            # A new one each time, for the array may keep what it is given.
            self._slab = np.empty(shape, self.array.wire_dtype)
        self._room = as_bytes(self._slab)

    def _end_slab(self) -> None:
        if not self._in_place:
            self.array.data[self._index] = self._slab
        self._slab, self._room = None, np.empty(0, np.uint8)
        self.array.release_pages()
