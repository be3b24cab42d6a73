"""Sees every kind of array as a Dask array of plain NumPy blocks, all of the dtype it declares."""

from __future__ import annotations

import functools
import math
from typing import Any

import dask.array
import numpy as np
from numpy.typing import NDArray

from reaxis._arrays import Array, Index, checked_slab
from reaxis._specs import dtype_name, numpy_dtype
from reaxis._values import is_lazy, is_xarray, load

# A block that takes more tasks than this is too dear to compute only for its dtype.
_MOST_SAMPLE_TASKS = 32


def plain_blocks(value: Any, *, is_mask: bool = False) -> Any:
    """Dask believes the dtype that an object declares, and rounds to it when it joins or stores."""
    if is_xarray(value) and value.chunks is not None:
        value = value.data
    parts = value if isinstance(value, list | tuple) else [value]
    if not any(isinstance(p, dask.array.Array) or hasattr(p, "to_dask_array") for p in parts):
        sliced = _Sliced(Array(value, is_mask=is_mask))
        source = sliced if is_lazy(value) else sliced[(slice(None),) * sliced.ndim]
        return dask.array.from_array(
            source, name=False, fancy=False, meta=_meta(sliced, sliced.dtype)
        )
    array = dask.array.asarray(value)
    if any(map(math.isnan, array.shape)):
        raise ValueError(f"the shape {array.shape} is not known: call compute_chunk_sizes() first")
    dtype = _dtype_of_blocks(array)
    convert = functools.partial(_plain_block, dtype, is_mask)
    return array.map_blocks(convert, token="reaxis-input", meta=_meta(array, numpy_dtype(dtype)))


class _Sliced:
    """An array whose slices are what a call would send."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self.shape, self.ndim = array.spec.shape, len(array.spec.shape)
        self.dtype = numpy_dtype(array.spec.dtype)
        self.chunks = array.chunks if math.prod(array.chunks) > 1 else None

    def __getitem__(self, index: Index) -> NDArray[Any]:
        return _native(self._array.slab(index), self.dtype)


def _dtype_of_blocks(array: Any) -> str:
    """That of the first block, where it is cheap to compute, and otherwise the declared one."""
    key = (array.name, *(0,) * array.ndim)
    if len(array.dask.cull({key})) > _MOST_SAMPLE_TASKS:
        return dtype_name(array.dtype)
    corner = array[tuple(slice(0, 1) for _ in array.shape)] if array.ndim else array
    return load(corner).dtype


def _plain_block(dtype: str, is_mask: bool, block: Any) -> NDArray[Any]:
    slab = checked_slab(load(block), dtype, "this Dask array", is_mask=is_mask)
    return _native(slab, numpy_dtype(dtype))


def _native(slab: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The slab may have the other byte order, or hold a narrow float as integers."""
    return np.asarray(slab, slab.dtype.newbyteorder("=")).view(dtype)


def _meta(array: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.empty((0,) * array.ndim, dtype)
