"""Each reduction of the kernel benchmark, written as a user of NumPy or PyTorch would write it."""

import functools
import math

import numpy as np
import torch

TORCH_CALLS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "min": torch.amin,
    "max": torch.amax,
    "argmin": torch.argmin,
    "argmax": torch.argmax,
    "var": functools.partial(torch.var, correction=0),
    "std": functools.partial(torch.std, correction=0),
    "l1": functools.partial(torch.linalg.vector_norm, ord=1),
    "l2": torch.linalg.vector_norm,
    "linf": functools.partial(torch.linalg.vector_norm, ord=math.inf),
    "count_nonzero": torch.count_nonzero,
    "logsumexp": torch.logsumexp,
}
REDUCTIONS = TORCH_CALLS.keys()
# Where a library has no call that skips NaN, NaN is replaced by a value that changes nothing.
NEUTRAL = {"min": math.inf, "argmin": math.inf}
NEUTRAL |= dict.fromkeys(("max", "argmax", "logsumexp"), -math.inf)


def with_one_folded_axis(x, axes):
    """The arg ops of both libraries take a single axis. Gives the tensor, and that axis."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    before, after = kept[: axes[0]], kept[axes[0] :]
    order = [*before, *axes, *after]
    moved = x.permute(order) if isinstance(x, torch.Tensor) else x.transpose(order)
    shape = [*(x.shape[axis] for axis in before), -1, *(x.shape[axis] for axis in after)]
    return moved.reshape(shape), axes[0]


def numpy_reduce(op, axes, skip_nan, x, out):
    def run():
        if op in ("sum", "mean", "var", "std"):
            # The calls that skip NaN do not see it in bfloat16.
            v = x.astype(out.dtype) if skip_nan and x.dtype.name == "bfloat16" else x
            return getattr(np, "nan" * skip_nan + op)(v, axes, out.dtype, out)
        if op in ("min", "max"):
            ufunc = getattr(np, f"f{op}" if skip_nan else f"{op}imum")
            return ufunc.reduce(x, axes, out=out)
        v = np.where(np.isnan(x), x.dtype.type(NEUTRAL.get(op, 0)), x) if skip_nan else x
        match op:
            case "argmin" | "argmax":
                getattr(np, op)(*with_one_folded_axis(v, axes), out=out)
            case "l1":
                np.sum(np.abs(v), axes, out.dtype, out)
            case "l2":
                every = list(range(x.ndim))
                kept = [axis for axis in every if axis not in axes]
                squares = np.einsum(v, every, v, every, kept, dtype=out.dtype, casting="unsafe")
                np.sqrt(squares, out=out)
            case "linf":
                np.max(np.abs(v), axes, out=out)
            case "count_nonzero":
                out[...] = np.count_nonzero(v, axes)
            case "logsumexp":
                greatest = np.max(v, axes, keepdims=True).astype(out.dtype)
                np.add(np.log(np.exp(v - greatest).sum(axes)), greatest.squeeze(axes), out=out)
        return out

    return run


def torch_reduce(op, axes, skip_nan, t, result):
    takes_integers = op in ("sum", "min", "max", "argmin", "argmax", "count_nonzero")
    needs_cast = t.dtype == torch.uint16 or not (takes_integers or t.is_floating_point())

    def run():
        v = t.float() if needs_cast else t
        if skip_nan and op in ("sum", "mean"):
            return getattr(torch, f"nan{op}")(v, dim=axes)
        if skip_nan and op in ("var", "std"):
            variance = (v - v.nanmean(axes, keepdim=True)).square_().nanmean(axes)
            return variance.sqrt_() if op == "std" else variance
        if skip_nan:
            v = v.nan_to_num(NEUTRAL.get(op, 0), math.inf, -math.inf)
        v, dim = with_one_folded_axis(v, axes) if op.startswith("arg") else (v, axes)
        return TORCH_CALLS[op](v, dim=dim)

    return lambda: result.copy_(run())
