"""Runs one call on the core in this process: in place where it can, and otherwise slab by slab."""

from __future__ import annotations

import contextlib
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reaxis import _core
from reaxis._arrays import Array
from reaxis._calls import Options
from reaxis._progress import Meter, Progress
from reaxis._request import SMALL_BYTES, Input, Operands, Request, results_of
from reaxis._sinks import Sink, has_wire_layout
from reaxis._specs import Description, TensorSpec, Timings
from reaxis._values import is_a

if TYPE_CHECKING:
    from reaxis_core._native import Core, Job


def describe(core: Core, request: Request, options: Options, timeout: float | None) -> Description:
    job = described_job(core, request, options, timeout)
    return Description(_plan(job, request, streams_results=False), *job.describe())


def described_job(core: Core, request: Request, options: Options, timeout: float | None) -> Job:
    """A job with the request's inputs, of which a TensorSpec may stand for any."""
    job = _core.native.Job(core, timeout)
    for each in request.to_describe():
        if isinstance(each, Input):
            _add_input(job, each, options, in_place=_is_in_memory(each.array))
        else:
            job.add_stand_in(each[0], each[1].dtype, each[1].shape)
    return job


def transform(
    core: Core,
    request: Request,
    out: Any,
    options: Options,
    timeout: float | None,
    progress: Progress,
) -> Any:
    start = time.perf_counter()
    job = _core.native.Job(core, timeout)
    operands = Operands(request, out, options.max_slab_bytes)
    inputs, outs = operands.inputs, operands.outs
    # The core finishes reading its streams before it streams a result. So an input that an `out`
    # may overwrite becomes a stream, and beside any stream, which may hide such memory, so do they.
    streams = [
        each.array
        for each in inputs
        if _add_input(job, each, options, in_place=_stays_intact(each.array, outs))
    ]
    streams_results = bool(outs) and (bool(streams) or not _can_fill_in_place(outs))
    specs = _plan(job, request, streams_results)
    targets = operands.targets(specs, core.empty)

    rooms, sinks = [], []
    if streams_results:
        sinks = [Sink(array, options.max_slab_bytes) for array in targets.values()]
    else:
        rooms = [array.data for array in targets.values()]
    # One input and one result are on their way at a time.
    slab_bytes = sum(
        max((array.slab_bytes(options.max_slab_bytes) for array in arrays), default=0)
        for arrays in (streams, outs if streams_results else [])
    )
    with contextlib.closing(Meter(progress)) as meter:
        report = _reporter(meter, inputs, targets.values()) if progress else None
        queue = job.run(rooms, sinks, slab_bytes, report)
        if report:
            report(1)
    for array in streams:
        array.release_pages()
    if options.timings:
        compute = time.perf_counter() - start - queue
        options.timings(Timings(options.request_id, queue, 0.0, compute, 0.0))
    return results_of(targets)


def _plan(job: Job, request: Request, streams_results: bool) -> dict[str, TensorSpec]:
    outputs = job.plan(request.program, request.is_pipeline, streams_results)
    return {name: TensorSpec(*spec) for name, spec in outputs.items()}


def _add_input(job: Job, input: Input, options: Options, *, in_place: bool) -> bool:
    """Returns whether it is added as a stream."""
    name, array, spec = input.name, input.array, input.array.spec
    if input.is_image:
        job.add_image(name, array.value)
    elif in_place:
        job.add_array(name, spec.dtype, array.data)
    elif input.may_give_axes:
        job.add_array(name, spec.dtype, np.frombuffer(input.read_whole(), array.wire_dtype))
    else:
        job.add_stream(name, spec.dtype, spec.shape, _Reader(array, options.max_slab_bytes))
        return True
    return False


def _is_in_memory(array: Array) -> bool:
    """A memmap is not, for its pages would add up to the size of its file."""
    return type(array.data) is np.ndarray and not isinstance(array.value, np.memmap)


def _stays_intact(array: Array, outs: Sequence[Array]) -> bool:
    """Whether it is in memory that no `out` can reach."""
    return _is_in_memory(array) and not any(
        array.may_overlap(out) or _may_wrap_memory(out.data) for out in outs
    )


def _may_wrap_memory(data: Any) -> bool:
    stored = is_a(data, "h5py", "Dataset") or is_a(data, "zarr", "Array")
    return not (stored or is_a(data, "netCDF4", "Variable") or isinstance(data, np.ndarray))


def _can_fill_in_place(outs: Sequence[Array]) -> bool:
    return all(_is_in_memory(out) and has_wire_layout(out) for out in outs) and not any(
        first.may_overlap(second) for first, second in itertools.combinations(outs, 2)
    )


def _reporter(meter: Meter, inputs: Sequence[Input], targets: Any) -> Callable[[float], None]:
    """Counts the bytes that a Client would, in proportion to the work that is done."""
    read = sum(each.array.spec.nbytes for each in inputs)
    total = (read if read > SMALL_BYTES else 0) + sum(array.spec.nbytes for array in targets)
    meter.restart(total)
    reported = -1

    def report(fraction: float) -> None:
        nonlocal reported
        if (done := min(round(fraction * total), total)) > reported:
            meter.add(done=done - max(reported, 0))
            reported = done

    return report


class _Reader:
    """Gives an array's bytes from ever later offsets, and slices only the slabs that hold them."""

    def __init__(self, array: Array, max_slab_bytes: int) -> None:
        self._array = array
        self._slabs = array.slabs(max_slab_bytes)
        self._slab: NDArray[np.uint8] | None = None
        self._start = self._end = 0

    def __call__(self, offset: int, size: int) -> NDArray[np.uint8]:
        while self._slab is None or offset >= self._end:
            self._slab = None  # Before the next one is read.
            index, shape = next(self._slabs)
            self._start = self._end
            self._end += math.prod(shape) * self._array.spec.itemsize
            if offset < self._end:
                self._array.release_pages()
                self._slab = self._array.slab_as_bytes(index)
        part = self._slab[offset - self._start :][:size]
        if offset + size >= self._end:
            self._slab = None
        return part
