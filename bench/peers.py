"""The kernel benchmark's cases in NumPy, PyTorch and Eigen.

A peer takes a job, an input and an output, and gives a function that fills the output, or None for
a job that it cannot do.
"""

import ast
import ctypes
import dataclasses
import functools
import math
import re

import ml_dtypes  # noqa: F401  Gives NumPy the name bfloat16.
import numexpr
import numpy as np
import threadpoolctl
import torch

from bench.peer_reductions import REDUCTIONS, numpy_reduce, torch_reduce
from harness import BIN_DIR


@dataclasses.dataclass(frozen=True)
class Move:
    """A permutation, after flipping some axes. With a scale, the result is float32."""

    axes: tuple[int, ...]
    flips: tuple[int, ...] = ()
    scale: float | None = None


@dataclasses.dataclass(frozen=True)
class Reduction:
    op: str
    axes: tuple[int, ...]
    skip_nan: bool = False


@dataclasses.dataclass(frozen=True)
class Cast:
    """A cast and a permutation. `scale` is applied, and the product rounded, before the cast."""

    dtype: str
    axes: tuple[int, ...]
    scale: float | None = None


@dataclasses.dataclass(frozen=True)
class Standardize:
    """(x - mean) / std in float32, with a value of each for every index of `axis`, permuted."""

    mean: list[float]
    std: list[float]
    axis: int
    axes: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Normalize:
    axis: int


@dataclasses.dataclass(frozen=True)
class Paired:
    """A comparison of two matrices along one axis."""

    op: str
    axis: int


@dataclasses.dataclass(frozen=True)
class AllPairs:
    """Dot products of each row with each, in float64, after normalising them for a cosine."""

    cosine: bool


def parse(chain, rank):
    """The job of a chain, for the forms of chain that the suites have, or else None."""

    def axes(text):
        return tuple(int(axis) % rank for axis in text.split(",")) if text else tuple(range(rank))

    chain = chain.replace(" ", "")
    permute = r"permute\(([-\d,]+)\)"
    frames = r"slice\(\.\.\.,::-1\)\|cast\(float32\)\|affine\(scale=([\d.]+)\)\|" + permute
    pairs = r"compare\((dot|cosine_similarity),@\w+,axes=\[1\],all_pairs=true\)"
    paired = r"compare\((dot|cosine_similarity|euclidean),@\w+,axes=\[([01])\]\)"
    reduction = r"reduce\((\w+)(?:,axes=\[(.+)\])?(,skip_nan=true)?\)"
    then_permute = rf"(?:\|{permute})?"
    quantize = r"affine\(scale=(\d+)\)\|cast\((\w+),round=nearest\)"
    standardize = r"cast\(float32\)\|affine\(mean=(\[.+\]),std=(\[.+\]),axis=(\d+)\)"
    if match := re.fullmatch(r"(slice\(\.\.\.,::-1\)\|)?" + permute, chain):
        return Move(axes(match[2]), flips=(rank - 1,) if match[1] else ())
    if match := re.fullmatch(r"cast\((\w+)\)" + then_permute, chain):
        return Cast(match[1], axes(match[2]))
    if match := re.fullmatch(quantize + then_permute, chain):
        return Cast(match[2], axes(match[3]), scale=float(match[1]))
    if match := re.fullmatch(standardize + then_permute, chain):
        return Standardize(*map(ast.literal_eval, match.group(1, 2, 3)), axes(match[4]))
    if match := re.fullmatch(r"normalize\(axes=\[(\d+)\]\)", chain):
        return Normalize(int(match[1]))
    if match := re.fullmatch(frames, chain):
        return Move(axes(match[2]), flips=(rank - 1,), scale=float(match[1]))
    if (match := re.fullmatch(reduction, chain)) and match[1] in REDUCTIONS:
        return Reduction(match[1], axes(match[2]), skip_nan=bool(match[3]))
    if rank == 2 and (match := re.fullmatch(paired, chain)):
        return Paired(match[1], int(match[2]))
    if rank == 2 and (match := re.fullmatch(pairs, chain)):
        return AllPairs(cosine=match[1] != "dot")
    return None


