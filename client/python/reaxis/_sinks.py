"""Puts the bytes of a result, which arrive front to back, where the caller wants them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reaxis._arrays import Array, Index, as_bytes
from reaxis._errors import InvalidArgumentError
from reaxis._specs import TensorSpec, numpy_dtype
from reaxis._values import is_a, is_lazy, is_pandas, is_torch, is_xarray, load

Empty = Callable[[tuple[int, ...], np.dtype[Any]], NDArray[Any]]

# The codecs of Zarr that keep every bit, by the names of their classes.
_EXACT_CODECS = {"blosc", "bytes", "crc32c", "gzip", "lz4", "transpose", "zlib", "zstd"}
# The HDF5 filters that round, by their registered numbers: ZFP, SZ, SZ3 and SPERR.
_LOSSY_FILTERS = (32013, 32017, 32024, 32028)


def allocate(spec: TensorSpec, first_input: Any, empty: Empty) -> Array:
    try:
        return Array(empty(spec.shape, numpy_dtype(spec.dtype)))
    except ImportError:
        if not is_torch(first_input):
            raise
        torch = sys.modules["torch"]
        return Array(torch.empty(spec.shape, dtype=getattr(torch, spec.dtype), device="cpu"))


def writable_members(outs: Mapping[str, Any]) -> dict[str, Array]:
    if isinstance(outs, np.lib.npyio.NpzFile):
        raise _not_writable(outs, "its members are copies")
    return {name: writable(value) for name, value in outs.items()}


def writable(value: Any) -> Array:
    """Refuses an `out` that a result would never reach."""
    if is_lazy(value):
        if is_xarray(value) or is_a(value, "dask.array", "Array"):
            raise _not_writable(value, "a write would not reach its file; give the stored array")
        if not _takes_slices(value):
            raise _not_writable(value, "it takes no assignment")
        if is_a(value, "h5py", "Dataset") and _has_lossy_filter(value):
            raise InvalidArgumentError(
                "out does not keep what it is given: this Dataset has a lossy filter. If it is "
                "meant to round, assign the result to it yourself"
            )
        return Array(value)
    array = Array(value)
    view = array.data
    if np.ma.is_masked(view) or is_a(value, "torch.masked", "MaskedTensor"):
        raise _not_writable(value, "its mask would hide the result")
    # A second look finds other memory if each is a copy.
    if view.size and not np.may_share_memory(view, load(value).array):
        raise _not_writable(value, "NumPy sees only a copy of it")
    if view.size and any(
        n > 1 and not step for n, step in zip(view.shape, view.strides, strict=True)
    ):
        raise _not_writable(value, "it is broadcast, so its elements share their memory")
    if is_a(value, "pandas", "Series", "DataFrame"):
        _claim_from_pandas(value, view)
    elif is_pandas(value) or not view.flags.writeable:
        if is_pandas(value) or isinstance(value, np.ndarray) or not _takes_slices(value):
            raise _not_writable(value, "it is read-only")
        array.data = value  # DLPack gives a read-only view before NumPy 2.2.
    return array


def fit(array: Array, name: str, spec: TensorSpec) -> None:
    """An `out` takes a result of the dtype that slicing gives, or of the one that it declares."""
    if array.spec != spec and array.declared == spec:
        array.spec, array.wire_dtype = spec, numpy_dtype(spec.dtype).newbyteorder("<")
    if array.spec != spec:
        raise InvalidArgumentError(f"out is {array.spec}, but {name} is {spec}")


def _claim_from_pandas(value: Any, view: NDArray[Any]) -> None:
    """pandas copies shared data at the first write, so an assignment shows whether it is shared."""
    if view.size:
        corner = (0,) * view.ndim
        value.iloc[corner] = view[corner]
        if not np.may_share_memory(view, load(value).array):
            raise _not_writable(value, "it is part of another, which a write would not reach")
    view.flags.writeable = True


def _not_writable(value: Any, reason: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"out must be writable in place, and this {type(value).__name__} is not: {reason}"
    )


def _takes_slices(value: Any) -> bool:
    return all(hasattr(value, name) for name in ("shape", "dtype", "__setitem__"))


def _has_lossy_filter(dataset: Any) -> bool:
    """Reading back would not show one, for HDF5 answers from its cache of unfiltered chunks."""
    if dataset.scaleoffset is not None and (dataset.scaleoffset or dataset.dtype.kind == "f"):
        return True
    return any(map(dataset.id.get_create_plist().get_filter_by_id, _LOSSY_FILTERS))


def _keeps_every_bit(data: Any) -> bool:
    """Whether an array is known to store what it is given. Any other is read back."""
    if is_a(data, "h5py", "Dataset"):
        return not data.is_virtual
    if is_a(data, "zarr", "Array") and hasattr(data, "serializer"):
        codecs = filter(None, (*data.filters, data.serializer, *data.compressors))
        names = {type(codec).__name__.lower().removesuffix("codec") for codec in codecs}
        return names <= _EXACT_CODECS
    return isinstance(data, np.ndarray)


def has_wire_layout(array: Array) -> bool:
    data = array.data
    return (
        isinstance(data, np.ndarray) and data.flags.c_contiguous and data.dtype == array.wire_dtype
    )


class Sink:
    """Fills an array slab by slab: in place where it has the layout of the wire."""

    def __init__(self, array: Array, max_slab_bytes: int) -> None:
        self.array = array
        self.written = 0
        self._in_place = has_wire_layout(array)
        self._read_back = not _keeps_every_bit(array.data)
        self._slabs = array.slabs(max_slab_bytes)
        self._index: Index = ()
        self._slab: NDArray[Any] | None = None
        self._room = np.empty(0, np.uint8)  # The part of the slab that is still to come.

    def write(self, data: bytes | memoryview) -> None:
        rest = np.frombuffer(data, np.uint8)
        while rest.size:
            room = self.room()[: rest.size]
            room[:] = rest[: room.size]
            rest = rest[room.size :]
            self.advance(room.size)

    def room(self) -> NDArray[np.uint8]:
        """Where the next bytes go."""
        if self._slab is None:
            self._begin_slab()
        return self._room

    def advance(self, count: int) -> None:
        """Says that so many bytes of the room are filled."""
        self.written += count
        self._room = self._room[count:]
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
        assert self._slab is not None
        if not self._in_place:
            # An array may change what it is given, so it gets a copy of what is compared.
            self.array.set(self._index, self._slab.copy() if self._read_back else self._slab)
        if self._read_back:
            self._check_stored(self._slab)
        self._slab, self._room = None, np.empty(0, np.uint8)
        self.array.release_pages()

    def _check_stored(self, slab: NDArray[Any]) -> None:
        # A mask is left aside, for a result may hold a file's fill value on purpose.
        stored = np.asarray(self.array.get(self._index).array)
        changed = (stored != slab) & ((stored == stored) | (slab == slab))  # NaN may stay NaN.
        if changed.any():
            raise InvalidArgumentError(
                f"out does not keep what it is given: {self.array} turned {slab[changed][0]} into "
                f"{stored[changed][0]}. If it is meant to round, assign the result to it yourself"
            )
