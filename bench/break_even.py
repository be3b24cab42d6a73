"""From what size a remote call beats NumPy, for an array that is already in a Python process."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import reaxis
from bench.timing import duration, medians_in_turn, print_table, size
from harness import Server

# What each job is as a chain and in NumPy, and the dtype and shape that it takes at a given size.
Job = tuple[str, Callable[[Any], Any], str, Callable[[int], tuple[int, ...]]]


def square(elements: int) -> tuple[int, ...]:
    """Just under the size, for a power of two is NumPy's worst case."""
    return (int(elements**0.5) - 1,) * 2


JOBS: dict[str, Job] = {
    "transpose": ("permute()", lambda x: np.ascontiguousarray(x.T), "float32", square),
    "pixels to planar float32": (
        "cast(float32) | affine(mean=[124,116,104], std=[58,57,57]) | permute()",
        lambda x: np.ascontiguousarray(
            ((x - np.float32([124, 116, 104])) / np.float32([58, 57, 57])).T
        ),
        "uint8",
        lambda elements: (elements // 3, 3),
    ),
    "sum of rows": ("reduce(sum, axes=[1])", lambda x: x.sum(1), "float32", square),
    "argmax of columns": ("reduce(argmax, axes=[0])", lambda x: x.argmax(0), "float32", square),
    "variance of 3 channels": (
        "reduce(var, axes=[0])",
        lambda x: x.var(0, dtype=np.float64),
        "float32",
        lambda elements: (elements // 3, 3),
    ),
}


def compare(client: reaxis.Client, job: Job, count: int) -> str:
    chain, local, dtype, shape_for = job
    shape = shape_for(count // np.dtype(dtype).itemsize)
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8).astype(dtype)
    ways = {
        "remote": functools.partial(client.apply, x, chain),
        "numpy": functools.partial(local, x),
    }
    np.testing.assert_allclose(ways["remote"]()[..., :99], ways["numpy"]()[..., :99], 1e-5)
    times = medians_in_turn(ways, rounds=max(3, min(51, (64 << 20) // count)))
    cell = f"{duration(times['remote'])} / {duration(times['numpy'])}"
    return f"**{cell}**" if times["remote"] < times["numpy"] else cell


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kib", type=int, nargs="+", default=[4, 256, 4096, 16384, 131072])
    sizes = [kib << 10 for kib in parser.parse_args().kib]
    with Server() as server, reaxis.Client(server.address) as client:
        print_table(
            ["Remote / NumPy, for an input of", *map(size, sizes)],
            ([name, *(compare(client, job, n) for n in sizes)] for name, job in JOBS.items()),
        )


if __name__ == "__main__":
    main()
