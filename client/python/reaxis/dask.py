"""Runs chains on Dask arrays. Dask schedules, rechunks and recovers, and reaxis computes.

Each function takes a `client`, which travels to the workers: an Engine, or a Client, which with a
list of addresses is a pool. Without one, each worker uses the core in its own process, unless it
has a $REAXIS_SERVER or lacks reaxis-core. Each function at once asks a worker for the result's
dtype and shape, so a mistake shows before anything runs.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask
import dask.array
import dask.utils

from reaxis import _chains, _core
from reaxis._blocks import (
    CannotSplitError,
    Layout,
    Split,
    input_spec,
    split_exactly,
    split_per_block,
)
from reaxis._chains import Axes
from reaxis._dask_graphs import blockwise, merge_extremes, stream_groups
from reaxis._dask_inputs import plain_blocks
from reaxis._dask_tasks import BlockCall, Computer, Extremes, computer
from reaxis._errors import InvalidArgumentError
from reaxis._specs import TensorSpec

__all__ = ["apply", "permute", "reduce"]

# `apply` has always let a chain of these steps see each block by itself.
_FIRST_STEPS = {
    *("permute", "swapaxes", "moveaxis", "reshape", "rearrange", "repeat", "slice", "subtensor"),
    *("concat", "stack", "put", "cast", "affine", "normalize", "reduce", "compare"),
}


def permute(
    x: Any, axes: Axes | None = None, *, axis: Axes | None = None, client: Computer | None = None
) -> Any:
    """NumPy's transpose, with one call for each block."""
    x = plain_blocks(x)
    axes = _chains.either_spelling(axes, axis)
    listed = [] if axes is None else _chains.axis_list(axes)
    chain = _chains.permute(listed, inverse=False)
    specs = _on_a_worker(_outputs, client, chain, {}, x.dtype, x.chunksize)
    sources = [a % x.ndim for a in listed or reversed(range(x.ndim))]
    layouts = _alike(specs, sources, x)
    return blockwise("permute", BlockCall(client, chain), layouts, [(x, range(x.ndim))])


def apply(
    x: Any,
    chain: str,
    inputs: Mapping[str, Any] | None = None,
    *,
    client: Computer | None = None,
    per_block: bool = False,
) -> Any:
    """Runs a chain or a whole program, with one call for each block. Several results give a dict.

    The result is that of one call on the whole array, and `inputs` that lie along a split axis are
    split with it. A step that works across such an axis is an error that names it. For a chain of
    the first release's steps it is a warning, and the chain runs as with `per_block`.

    With `per_block` the chain sees each block by itself, as in map_blocks, and all of `inputs`.
    """
    if not isinstance(chain, str):
        raise TypeError(f"the chain follows the array and is a str, not {type(chain).__name__}")
    x = plain_blocks(x)
    masks = _chains.mask_names(chain)
    others = {
        name: plain_blocks(value, is_mask=name.removeprefix("@") in masks)
        for name, value in (inputs or {}).items()
    }
    # The values of a short list of integers may be the axes of permute(@name).
    known = {
        name: value.compute()
        if value.dtype.kind in "iu" and value.size <= x.ndim
        else input_spec(value)
        for name, value in others.items()
    }
    split, doubt = _on_a_worker(_split, client, chain, known, x.dtype, x.chunks, per_block)
    if doubt:
        warnings.warn(f"each block is computed by itself, because {doubt}", stacklevel=2)

    operands: list[tuple[Any, Sequence[int]]] = [(x, range(x.ndim))]
    unused = itertools.count(-1, -1)
    for name, other in others.items():
        cuts = split.cuts.get(name, {})
        chunks = tuple(x.chunks[cuts[a]] if a in cuts else -1 for a in range(other.ndim))
        indices = [cuts[a] if a in cuts else next(unused) for a in range(other.ndim)]
        operands.append((other.rechunk(chunks), indices))
    return blockwise("apply", BlockCall(client, chain, tuple(others)), split.layouts, operands)


