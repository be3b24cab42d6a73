"""What a server or an Engine says about tensors, chains, calls and itself."""

from __future__ import annotations

import dataclasses
import math
import operator
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from reaxis._errors import InvalidArgumentError

# The dtypes that NumPy lacks, with their widths. ml_dtypes and PyTorch use the same names.
NARROW_FLOATS = {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}

DTYPE_NAMES = (
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "complex64", "complex128"),
    *NARROW_FLOATS,
)
# NumPy takes microseconds to spell a dtype's name.
_NAMES_OF_NUMPY = {np.dtype(name): name for name in DTYPE_NAMES if name not in NARROW_FLOATS}


def dtype_name(dtype: Any) -> str:
    """The name that chains use for a dtype of NumPy, ml_dtypes or PyTorch, in any byte order."""
    name = _NAMES_OF_NUMPY.get(dtype, dtype) if isinstance(dtype, np.dtype) else dtype
    if not (isinstance(name, str) and name in DTYPE_NAMES):
        if isinstance(dtype, getattr(sys.modules.get("torch"), "dtype", ())):
            name = str(dtype).removeprefix("torch.")
        else:
            name = np.dtype(dtype).name
        if name not in DTYPE_NAMES:
            raise InvalidArgumentError(
                f"dtype {dtype} is not supported; the dtypes are {', '.join(DTYPE_NAMES)}"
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
class ResidentTensor:
    """A tensor that any program may read as @name."""

    spec: TensorSpec
    in_memory: bool
    """False if it does not fit, so that each call reads it from its file."""


@dataclasses.dataclass(frozen=True)
class ServerInfo:
    """What a server is, allows and holds. `limits` has fields of the protocol's Limits."""

    version: str
    threads: int
    instruction_set: str
    limits: dict[str, int]
    pipelines: dict[str, str] = dataclasses.field(default_factory=dict)
    """The text of each program, by its name."""
    resident_tensors: dict[str, ResidentTensor] = dataclasses.field(default_factory=dict)
    pipelines_only: bool = False


@dataclasses.dataclass(frozen=True)
class Timings:
    """Where the time of one call went, in seconds, by the clock of whoever computed it."""

    request_id: str | None
    queue: float
    """Waiting for memory."""
    upload: float
    """Receiving the inputs. An Engine counts this and `send` as `compute`."""
    compute: float
    send: float
