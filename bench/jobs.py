"""The jobs of docs/recipes.md three ways: the CLI by itself, through a server, and without reaxis.

From file to file, each cell is the time of a whole process, then its peak resident memory. The
inputs are in the page cache where they fit, and every output is synced.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc
import numpy as np

import reaxis
from bench.recipes import JOBS, Arrays, Job, assert_agree
from bench.timing import duration, medians_in_turn, print_table, size
from harness import ROOT, Server, run
from reaxis.v1 import tensor_service_pb2 as pb
from reaxis.v1 import tensor_service_pb2_grpc

_TIMED = """
start=$EPOCHREALTIME
{command}
echo $start $EPOCHREALTIME
"""


def time_and_memory(command: str, env: dict[str, str]) -> tuple[float, int]:
    script = ["bash", "-ec", _TIMED.format(command=command)]
    finished = run(script, env={"LC_ALL": "C", **env}, timeout=7200, measure_memory=True)
    start, end = map(float, finished.stdout.split())
    return end - start, finished.peak_memory or 0


def sample(job: Job) -> Arrays:
    """Enough of an output to compare the ways by, so that only one need be on the disk."""
    return {
        name: array.reshape(-1)[np.random.default_rng(0).integers(0, array.size, 1000)]
        for name, array in job.load_output().items()
    }


def from_file_to_file(name: str, job: Job) -> list[str]:
    samples = []

    def measure(command: str, **env: str) -> str:
        runs = [time_and_memory(command, env) for _ in range(5 if job.arrays else 1)]
        times, peaks = zip(*runs, strict=True)
        samples.append(sample(job))
        assert_agree(samples[-1], samples[0])
        os.remove(job.output)
        os.sync()
        return f"{duration(statistics.median(times))}, {size(max(peaks))}"

    total = sum(path.stat().st_size for path in Path().iterdir())
    local = measure(job.command())
    remote = "no room to spill"
    if shutil.disk_usage(".").free > 2 * total:
        with Server("--memory-limit", "256MiB", "--spill-dir", Path.cwd()) as server:
            remote = measure(job.command(), REAXIS_SERVER=server.address)
            remote += f" + {size(server.peak_memory)}"
    script = f"from bench.recipes import JOBS; JOBS[{name!r}].run_peer()"
    peer = measure(shlex.join([sys.executable, "-c", script]), PYTHONPATH=f"{ROOT}:{ROOT}/tests")
    return [name, size(total), local, remote, peer]


def from_array_to_array(name: str, job: Job) -> list[str]:
    chain = next(word for word in shlex.split(job.command()) if "|" in word)
    arrays = [np.load(path) for path in job.arrays]
    inputs = {
        Path(path).stem: array for path, array in zip(job.arrays[1:], arrays[1:], strict=True)
    }
    with Server() as server, reaxis.Client(server.address) as client:
        ways: dict[str, Callable[[], object]] = {
            "remote": lambda: client.apply(arrays[0], chain, inputs),
            "numpy": lambda: job.peer(*arrays),
        }
        times = medians_in_turn(ways, rounds=51)
        core = core_seconds(server.address, chain, {"": arrays[0], **inputs})
    return [name, duration(core), *map(duration, times.values())]


def core_seconds(address: str, chain: str, inputs: Arrays) -> float:
    """The time of planning and computing, as the server's summary gives it."""
    tensors = [
        pb.Tensor(name=name, dtype=f"DTYPE_{x.dtype.name.upper()}", shape=x.shape, data=x.tobytes())
        for name, x in inputs.items()
    ]
    request = pb.TransformRequest(inputs=tensors, chain=chain)
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = tensor_service_pb2_grpc.TensorServiceStub(channel)  # type: ignore[no-untyped-call]
        summaries = [list(stub.Transform(request))[-1].summary for _ in range(51)]
    return float(statistics.median(s.compute_duration.ToNanoseconds() for s in summaries)) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument(
        "--max-gib", type=float, default=1, help="shrinks larger inputs; at 30, none is shrunk"
    )
    parser.add_argument("--dir", help="a folder with room for three times the largest input")
    options = parser.parse_args()
    in_memory = []

    def rows() -> Iterator[list[str]]:
        for name in options.jobs:
            job = JOBS[name]
            with tempfile.TemporaryDirectory(dir=options.dir) as folder, contextlib.chdir(folder):
                job.make_inputs(options.max_gib * 2**30)
                os.sync()
                if job.arrays:
                    in_memory.append(from_array_to_array(name, job))
                yield from_file_to_file(name, job)

    print_table(
        ["File to file", "Input", "In process", "Remote (CLI + server)", "NumPy or PyTorch"], rows()
    )
    if in_memory:
        print_table(["Array to array", "The core", "Remote, from Python", "NumPy"], in_memory)


if __name__ == "__main__":
    main()
