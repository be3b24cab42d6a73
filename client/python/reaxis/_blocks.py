"""Works out how the results of a chain on each block of an array fit together."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from reaxis._errors import InvalidArgumentError
from reaxis._specs import TensorSpec

Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Layout:
    specs: dict[str, TensorSpec]  # Only the names, dtypes and rank hold for every block.
    sources: Sequence[int | None]  # For each axis of the result, the input axis that splits it.
    chunks: Sequence[Shape]  # For each axis of the result, the extents of its blocks.


def input_spec(array: Any) -> TensorSpec:
    return TensorSpec(array.dtype, array.shape)


def block_layout(
    describe: Callable[[Shape], dict[str, TensorSpec]], chunks: Sequence[Shape]
) -> Layout:
    """Follows each split axis through the chain, by asking what other extents of it give."""
    first = tuple(max(extents) for extents in chunks)
    specs = describe(first)
    base = next(iter(specs.values())).shape

    @functools.cache
    def result_shape(axis: int, extent: int) -> Shape:
        return next(iter(describe((*first[:axis], extent, *first[axis + 1 :])).values())).shape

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
    return Layout(specs, sources, result_chunks)
