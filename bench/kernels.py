"""Times the cases of reaxis-bench in reaxis, NumPy, PyTorch and Eigen, and prints Markdown tables.

The cases are the hand-picked ones of kernels.tsv, and six suites that draw_cases.py draws. Each
case runs through all the tools in turn. reaxis counts with its median, and a peer with its best.
The programs have goals, numexpr as one more peer, and medians on both sides.
"""

import argparse
import csv
import dataclasses
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.timing import duration, print_table
from harness import BIN_DIR, ROOT

# OpenMP's idle threads would otherwise spin for 200 ms, on the next contestant's cores.
os.environ["KMP_BLOCKTIME"] = "2"

from bench import draw_cases, kernels_chart, peer_programs, peers

CASES = ROOT / "bench" / "kernels.tsv"
# Suites that arithmetic or the cost of a call bounds, so that memory speed says nothing of them.
TIMED_SUITES = ("pairs", "small")
PROGRAM_SUITES = ("programs", "drawn_arithmetic", "drawn_gather", "drawn_rows")
TOOLS = ["reaxis", *peers.PEERS]


@dataclasses.dataclass(frozen=True)
class Result:
    group: str
    case: str
    limit: float
    seconds: dict[str, float]  # By tool, for those that can do the case.
    target: str
    passes: int
    goals: dict[str, float]

    def speed_beside(self, other):
        """How many times as fast reaxis is as a peer, or as memory."""
        theirs = self.limit if other == peer_programs.MEMORY else self.seconds[other]
        return theirs / self.seconds["reaxis"]

    def ratio(self, tool):
        return self.limit / self.seconds[tool]

    def is_behind(self, tool):
        return self.seconds["reaxis"] > self.seconds.get(tool, math.inf)


def times_of(run, fewest=1):
    """Some peers take a second, so a slow one gets fewer tries."""
    times = []
    while len(times) < fewest or (len(times) < 25 and sum(times) < 0.25):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    time.sleep(0.005)
    return times


def group_of(suite, job):
    match job:
        case peers.Reduction("logsumexp"):
            return f"{suite}: logsumexp"
        case _ if suite.startswith("drawn"):
            return suite
        case peers.Reduction("var" | "argmax"):
            return f"{suite}: var, argmax"
        case peers.Reduction():
            return f"{suite}: sum, mean, max, l2"
    return suite


def read_cases(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def run_in_cpp(path, row, options):
    """What reaxis-bench says of one case."""
    command = [BIN_DIR / "reaxis-bench", path, "--filter", f"^{row['case']}$"]
    for name in ("threads", "target", "scale", "runs"):
        if (value := getattr(options, name)) is not None:
            command += [f"--{name}", str(value)]
    command += ["--no-check"] * options.no_check
    printed = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True).stdout
    ours = json.loads(printed or "{}")
    if "seconds" not in ours:
        sys.exit(f"reaxis-bench could not time {row['case']}: {printed}")
    return ours


def operands_of(ours):
    return {
        each["name"]: peers.random_input(each["shape"], each["dtype"], seed, each["below"])
        for seed, each in enumerate(ours["operands"], 1)
    }


def measure(path, row, options):
    ours = run_in_cpp(path, row, options)
    seconds = {"reaxis": ours["seconds"]}
    job = peers.parse(row["chain"], len(ours["shape"]))
    program = peer_programs.parse(row["chain"])
    goals = {}
    if program and not options.no_peers:
        made = program(peers.random_input(ours["shape"], row["dtype"]), operands_of(ours))
        goals = made.goals
        for name, run in made.peers.items():
            run()
            seconds[name] = statistics.median(times_of(run, fewest=3))
    elif job and not options.no_peers:
        x = peers.random_input(ours["shape"], row["dtype"])
        out = peers.output_for(job, x)
        for name, peer in peers.PEERS.items():
            if run := peer(job, x, out):
                seconds[name] = min(times_of(run))
    print(row["case"], *(f"{t} {s * 1e3:.2f} ms" for t, s in seconds.items()), file=sys.stderr)
    group = group_of(row["suite"], job)
    limit = ours["limit_seconds"]
    return Result(group, row["case"], limit, seconds, ours["target"], ours["passes"], goals)


def print_captioned(caption, heads, rows):
    if rows:
        print(f"{caption}\n")
        print_table(heads, rows)


def ratios_by_group(results, tools):
    groups = {}
    for result in results:
        # Arithmetic bounds logsumexp, so it has a row of its own besides counting in its suite.
        for group in dict.fromkeys([result.group.removesuffix(": logsumexp"), result.group]):
            ratios = groups.setdefault(group, {tool: [] for tool in tools})
            for tool in result.seconds:
                ratios[tool].append(result.ratio(tool))
    return groups


