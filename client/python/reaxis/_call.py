"""One call from its first attempt to its last: the deadline, the retries and cancellation."""

from __future__ import annotations

import contextlib
import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import grpc

from reaxis._errors import (
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnavailableError,
    error_of,
)
from reaxis._replicas import Replica, Replicas

T = TypeVar("T")

# The wait before the first retry. It doubles up to the longest.
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 8.0
# Not the module's generator, whose sequence belongs to the caller.
_JITTER = random.SystemRandom()


class Call:
    def __init__(
        self,
        replicas: Replicas,
        metadata: tuple[tuple[str, str], ...],
        timeout: float | None,
        retries: int,
    ) -> None:
        self.repeatable = True  # Cleared once another attempt could give another answer.
        self._replicas = replicas
        self._metadata = metadata
        self._timeout = timeout
        self._start = time.monotonic()
        self._retries = retries
        self._cancelled = threading.Event()
        self._rpc: Any = None

    def run(self, attempt: Callable[[Replica], T]) -> T:
        """Tries each replica in turn. A retry is another such round, after a wait."""
        retry = 0
        while True:
            for replica in self._replicas.in_order():
                try:
                    return attempt(replica)
                except grpc.RpcError as status:
                    error = from_status(cast("grpc.Call", status), replica.address)
                self._check_cancelled()
                if not (error.retryable and self.repeatable):
                    raise error
                replica.failed_at = time.monotonic()
            if retry >= self._retries:
                raise error
            wait = min(_FIRST_WAIT_SECONDS * 2**retry, _LONGEST_WAIT_SECONDS)
            wait *= _JITTER.uniform(0.75, 1.25)
            left = self._time_left()
            if left is not None and left <= wait:
                # One last round fits only if it starts well before the deadline.
                wait, retry = left / 2, self._retries
            self._cancelled.wait(wait)
            retry += 1

    @contextlib.contextmanager
    def started(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        """Starts one RPC, and cancels it if it still runs when the block ends."""
        self._check_cancelled()
        left = self._time_left()
        if left is not None and left <= 0:
            raise DeadlineExceededError(f"the call outlasted its timeout of {self._timeout} s")
        self._rpc = rpc = method(request, timeout=left, metadata=self._metadata)
        try:
            self._check_cancelled()
            yield rpc
        except grpc.FutureCancelledError:
            self._check_cancelled()
            raise
        finally:
            rpc.cancel()

    def unary(self, name: str, request: Any) -> Any:
        def attempt(replica: Replica) -> Any:
            with self.started(getattr(replica.stub, name).future, request) as rpc:
                return rpc.result()

        return self.run(attempt)

    def cancel(self) -> None:
        """Makes `run` raise soon. For another thread to call."""
        self._cancelled.set()
        if self._rpc is not None:
            self._rpc.cancel()

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise error_of("CANCELLED", "the call was cancelled")

    def _time_left(self) -> float | None:
        if self._timeout is None:
            return None
        # gRPC overflows on a timeout such as infinity. This is three years.
        return min(self._start + self._timeout - time.monotonic(), 1e8)


def from_status(status: grpc.Call, address: str) -> Error:
    code = status.code().name
    # gRPC cancels a call that arrives just as its server shuts down, before the server names it.
    if code == "CANCELLED" and "x-request-id" not in dict(status.initial_metadata() or ()):
        return UnavailableError(f"{address} did not take the call")
    text = status.details() or code
    # Only the server's own refusals make sense without the address.
    if code not in (InvalidArgumentError.code, ResourceExhaustedError.code):
        text = f"the call to {address} ended with {code}: {text}"
    trailers = {key: str(value) for key, value in status.trailing_metadata() or ()}
    error = error_of(code, text)
    # Without the trailer, the refusal is gRPC's or a gateway's, which lack room only for now.
    if isinstance(error, ResourceExhaustedError):
        error.retryable = trailers.get("reaxis-retryable") != "false"
    error.request_id = trailers.get("x-request-id")
    return error
