"""The two kinds of job: a call on arrays that a program holds, and a command on files.

Methods work in the current folder, under the names that the page uses. A `scale` is the fraction
of a job's full size.
"""

from __future__ import annotations

import dataclasses
import importlib
import os
import pickle
import re
import shutil
import statistics
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.timing import seconds
from harness import PYTHON_CORE_DIR, ROOT, Example, examples, run

Arrays = Mapping[str, NDArray[Any]]
PAGE = "docs/recipes.md"
NO_TIMEOUT = 24 * 3600


class Cost(NamedTuple):
    seconds: float
    peak_memory: int


def measure(command: list[object], env: Mapping[str, str] | None = None) -> Cost:
    """Runs a program that times its own work, and prints the seconds last."""
    finished = run(command, env=env, timeout=NO_TIMEOUT, measure_memory=True)
    return Cost(float(finished.stdout.split()[-1]), finished.peak_memory or 0)


def measure_python(code: str, environment: str | None = None) -> Cost:
    """The same for Python code, in this Python or in that of tools/conda/ENVIRONMENT.yml."""
    python = [sys.executable]
    if environment:
        script = f'source "$0"; use_conda {environment}; exec python "$@"'
        python = ["bash", "-ec", script, str(ROOT / "tools/environment.sh")]
    path = [ROOT, ROOT / "tests", ROOT / "client/python", PYTHON_CORE_DIR]
    return measure([*python, "-c", code], {"PYTHONPATH": os.pathsep.join(map(str, path))})


def assert_agree(actual: Arrays, wanted: Arrays, tolerance: float = 0) -> None:
    assert actual.keys() == wanted.keys(), (list(actual), list(wanted))
    for name, array in actual.items():
        other = wanted[name]
        assert (array.dtype, array.shape) == (other.dtype, other.shape), name
        ours, theirs, slab = array.reshape(-1), other.reshape(-1), 1 << 22
        for start in range(0, ours.size, slab):
            a, b = ours[start : start + slab], theirs[start : start + slab]
            if not np.array_equal(a, b):
                np.testing.assert_allclose(a, b, rtol=0, atol=tolerance, err_msg=name)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Job:
    number: int = 0  # Of its heading on the page, if it has one.

    @property
    def example(self) -> Example:
        """The first block under its heading."""
        lines = (ROOT / PAGE).read_text().splitlines()
        heading = next(n for n, line in enumerate(lines) if line.startswith(f"## {self.number}. "))
        return next(block for block in examples(PAGE) if block.line > heading)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CallJob(Job):
    # By the names that the page's code uses. The first flows through the chain.
    inputs: Callable[[float], dict[str, Any]]
    # Each takes the inputs by name. The first is the one that results are checked against.
    peers: Mapping[str, Callable[..., Arrays]]
    # Takes our results, the peer's, and then the inputs by name.
    check: Callable[..., None]
    resident: tuple[str, ...] = ()  # The inputs that the server holds.

    @property
    def chain(self) -> str:
        found = re.search(r'(`|""")(.*)\1', self.example.code, re.DOTALL)
        assert found, f"job {self.number} has its chain between backticks or triple quotes"
        return found[2]

    @property
    def ways(self) -> list[bool]:
        """Whether a call is remote, for each way in which the page's code can run."""
        return [False, True] if "engine." in self.example.code else ["client." in self.example.code]

    def assert_right(self, results: Arrays, inputs: Mapping[str, Any]) -> None:
        self.check(results, next(iter(self.peers.values()))(**inputs), **inputs)


def within(tolerance: float) -> Callable[..., None]:
    """The check of a CallJob whose results may each be that far from the peer's."""
    return lambda results, wanted, **_: assert_agree(results, wanted, tolerance)


@dataclasses.dataclass(frozen=True)
class Peer:
    """A FileJob as another library does it."""

    write: Callable[[str], None]  # Takes the path of the output.
    modules: tuple[str, ...] = ()  # These are imported before the clock starts.
    environment: str | None = None  # One of tools/conda, if it needs its own.
    checked: bool = True  # Not if it does less than the job, such as only reading the input.

    def print_seconds(self, output: str) -> None:
        """With the output synced, as reaxis syncs it."""
        for module in self.modules:
            importlib.import_module(module)
        print(seconds(lambda: (self.write(output), os.sync())))


@dataclasses.dataclass(frozen=True, kw_only=True)
class FileJob(Job):
    make_inputs: Callable[[float], None]
    output: str
    load: Callable[[str], Arrays]  # Reads an output, whether ours or a peer's.
    peers: Mapping[str, Peer]
    tolerance: float = 0
    script: str = ""  # The command, with a line end, of a job that is not on the page.
    # What the page's command says in place of each key, at a smaller scale.
    rescaled: Callable[[float], Mapping[str, str]] = lambda _: {}

    @property
    def peer_output(self) -> str:
        return f"peer-{self.output}"

    def command(self, scale: float) -> str:
        command = self.script or self.example.code
        for old, new in self.rescaled(scale).items():
            command = command.replace(old, new)
        return command

    def run(self, scale: float, env: Mapping[str, str] | None = None) -> Cost:
        """The cost of the whole process."""
        _remove(self.output)
        script = f"start=$(date +%s%N)\n{self.command(scale)}echo $(($(date +%s%N) - start))e-9"
        return measure(["bash", "-ec", script], env)

    def run_peer(self, name: str) -> Cost:
        _remove(self.peer_output)
        peer = pickle.dumps(self.peers[name])
        code = f"import pickle; pickle.loads({peer!r}).print_seconds({self.peer_output!r})"
        return measure_python(code, self.peers[name].environment)

    def assert_right(self) -> None:
        """Compares every element of the outputs of the last `run` and the last `run_peer`."""
        assert_agree(self.load(self.output), self.load(self.peer_output), self.tolerance)

    def compare(self, scale: float, rounds: int = 1) -> dict[str, Cost]:
        """Makes the inputs, and gives the cost of "reaxis" and then of each peer.

        They run in turn, and count with their median times and their highest peaks. The results of
        the first round are checked.
        """
        self.make_inputs(scale)
        costs: dict[str, list[Cost]] = {name: [] for name in ["reaxis", *self.peers]}
        for number in range(rounds):
            os.sync()
            costs["reaxis"].append(self.run(scale))
            for name, peer in self.peers.items():
                costs[name].append(self.run_peer(name))
                if peer.checked and number == 0:
                    self.assert_right()
        return {
            name: Cost(
                statistics.median(cost.seconds for cost in each),
                max(cost.peak_memory for cost in each),
            )
            for name, each in costs.items()
        }


def _remove(path: str) -> None:
    if Path(path).is_dir():
        shutil.rmtree(path)
    else:
        Path(path).unlink(missing_ok=True)
