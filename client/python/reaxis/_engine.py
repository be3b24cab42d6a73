"""The calls of a Client, computed in this process."""

from __future__ import annotations

import dataclasses
import functools
import operator
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from reaxis import _core, _local
from reaxis._calls import MAX_SLAB_BYTES, Calls, Options
from reaxis._progress import Progress
from reaxis._request import Request
from reaxis._specs import Description, ResidentTensor, ServerInfo, TensorSpec

if TYPE_CHECKING:
    from reaxis_core._native import Core

Folder = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Settings:
    """The arguments of a Core."""

    threads: int = 0
    memory_limit: int = 0
    spill_dir: bytes = b""
    spill_limit: int = 0
    max_pixels: int = 0
    pipelines: bytes = b""

    def make_core(self) -> Core:
        with _core.our_errors():
            return _core.native.Core(*dataclasses.astuple(self))


_shared_cores: dict[Settings, Core] = {}


class Engine(Calls[Any, Description, ServerInfo]):
    """Has the calls of a Client, and computes them in this process, with the same bits.

    It is safe across threads, which share its own threads and its memory limit. It can be pickled,
    and works in the child of a fork.
    """

    def __init__(
        self,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        *,
        pipelines: Folder | None = None,
        spill_dir: Folder | None = None,
        spill_limit: int | str | None = None,
        max_pixels: int | None = None,
        timeout: float | None = None,
        max_slab_bytes: int = MAX_SLAB_BYTES,
    ) -> None:
        """Needs the package reaxis-core.

        Args:
            threads: Those that compute. The default is the cores that the process may use.
            memory_limit: What all calls together may hold beside their inputs and results, in
                bytes or as text such as "2GiB". The default is half of the process's memory.
            pipelines: A folder whose each NAME.chain is a program for `run`, and whose each
                NAME.npy is a tensor that any program may read as @NAME.
            spill_dir: Where temporaries go that do not fit. The default is $TMPDIR, or /var/tmp.
            spill_limit: The most that one call may keep there.
            max_pixels: The most that an encoded image may have. The default is 2**27.
            timeout: Seconds that a call may take.
            max_slab_bytes: The most that one slice reads from a lazy input or writes to an `out`.
        """
        self._options = Options(timeout, max_slab_bytes)
        self._settings = Settings(
            _count("threads", threads),
            _size("memory_limit", memory_limit),
            _path(spill_dir),
            _size("spill_limit", spill_limit),
            _count("max_pixels", max_pixels),
            _path(pipelines),
        )
        vars(self)["_native_core"] = self._settings.make_core()
        self._is_owner = True

    @functools.cached_property
    def _native_core(self) -> Core:
        """Copies from pickles share one, for a worker gets a copy with every task."""
        settings = self._settings
        return _shared_cores.get(settings) or _shared_cores.setdefault(
            settings, settings.make_core()
        )

    def _transform(
        self,
        program: str,
        is_pipeline: bool,
        x: Any,
        inputs: Mapping[str, Any] | None,
        out: Any,
        timeout: float | None,
        progress: Progress,
    ) -> Any:
        core, options = self._native_core, self._options
        if timeout is None:
            timeout = options.timeout
        if out is None and not (is_pipeline or progress or options.timings):
            # Plain NumPy arrays need none of the care below, which costs more than a small job.
            try:
                results = core.apply(x, program, inputs, timeout)
            except _core.native.Failure as failure:
                raise _core.our_error(failure, options.request_id) from None
            if results is not None:
                return results
        request = Request.of(program, is_pipeline, x, inputs)
        with _core.our_errors(options.request_id):
            return _local.transform(core, request, out, options, timeout, progress)

    def _describe(self, request: Request, timeout: float | None) -> Description:
        options = self._options
        timeout = options.timeout if timeout is None else timeout
        with _core.our_errors(options.request_id):
            return _local.describe(self._native_core, request, options, timeout)

    def server_info(self, *, timeout: float | None = None) -> ServerInfo:
        """What a server would say of itself. A limit of 0 is none."""
        threads, instruction_set, limits, pipelines, tensors = self._native_core.info()
        resident = {
            name: ResidentTensor(TensorSpec(dtype, shape), in_memory)
            for name, (dtype, shape, in_memory) in tensors.items()
        }
        version = _core.native.VERSION
        return ServerInfo(version, threads, instruction_set, limits, pipelines, resident)

    def close(self) -> None:
        """Ends the calls that still run, and frees the memory that is kept for reuse."""
        if self._is_owner:
            self._native_core.close()

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Settings, Options]:
        return self._settings, self._options

    def __setstate__(self, state: tuple[Settings, Options]) -> None:
        self._settings, self._options = state

    def __repr__(self) -> str:
        given = ((name, value) for name, value in vars(self._settings).items() if value)
        shown = ((name, os.fsdecode(v) if isinstance(v, bytes) else v) for name, v in given)
        return f"reaxis.Engine({', '.join(f'{name}={value!r}' for name, value in shown)})"


def shared_engine(settings: Settings) -> Engine:
    """One whose core is made at its first call, and is that of all others with these settings."""
    engine = Engine.__new__(Engine)
    engine.__setstate__((settings, Options()))
    return engine


SHARED = shared_engine(Settings())


def _count(name: str, value: int | None) -> int:
    try:
        count = 0 if value is None else operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is an integer, not {value!r}") from None
    if count < 1 and value is not None:
        raise ValueError(f"{name} must be 1 or more, not {value}")
    return count


def _size(name: str, value: int | str | None) -> int:
    if isinstance(value, str):
        with _core.our_errors():
            value = _core.native.parse_bytes(value)
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return _count(name, value)


def _path(folder: Folder | None) -> bytes:
    return b"" if folder is None else os.fsencode(os.path.abspath(folder))
