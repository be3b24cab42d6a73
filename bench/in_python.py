"""Times reaxis.Engine by Python's own clock, beside NumPy and PyTorch, and then a remote call.

The cases are those of the kernel benchmark, and every figure is a median. Both sides allocate
their results in the call, except that a peer's result of a plain comparison exists already.
"""

import argparse
import dataclasses
import re
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

# It comes first, for it sets up OpenMP before PyTorch is loaded.
from bench import kernels  # isort: skip

import numpy as np
import torch

import reaxis
from bench import draw_cases, peer_programs, peers, python_wire
from bench.timing import duration, medians_in_turn, print_table

PEERS = ("NumPy", "PyTorch")


@dataclasses.dataclass(frozen=True)
class Case:
    result: kernels.Result
    in_cpp: float  # Seconds, into memory that exists.
    is_large_move_or_outer_fold: bool

    @property
    def speed(self):
        """As a multiple of the faster peer's."""
        return min(self.result.speed_beside(peer) for peer in PEERS if peer in self.result.seconds)


def allocating(peer, job, x):
    """A peer's way to do the job, with a new result each time."""
    out = peers.output_for(job, x)
    run = peer(job, x, out)
    if run is None or isinstance(job, peers.Paired | peers.AllPairs):
        return run
    return lambda: peer(job, x, np.empty_like(out))()


def measure(engine, path, row, options):
    cpp = kernels.run_in_cpp(path, row, options)
    x, operands = peers.random_input(cpp["shape"], row["dtype"]), kernels.operands_of(cpp)
    ways = {"reaxis": lambda: engine.apply(x, row["chain"], operands)}
    job, goals = peers.parse(row["chain"], x.ndim), {}
    if program := peer_programs.parse(row["chain"], peer_programs.fresh):
        made = program(x, operands)
        ways, goals = ways | made.peers, made.goals
    elif job:
        ways |= {name: run for name in PEERS if (run := allocating(peers.PEERS[name], job, x))}
    seconds = {}
    for name, run in ways.items():
        run()
        seconds[name] = statistics.median(kernels.times_of(run, fewest=3))
    print(row["case"], *(f"{t} {duration(s)}" for t, s in seconds.items()), file=sys.stderr)
    result = kernels.Result(
        row["suite"],
        row["case"],
        cpp["limit_seconds"],
        seconds,
        cpp["target"],
        cpp["passes"],
        goals,
    )
    moves = isinstance(job, peers.Move) and job.scale is None
    folds_outer = isinstance(job, peers.Reduction) and x.ndim - 1 not in job.axes
    return Case(result, cpp["seconds"], x.nbytes >= 1e8 and (moves or folds_outer))


def report_cases(cases):
    def row(name, chosen, goal):
        speeds = [case.speed for case in chosen]
        overheads = [case.result.seconds["reaxis"] / case.in_cpp for case in chosen]
        return [
            f"{name} ({len(chosen)})",
            f"{statistics.geometric_mean(speeds):.2f}",
            f"{min(speeds):.2f}",
            f"{goal:g}",
            f"{sum(speed < goal for speed in speeds)} of {len(speeds)}",
            f"{statistics.geometric_mean(overheads):.2f}",
        ]

    compared = [case for case in cases if case.result.seconds.keys() & set(PEERS)]
    large = [case for case in compared if case.is_large_move_or_outer_fold]
    groups = [
        ("Permutations and outer-axis folds of 100 MB or more", large, 2.5),
        ("All drawn cases", [case for case in compared if "drawn" in case.result.group], 1),
        *(
            (suite, [case for case in compared if case.result.group == suite], 1)
            for suite in dict.fromkeys(case.result.group for case in compared)
        ),
    ]
    kernels.print_captioned(
        "The speed of reaxis as a multiple of the faster peer's, by the geometric mean.",
        ["Cases", "Speed", "Worst", "Goal", "Cases that miss it", "Time beside C++"],
        [row(*group) for group in groups if group[1]],
    )
    missed = (c for c in compared if c.speed < (2.5 if c.is_large_move_or_outer_fold else 1))
    names = ", ".join(f"{case.result.case} ({case.speed:.2f})" for case in missed)
    print(f"Under its goal: {names or 'no case'}.\n")
    kernels.report_programs([case.result for case in cases if case.result.goals])


def report_small_call():
    calls, x = 1000, peers.random_input((32, 32), "float32")
    ways = {"NumPy": lambda: x.T.copy(), "reaxis": lambda: reaxis.permute(x, (1, 0))}
    batches = {name: lambda way=way: timeit.timeit(way, number=calls) for name, way in ways.items()}
    micros = {name: t / calls * 1e6 for name, t in medians_in_turn(batches, 21).items()}
    cells = [*micros.values(), micros["reaxis"] - micros["NumPy"]]
    print_table(
        ["µs", *micros, "Difference", "Goal"],
        [["Transpose of 4 KiB", *(f"{cell:.1f}" for cell in cells), "5"]],
    )


def parse_options():
    parser = argparse.ArgumentParser(prog="./dev bench python", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="chooses the cases of the drawn suites")
    add("--drawn", type=int, default=17, help="the number of cases in each drawn suite")
    add("--filter", default="", help="a regular expression for cases, 'small' and 'remote'")
    add("--threads", type=int, default=2)
    add("--scale", type=float, help="multiplies the size of each case")
    add("--extent", type=int, default=8192, help="of the remote call's square float32 matrix")
    add("--rounds", type=int, default=7, help="of the remote call")
    parser.set_defaults(target=None, runs=3, no_check=True)
    return parser.parse_args()


def main():
    options = parse_options()
    peers.use_threads(options.threads)
    with tempfile.TemporaryDirectory() as folder, reaxis.Engine(options.threads) as engine:
        drawn = Path(folder) / "drawn.tsv"
        drawn.write_text(draw_cases.table(options.seed, options.drawn))
        cases = [
            measure(engine, path, row, options)
            for path in (kernels.CASES, drawn)
            for row in kernels.read_cases(path)
            if row["suite"] != "small" and re.search(options.filter, row["case"])
        ]
    if cases:
        libraries = f"NumPy {np.__version__}, PyTorch {torch.__version__}"
        print(f"{cases[0].result.target}, {options.threads} threads. {libraries}.\n")
        report_cases(cases)
    if re.search(options.filter, "small"):
        report_small_call()
    if re.search(options.filter, "remote"):
        python_wire.report(options)


if __name__ == "__main__":
    main()
