"""Runs chains on Dask arrays. Dask schedules, rechunks and recovers; the servers compute.

Each function takes a `client`, which travels to the workers: one with a list of addresses is a
pool, and the default calls the $REAXIS_SERVER or localhost:50051 of each worker. Each asks a server
at once, through Dask, for the result's dtype and shape, so a mistake shows before anything runs.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dask
import dask.array
import dask.utils
import numpy as np

from reaxis import _chains
from reaxis._blocks import Layout, block_layout, input_spec
from reaxis._chains import Axes
from reaxis._client import Client, with_max_slab
from reaxis._dask_inputs import plain_blocks
from reaxis._errors import InvalidArgumentError
from reaxis._specs import TensorSpec, numpy_dtype

__all__ = ["apply", "permute", "reduce"]


def permute(
    x: Any, axes: Axes | None = None, *, axis: Axes | None = None, client: Client | None = None
) -> Any:
    """NumPy's transpose, with one call for each block."""
    x, client = plain_blocks(x), client or Client()
    axes = _chains.either_spelling(axes, axis)
    listed = [] if axes is None else _chains.axis_list(axes)
    chain = _chains.permute(listed, inverse=False)
    specs = _on_a_worker(_outputs, client, chain, {}, x.dtype, x.chunksize)
    sources = [a % x.ndim for a in listed or reversed(range(x.ndim))]
    layout = Layout(specs, sources, [x.chunks[a] for a in sources])
    return _map_blocks("permute", x, _Call(client, chain), layout, {})


def apply(
    x: Any, chain: str, inputs: Mapping[str, Any] | None = None, *, client: Client | None = None
) -> Any:
    """Runs a chain on each block by itself, as map_blocks does. `inputs` go whole with each.

    The chain may move or resize an axis that is split into blocks. Several results give a dict.
    """
    x, client = plain_blocks(x), client or Client()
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
    describe = functools.partial(_outputs, client, chain, known, x.dtype)
    layout = _on_a_worker(block_layout, describe, x.chunks)
    return _map_blocks("apply", x, _Call(client, chain, tuple(others)), layout, others)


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
    client: Client | None = None,
) -> Any:
    """Client.reduce, with the same bits whatever the chunks. Several ops give a dict.

    The blocks that differ only along `axes` go in one call. Dask gathers them where they are within
    twice its `array.chunk-size`; otherwise the call computes and sends them slab by slab.
    """
    x, client = plain_blocks(x), client or Client()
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
    )
    folded = {a for a in range(x.ndim) if listed is None or a in listed or a - x.ndim in listed}
    # The largest call: all of the folded axes, and one block of the others.
    extents = [x.shape[axis] if axis in folded else x.chunksize[axis] for axis in range(x.ndim)]
    known = {name: TensorSpec(m.dtype, extents[: m.ndim]) for name, m in masks.items()}
    specs = _on_a_worker(_outputs, client, chain, known, x.dtype, extents)

    kept = [axis for axis in range(x.ndim) if axis not in folded]
    sources = [a if a in kept else None for a in range(x.ndim)] if keepdims else [*kept]
    layout = Layout(specs, sources, [(1,) if a is None else x.chunks[a] for a in sources])
    arrays = [x, *masks.values()]
    call = _Call(client, chain, tuple(masks))

    limit = 2 * dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    if math.prod(extents) * x.itemsize <= limit or all(x.numblocks[a] == 1 for a in folded):
        operands = [(array, tuple(range(array.ndim))) for array in arrays]
        return _blockwise("reduce", call, layout, x.ndim, operands)
    # A slab is a whole layer of blocks where that is within the same limit.
    call.client = with_max_slab(client, max(limit, math.prod(x.chunksize) * x.itemsize))
    return _stream_groups(call, layout, arrays)


class _Call:
    """A chain, as a function of a block and its further inputs."""

    def __init__(self, client: Client, chain: str, names: Sequence[str] = ()) -> None:
        self.client, self.chain, self.names = client, chain, names

    def __call__(self, x: Any, *others: Any) -> Any:
        return self.client.apply(x, self.chain, dict(zip(self.names, others, strict=True)))


