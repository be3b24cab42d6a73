from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, final

import numpy as np
from numpy.typing import NDArray

_Shape = tuple[int, ...]

VERSION: str

class Failure(Exception):
    """Its arguments are the name of a status code, and a message."""

class _Sink(Protocol):
    def room(self) -> NDArray[np.uint8]: ...
    def advance(self, count: int) -> None: ...

def parse_bytes(text: str) -> int: ...

@final
class Core:
    """Threads, memory and plans. Zero and empty options take the defaults."""

    def __init__(
        self,
        threads: int,
        memory_limit: int,
        spill_dir: bytes,
        spill_limit: int,
        max_pixels: int,
        pipelines: bytes,
    ) -> None: ...
    def apply(self, x: Any, chain: str, inputs: Any, timeout: float | None) -> Any:
        """A whole Job in one call. It gives None unless all arrays are plain ones of NumPy."""

    def empty(self, shape: _Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
        """NumPy's `empty`, with the memory of dropped results for a large array."""

    def info(
        self,
    ) -> tuple[int, str, dict[str, int], dict[str, str], dict[str, tuple[str, _Shape, bool]]]:
        """The threads, the instruction set, the limits, the pipelines and the resident tensors."""

    def close(self) -> None: ...

@final
class Job:
    """One call: add its inputs in order, plan it, and then describe or run it."""

    def __init__(self, core: Core, timeout: float | None) -> None: ...
    def add_array(self, name: str, dtype: str, array: NDArray[Any]) -> None: ...
    def add_image(self, name: str, file: bytes) -> None: ...
    def add_stream(
        self, name: str, dtype: str, shape: _Shape, read: Callable[[int, int], NDArray[np.uint8]]
    ) -> None:
        """`read` takes an offset, which never decreases, and a size. It may give fewer bytes."""

    def add_stand_in(self, name: str, dtype: str, shape: _Shape) -> None: ...
    def plan(
        self, program: str, is_pipeline: bool, streams_results: bool
    ) -> Mapping[str, tuple[str, _Shape]]: ...
    def shares_plan_with(self, other: Job) -> bool: ...
    def describe(self) -> tuple[str, int, int, int, int, int]:
        """The fields of a Description that follow its outputs."""

    def run(
        self,
        rooms: Iterable[NDArray[Any]],
        sinks: Sequence[_Sink],
        slab_bytes: int,
        report: Callable[[float], object] | None,
    ) -> float:
        """Each result needs a sink if they are streamed, and otherwise a row-major room.

        Returns the seconds spent waiting for memory.
        """

    def follow_cut(
        self, chain: str, axes: Sequence[int], unit: int, extents: Sequence[int]
    ) -> list[tuple[int, int]]:
        """FollowCut of splitting.h, in place of `plan`."""
