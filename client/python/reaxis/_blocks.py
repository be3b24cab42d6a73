"""Works out how the results of a chain on each block of an array fit together."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from reaxis import _core, _local
from reaxis._engine import SHARED
from reaxis._errors import Error, InvalidArgumentError
from reaxis._request import Request
from reaxis._specs import TensorSpec

Shape = tuple[int, ...]

# Of the ways to cut the further inputs along with the first, so many are tried.
_MOST_GUESSES = 1024


@dataclasses.dataclass(frozen=True)
class Layout:
    """Of one result."""

    dtype: str
    sources: Sequence[int | None]  # For each of its axes, the input axis that splits it.
    chunks: Sequence[Shape]  # For each of its axes, the extents of its blocks.


@dataclasses.dataclass(frozen=True)
class Split:
    """How a chain runs block by block."""

    layouts: dict[str, Layout]
    # For each further input, the axes that are cut, and the axis of the first that each goes with.
    cuts: dict[str, dict[int, int]]


class CannotSplitError(InvalidArgumentError):
    """The blocks of a result would not be the parts of what the whole array gives."""


def input_spec(array: Any) -> TensorSpec:
    return TensorSpec(array.dtype, array.shape)


def split_exactly(
    chain: str, dtype: Any, chunks: Sequence[Shape], inputs: Mapping[str, Any]
) -> Split:
    """A split that gives the result of the whole. It needs the core, which knows the steps."""
    whole = TensorSpec(dtype, map(sum, chunks))
    request = Request.of(chain, False, whole, inputs)
    cuts: dict[str, dict[int, int]] = {name: {} for name in inputs}
    moves = {}  # For each axis that is split, where it goes in each result, and in what blocks.
    for axis, extents in enumerate(chunks):
        if len(extents) > 1:
            others, moves[axis] = _follow(request, axis, extents)
            for name, other in zip(inputs, others, strict=True):
                if other >= 0:
                    cuts[name][other] = axis
    layouts = {}
    specs = SHARED.describe(whole, chain, inputs).outputs
    for number, (name, spec) in enumerate(specs.items()):
        sources: list[int | None] = [None] * len(spec.shape)
        result_chunks: list[Shape] = [(extent,) for extent in spec.shape]
        for axis, places in moves.items():
            place, result_chunks[place] = places[number]
            sources[place] = axis
        layouts[name] = Layout(spec.dtype, sources, result_chunks)
    return Split(layouts, cuts)


def _follow(request: Request, axis: int, extents: Shape) -> tuple[Shape, list[tuple[int, Shape]]]:
    """The axis of each further input that is cut too, or -1, and the blocks of each result."""
    unit = math.gcd(*extents)
    reason = "it has empty blocks"
    if all(extents) and all(request.values[0][1].shape):
        obstacles = []
        for others in itertools.islice(_guesses(request, sum(extents)), _MOST_GUESSES):
            try:
                with _core.our_errors():
                    job = _local.described_job(SHARED._native_core, request, SHARED._options, None)
                    places = job.follow_cut(request.program, (axis, *others), unit, [*{*extents}])
            except Error as error:
                if error.code != "FAILED_PRECONDITION":
                    raise
                obstacles.append(str(error))
            else:
                return others, [(at, tuple(n // unit * by for n in extents)) for at, by in places]
        # A step that crosses the axis says more than a block that does not fit a wrong guess.
        reason = min(obstacles, key=lambda text: "across" not in text)
    raise CannotSplitError(
        f"axis {axis} is in {len(extents)} blocks, and the chain cannot be split along it: "
        f"{reason}. Call rechunk({{{axis}: -1}}) first, or pass per_block=True to have the chain "
        "see each block by itself"
    )


def _guesses(request: Request, extent: int) -> Iterator[Shape]:
    """From both ends, so that many inputs are tried both all whole and all cut."""
    choices = [
        [-1, *(axis for axis, n in enumerate(value.shape) if n == extent and all(value.shape))]
        for _, value in request.values[1:]
    ]
    cut_first = [[*each[1:], -1] for each in choices]
    pairs = zip(itertools.product(*choices), itertools.product(*cut_first), strict=True)
    return itertools.chain.from_iterable(map(dict.fromkeys, pairs))


def split_per_block(
    describe: Callable[[Shape], dict[str, TensorSpec]], chunks: Sequence[Shape]
) -> Split:
    """Follows each split axis through the chain, by asking what other extents of it give."""
    describe = functools.cache(describe)
    names = describe(tuple(max(extents) for extents in chunks))
    return Split({name: _block_layout(describe, name, chunks) for name in names}, {})


def _block_layout(
    describe: Callable[[Shape], dict[str, TensorSpec]], name: str, chunks: Sequence[Shape]
) -> Layout:
    first = tuple(max(extents) for extents in chunks)
    spec = describe(first)[name]
    base = spec.shape

    def result_shape(axis: int, extent: int) -> Shape:
        return describe((*first[:axis], extent, *first[axis + 1 :]))[name].shape

    def changed_by(axis: int) -> list[int]:
        shapes = [result_shape(axis, extent) for extent in set(chunks[axis])]
        with contextlib.suppress(InvalidArgumentError):  # The chain may fit one extent only.
            shapes.append(result_shape(axis, 2 * first[axis]))
        return [i for i, n in enumerate(base) if any(shape[i] != n for shape in shapes)]

    split = {axis: changed_by(axis) for axis, extents in enumerate(chunks) if len(extents) > 1}
    sources: list[int | None] = [None] * len(base)
    # An axis that leaves no trace, such as one reduced with keepdims, stays where it was.
    for axis, changed in sorted(split.items(), key=lambda item: not item[1]):
        places = changed or ([axis] if len(base) == len(first) else [])
        if len(places) != 1 or sources[places[0]] is not None:
            raise InvalidArgumentError(
                f"axis {axis} is split into {len(chunks[axis])} blocks, but is no single axis of "
                f"the chain's result: rechunk({{{axis}: -1}}) first"
            )
        sources[places[0]] = axis
    result_chunks = [
        (base[i],) if axis is None else tuple(result_shape(axis, n)[i] for n in chunks[axis])
        for i, axis in enumerate(sources)
    ]
    return Layout(spec.dtype, sources, result_chunks)
