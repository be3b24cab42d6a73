"""The exceptions of the package."""

from __future__ import annotations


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


def error_of(code: str, text: str) -> Error:
    """The exception for the name of a status code."""
    error = _BY_CODE.get(code, Error)(text)
    error.code = code
    return error