def reduce(
    x: Any,
    op: str | Sequence[str],
    axes: Axes | None = None,
    *,
    axis: Axes | None = None,
    keepdims: bool = False,
    ddof: float | None = None,
    skip_nan: bool = False,
    mask: Any = None,
    dtype: Any = None,
    q: float | Sequence[float] | None = None,
    client: Computer | None = None,
) -> Any:
    """Client.reduce, with the same bits whatever the chunks. Several ops give a dict.

    The blocks that differ only along `axes` go in one call. Dask gathers them where they are within
    twice its `array.chunk-size`; otherwise the call computes and reads them slab by slab. Only
    extremes and their positions, which merge exactly, are found in each block first.
    """
    x = plain_blocks(x)
    axes = _chains.either_spelling(axes, axis)
    listed = None if axes is None else _chains.axis_list(axes)
    masks = {} if mask is None else {"mask": _aligned(plain_blocks(mask, is_mask=True), x)}
    chain = _chains.reduce(
        op,
        listed,
        keepdims=keepdims,
        ddof=ddof,
        skip_nan=skip_nan,
        masked=bool(masks),
        dtype=dtype,
        sizes={},
        q=q,
    )
    folded = {a for a in range(x.ndim) if listed is None or a in listed or a - x.ndim in listed}
    # The largest call: all of the folded axes, and one block of the others.
    extents = [x.shape[axis] if axis in folded else x.chunksize[axis] for axis in range(x.ndim)]
    known = {name: TensorSpec(m.dtype, extents[: m.ndim]) for name, m in masks.items()}
    specs = _on_a_worker(_outputs, client, chain, known, x.dtype, extents)

    kept = [axis for axis in range(x.ndim) if axis not in folded]
    sources = [a if a in kept else None for a in range(x.ndim)] if keepdims else [*kept]
    layouts = _alike(specs, sources, x)
    arrays = [x, *masks.values()]
    call = BlockCall(client, chain, tuple(masks))

    is_split = any(x.numblocks[a] > 1 for a in folded)
    ops = [op] if isinstance(op, str) else [*op]
    merges = {*ops} <= ({"min", "max", "argmin", "argmax"} if len(folded) == 1 else {"min", "max"})
    is_plain = not (masks or skip_nan or dtype is not None) and all(map(all, x.chunks))
    if is_split and merges and is_plain:
        return merge_extremes(Extremes(client, ops, sorted(folded)), layouts, x)
    limit = 2 * dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    if not is_split or math.prod(extents) * x.itemsize <= limit:
        return blockwise("reduce", call, layouts, [(each, range(each.ndim)) for each in arrays])
    # A slab is a whole layer of blocks where that is within the same limit.
    call.max_slab_bytes = max(limit, math.prod(x.chunksize) * x.itemsize)
    return stream_groups(call, layouts, arrays)


def _alike(
    specs: Mapping[str, TensorSpec], sources: Sequence[int | None], x: Any
) -> dict[str, Layout]:
    """For results whose last axes are `sources`. A list of quantiles has one more before them."""
    layouts = {}
    for name, spec in specs.items():
        axes = [*[None] * (len(spec.shape) - len(sources)), *sources]
        chunks = [(n,) if a is None else x.chunks[a] for a, n in zip(axes, spec.shape, strict=True)]
        layouts[name] = Layout(spec.dtype, axes, chunks)
    return layouts


def _aligned(mask: Any, x: Any) -> Any:
    if mask.shape != x.shape[: mask.ndim]:
        raise InvalidArgumentError(
            f"a mask of shape {mask.shape} does not match the leading extents of {x.shape}"
        )
    return mask.rechunk(x.chunks[: mask.ndim])


def _split(
    client: Computer | None,
    chain: str,
    inputs: Mapping[str, Any],
    dtype: Any,
    chunks: Sequence[tuple[int, ...]],
    per_block: bool,
) -> tuple[Split, str]:
    """Also gives the reason, if any, why the result may not be that of the whole array."""
    doubt = ""
    if not per_block and any(len(extents) > 1 for extents in chunks):
        words = re.sub(r"""'[^']*'|"[^"]*"|#.*""", "", chain)
        is_first = ";" not in words and {*re.findall(r"(\w+)\s*\(", words)} <= _FIRST_STEPS
        if not _core.is_installed():
            doubt = "" if is_first else "only reaxis-core can tell whether the chain may be split"
        else:
            try:
                return split_exactly(chain, dtype, chunks, inputs), ""
            except InvalidArgumentError as error:
                if not is_first:
                    raise
                # A chain that does not fit the whole array can only be meant for its blocks.
                doubt = str(error) if isinstance(error, CannotSplitError) else ""
    describe = functools.partial(_outputs, client, chain, inputs, dtype)
    return split_per_block(describe, chunks), doubt


def _outputs(
    client: Computer | None, chain: str, inputs: Mapping[str, Any], dtype: Any, shape: Sequence[int]
) -> dict[str, TensorSpec]:
    return computer(client).describe(TensorSpec(dtype, shape), chain, inputs).outputs


def _on_a_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    """Only the workers need have the core, or be able to reach a server."""
    return dask.delayed(functools.partial(function, *arguments), pure=False)().compute()
