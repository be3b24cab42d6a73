"""The two clients: the same calls, run on the caller's thread or awaited."""

from __future__ import annotations

import abc
import asyncio
import contextlib
import copy
import dataclasses
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, TypeVar

from reaxis import _chains
from reaxis._call import Call
from reaxis._chains import Axes
from reaxis._progress import Progress
from reaxis._replicas import Endpoints, Replicas, shared_replicas, split_addresses
from reaxis._specs import Description, ServerInfo, from_description, from_server_info
from reaxis._transform import Transform, describe_request, named_inputs
from reaxis.v1 import tensor_service_pb2 as pb

File = str | os.PathLike[str]
# What apply, describe and server_info return: the values, or coroutines that give them.
Applied = TypeVar("Applied")
Described = TypeVar("Described")
Informed = TypeVar("Informed")


@dataclasses.dataclass(frozen=True)
class _Settings:
    """All that is pickled of a client."""

    endpoints: Endpoints
    token: str | None = dataclasses.field(repr=False)
    timeout: float | None
    retries: int
    max_slab_bytes: int


class _Calls(abc.ABC, Generic[Applied, Described, Informed]):
    def __init__(
        self,
        address: str | Iterable[str] | None = None,
        *,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
        token: str | None = None,
        token_file: File | None = None,
        timeout: float | None = None,
        retries: int = 3,
        max_slab_bytes: int = 64 << 20,
    ) -> None:
        """Connects at the first call.

        Args:
            address: "HOST:PORT", "unix:PATH", or several, which take calls in turn. The default is
                $REAXIS_SERVER of the process that makes the call, or "localhost:50051".
            tls: Use TLS, trusting the usual authorities. Any of the next three implies it.
            tls_ca: A PEM file with the authorities to trust instead.
            tls_cert: A PEM file with this client's certificate, for mutual TLS.
            tls_key: A PEM file with that certificate's key.
            token: The server's bearer token.
            token_file: A file that holds it.
            timeout: Seconds that a call may take, with its retries.
            retries: How often a call starts again when every server is away or busy.
            max_slab_bytes: The most that one slice reads from an input or writes to an `out`.
        """
        addresses = None
        if address is not None:
            addresses = split_addresses(address) if isinstance(address, str) else tuple(address)
            if not addresses or not all(isinstance(one, str) and one for one in addresses):
                raise ValueError(f"address must be HOST:PORT or a list of them, not {address!r}")
        if (tls_cert is None) != (tls_key is None):
            raise ValueError("tls_cert and tls_key go together")
        if retries < 0:
            raise ValueError(f"retries must be 0 or more, not {retries}")
        if max_slab_bytes < 1:
            raise ValueError(f"max_slab_bytes must be 1 or more, not {max_slab_bytes}")
        ca, cert, key = (
            None if f is None else Path(f).read_bytes() for f in (tls_ca, tls_cert, tls_key)
        )
        endpoints = Endpoints(addresses, tls or ca is not None or cert is not None, ca, cert, key)
        token = _read_token(token, token_file)
        self._settings = _Settings(endpoints, token, timeout, retries, max_slab_bytes)
        self._replicas = Replicas(endpoints)
        self._owns_replicas = True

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
                `dtype` and slicing, which is read slab by slab. Masked floats become NaN.
            chain: Steps such as "cast(float32) | permute(2,0,1)".
            inputs: The arrays that the chain calls @name.
            out: An array of any of those kinds, with the result's dtype and shape, to fill and
                return; for several results, a dict of them. A failed call may fill part of it.
            timeout: Seconds, in place of the client's.
            progress: True for a bar, or a function of the bytes moved and the bytes in all.
        """
        named, slab = named_inputs(x, chain, inputs), self._settings.max_slab_bytes
        return self._run(  # type: ignore[no-any-return]
            lambda call: Transform(call, chain, named, out, slab, progress).run(), timeout
        )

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
        chain = _chains.permute(_chains.either_spelling(axes, axis), inverse)
        return self.apply(x, chain, out=out, timeout=timeout, progress=progress)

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
        return self.apply(x, chain, out=out, timeout=timeout, progress=progress)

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
        return self.apply(x, chain, inputs, out, timeout=timeout, progress=progress)

    def describe(
        self,
        x: Any,
        chain: str,
        inputs: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
    ) -> Described:
        """Plans a chain without sending the data. A TensorSpec can stand for an array."""
        named = named_inputs(x, chain, inputs)
        return self._run(  # type: ignore[no-any-return]
            lambda call: from_description(call.unary("Describe", describe_request(chain, named))),
            timeout,
        )

    def server_info(self, *, timeout: float | None = None) -> Informed:
        """The version and the limits of one of the servers."""
        return self._run(  # type: ignore[no-any-return]
            lambda call: from_server_info(call.unary("GetServerInfo", pb.GetServerInfoRequest())),
            timeout,
        )

    @abc.abstractmethod
    def _run(self, work: Callable[[Call], Any], timeout: float | None) -> Any: ...

    def _call(self, timeout: float | None) -> Call:
        settings = self._settings
        timeout = settings.timeout if timeout is None else timeout
        return Call(self._replicas, settings.token, timeout, settings.retries)

    def _close(self) -> None:
        if self._owns_replicas:
            self._replicas.close()

    def __getstate__(self) -> _Settings:
        return self._settings

    def __setstate__(self, settings: _Settings) -> None:
        self._settings = settings
        self._replicas = shared_replicas(settings.endpoints)
        self._owns_replicas = False

    def __repr__(self) -> str:
        addresses = self._settings.endpoints.addresses
        return f"reaxis.{type(self).__name__}({repr(','.join(addresses)) if addresses else ''})"


class Client(_Calls[Any, Description, ServerInfo]):
    """Calls one server or a pool of them. It is safe across threads, and can be pickled."""

    def close(self) -> None:
        """Ends the calls that still run, and the connections."""
        self._close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, work: Callable[[Call], Any], timeout: float | None) -> Any:
        return work(self._call(timeout))


# Slicing an array blocks, whether it copies memory or reads a file, so calls run beside the event
# loop. Threads start on demand, and are apart from the loop's own few.
_THREADS = ThreadPoolExecutor(max_workers=256, thread_name_prefix="reaxis")


class AsyncClient(
    _Calls[
        Coroutine[Any, Any, Any], Coroutine[Any, Any, Description], Coroutine[Any, Any, ServerInfo]
    ]
):
    """A Client whose calls are awaited. Cancelling the task cancels the call."""

    async def close(self) -> None:
        """Ends the calls that still run, and the connections."""
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, work: Callable[[Call], Any], timeout: float | None) -> Any:
        call = self._call(timeout)
        job = _THREADS.submit(work, call)
        result = asyncio.wrap_future(job)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            call.cancel()
            job.cancel()
            # The caller may reuse its arrays as soon as this returns.
            with contextlib.suppress(Exception):
                await result
            raise


def with_max_slab(client: Client, max_slab_bytes: int) -> Client:
    other = copy.copy(client)
    other._settings = dataclasses.replace(client._settings, max_slab_bytes=max_slab_bytes)
    return other


def _read_token(token: str | None, token_file: File | None) -> str | None:
    if token_file is not None:
        if token is not None:
            raise ValueError("give token or token_file, not both")
        token = Path(token_file).read_text()
    if token is None:
        return None
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError("the token must be one line of printable ASCII")
    return token
