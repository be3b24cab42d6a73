"""Runs a CallJob as its user would: the page's own code, in a Node or Python process."""

from __future__ import annotations

import ast
import contextlib
import json
import statistics
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.recipes import CALL_JOBS
from bench.recipes.job import Arrays, CallJob, Cost, measure, measure_python
from bench.timing import seconds
from harness import ROOT, Server


def save(folder: str, values: Mapping[str, Any]) -> None:
    """In a form that Node reads too. An encoded image has no dtype."""
    Path(folder).mkdir(exist_ok=True)
    specs = {}
    for name, value in values.items():
        is_image = isinstance(value, bytes)
        specs[name] = {} if is_image else {"dtype": value.dtype.name, "shape": value.shape}
        Path(folder, name).write_bytes(value if is_image else value.tobytes())
    Path(folder, "specs.json").write_text(json.dumps(specs))


def load(folder: str, leave_out: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        name: np.fromfile(Path(folder, name), spec["dtype"]).reshape(spec["shape"])
        if spec
        else Path(folder, name).read_bytes()
        for name, spec in json.loads(Path(folder, "specs.json").read_text()).items()
        if name not in leave_out
    }


@contextlib.contextmanager
def prepared(job: CallJob, scale: float) -> Iterator[Server]:
    """Saves the inputs in the current folder, and starts a server that holds the resident ones."""
    inputs = job.inputs(scale)
    save("inputs", inputs)
    Path("pipelines").mkdir()
    for name in job.resident:
        np.save(f"pipelines/{name}.npy", inputs[name])
    with Server(*(["--pipelines", "pipelines"] if job.resident else [])) as server:
        yield server


def run_ours(name: str, address: str, rounds: int, node_project: Path) -> Cost:
    """The median time of a call whose results are right, and the caller's peak memory.

    An empty `address` is for a call in the caller's own process.
    """
    job = CALL_JOBS[name]
    if job.example.language == "js":
        script = ROOT / "bench/node/call.mjs"
        cost = measure(["node", script, node_project, address, rounds, job.example.code])
    else:
        cost = _in_new_python(f"_time_ours({name!r}, {address!r}, {rounds})")
    job.assert_right(load("results"), load("inputs"))
    return cost


def run_peer(name: str, peer: str, rounds: int) -> Cost:
    return _in_new_python(f"_time_peer({name!r}, {peer!r}, {rounds})")


def _in_new_python(call: str) -> Cost:
    return measure_python(f"from bench.recipes import calls; calls.{call}")


def _print_median(work: Callable[[], object], rounds: int) -> None:
    """After as many rounds again, which fill caches and pools."""
    print(statistics.median([seconds(work) for _ in range(2 * rounds)][rounds:]))


def _time_ours(name: str, address: str, rounds: int) -> None:
    import reaxis

    job = CALL_JOBS[name]
    (assignment,) = ast.parse(job.example.code).body
    assert isinstance(assignment, ast.Assign)
    call = compile(ast.Expression(assignment.value), "the page", "eval")
    with reaxis.Client(address) if address else contextlib.nullcontext() as client:
        names = {"reaxis": reaxis, "client": client, **load("inputs", job.resident)}
        results: Arrays = eval(call, names)
        save("results", results if isinstance(results, dict) else {"result": results})
        _print_median(lambda: eval(call, names), rounds)


def _time_peer(name: str, peer: str, rounds: int) -> None:
    inputs = load("inputs")
    _print_median(lambda: CALL_JOBS[name].peers[peer](**inputs), rounds)
