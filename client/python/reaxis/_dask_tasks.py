"""What the tasks of reaxis.dask do on a worker."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import reaxis
from reaxis import _core
from reaxis._calls import Calls
from reaxis._engine import SHARED, Settings, shared_engine
from reaxis._specs import Description, ServerInfo

Computer = Calls[Any, Description, ServerInfo]

# The extreme by which the results of each op are merged.
_EXTREMES = {"min": "min", "argmin": "min", "max": "max", "argmax": "max"}
_default_clients: dict[str | None, Computer] = {}


def computer(given: Computer | None) -> Computer:
    """What computes for this task."""
    if given is not None:
        return given
    address = os.environ.get("REAXIS_SERVER")
    if address or not _core.is_installed():
        return _default_clients.get(address) or _default_clients.setdefault(
            address, reaxis.Client()
        )
    worker = _worker()
    if worker is None:
        return SHARED
    # A worker shares its machine with others, and most of its memory is for blocks.
    memory = (worker.memory_manager.memory_limit or 0) // 4
    return shared_engine(Settings(threads=worker.state.nthreads, memory_limit=memory))


def _worker() -> Any:
    with contextlib.suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None


def lone(block: Any) -> Any:
    """Dask passes a list of one block for each axis that a result lacks."""
    while isinstance(block, list):
        (block,) = block
    return block


def pick(name: str, results: Any) -> Any:
    return lone(results)[name]


class BlockCall:
    """A chain, as a function of a block and its further inputs."""

    def __init__(self, client: Computer | None, chain: str, names: Sequence[str] = ()) -> None:
        self.client, self.chain, self.names = client, chain, names
        self.max_slab_bytes: int | None = None

    def __call__(self, x: Any, *others: Any) -> Any:
        client = computer(self.client)
        if self.max_slab_bytes:
            client = client._with(max_slab_bytes=self.max_slab_bytes)
        inputs = dict(zip(self.names, map(lone, others), strict=True))
        return client.apply(lone(x), self.chain, inputs)


def stream(call: BlockCall, parts: Sequence[Any]) -> Any:
    """Makes one call on Dask arrays, whose slabs are computed as it reads them."""
    with _scheduler() as scheduler:
        return call(*(_Computed(part, scheduler) for part in parts))


@contextlib.contextmanager
def _scheduler() -> Iterator[Any]:
    """The cluster of this task, or this thread when there is none."""
    if _worker() is None:
        yield "synchronous"
    else:
        with sys.modules["distributed"].worker_client() as cluster:
            yield cluster


class _Computed:
    """A Dask array whose slices a given scheduler computes."""

    def __init__(self, array: Any, scheduler: Any) -> None:
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunksize
        self._array, self._scheduler = array, scheduler

    def __getitem__(self, index: Any) -> Any:
        return self._array[index].compute(scheduler=self._scheduler)


@dataclasses.dataclass(frozen=True)
class Extremes:
    """Finds the extremes of a reduction, and their positions, from those of its parts.

    A part's results are a dict by op, whose arrays keep the folded axes.
    """

    client: Computer | None
    ops: Sequence[str]
    axes: Sequence[int]

    def of_block(self, start: int, block: NDArray[Any]) -> dict[str, Any]:
        """`start` is where the block is on the first of the axes."""
        ops = sorted({*self.ops, *(_EXTREMES[op] for op in self.ops)})
        found = computer(self.client).reduce(block, ops, self.axes, keepdims=True)
        results: dict[str, Any] = found if len(ops) > 1 else {ops[0]: found}
        for op in {"argmin", "argmax"} & results.keys():
            results[op] += start
        return results

    def merged(self, *parts: dict[str, Any]) -> dict[str, Any]:
        """The parts are in order, so that the first of equal extremes stays the first."""
        client, results = computer(self.client), {}
        for op in {"min", "max"} & parts[0].keys():
            values = np.stack([part[op] for part in parts])
            if (position := f"arg{op}") not in parts[0]:
                results[op] = client.reduce(values, op, 0)
                continue
            found = client.reduce(values, [op, position], 0)
            results[op] = found[op]
            results[position] = np.choose(found[position], [part[position] for part in parts])
        return results

    def finished(self, shape: Sequence[int], results: dict[str, Any]) -> Any:
        found = {op: results[op].reshape(shape) for op in self.ops}
        return found if len(found) > 1 else found[self.ops[0]]
