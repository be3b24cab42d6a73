"""The exceptions of the package, and how a gRPC status becomes one."""

from __future__ import annotations

import grpc


class Error(Exception):
    """A call failed. Its text is the server's, where the server refused it."""

    code: str = "UNKNOWN"
    """The name of the gRPC status code."""
    retryable: bool = False
    """Whether the same call may succeed later. The client has already used its retries."""
    request_id: str | None = None
    """What the server's log calls the call."""


class InvalidArgumentError(Error, ValueError):
    """The request is wrong."""

    code = "INVALID_ARGUMENT"


class WrongTypeError(InvalidArgumentError, TypeError):
    """An argument is not the kind of thing that the call takes."""


class ResourceExhaustedError(Error):
    """The call passes one of the server's limits, or the server is too busy for it."""

    code = "RESOURCE_EXHAUSTED"


class UnauthenticatedError(Error, PermissionError):
    """The token is missing or wrong."""

    code = "UNAUTHENTICATED"


class UnavailableError(Error, ConnectionError):
    """No server could be reached, or it went away during the call."""

    code = "UNAVAILABLE"
    retryable = True


class DeadlineExceededError(Error, TimeoutError):
    """The call outlasted its timeout."""

    code = "DEADLINE_EXCEEDED"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def from_status(status: grpc.Call, address: str) -> Error:
    code = status.code().name
    # gRPC cancels a call that arrives just as its server shuts down, before the server names it.
    if code == "CANCELLED" and "x-request-id" not in dict(status.initial_metadata() or ()):
        return UnavailableError(f"{address} did not take the call")
    kind = _BY_CODE.get(code, Error)
    text = status.details() or code
    # Only the server's own refusals make sense without the address.
    if kind not in (InvalidArgumentError, ResourceExhaustedError):
        text = f"the call to {address} ended with {code}: {text}"
    trailers = {key: str(value) for key, value in status.trailing_metadata() or ()}
    error = kind(text)
    error.code = code
    # Without the trailer, the refusal is gRPC's or a gateway's, which lack room only for now.
    busy = kind is ResourceExhaustedError and trailers.get("reaxis-retryable") != "false"
    error.retryable = kind.retryable or busy
    error.request_id = trailers.get("x-request-id")
    return error