def _aligned(mask: Any, x: Any) -> Any:
    if mask.shape != x.shape[: mask.ndim]:
        raise InvalidArgumentError(
            f"a mask of shape {mask.shape} does not match the leading extents of {x.shape}"
        )
    return mask.rechunk(x.chunks[: mask.ndim])


def _outputs(
    client: Client, chain: str, inputs: Mapping[str, Any], dtype: Any, shape: Sequence[int]
) -> dict[str, TensorSpec]:
    return client.describe(TensorSpec(dtype, shape), chain, inputs).outputs


def _on_a_worker(function: Callable[..., Any], *arguments: Any) -> Any:
    """Only the workers need be able to reach a server."""
    return dask.delayed(functools.partial(function, *arguments), pure=False)().compute()


def _map_blocks(name: str, x: Any, call: _Call, layout: Layout, others: Mapping[str, Any]) -> Any:
    # Indices that the result lacks make Dask pass an array whole.
    unused = itertools.count(-1, -1)
    whole = [(other, tuple(next(unused) for _ in other.shape)) for other in others.values()]
    return _blockwise(name, call, layout, x.ndim, [(x, tuple(range(x.ndim))), *whole])


def _blockwise(
    name: str, call: _Call, layout: Layout, rank: int, operands: list[tuple[Any, tuple[int, ...]]]
) -> Any:
    indices = [rank + i if source is None else source for i, source in enumerate(layout.sources)]
    blocks = dask.array.blockwise(
        call,
        tuple(indices),
        *itertools.chain.from_iterable(operands),
        token=f"reaxis-{name}",
        new_axes={index: 1 for index in indices if index >= rank},
        adjust_chunks=dict(zip(indices, layout.chunks, strict=True)),
        concatenate=True,
        align_arrays=False,
        meta=_meta(next(iter(layout.specs.values()))),
    )
    return _results(blocks, layout)


def _stream_groups(call: _Call, layout: Layout, arrays: list[Any]) -> Any:
    """One task for each block of the result, which holds the graph of its inputs."""
    name = f"reaxis-reduce-{dask.base.tokenize(call, *arrays)}"
    graph = {}
    for position in itertools.product(*(range(len(chunks)) for chunks in layout.chunks)):
        chosen = dict(zip(layout.sources, position, strict=True))
        index = tuple(chosen.get(axis, slice(None)) for axis in range(arrays[0].ndim))
        # Optimizing drops the blocks of other groups from the graph.
        parts = dask.optimize(*(a.blocks[index[: a.ndim]] if a.ndim else a for a in arrays))
        graph[(name, *position)] = (functools.partial(_stream, call, parts),)
    meta = _meta(next(iter(layout.specs.values())))
    return _results(dask.array.Array(graph, name, tuple(layout.chunks), meta=meta), layout)


def _stream(call: _Call, parts: Sequence[Any]) -> Any:
    with _scheduler() as scheduler:
        return call(*(_Computed(part, scheduler) for part in parts))


@contextlib.contextmanager
def _scheduler() -> Iterator[Any]:
    """The cluster of this task, or this thread when there is none."""
    distributed = sys.modules.get("distributed")
    try:
        on_a_worker = distributed is not None and distributed.get_worker()
    except ValueError:
        on_a_worker = False
    if distributed is not None and on_a_worker:
        with distributed.worker_client() as cluster:
            yield cluster
    else:
        yield "synchronous"


class _Computed:
    """A Dask array whose slices a given scheduler computes."""

    def __init__(self, array: Any, scheduler: Any) -> None:
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunksize
        self._array, self._scheduler = array, scheduler

    def __getitem__(self, index: Any) -> Any:
        return self._array[index].compute(scheduler=self._scheduler)


def _meta(spec: TensorSpec) -> Any:
    return np.empty((0,) * len(spec.shape), numpy_dtype(spec.dtype))


def _results(blocks: Any, layout: Layout) -> Any:
    """With several results, each of the blocks is a dict."""
    if len(layout.specs) == 1:
        return blocks
    return {
        name: blocks.map_blocks(operator.itemgetter(name), meta=_meta(spec))
        for name, spec in layout.specs.items()
    }
