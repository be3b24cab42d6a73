"""The calls that Client, AsyncClient and Engine all have."""

from __future__ import annotations

import abc
import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from reaxis import _chains
from reaxis._chains import Axes
from reaxis._progress import Progress
from reaxis._request import Request
from reaxis._specs import Timings

# What apply, describe and server_info return: the values, or coroutines that give them.
Applied = TypeVar("Applied")
Described = TypeVar("Described")
Informed = TypeVar("Informed")
Self = TypeVar("Self", bound="Calls[Any, Any, Any]")

MAX_SLAB_BYTES = 64 << 20


@dataclasses.dataclass(frozen=True)
class Options:
    """What holds for each call, wherever it runs."""

    timeout: float | None = None
    max_slab_bytes: int = MAX_SLAB_BYTES
    request_id: str | None = None
    metadata: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    timings: Callable[[Timings], object] | None = None

    def __post_init__(self) -> None:
        if self.max_slab_bytes < 1:
            raise ValueError(f"max_slab_bytes must be 1 or more, not {self.max_slab_bytes}")
        # A server would quietly put an id of its own in the place of any other.
        if not re.fullmatch(r"[\w.:/=+-]{1,64}", self.request_id or "-", re.ASCII):
            raise ValueError(
                f"request_id is up to 64 letters, digits and '-_.:/=+', not {self.request_id!r}"
            )
        for key, value in self.metadata.items():
            if not re.fullmatch(r"(?!grpc-)[a-z0-9_.-]+(?<!-bin)", key):
                raise ValueError(f"{key!r} is no key for text metadata")
            if not (isinstance(value, str) and value.isascii() and value.isprintable()):
                raise ValueError(f"the metadata {key!r} must be a str of printable ASCII")
        if not (self.timings is None or callable(self.timings)):
            raise TypeError("timings is a function that takes a Timings, such as a list's append")


class Calls(abc.ABC, Generic[Applied, Described, Informed]):
    _options: Options
    _is_owner = False  # Whether `close` ends what it shares with its copies.

    def apply(
        self,
        x: Any,
        chain: str,
        inputs: Mapping[str, Any] | None = None,
        out: Any = None,
        *,
        timeout: float | None = None,
        progress: Progress = False,
    ) -> Applied:
        """Runs a chain, and gives a NumPy array, or a dict of them for several results.

        Args:
            x: An array: of NumPy or PyTorch, a DLPack or buffer object, or anything with `shape`,
                `dtype` and slicing, which is read slab by slab. Masked floats become NaN. The
                `bytes` of a JPEG or PNG file stand for its pixels.
            chain: Steps such as "cast(float32) | permute(2,0,1)".
            inputs: The arrays that the chain calls @name.
            out: An array of any of those kinds, with the result's dtype and shape, to fill and
                return; for several results, a dict of them. A failed call may fill part of it.
            timeout: Seconds, in place of the default.
            progress: True for a bar, or a function of the bytes moved and the bytes in all.
        """
        return self._transform(chain, False, x, inputs, out, timeout, progress)

    def run(
        self,
        pipeline: str,
        x: Any,
        inputs: Mapping[str, Any] | None = None,
        out: Any = None,
        *,
        timeout: float | None = None,
        progress: Progress = False,
    ) -> Applied:
        """`apply` for a program that is held under a name. Any `bytes` are an image's file."""
        return self._transform(pipeline, True, x, inputs, out, timeout, progress)

    def permute(
        self,
        x: Any,
        axes: Axes | None = None,
        *,
        axis: Axes | None = None,
        inverse: bool = False,
        out: Any = None,
        timeout: float | None = None,
        progress: Progress = False,
    ) -> Applied:
        """NumPy's transpose. With `inverse`, input axis i goes to position axes[i]."""
        if axis is not None:
            axes = _chains.either_spelling(axes, axis)
        chain = _chains.permute(axes, inverse)
        return self._transform(chain, False, x, None, out, timeout, progress)

    def rearrange(
        self,
        x: Any,
        pattern: str,
        /,
        *,
        out: Any = None,
        timeout: float | None = None,
        progress: Progress = False,
        **sizes: int,
    ) -> Applied:
        """einops' rearrange."""
        chain = _chains.rearrange(pattern, sizes)
        return self._transform(chain, False, x, None, out, timeout, progress)

    def reduce(
        self,
        x: Any,
        /,
        op: str | Sequence[str],
        axes: Axes | str | None = None,
        *,
        axis: Axes | None = None,
        keepdims: bool = False,
        ddof: float | None = None,
        skip_nan: bool = False,
        mask: Any = None,
        dtype: Any = None,
        q: float | Sequence[float] | None = None,
        out: Any = None,
        timeout: float | None = None,
        progress: Progress = False,
        **sizes: int,
    ) -> Applied:
        """Folds `axes` away: all for None, none for [], or those that an einops pattern drops."""
        chain = _chains.reduce(
            op,
            _chains.either_spelling(axes, axis),
            keepdims=keepdims,
            ddof=ddof,
            skip_nan=skip_nan,
            masked=mask is not None,
            dtype=dtype,
            sizes=sizes,
            q=q,
        )
        inputs = None if mask is None else {"mask": mask}
        return self._transform(chain, False, x, inputs, out, timeout, progress)

    def describe(
        self,
        x: Any,
        chain: str,
        inputs: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> Described:
        """Plans a chain without reading the data. A TensorSpec can stand for an array."""
        return self._describe(Request.of(chain, False, x, inputs), timeout)

    def describe_pipeline(
        self,
        pipeline: str,
        x: Any,
        inputs: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> Described:
        """`describe` for the arguments of `run`."""
        return self._describe(Request.of(pipeline, True, x, inputs), timeout)

    @abc.abstractmethod
    def server_info(self, *, timeout: float | None = None) -> Informed:
        """The version, the limits, the pipelines and the resident tensors."""

    def with_options(
        self: Self,
        *,
        request_id: str | None = None,
        metadata: Mapping[str, str] | None = None,
        timings: Callable[[Timings], object] | None = None,
    ) -> Self:
        """A copy whose calls have these options too. It is cheap, and needs no closing.

        Args:
            request_id: What the server's log, errors and timings call each call.
            metadata: Sent to the server with each call, such as {"traceparent": ...}.
            timings: Is given the Timings of each call that computes a result.
        """
        options = self._options
        added = {key.lower(): value for key, value in (metadata or {}).items()}
        return self._with(
            request_id=request_id or options.request_id,
            metadata={**options.metadata, **added},
            timings=timings or options.timings,
        )

    def _with(self: Self, **options: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._options = dataclasses.replace(self._options, **options)
        other._is_owner = False
        return other

    @abc.abstractmethod
    def _transform(
        self,
        program: str,
        is_pipeline: bool,
        x: Any,
        inputs: Mapping[str, Any] | None,
        out: Any,
        timeout: float | None,
        progress: Progress,
    ) -> Applied: ...

    @abc.abstractmethod
    def _describe(self, request: Request, timeout: float | None) -> Described: ...
