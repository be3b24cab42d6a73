"""Writes the arguments of the one-step calls as chain text, which the server checks."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from reaxis._specs import dtype_name

Axes = int | Iterable[int]


def axis_list(axes: Axes) -> list[int]:
    try:
        return [operator.index(axes)]  # type: ignore[arg-type]
    except TypeError:
        if not isinstance(axes, Iterable):
            raise
        return [operator.index(axis) for axis in axes]


def permute(axes: Axes | None, inverse: bool) -> str:
    arguments = [] if axes is None else [str(axis) for axis in axis_list(axes)]
    if inverse:
        arguments.append("inverse=true")
    return f"permute({', '.join(arguments)})"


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
) -> str:
    """A mask is the input named "mask"."""
    if not isinstance(op, str | Iterable):
        raise TypeError(f"op is a name such as 'mean', or a list of names, not {op!r}")
    arguments = [op if isinstance(op, str) else f"[{', '.join(op)}]"]
    if isinstance(axes, str):
        arguments += _pattern(axes, sizes)
    elif sizes:
        raise TypeError(
            f"reduce() takes no argument {next(iter(sizes))!r} without a pattern; "
            "its options are axes, keepdims, ddof, skip_nan, mask and dtype"
        )
    elif axes is not None:
        arguments.append(f"axes={axis_list(axes)}")
    if keepdims:
        arguments.append("keepdims=true")
    if ddof is not None:
        arguments.append(f"ddof={float(ddof)}")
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
