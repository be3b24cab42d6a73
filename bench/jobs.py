"""The twelve jobs of docs/recipes.md, each as its user would run it, checked and beside its peers.

Times are medians. A call is timed within its process. A command is timed as a whole process, and
its peer without the start of Python. Inputs are in the page cache, and outputs are synced.
"""

from __future__ import annotations

import argparse
import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.recipes import CALL_JOBS, FILE_JOBS, JOBS, calls
from bench.recipes.job import Cost
from bench.timing import duration, print_table, size
from harness import node_project

_HEADINGS = ["Job", "From", "reaxis", "Peak", "Peer", "Its time", "Its peak", "Peer / reaxis"]


def beside(ours: list[str], time: float, peers: Mapping[str, Cost]) -> Iterator[list[str]]:
    """A row for each peer. Only the first repeats our own cells."""
    for name, cost in peers.items():
        ratio = f"{cost.seconds / time:.2f}"
        yield [*ours, name, duration(cost.seconds), size(cost.peak_memory), ratio]
        ours = [""] * len(ours)


def call_rows(name: str, options: argparse.Namespace, project: Path) -> Iterator[list[str]]:
    job = CALL_JOBS[name]
    language = {"js": "Node", "python": "Python"}[job.example.language]
    ours = {}
    with calls.prepared(job, options.scale) as server:
        for remote in job.ways:
            cost = calls.run_ours(name, server.address if remote else "", options.rounds, project)
            peak = size(cost.peak_memory) + (f" + {size(server.peak_memory)}" if remote else "")
            ours[f"{language}, to a server" if remote else language] = cost.seconds, peak
    peers = {peer: calls.run_peer(name, peer, options.rounds) for peer in job.peers}
    for way, (time, peak) in ours.items():
        yield from beside([f"{job.number}. {name}", way, duration(time), peak], time, peers)


def file_rows(name: str, options: argparse.Namespace) -> Iterator[list[str]]:
    job = FILE_JOBS[name]
    peers = job.compare(options.scale, options.runs)
    ours = peers.pop("reaxis")
    cells = [f"{job.number}. {name}", "the CLI", duration(ours.seconds), size(ours.peak_memory)]
    return beside(cells, ours.seconds, peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument(
        "--scale", type=float, default=1, help="a fraction of the full size, such as 0.01"
    )
    parser.add_argument("--rounds", type=int, default=21, help="for the median time of a call")
    parser.add_argument("--runs", type=int, default=3, help="for the median time of a command")
    parser.add_argument("--dir", default="/var/tmp", help="on the disk to measure, with 25 GB free")
    options = parser.parse_args()

    def rows(project: Path) -> Iterator[list[str]]:
        for name in options.jobs:
            with tempfile.TemporaryDirectory(dir=options.dir) as folder, contextlib.chdir(folder):
                if name in CALL_JOBS:
                    yield from call_rows(name, options, project)
                else:
                    yield from file_rows(name, options)

    with node_project() as project:
        print_table(_HEADINGS, rows(project))


if __name__ == "__main__":
    main()
