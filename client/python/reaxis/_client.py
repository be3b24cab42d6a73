"""The two clients: the same calls, run on the caller's thread or awaited."""

from __future__ import annotations

import abc
import asyncio
import contextlib
import dataclasses
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reaxis._call import Call
from reaxis._calls import MAX_SLAB_BYTES, Applied, Calls, Described, Informed, Options
from reaxis._messages import describe_request, from_description, from_server_info
from reaxis._progress import Progress
from reaxis._replicas import Endpoints, Replicas, shared_replicas, split_addresses
from reaxis._request import Request
from reaxis._specs import Description, ServerInfo
from reaxis._transform import Transform
from reaxis.v1 import tensor_service_pb2 as pb

File = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class _Settings:
    endpoints: Endpoints
    token: str | None = dataclasses.field(repr=False)
    retries: int


class _RemoteCalls(Calls[Applied, Described, Informed]):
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
        max_slab_bytes: int = MAX_SLAB_BYTES,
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
        self._options = Options(timeout, max_slab_bytes)
        ca, cert, key = (
            None if f is None else Path(f).read_bytes() for f in (tls_ca, tls_cert, tls_key)
        )
        endpoints = Endpoints(addresses, tls or ca is not None or cert is not None, ca, cert, key)
        token = _read_token(token, token_file)
        self._settings = _Settings(endpoints, token, retries)
        self._replicas = Replicas(endpoints)
        self._is_owner = True

    def _transform(
        self,
        program: str,
        is_pipeline: bool,
        x: Any,
        inputs: Mapping[str, Any] | None,
        out: Any,
        timeout: float | None,
        progress: Progress,
    ) -> Applied:
        request = Request.of(program, is_pipeline, x, inputs)
        return self._run(  # type: ignore[no-any-return]
            lambda call: Transform(call, request, out, self._options, progress).run(), timeout
        )

    def _describe(self, request: Request, timeout: float | None) -> Described:
        return self._run(  # type: ignore[no-any-return]
            lambda call: from_description(call.unary("Describe", describe_request(request))),
            timeout,
        )

    def server_info(self, *, timeout: float | None = None) -> Informed:
        """The version, the limits, the pipelines and the resident tensors of one server."""
        return self._run(  # type: ignore[no-any-return]
            lambda call: from_server_info(call.unary("GetServerInfo", pb.GetServerInfoRequest())),
            timeout,
        )

    @abc.abstractmethod
    def _run(self, work: Callable[[Call], Any], timeout: float | None) -> Any: ...

    def _call(self, timeout: float | None) -> Call:
        options, token = self._options, self._settings.token
        metadata = dict(options.metadata)
        if options.request_id:
            metadata["x-request-id"] = options.request_id
        if token:
            metadata["authorization"] = f"Bearer {token}"
        timeout = options.timeout if timeout is None else timeout
        return Call(self._replicas, tuple(metadata.items()), timeout, self._settings.retries)

    def _close(self) -> None:
        if self._is_owner:
            self._replicas.close()

    def __getstate__(self) -> tuple[_Settings, Options]:
        return self._settings, self._options

    def __setstate__(self, state: tuple[_Settings, Options]) -> None:
        self._settings, self._options = state
        self._replicas = shared_replicas(self._settings.endpoints)

    def __repr__(self) -> str:
        addresses = self._settings.endpoints.addresses
        return f"reaxis.{type(self).__name__}({repr(','.join(addresses)) if addresses else ''})"


class Client(_RemoteCalls[Any, Description, ServerInfo]):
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
    _RemoteCalls[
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
