"""The kernel benchmark's cases in NumPy, PyTorch and Eigen.

A peer takes a job, an input and an output, and gives a function that fills the output, or None for
a job that it cannot do.
"""

import ctypes
import dataclasses
import functools
import math
import re

import ml_dtypes  # noqa: F401  Gives NumPy the name bfloat16.
import numpy as np
import threadpoolctl
import torch

from harness import BIN_DIR


@dataclasses.dataclass(frozen=True)
class Move:
    """A permutation. With a scale: after flipping some axes, and a cast to float32."""

    axes: tuple[int, ...]
    flips: tuple[int, ...] = ()
    scale: float | None = None


@dataclasses.dataclass(frozen=True)
class Reduction:
    op: str
    axes: tuple[int, ...]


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
    """The job of a chain, for the forms of chain that kernels.tsv has, or else None."""

    def axes(text):
        return tuple(int(axis) % rank for axis in text.split(","))

    chain = chain.replace(" ", "")
    permute = r"permute\(([-\d,]+)\)"
    frames = r"slice\(\.\.\.,::-1\)\|cast\(float32\)\|affine\(scale=([\d.]+)\)\|" + permute
    pairs = r"compare\((dot|cosine_similarity),@\w+,axes=\[1\],all_pairs=true\)"
    paired = r"compare\((dot|cosine_similarity|euclidean),@\w+,axes=\[([01])\]\)"
    if match := re.fullmatch(permute, chain):
        return Move(axes(match[1]))
    if match := re.fullmatch(frames, chain):
        return Move(axes(match[2]), flips=(rank - 1,), scale=float(match[1]))
    if match := re.fullmatch(r"reduce\((sum|mean|max|var|argmax|l2)(?:,axes=\[(.+)\])?\)", chain):
        return Reduction(match[1], axes(match[2]) if match[2] else tuple(range(rank)))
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


def random_input(shape, dtype):
    """Values from 0 to 100. They repeat with a prime period, since drawing them all is slow."""
    x = touched(shape, dtype)
    period = (100 * np.random.default_rng(0).random(1_000_003, np.float32)).astype(dtype)
    for start in range(0, x.size, period.size):
        x.reshape(-1)[start : start + period.size] = period[: x.size - start]
    return x


def output_for(job, x):
    """Reductions of narrow types accumulate in float32, and are left in it."""
    match job:
        case Move(axes, _, scale):
            return touched(x.transpose(axes).shape, x.dtype if scale is None else np.float32)
        case Reduction(op, axes):
            dtype = np.int64 if op == "argmax" else np.float64 if x.itemsize == 8 else np.float32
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


def numpy_run(job, x, out):
    match job:
        case Move(axes, _, None):
            return lambda: np.copyto(plain(out), plain(x).transpose(axes))
        case Move(axes, flips, scale):
            view = np.flip(x, flips).transpose(axes)
            return lambda: np.multiply(view, np.float32(scale), out=out)
        case Reduction("argmax", axes):
            return (lambda: np.argmax(x, axes[0], out=out)) if len(axes) == 1 else None
        case Reduction("max", axes):
            return lambda: np.max(x, axes, out=out)
        case Reduction("l2", axes):
            every = list(range(x.ndim))
            kept = [axis for axis in every if axis not in axes]
            return lambda: np.sqrt(np.einsum(x, every, x, every, kept, dtype=out.dtype), out=out)
        case Reduction(op, axes):
            return lambda: getattr(np, op)(x, axes, out.dtype, out)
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
        case Move(axes, _, None):
            return lambda: result.copy_(t.permute(axes))
        case Move(axes, (flip,), scale):
            # PyTorch has no reversed views, and its flip would copy everything once more.
            planes = list(zip(result.unbind(axes.index(flip)), t.unbind(flip)[::-1], strict=True))
            rest = [axis - (axis > flip) for axis in axes if axis != flip]
            return lambda: [to.copy_(plane.permute(rest)).mul_(scale) for to, plane in planes]
        case Reduction("argmax", axes):
            return (lambda: torch.argmax(t, axes[0], out=result)) if len(axes) == 1 else None
        case Reduction(op, axes):
            call = {
                "sum": torch.sum,
                "mean": torch.mean,
                "max": torch.amax,
                "var": functools.partial(torch.var, correction=0),
                "l2": torch.linalg.vector_norm,
            }[op]
            if t.dtype == result.dtype:
                return lambda: call(t, dim=axes, out=result)
            # Naming a dtype casts the whole input first, so it is done only where it is needed.
            if t.is_floating_point():
                return lambda: result.copy_(call(t, dim=axes))
            if op == "mean":
                return lambda: call(t, dim=axes, dtype=result.dtype, out=result)
            return None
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


@functools.cache
def eigen():
    library = ctypes.CDLL(str(BIN_DIR.parent / "tests" / "bin" / "libeigen_peer.so"))
    library.EigenVersion.restype = ctypes.c_char_p
    library.FindKernel.restype = ctypes.c_void_p
    return library


def eigen_run(job, x, out):
    shape, axes, flips, scale = x.shape, (), (), None
    match job:
        case Move(axes, _, None):
            name = f"permute {x.itemsize} {x.ndim}"
        case Move(axes, flips, scale):
            name = f"scale {x.dtype} {x.ndim}"
        case Reduction(op, run) if run == tuple(range(run[0], run[-1] + 1)):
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


PEERS = {"NumPy": numpy_run, "PyTorch": torch_run, "Eigen": eigen_run}


def use_threads(count):
    """NumPy can use them only to multiply matrices."""
    torch.set_num_threads(count)
    threadpoolctl.threadpool_limits(count)


def versions():
    blas = next(pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
    return (
        f"NumPy {np.__version__} ({blas['internal_api']} {blas['version']}, "
        f"{blas.get('architecture')} kernels), PyTorch {torch.__version__}, "
        f"Eigen {eigen().EigenVersion().decode()}"
    )