def report(results, groups, tools):
    def summary(ratios):
        return f"{statistics.geometric_mean(ratios):.2f} ({min(ratios):.2f})" if ratios else ""

    def cells(result, show):
        return [show(result, tool) if tool in result.seconds else "" for tool in tools]

    def against_limit(result, tool):
        return f"{result.ratio(tool):.2f}"

    def against_numpy(result, tool):
        seconds = result.seconds[tool]
        share = f" ({result.seconds['NumPy'] / seconds:.2f})" if "NumPy" in result.seconds else ""
        return (f"{seconds * 1e3:.1f} ms" if seconds > 1e-3 else f"{seconds * 1e6:.1f} µs") + share

    bound = [result for result in results if result.group in groups]
    print_captioned(
        "Fraction of memory speed: the geometric mean, and the worst case in brackets.",
        ["Cases", *tools],
        [
            [f"{group} ({len(ratios['reaxis'])})", *map(summary, ratios.values())]
            for group, ratios in groups.items()
        ],
    )
    print_captioned(
        "Times, and in brackets the speed relative to NumPy. All pairs are in float64.",
        ["Case", *tools],
        [[r.case, *cells(r, against_numpy)] for r in results if r.group not in groups],
    )
    print_captioned(
        "Each case, as a fraction of memory speed.",
        ["Case", "reaxis, ms", *tools],
        [[r.case, f"{r.seconds['reaxis'] * 1e3:.2f}", *cells(r, against_limit)] for r in bound],
    )
    if results and len(tools) > 1:
        behind = [r.case for r in results if r.seconds["reaxis"] > 1.1 * min(r.seconds.values())]
        print(f"More than 10% behind a peer: {', '.join(behind) or 'no case'}.")
        lost = [r.case for r in results if r.is_behind("NumPy") and r.is_behind("PyTorch")]
        print(f"Slower than both NumPy and PyTorch: {len(lost)} of {len(results)} cases.", *lost)


def report_programs(results):
    tools = [
        t for t in ("reaxis", "NumPy", "PyTorch", "numexpr") if any(t in r.seconds for r in results)
    ]
    speeds = {}  # By suite and goal.
    for result in results:
        for other, goal in result.goals.items():
            name = result.case if result.group == "programs" else result.group
            speeds.setdefault((name, other, goal), []).append(result.speed_beside(other))
    print_captioned(
        "Programs: the speed of reaxis as a multiple of another's, by the geometric mean.",
        ["Cases", "Beside", "Speed", "Worst", "Goal", "Cases that miss it"],
        [
            [
                name,
                other,
                f"{statistics.geometric_mean(each):.2f}",
                f"{min(each):.2f}",
                f"{goal:g}",
                f"{sum(speed < goal for speed in each)} of {len(each)}",
            ]
            for (name, other, goal), each in speeds.items()
        ],
    )
    print_captioned(
        "Each program: the median times, and for reaxis its passes and its share of memory speed.",
        ["Case", *tools, "Passes", "Memory speed"],
        [
            [
                r.case,
                *(duration(r.seconds[tool]) if tool in r.seconds else "" for tool in tools),
                str(r.passes),
                f"{r.ratio('reaxis'):.2f}",
            ]
            for r in results
        ],
    )


def parse_options():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--cases", type=Path, help="a file in the form of kernels.tsv, in place of all others")
    add("--seed", type=int, default=1, help="chooses the cases of the drawn suites")
    add("--drawn", type=int, default=40, help="the number of cases in each drawn suite")
    add("--filter", default="", help="only the cases whose names match this regular expression")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--target", help="the SIMD target of reaxis, such as AVX2")
    add("--scale", type=float, help="multiplies the size of each case")
    add("--runs", type=int, help="timed runs of reaxis for each case")
    add("--no-peers", action="store_true", help="time reaxis alone")
    add("--no-check", action="store_true", help="do not check results against the reference")
    add("--chart", type=Path, help="an SVG file to write (with no options: the manual's)")
    options = parser.parse_args()
    if len(sys.argv) == 1:
        options.chart = ROOT / "docs" / "images" / "kernels.svg"
    return options


def main():
    options = parse_options()
    peers.use_threads(options.threads)
    peers.reuse_memory()
    with tempfile.TemporaryDirectory() as folder:
        drawn = Path(folder) / "drawn.tsv"
        drawn.write_text(draw_cases.table(options.seed, options.drawn))
        results = [
            measure(path, row, options)
            for path in ([options.cases] if options.cases else [CASES, drawn])
            for row in read_cases(path)
            if re.search(options.filter, row["case"])
        ]
    if not results:
        sys.exit(f"no case matches '{options.filter}'")

    tools = TOOLS[:1] if options.no_peers else TOOLS
    kernels = [result for result in results if result.group not in PROGRAM_SUITES]
    groups = ratios_by_group([r for r in kernels if r.group not in TIMED_SUITES], tools)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{processor[1] if processor else os.uname().machine}, {results[0].target}"
    machine += f", {options.threads} thread{'s' * (options.threads > 1)}"
    if any(result.group.startswith("drawn") for result in results) and not options.cases:
        machine += f", seed {options.seed}"
    print(f"{machine}.\n" if options.no_peers else f"{machine}. {peers.versions()}.\n")
    report(kernels, groups, tools)
    report_programs([result for result in results if result.group in PROGRAM_SUITES])
    if options.chart and groups:
        kernels_chart.draw(groups, machine, options.chart)


if __name__ == "__main__":
    main()
