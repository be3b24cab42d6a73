"""The shapes of graph that reaxis.dask builds. Each gives a Dask array, or a dict of them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dask
import dask.array
import dask.highlevelgraph
import numpy as np

from reaxis._blocks import Layout
from reaxis._dask_tasks import BlockCall, Extremes, pick, stream
from reaxis._specs import numpy_dtype

Layouts = Mapping[str, Layout]

# How many partial results one task merges.
_FAN_IN = 4


def blockwise(
    name: str, call: BlockCall, layouts: Layouts, operands: Sequence[tuple[Any, Sequence[int]]]
) -> Any:
    """One call for each block of the result. An operand has, for each axis, that of the input."""
    first = next(iter(layouts.values()))
    gathers = any(
        index not in first.sources and blocks > 1
        for array, indices in operands
        for index, blocks in zip(indices, array.numblocks, strict=True)
    )
    # Dask's concatenation would copy even a single block.
    return _results(_laid_out(call, name, first, operands, concatenate=gathers), layouts)


def stream_groups(call: BlockCall, layouts: Layouts, arrays: Sequence[Any]) -> Any:
    """One task for each block of the result, which holds the graph of its inputs."""
    name = f"reaxis-reduce-{dask.base.tokenize(call, *arrays)}"
    graph = {}
    for position, chosen in _positions(layouts):
        index = tuple(chosen.get(axis, slice(None)) for axis in range(arrays[0].ndim))
        # Optimizing drops the blocks of other groups from the graph.
        parts = dask.optimize(*(a.blocks[index[: a.ndim]] if a.ndim else a for a in arrays))
        graph[(name, *position)] = (functools.partial(stream, call, parts),)
    return _from_graph(name, graph, layouts, [])


def merge_extremes(extremes: Extremes, layouts: Layouts, x: Any) -> Any:
    """One call for each block of the input, and then a tree of merges for each of the result."""
    token = dask.base.tokenize(extremes, x, layouts)
    name = f"reaxis-reduce-{token}"
    axis = extremes.axes[0]
    starts = [0, *itertools.accumulate(x.chunks[axis])]
    graph: dict[Any, Any] = {}
    for position, chosen in _positions(layouts):
        ranges = ([chosen[a]] if a in chosen else range(n) for a, n in enumerate(x.numblocks))
        keys = []
        for block in itertools.product(*ranges):
            keys.append((f"reaxis-extremes-{token}", *block))
            of_block = functools.partial(extremes.of_block, starts[block[axis]])
            graph[keys[-1]] = (of_block, (x.name, *block))
        while len(keys) > 1:
            groups = [keys[at : at + _FAN_IN] for at in range(0, len(keys), _FAN_IN)]
            keys = [(f"reaxis-merge-{token}", len(graph) + i) for i in range(len(groups))]
            for key, group in zip(keys, groups, strict=True):
                graph[key] = (extremes.merged, *group)
        chunks = next(iter(layouts.values())).chunks
        shape = [extents[at] for extents, at in zip(chunks, position, strict=True)]
        graph[(name, *position)] = (functools.partial(extremes.finished, shape), keys[0])
    return _from_graph(name, graph, layouts, [x])


def _positions(layouts: Layouts) -> Iterator[tuple[tuple[int, ...], dict[int | None, int]]]:
    """The position of each block of the result, and the same by the axes of the input."""
    first = next(iter(layouts.values()))
    for position in itertools.product(*(range(len(chunks)) for chunks in first.chunks)):
        yield position, dict(zip(first.sources, position, strict=True))


def _from_graph(name: str, graph: Mapping[Any, Any], layouts: Layouts, needs: list[Any]) -> Any:
    first = next(iter(layouts.values()))
    layers = dask.highlevelgraph.HighLevelGraph.from_collections(name, graph, needs)
    return _results(dask.array.Array(layers, name, tuple(first.chunks), meta=_meta(first)), layouts)


def _indices(layout: Layout, first_new: int) -> list[int]:
    """Dask's name for each axis: the input's axis, or a number beyond any rank."""
    return [first_new + i if source is None else source for i, source in enumerate(layout.sources)]


def _laid_out(
    function: Any,
    name: str,
    layout: Layout,
    operands: Sequence[tuple[Any, Sequence[int]]],
    concatenate: bool = False,
) -> Any:
    indices = _indices(layout, 100)
    return dask.array.blockwise(
        function,
        tuple(indices),
        *itertools.chain.from_iterable((array, tuple(axes)) for array, axes in operands),
        token=f"reaxis-{name}",
        new_axes={index: 1 for index in indices if index not in layout.sources},
        adjust_chunks=dict(zip(indices, layout.chunks, strict=True)),
        concatenate=concatenate or None,
        align_arrays=False,
        meta=_meta(layout),
    )


def _results(blocks: Any, layouts: Layouts) -> Any:
    """With several results, each of the blocks is a dict, and they lie as the first result's do."""
    if len(layouts) == 1:
        return blocks
    operand = blocks, _indices(next(iter(layouts.values())), 200)
    return {
        name: _laid_out(functools.partial(pick, name), "result", layout, [operand])
        for name, layout in layouts.items()
    }


def _meta(layout: Layout) -> Any:
    return np.empty((0,) * len(layout.chunks), numpy_dtype(layout.dtype))
