"""Turns what other libraries hold into NumPy arrays, without losing a value or a mask.

No library is imported here. If a caller has one of its objects, it is already loaded.
"""

from __future__ import annotations

import io
import os
import sys
from collections import UserList, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reaxis._errors import InvalidArgumentError, WrongTypeError
from reaxis._specs import NARROW_FLOATS, dtype_name


class Values(NamedTuple):
    # A masked array only where an element is missing. PyTorch's narrow floats are integers here.
    array: NDArray[Any]
    dtype: str


def is_a(value: Any, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return isinstance(value, tuple(getattr(loaded, name, ()) for name in classes))


def is_torch(value: Any) -> bool:
    return is_a(value, "torch", "Tensor")


def is_xarray(value: Any) -> bool:
    return is_a(value, "xarray", "DataArray", "Variable")


def is_pandas(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame", "Series", "Index") or is_a(
        value, "pandas.api.extensions", "ExtensionArray"
    )


def is_lazy(value: Any) -> bool:
    """Whether it has to be read by slicing, because it may not be in memory."""
    if isinstance(value, np.ndarray | np.generic) or is_torch(value) or is_pandas(value):
        return False
    if is_xarray(value):
        return not value._in_memory
    _refuse_other_things(value)
    sliceable = all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__"))
    return sliceable and _through_dlpack(value) is None


def load(value: Any) -> Values:
    """All the values of an array or of a slice of one, as a view where its library gives one."""
    if is_torch(value):
        return Values(_from_torch(value), dtype_name(value.dtype))
    array = _to_numpy(value)
    return Values(array, dtype_name(array.dtype))


def without_mask(array: NDArray[Any], what: str) -> NDArray[Any]:
    """Gives NaN for each missing element. `what` names the array in an error."""
    if not np.ma.is_masked(array):
        return np.asarray(array)
    if "float" not in array.dtype.name and array.dtype.kind != "c":
        raise InvalidArgumentError(
            f"{what} would lose its mask, for {array.dtype.name} has no NaN to stand for a missing "
            "element: convert it to floats, or fill the gaps and give reduce a mask= that is "
            "false at them"
        )
    return np.where(np.ma.getmaskarray(array), np.array(np.nan, array.dtype), np.asarray(array))


def _to_numpy(value: Any) -> NDArray[Any]:
    if isinstance(value, np.ndarray | np.generic):
        # Other subclasses, such as Astropy's, keep a mask under the same name as NumPy's.
        return _masked(np.asarray(value), getattr(value, "mask", None))
    if is_torch(value):
        narrow = dtype_name(value.dtype) in NARROW_FLOATS
        return _from_torch(value.float() if narrow else value)
    if is_xarray(value):
        return _to_numpy(value.data)
    if is_pandas(value):
        return _from_pandas(value)
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        return _from_columns(list(map(_to_numpy, value.columns)), value.column_names, len(value))
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return _with_gaps(np.asarray(value.drop_null()), np.asarray(value.is_null()))
    if is_a(value, "dask.array", "Array"):
        return _to_numpy(value.compute())
    if isinstance(value, list | tuple | deque | UserList):
        return _from_sequence(value)
    _refuse_other_things(value)
    array = _through_dlpack(value)
    if array is None:
        # To NumPy, bytes are one string.
        array = np.asanyarray(memoryview(value) if isinstance(value, bytes) else value)
    if array.dtype == object and not array.ndim:
        raise _not_an_array(value, "give a NumPy array, or an object with shape, dtype and slicing")
    return _to_numpy(_masked(array, getattr(value, "mask", None)))


def _masked(array: NDArray[Any], mask: Any) -> NDArray[Any]:
    if isinstance(mask, np.ndarray | np.bool_) and mask.dtype == bool and mask.any():
        return np.ma.MaskedArray(array, mask)
    return array


def _with_gaps(present: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    if not missing.any():
        return present
    array = np.zeros(missing.shape, present.dtype)
    array[~missing] = present
    return np.ma.MaskedArray(array, missing)


def _through_dlpack(value: Any) -> NDArray[Any] | None:
    if not hasattr(value, "__dlpack__"):
        return None
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError):
        # NumPy takes neither another device nor bfloat16 this way. Slices may still convert.
        if not hasattr(value, "__getitem__"):
            raise
        return None


def _from_torch(tensor: Any) -> NDArray[Any]:
    torch = sys.modules["torch"]
    if tensor.is_nested:
        raise _not_an_array(tensor, "it is nested, so call to_padded_tensor() first")
    if is_a(tensor, "torch.masked", "MaskedTensor"):
        if tensor.is_floating_point():
            return _from_torch(tensor.to_tensor(np.nan))
        return _masked(_from_torch(tensor.get_data()), ~_from_torch(tensor.get_mask()))
    if tensor.layout != torch.strided:
        raise _not_an_array(tensor, f"its layout is {tensor.layout}, so call to_dense() first")
    if width := NARROW_FLOATS.get(dtype_name(tensor.dtype)):
        tensor = tensor.detach().resolve_neg().view(getattr(torch, f"int{8 * width}"))
    array: NDArray[Any] = tensor.numpy(force=True)
    return array


def _from_pandas(value: Any) -> NDArray[Any]:
    if value.ndim == 2:
        dtypes = set(value.dtypes)
        if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind != "O":
            return np.asarray(value)
        columns = [_from_pandas(column) for _, column in value.items()]
        return _from_columns(columns, list(value.columns), len(value))
    if isinstance(value.dtype, np.dtype):
        return np.asarray(value)
    present = np.asarray(value.dropna(), getattr(value.dtype, "numpy_dtype", None))
    return _with_gaps(present, np.asarray(value.isna()))


def _from_columns(columns: Sequence[NDArray[Any]], names: Sequence[Any], rows: int) -> NDArray[Any]:
    """A table, in the dtype that NumPy promotes its columns to."""
    for name, column in zip(names, columns, strict=True):
        if column.dtype.kind not in "biufc":
            raise InvalidArgumentError(
                f"column {name!r} holds {column.dtype}, not numbers; leave it out, as "
                "select_dtypes('number') does"
            )
    dtype = np.result_type(*{column.dtype for column in columns} or {np.dtype(float)})
    table, missing = (np.empty((rows, len(columns)), of, order="F") for of in (dtype, bool))
    for i, (name, column) in enumerate(zip(names, columns, strict=True)):
        data = np.asarray(column)
        table[:, i], missing[:, i] = data, np.ma.getmaskarray(column)
        with np.errstate(invalid="ignore"):
            if data.dtype.kind in "iu" and (table[:, i].real.astype(data.dtype) != data).any():
                raise InvalidArgumentError(
                    f"the columns meet in {dtype}, which would round the {data.dtype} of column "
                    f"{name!r}; send it by itself, or call astype first"
                )
    return _masked(table, missing)


def _from_sequence(items: Sequence[Any]) -> NDArray[Any]:
    """NumPy alone would drop the masks of the arrays in a list."""
    plain = (int, float, complex, str, np.generic, type(None))
    if all(issubclass(kind, plain) for kind in set(map(type, items))):
        return np.asarray(items)
    parts = [np.asarray(item) if isinstance(item, plain) else _to_numpy(item) for item in items]
    if len(shapes := {part.shape for part in parts}) > 1:
        raise _not_an_array(items, f"its items have the shapes {sorted(shapes)}; pad them to one")
    array = np.array([np.asarray(part) for part in parts])
    if not any(isinstance(part, np.ma.MaskedArray) for part in parts):
        return array
    return _masked(array, np.array([np.ma.getmaskarray(part) for part in parts]))


def _refuse_other_things(value: Any) -> None:
    """Refuses what is often taken for an array, where NumPy's own error would not help."""
    if isinstance(value, str | os.PathLike):
        raise WrongTypeError(
            f"{value!r} is not an array; np.load with mmap_mode opens a file as one, and "
            "np.lib.format.open_memmap makes one. For a JPEG or PNG, give Path(...).read_bytes()"
        )
    if isinstance(value, io.IOBase):
        raise _not_an_array(value, "for a JPEG or PNG, give the bytes that read() returns")
    for method in ("toarray", "todense"):
        if hasattr(type(value), method):
            raise _not_an_array(value, f"it is sparse, so call {method}() first")
    is_group = is_a(value, "netCDF4", "Dataset") or is_a(value, "zarr", "Group")
    if is_group or isinstance(value, Mapping):
        raise _not_an_array(value, "pick one of its members, as in x['name']")
    if hasattr(type(value), "dataobj"):
        raise _not_an_array(value, "give its dataobj, or call get_fdata()")


def _not_an_array(value: Any, remedy: str) -> WrongTypeError:
    return WrongTypeError(f"this {type(value).__name__} is not a dense array: {remedy}")
