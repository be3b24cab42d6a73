"""Works on files far larger than the memory limit: permutations beside a plain copy of the same
file, a CSV file, and the jobs of bench/formats.py beside their peers.

All outputs are synced. Times are medians of rounds taken in turn, and results are checked in full.
The page cache is warm, as far as the input fits in it, unless --cold is given.
"""

from __future__ import annotations

import argparse
import functools
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bench import formats
from bench.copying import plain_copy
from bench.timing import duration, memory, print_table, seconds, size
from harness import Server, run_cli

LIMIT = ["--memory-limit", "256MiB"]
SCALES = {"tenth": 0.1, "full": 1.0}
NO_TIMEOUT = 24 * 3600


def cases(scale: float) -> dict[str, tuple[str, tuple[int, ...], tuple[int, ...]]]:
    """The dtype, shape and axes of each case, at a fraction of its full size."""
    samples = round(2**25 * scale)
    return {
        "cube": ("uint16", (round(256 * scale**0.25),) * 4, (2, 3, 0, 1)),
        "interleave": ("int16", (64, samples), (1, 0)),
        "deinterleave": ("int16", (samples, 64), (1, 0)),
        "square": ("float32", (round(32768 * scale**0.5),) * 2, (1, 0)),
    }


def blocks(terms: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """In row-major order, the tensor whose element is the sum of one random term for each axis.

    Permuting the lists of terms permutes the tensor, so a result of any size is checked in one
    pass and in little memory.
    """
    row = functools.reduce(np.add.outer, terms[1:]).ravel()
    rows = max(1, (1 << 22) // row.size)
    for start in range(0, len(terms[0]), rows):
        yield np.add.outer(terms[0][start : start + rows], row)


def write_npy(path: Path, dtype: str, terms: Sequence[np.ndarray]) -> None:
    header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": tuple(map(len, terms))}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks(terms):
            file.write(block)
        file.flush()
        os.fsync(file.fileno())


def check_npy(path: Path, dtype: str, terms: Sequence[np.ndarray]) -> None:
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
        right = np.lib.format.read_array_header_1_0(file) == (tuple(map(len, terms)), False, dtype)
        for block in blocks(terms):
            right &= np.array_equal(np.fromfile(file, block.dtype, block.size), block.ravel())
        if not right or file.read(1):
            sys.exit(f"wrong bytes in the {dtype} result of shape {tuple(map(len, terms))}")


def prepare_cache(path: Path, cold: bool) -> None:
    os.sync()
    with path.open("rb", buffering=0) as file:
        if cold:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        else:
            block = bytearray(1 << 20)
            while file.readinto(block):
                pass


def need_room(folder: Path, count: int) -> None:
    if (free := shutil.disk_usage(folder).free) < count:
        sys.exit(f"{folder} has {size(free)} free, and this needs {size(count)}; pass --folder")


def measure(name: str, scale: float, folder: Path, options: argparse.Namespace) -> list[str]:
    dtype, shape, axes = cases(scale)[name]
    width = np.dtype(dtype).itemsize
    need_room(folder, 4 * width * math.prod(shape))  # The input, the output and two spills.
    random = np.random.default_rng(0)
    terms = [np.frombuffer(random.bytes(width * extent), f"u{width}") for extent in shape]
    source, target = folder / "in.npy", folder / "out.npy"
    write_npy(source, dtype, terms)
    # The first file to be written can take several times as long as later ones, so it is not timed.
    plain_copy(source, target)
    target.unlink()
    limits = [*LIMIT, "--spill-dir", str(folder)]
    times: dict[str, list[float]] = {"copy": [], "local": [], "remote": []}
    peaks = {"local": 0, "remote": 0}

    def permute(way: str, *where: str) -> None:
        words = ["permute", source, "--axes", ",".join(map(str, axes)), "-o", target, *where]
        done = run_cli(*words, measure_memory=True, timeout=NO_TIMEOUT)
        peaks[way] = max(peaks[way], done.peak_memory or 0)

    with Server(*limits) as server:
        ways = {
            "copy": lambda: plain_copy(source, target),
            "local": lambda: permute("local", *limits),
            "remote": lambda: permute("remote", "--server", server.address),
        }
        for way in list(ways) * options.rounds:
            prepare_cache(source, options.cold)
            times[way].append(seconds(ways[way]))
            if way != "copy":
                check_npy(target, dtype, [terms[axis] for axis in axes])
            target.unlink()
        server_peak = server.peak_memory
    source.unlink()
    copy, local, remote = map(statistics.median, times.values())
    return [
        f"{name}: {dtype} [{','.join(map(str, shape))}]",
        size(width * math.prod(shape)),
        duration(copy),
        f"{duration(local)} ({local / copy:.2f}x)",
        memory(peaks["local"]),
        f"{duration(remote)} ({remote / copy:.2f}x)",
        f"{memory(server_peak)} / {memory(peaks['remote'], 256 << 20)}",
    ]


def measure_csv(scale: float, folder: Path, options: argparse.Namespace) -> list[str]:
    """Converts 1 GB of text, at full size: one random table over and over."""
    need_room(folder, int(4e9 * scale))
    table = np.random.default_rng(0).normal(0, 100, (10_000, 10)).round(6)
    text = "".join(",".join(map(repr, row)) + "\n" for row in table.tolist()).encode()
    copies = max(1, round(1e9 * scale / len(text)))
    source, target = folder / "in.csv", folder / "out.npy"
    with source.open("wb") as file:
        file.writelines([text] * copies)
    times, peaks = [], []

    def convert() -> None:
        words = ["convert", source, "-o", target, *LIMIT, "--spill-dir", folder]
        peaks.append(run_cli(*words, measure_memory=True, timeout=NO_TIMEOUT).peak_memory or 0)

    for _ in range(options.rounds):
        prepare_cache(source, options.cold)
        times.append(seconds(convert))
        result = np.load(target, mmap_mode="r").reshape(copies, *table.shape)
        if not all(np.array_equal(each, table) for each in result):
            sys.exit("wrong numbers from the CSV file")
        target.unlink()
    source.unlink()
    megabytes, time = copies * len(text) / 1e6, statistics.median(times)
    return [f"{megabytes:.0f} MB", duration(time), f"{megabytes / time:.0f}", memory(max(peaks))]


def main() -> None:
    names = [*cases(1), "csv", *formats.CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SCALES, default=list(SCALES))
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold", action="store_true", help="drop npy and CSV from the page cache")
    parser.add_argument("--folder", default="/var/tmp", help="on the disk to measure")
    options = parser.parse_args()
    scales = [SCALES[name] for name in options.sizes]
    cache = "cold" if options.cold else "warm"
    print(f"{' '.join(LIMIT)}, {cache} page cache, median of {options.rounds}\n")
    with tempfile.TemporaryDirectory(prefix="reaxis-bench-", dir=options.folder) as folder:
        if permutations := [name for name in options.cases if name in cases(1)]:
            print_table(
                ["Case", "Size", "Copy", "Local", "Peak", "Remote", "Peak of server / CLI"],
                (
                    measure(name, at, Path(folder), options)
                    for name in permutations
                    for at in scales
                ),
            )
        if "csv" in options.cases:
            print_table(
                ["CSV to npy", "Time", "MB/s", "Peak"],
                (measure_csv(at, Path(folder), options) for at in scales),
            )
        if jobs := [formats.CASES[name] for name in options.cases if name in formats.CASES]:
            print_table(
                formats.HEADINGS,
                (
                    row
                    for case in jobs
                    for at in scales
                    for row in formats.rows(case, at, Path(folder), options.rounds)
                ),
            )


if __name__ == "__main__":
    main()
