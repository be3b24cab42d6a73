"""The kernel benchmark's programs in numexpr, NumPy and PyTorch, and the goal of each.

A peer is a function that returns the program's first result. Where a library can write into an
array that it is given, it gets one from a `room`, which is `reused` or `fresh`.
"""

import ast
import dataclasses
import re
from collections.abc import Callable

import numexpr
import numpy as np
import torch

from bench.draw_cases import ARITHMETIC
from bench.peers import plain, to_torch, touched

MEMORY = "memory"


@dataclasses.dataclass(frozen=True)
class Job:
    peers: dict[str, Callable[[], object]]
    goals: dict[str, float]  # The least speed, as a multiple of a peer's or of MEMORY's.


def reused(shape, dtype):
    out = touched(shape, dtype)
    return lambda: out


def fresh(shape, dtype):
    return lambda: np.empty(shape, dtype)


def arithmetic(room, x, operands, formula, permutation):
    axes = ast.literal_eval(f"[{permutation}]") if permutation else list(range(x.ndim))
    views = {name: each.transpose(axes) for name, each in {"x": x, **operands}.items()}
    out = room(views["x"].shape, x.dtype)

    def in_turn(library, wrap):
        tensors = {name: wrap(view) for name, view in views.items()}

        def run():
            so_far, result = tensors["x"], wrap(out())
            for function, name in zip(ARITHMETIC[formula], "ab", strict=False):
                so_far = getattr(library, function)(so_far, tensors[name], out=result)
            return so_far

        return run

    peers = {
        "NumPy": in_turn(np, np.asarray),
        "PyTorch": in_turn(torch, torch.from_numpy),
        "numexpr": lambda: numexpr.evaluate(formula.replace("@", ""), views, out=out()),
    }
    return Job(peers, {MEMORY: 0.65, "numexpr": 1})


def pad(_room, x, _, widths, mode):
    widths = ast.literal_eval(widths)
    peers = {"NumPy": lambda: np.pad(plain(x), widths, mode).view(x.dtype)}
    # PyTorch has the other modes only for the last axes of some ranks.
    if mode == "constant":
        t, last_first = to_torch(x), [width for pair in widths[::-1] for width in pair]
        peers["PyTorch"] = lambda: torch.nn.functional.pad(t, last_first)
    return Job(peers, {MEMORY: 0.65})


def take(room, x, operands):
    rows, indices = plain(x), operands["i"]
    out = room((len(indices), *x.shape[1:]), rows.dtype)
    t, i = map(torch.from_numpy, (rows, indices))

    def in_torch():
        return torch.index_select(t, 0, i, out=torch.from_numpy(out())).numpy().view(x.dtype)

    # In its default mode, NumPy would write to a buffer first.
    peers = {"NumPy": lambda: np.take(rows, indices, 0, out(), "clip").view(x.dtype)}
    return Job(peers | {"PyTorch": in_torch}, {MEMORY: 0.65})


def softmax(room, x, _, axis):
    t, out = to_torch(x), room(x.shape, x.dtype)
    peers = {"PyTorch": lambda: torch.softmax(t, int(axis), out=to_torch(out()))}
    return Job(peers, {"PyTorch": 1})


def layer_norm(_room, x, operands, axis):
    axis = int(axis)
    t, weight, bias = to_torch(x), *(to_torch(operands[name].ravel()) for name in "ab")

    # PyTorch's kernel takes only last axes.
    def run():
        normal = torch.nn.functional.layer_norm(t.movedim(axis, -1), weight.shape, weight, bias)
        return normal.movedim(-1, axis).contiguous()

    return Job({"PyTorch": run}, {"PyTorch": 1})


def likeliest(room, x, _, count):
    t, chances = to_torch(x), room(x.shape, x.dtype)

    def run():
        return torch.softmax(t, -1, out=to_torch(chances())).topk(int(count)).values

    return Job({"PyTorch": run}, {"PyTorch": 1.5})


def median(_room, x, _):
    # PyTorch's median is the lower of the two in the middle, so it is no peer.
    return Job({"NumPy": lambda: np.median(x, axis=1)}, {"NumPy": 4})


def sort(room, x, _):
    t, out = to_torch(x), room(x.shape, x.dtype)

    def in_numpy():
        result = out()
        np.copyto(result, x)
        result.sort()
        return result

    peers = {"NumPy": in_numpy, "PyTorch": lambda: t.sort().values}
    return Job(peers, {"NumPy": torch.get_num_threads()})


def nearest(room, x, operands, op, count):
    """The peer is always a float32 product. It gets bits as 1 and -1, and converts nothing."""
    of_bits = op == "bit_hamming"
    queries, corpus = (
        torch.from_numpy(np.unpackbits(each, axis=1)).float() * 2 - 1
        if of_bits
        else to_torch(each).float()
        for each in (x, operands["y"])
    )
    scores = room((len(queries), len(corpus)), np.float32)

    def run():
        best = torch.matmul(queries, corpus.T, out=to_torch(scores())).topk(int(count)).values
        return (queries.shape[1] - best) / 2 if of_bits else best

    return Job({"PyTorch": run}, {"PyTorch": 10 if of_bits else 2 if x.itemsize == 1 else 1})


FORMULAS = "|".join(map(re.escape, ARITHMETIC))
FORMS = {
    rf"map\(({FORMULAS})\)(?: \| permute\((.+)\))?": arithmetic,
    r"pad\((.+), mode=(\w+)\)": pad,
    r"take\(@i, axis=0\)": take,
    r"softmax\(axis=(\d)\)": softmax,
    r"map\(\(x - mean\(x, axis=(\d),.* / sqrt\(var\(.*": layer_norm,
    r"softmax\(\) \| topk\((\d+)\)": likeliest,
    r"reduce\(median, axes=\[1\]\)": median,
    r"sort\(\)": sort,
    r"compare\((dot|bit_hamming), @y, .*\) \| topk\((\d+).*\)": nearest,
}


def parse(chain, room=reused):
    """For the forms of chain that the suites have, a function from the inputs to a Job."""
    for form, make in FORMS.items():
        if match := re.fullmatch(form, chain):
            return lambda x, operands, make=make, found=match: make(
                room, x, operands, *found.groups()
            )
    return None