def touched(shape, dtype):
    """An array on a cache line's boundary, whose pages exist."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.ones(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def random_input(shape, dtype, seed=0, below=0):
    """Integers from 0 to 100, or floats from 0 to 1. They repeat with a prime period.

    With `below`, they are indices of that many positions.
    """
    if below:
        return np.random.default_rng(seed).integers(below, size=shape, dtype=dtype)
    x = touched(shape, dtype)
    greatest = 100 if "int" in dtype else 1
    period = (greatest * np.random.default_rng(seed).random(1_000_003, np.float32)).astype(dtype)
    for start in range(0, x.size, period.size):
        x.reshape(-1)[start : start + period.size] = period[: x.size - start]
    return x


def output_for(job, x):
    """Reductions of narrow types accumulate in float32, and are left in it."""
    match job:
        case Move(axes, _, scale):
            return touched(x.transpose(axes).shape, x.dtype if scale is None else np.float32)
        case Cast(dtype, axes):
            return touched(x.transpose(axes).shape, dtype)
        case Standardize(axes=axes):
            return touched(x.transpose(axes).shape, np.float32)
        case Normalize():
            return touched(x.shape, x.dtype)
        case Reduction(op, axes):
            counts = op in ("argmax", "argmin", "count_nonzero")
            dtype = np.int64 if counts else np.float64 if x.itemsize == 8 else np.float32
            return touched([n for axis, n in enumerate(x.shape) if axis not in axes], dtype)
        case Paired(_, axis):
            return touched([x.shape[1 - axis]], x.dtype)
        case AllPairs():
            return touched((len(x), len(x)), np.float64)


def partner(job, x):
    """The second input of a comparison."""
    return x[::-1].copy() if isinstance(job, Paired) else x


def plain(x):
    """The same bits in a type that every peer copies at full speed."""
    return x.view({1: np.uint8, 2: np.int16, 4: np.float32, 8: np.float64}.get(x.itemsize, x.dtype))


def along(values, axis, rank):
    """The values as float32, shaped to broadcast along one axis."""
    return np.array(values, np.float32).reshape([-1 if each == axis else 1 for each in range(rank)])


def numpy_run(job, x, out):
    match job:
        case Move(axes, flips, None):
            view = np.flip(plain(x), flips).transpose(axes) if flips else plain(x).transpose(axes)
            return lambda: np.copyto(plain(out), view)
        case Move(axes, flips, scale):
            view = np.flip(x, flips).transpose(axes)
            return lambda: np.multiply(view, np.float32(scale), out=out)
        case Cast(_, axes, None):
            return lambda: np.copyto(out, x.transpose(axes), "unsafe")
        case Cast(_, axes, scale):
            scale = x.dtype.type(scale)
            return lambda: np.copyto(out, np.rint(x * scale).transpose(axes), "unsafe")
        case Standardize(mean, std, axis, axes):
            mean, std = (along(values, axis, x.ndim).transpose(axes) for values in (mean, std))
            view = x.transpose(axes)
            return lambda: np.divide(np.subtract(view, mean, out, dtype=out.dtype), std, out)
        case Normalize(axis):
            norms = output_for(Reduction("l2", (axis,)), x)
            find_norms = numpy_reduce("l2", (axis,), False, x, norms)
            return lambda: np.divide(x, np.expand_dims(find_norms(), axis), out, casting="unsafe")
        case Reduction(op, axes, skip_nan):
            return numpy_reduce(op, axes, skip_nan, x, out)
        case Paired(op, axis):
            y = partner(job, x)
            dot = functools.partial(np.einsum, "ij,ij->" + "ji"[axis])

            def norm(v, out=None):
                return np.sqrt(dot(v, v), out)

            return {
                "dot": lambda: dot(x, y, out=out),
                "cosine_similarity": lambda: np.divide(dot(x, y), norm(x) * norm(y), out),
                "euclidean": lambda: norm(x - y, out),
            }[op]
        case AllPairs(cosine):
            # Two arrays, or NumPy would see the symmetry and do half of the work.
            a, b = x.astype(np.float64), x.astype(np.float64)
            unit = (lambda v: v / np.linalg.norm(v, axis=1)[:, None]) if cosine else (lambda v: v)
            return lambda: np.matmul(unit(a), unit(b).T, out=out)


def to_torch(x):
    return torch.from_numpy(plain(x)).view(getattr(torch, x.dtype.name))


def torch_run(job, x, out):
    t, result = to_torch(x), to_torch(out)
    match job:
        case Move(axes, flips, None):
            t, result = torch.from_numpy(plain(x)), torch.from_numpy(plain(out))
            return lambda: result.copy_((t.flip(flips) if flips else t).permute(axes))
        case Move(axes, (flip,), scale):
            # PyTorch has no reversed views, and its flip would copy everything once more.
            planes = list(zip(result.unbind(axes.index(flip)), t.unbind(flip)[::-1], strict=True))
            rest = [axis - (axis > flip) for axis in axes if axis != flip]
            return lambda: [to.copy_(plane.permute(rest)).mul_(scale) for to, plane in planes]
        case Cast(_, axes, None):
            return lambda: result.copy_(t.permute(axes))
        case Cast(_, axes, scale):
            return lambda: result.copy_((t * scale).round_().permute(axes))
        case Standardize(mean, std, axis, axes):
            mean, std = (to_torch(along(each, axes.index(axis), x.ndim)) for each in (mean, std))
            return lambda: result.copy_(t.permute(axes)).sub_(mean).div_(std)
        case Normalize(axis):
            return lambda: torch.nn.functional.normalize(t, dim=axis, out=result)
        case Reduction(op, axes, skip_nan):
            return torch_reduce(op, axes, skip_nan, t, result)
        case Paired(op, axis):
            u = to_torch(partner(job, x))
            call = {
                "dot": lambda: torch.einsum("ij,ij->" + "ji"[axis], t, u),
                "cosine_similarity": lambda: torch.cosine_similarity(t, u, axis),
                "euclidean": lambda: torch.linalg.vector_norm(t - u, dim=axis),
            }[op]
            return lambda: result.copy_(call())
        case AllPairs(cosine):
            a, b = t.double(), t.double()
            unit = torch.nn.functional.normalize if cosine else (lambda v: v)
            return lambda: torch.matmul(unit(a), unit(b).T, out=result)


class EigenArguments(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_void_p) for name in ("input", "output")],
        *[(name, ctypes.POINTER(ctypes.c_int64)) for name in ("shape", "axes", "flips")],
        ("scale", ctypes.c_float),
    )


# It is built only with Debian's packages.
EIGEN_LIBRARY = BIN_DIR.parent / "tests" / "bin" / "libeigen_peer.so"


@functools.cache
def eigen():
    library = ctypes.CDLL(str(EIGEN_LIBRARY))
    library.EigenVersion.restype = ctypes.c_char_p
    library.FindKernel.restype = ctypes.c_void_p
    return library


def eigen_run(job, x, out):
    shape, axes, flips, scale = x.shape, (), (), None
    match job:
        case Move(axes, (), None):
            name = f"permute {x.itemsize} {x.ndim}"
        case Move(axes, flips, scale) if scale is not None:
            name = f"scale {x.dtype} {x.ndim}"
        case Reduction(op, run, False) if run == tuple(range(run[0], run[-1] + 1)):
            parts = x.shape[: run[0]], x.shape[run[0] : run[-1] + 1], x.shape[run[-1] + 1 :]
            layout = [["all", "outer"], ["inner", "middle"]][bool(parts[0])][bool(parts[2])]
            name, shape = f"{op} {x.dtype} {layout}", [math.prod(part) for part in parts if part]
        case _:
            return None
    kernel = ctypes.c_void_p(eigen().FindKernel(name.encode()))
    lists = shape, axes, [axis in flips for axis in range(x.ndim)]
    arrays = [(ctypes.c_int64 * len(values))(*values) for values in lists]
    arguments = EigenArguments(x.ctypes.data, out.ctypes.data, *arrays, scale or 0)
    threads = torch.get_num_threads()
    return (lambda: eigen().RunKernel(kernel, ctypes.byref(arguments), threads)) if kernel else None


PEERS = {"NumPy": numpy_run, "PyTorch": torch_run}
if EIGEN_LIBRARY.exists():
    PEERS["Eigen"] = eigen_run


def use_threads(count):
    """NumPy can use them only to multiply matrices."""
    torch.set_num_threads(count)
    numexpr.set_num_threads(count)
    threadpoolctl.threadpool_limits(count)


def reuse_memory():
    """Has malloc keep what is freed, so that a peer gets touched pages as reaxis does."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


def versions():
    blas = next(pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
    return (
        f"NumPy {np.__version__} ({blas['internal_api']} {blas['version']}, "
        f"{blas.get('architecture')} kernels), PyTorch {torch.__version__}, "
        f"numexpr {numexpr.__version__}"
    ) + (f", Eigen {eigen().EigenVersion().decode()}" if "Eigen" in PEERS else "")
