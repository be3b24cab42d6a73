"""Writes the arguments of the one-step calls as chain text, which the core checks."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from reaxis._errors import WrongTypeError
from reaxis._specs import dtype_name

Axes = int | Iterable[int]

# What NumPy, PyTorch and xarray call the options of reduce.
_OUR_OPTIONS = {
    "by": "apply(x, 'reduce(mean, by=@k, groups=n)', {'k': labels})",
    "correction": "ddof=",
    "dim": "axes=",
    "keepdim": "keepdims=",
    "skipna": "skip_nan=",
    "where": "mask=, which lines up with the leading axes",
}


def either_spelling(axes: Any, axis: Axes | None) -> Any:
    """The axes of a call, which NumPy's users give as `axis`."""
    if axes is not None and axis is not None:
        raise TypeError("axis= is another spelling of axes=; give only one")
    return axes if axis is None else axis_list(axis)


def axis_list(axes: Any) -> list[int]:
    try:
        return [operator.index(axes)]
    except TypeError:
        several = isinstance(axes, Iterable) and not isinstance(axes, str)
        return [_axis_number(axis) for axis in (axes if several else [axes])]


def _axis_number(axis: Any) -> int:
    try:
        return operator.index(axis)
    except TypeError:
        remedy = f"xarray's x.get_axis_num({axis!r})" if isinstance(axis, str) else "int()"
        raise WrongTypeError(
            f"an axis is an integer, not the {type(axis).__name__} {axis!r}; {remedy} gives one"
        ) from None


def mask_names(chain: str) -> set[str]:
    """The inputs that a chain uses as masks."""
    found = re.findall(r"""\bmask\s*=\s*@(?:([\w.]+)|'([^']*)'|"([^"]*)")""", chain)
    return {"".join(spellings) for spellings in found}


def permute(axes: Axes | None, inverse: bool) -> str:
    # Writing the text takes longer than a small transpose does.
    if type(axes) is list:
        axes = tuple(axes)
    if axes is None or type(axes) is tuple:
        try:
            return _known_permute(axes, inverse)
        except TypeError:
            pass  # What cannot be hashed may still be an axis.
    return _permute(axes, inverse)


def _permute(axes: Axes | None, inverse: bool) -> str:
    arguments = [] if axes is None else [str(axis) for axis in axis_list(axes)]
    if inverse:
        arguments.append("inverse=true")
    return f"permute({', '.join(arguments)})"


_known_permute = functools.lru_cache(maxsize=256)(_permute)


def rearrange(pattern: str, sizes: Mapping[str, int]) -> str:
    return f"rearrange({', '.join(_pattern(pattern, sizes))})"


def reduce(
    op: str | Sequence[str],
    axes: Axes | str | None,
    *,
    keepdims: bool,
    ddof: float | None,
    skip_nan: bool,
    masked: bool,
    dtype: Any,
    sizes: Mapping[str, int],
    q: float | Sequence[float] | None = None,
) -> str:
    """A mask is the input named "mask". Without a quantile, `q` is the size of a pattern's axis."""
    if isinstance(op, str) and "->" in op and isinstance(axes, str):
        op, axes = axes, op  # einops has the pattern first.
    names = list(op) if isinstance(op, Iterable) and not isinstance(op, str) else [op]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"op is a name such as 'mean', or a list of names, not {op!r}")
    arguments = [op if isinstance(op, str) else f"[{', '.join(names)}]"]
    if q is not None and "quantile" not in names:
        sizes, q = {**sizes, "q": operator.index(cast(int, q))}, None
    # A lone word is more likely the name of an axis than a pattern.
    if isinstance(axes, str) and not axes.isidentifier():
        arguments += _pattern(axes, sizes)
    elif sizes:
        name = next(iter(sizes))
        remedy = "its options are axes, keepdims, ddof, skip_nan, mask, dtype and q"
        if name in _OUR_OPTIONS:
            remedy = f"ours is {_OUR_OPTIONS[name]}"
        raise TypeError(f"reduce() takes no argument {name!r} without a pattern; {remedy}")
    elif axes is not None:
        arguments.append(f"axes={axis_list(axes)}")
    if keepdims:
        arguments.append("keepdims=true")
    if ddof is not None:
        arguments.append(f"ddof={float(ddof)}")
    if q is not None:
        arguments.append(f"q={[float(v) for v in q] if isinstance(q, Iterable) else float(q)}")
    if skip_nan:
        arguments.append("skip_nan=true")
    if masked:
        arguments.append("mask=@mask")
    if dtype is not None:
        arguments.append(f"dtype={dtype_name(dtype)}")
    return f"reduce({', '.join(arguments)})"


def _pattern(pattern: str, sizes: Mapping[str, int]) -> list[str]:
    one_line = " ".join(pattern.split())
    return [repr(one_line), *(f"{name}={operator.index(size)}" for name, size in sizes.items())]
