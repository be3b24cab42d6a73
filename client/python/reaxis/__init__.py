"""Permutes, computes on and reduces tensors of any size, in this process or on a reaxis server.

planar = reaxis.permute(frame, (2, 0, 1))
planar = reaxis.Client("localhost:50051").permute(frame, (2, 0, 1))
"""

import importlib
import importlib.metadata
from typing import TYPE_CHECKING

from reaxis._engine import SHARED as _SHARED
from reaxis._engine import Engine
from reaxis._errors import (
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from reaxis._specs import Description, ResidentTensor, ServerInfo, TensorSpec, Timings

if TYPE_CHECKING:
    from reaxis._client import AsyncClient, Client
else:

    def __getattr__(name):
        """Imports gRPC only for those who use a client."""
        if name not in ("AsyncClient", "Client"):
            raise AttributeError(f"module 'reaxis' has no attribute {name!r}")
        return getattr(importlib.import_module("reaxis._client"), name)

    def __dir__():
        return sorted({*globals(), *__all__})


try:
    __version__ = importlib.metadata.version("reaxis")
except importlib.metadata.PackageNotFoundError:
    __version__ = "0+unknown"

apply = _SHARED.apply
permute = _SHARED.permute
rearrange = _SHARED.rearrange
reduce = _SHARED.reduce

__all__ = [
    "AsyncClient",
    "Client",
    "DeadlineExceededError",
    "Description",
    "Engine",
    "Error",
    "InvalidArgumentError",
    "ResidentTensor",
    "ResourceExhaustedError",
    "ServerInfo",
    "TensorSpec",
    "Timings",
    "UnauthenticatedError",
    "UnavailableError",
    "apply",
    "permute",
    "rearrange",
    "reduce",
]
