"""What the Python benchmarks share: peer processes, timing in turn, and Markdown tables."""

from __future__ import annotations

import contextlib
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from multiprocessing.connection import Connection


@contextlib.contextmanager
def peer_process(serve: Callable[[Connection], None]) -> Iterator[str]:
    """Runs `serve` in a new process. It sends its port, and serves until the pipe closes."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(theirs,))
    process.start()
    theirs.close()
    try:
        yield f"127.0.0.1:{ours.recv()}"
    finally:
        process.kill()
        process.join()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians_in_turn(ways: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Times each way once a round, so that a change in the machine's speed hits all alike."""
    times = [{name: seconds(work) for name, work in ways.items()} for _ in range(rounds)]
    return {name: statistics.median(row[name] for row in times) for name in ways}


def duration(value: float) -> str:
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def size(count: int) -> str:
    for unit, shift in [("GiB", 30), ("MiB", 20)]:
        if count >= 1 << shift:
            value = count / (1 << shift)
            return f"{value:.3g} {unit}" if value < 999 else f"{value:.0f} {unit}"
    return f"{count >> 10} KiB"


def memory(peak: int, promised: int = (256 + 128) << 20) -> str:
    return size(peak) + ("" if peak <= promised else " (too much)")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
