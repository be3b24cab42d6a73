"""Permutes and reduces tensors of any size on a reaxis server.

client = reaxis.Client("localhost:50051")
planar = client.permute(frame, (2, 0, 1))
"""

import importlib.metadata

from reaxis._client import AsyncClient, Client
from reaxis._errors import (
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from reaxis._specs import Description, ServerInfo, TensorSpec

try:
    __version__ = importlib.metadata.version("reaxis")
except importlib.metadata.PackageNotFoundError:
    __version__ = "0+unknown"

__all__ = [
    "AsyncClient",
    "Client",
    "DeadlineExceededError",
    "Description",
    "Error",
    "InvalidArgumentError",
    "ResourceExhaustedError",
    "ServerInfo",
    "TensorSpec",
    "UnauthenticatedError",
    "UnavailableError",
]
