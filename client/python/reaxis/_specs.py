"""What the server says about tensors, chains and itself."""

from __future__ import annotations

import dataclasses
import math
import operator
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from reaxis._errors import InvalidArgumentError
from reaxis.v1 import tensor_service_pb2 as pb

# The dtypes that NumPy lacks, with their widths. ml_dtypes and PyTorch use the same names.
NARROW_FLOATS = {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}

_DTYPE_NAMES = {
    value.number: value.name.removeprefix("DTYPE_").lower()
    for value in pb.DESCRIPTOR.enum_types_by_name["Dtype"].values
    if value.number != pb.DTYPE_UNSPECIFIED
}


def dtype_name(dtype: Any) -> str:
    """The name that chains use for a dtype of NumPy, ml_dtypes or PyTorch, in any byte order."""
    name = dtype
    if not (isinstance(name, str) and name in _DTYPE_NAMES.values()):
        if isinstance(dtype, getattr(sys.modules.get("torch"), "dtype", ())):
            name = str(dtype).removeprefix("torch.")
        else:
            name = np.dtype(dtype).name
        if name not in _DTYPE_NAMES.values():
            raise InvalidArgumentError(
                f"dtype {dtype} is not supported; the dtypes are {', '.join(_DTYPE_NAMES.values())}"
            )
    return str(name)


def numpy_dtype(name: str) -> np.dtype[Any]:
    """Raises ImportError for one of NARROW_FLOATS when ml_dtypes is not installed."""
    if name not in NARROW_FLOATS:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError(
            f"NumPy has no {name}: install ml_dtypes, or end the chain with cast(float32)"
        ) from error
    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)


@dataclasses.dataclass(frozen=True, init=False)
class TensorSpec:
    """A tensor without its data. `describe` takes one in place of an array."""

    dtype: str
    shape: tuple[int, ...]

    def __init__(self, dtype: Any, shape: Iterable[int]) -> None:
        object.__setattr__(self, "dtype", dtype_name(dtype))
        object.__setattr__(self, "shape", tuple(map(operator.index, shape)))

    @property
    def itemsize(self) -> int:
        return NARROW_FLOATS.get(self.dtype) or np.dtype(self.dtype).itemsize

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    def __str__(self) -> str:
        return f"{self.dtype} [{','.join(map(str, self.shape))}]"


@dataclasses.dataclass(frozen=True)
class Description:
    """What a chain would give and cost. Printing it shows the plan."""

    outputs: dict[str, TensorSpec]
    plan: str
    passes: int
    bytes_moved: int
    memory_bytes: int
    spill_bytes: int
    work: int

    def __str__(self) -> str:
        return self.plan


@dataclasses.dataclass(frozen=True)
class ServerInfo:
    """What a server is and allows. `limits` has the fields of the protocol's Limits."""

    version: str
    threads: int
    instruction_set: str
    limits: dict[str, int]


def to_tensor(name: str, spec: TensorSpec, data: bytes = b"") -> pb.Tensor:
    return pb.Tensor(name=name, dtype=f"DTYPE_{spec.dtype.upper()}", shape=spec.shape, data=data)


def from_outputs(outputs: Iterable[pb.Output]) -> dict[str, TensorSpec]:
    return {output.name: TensorSpec(_DTYPE_NAMES[output.dtype], output.shape) for output in outputs}


def from_description(reply: pb.DescribeResponse) -> Description:
    return Description(
        outputs=from_outputs(reply.outputs),
        plan=reply.plan,
        passes=reply.passes,
        bytes_moved=reply.bytes_moved,
        memory_bytes=reply.memory_bytes,
        spill_bytes=reply.spill_bytes,
        work=reply.work,
    )


def from_server_info(reply: pb.GetServerInfoResponse) -> ServerInfo:
    limits = {
        field.name: getattr(reply.limits, field.name) for field in pb.Limits.DESCRIPTOR.fields
    }
    return ServerInfo(reply.version, reply.threads, reply.instruction_set, limits)
