"""Runs clang-tidy on C++ files of build/, except those that have passed with the same inputs.

A pass is remembered under a hash of clang-tidy's version and settings, the compile command and
every file that the source includes. Paths count from the project's root, so clones share passes.
"""

import argparse
import dataclasses
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
# The compile commands are GCC's, with warnings that Clang does not know.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


@dataclasses.dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    inputs: frozenset[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def scan() -> list[Unit]:
    """The build's translation units, with all that they include. Most join a folder's sources."""
    entries = {
        source: entry
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if not (source := Path(entry["file"])).is_relative_to(BUILD) or "Unity" in source.parts
    }
    with tempfile.NamedTemporaryFile("w") as database:
        json.dump(list(entries.values()), database)
        database.flush()
        rules = output_of("clang-scan-deps-19", f"--compilation-database={database.name}")
    units = []
    for rule in rules.replace("\\\n", " ").splitlines():
        _target, *words = re.findall(r"(?:\\ |\S)+", rule)
        paths = [Path(os.path.normpath(word.replace("\\ ", " "))) for word in words]
        units.append(Unit(paths[0], entries[paths[0]]["command"], frozenset(paths)))
    return units


def select(files: set[Path]) -> list[Unit]:
    """The units of the sources, and for each header that those leave out, its lightest user."""
    units = scan()
    sources = {file for file in files if file.suffix == ".cc"}
    chosen = [unit for unit in units if unit.inputs & sources]
    for file in sorted(files):
        if not any(file in unit.inputs for unit in chosen):
            users = [unit for unit in units if file in unit.inputs]
            if not users:
                sys.exit(f"{file.relative_to(ROOT)} is part of no CMake target")
            chosen.append(min(users, key=lambda unit: len(unit.inputs)))
    return chosen


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def key(unit: Unit, version: str) -> str:
    inputs = sorted(
        f"{digest(path)} {path}".replace(str(ROOT), "")
        for path in [ROOT / ".clang-tidy", *unit.inputs]
    )
    command = " ".join([*TIDY, unit.command]).replace(str(ROOT), "")
    return hashlib.sha256("\n".join([version, command, *inputs]).encode()).hexdigest()


def passes(unit: Unit) -> bool:
    command = [*TIDY, f"--config-file={ROOT / '.clang-tidy'}", f"-p={BUILD}", str(unit.source)]
    tidy = subprocess.run(command, check=False, capture_output=True, text=True)
    if tidy.returncode != 0:
        print(tidy.stdout or tidy.stderr, end="", flush=True)
    return tidy.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    version = output_of(TIDY[0], "--version")
    units = select({file.resolve() for file in options.files})
    stamps = {unit: options.cache / key(unit, version) for unit in units}
    due = {unit: stamp for unit, stamp in stamps.items() if not stamp.exists()}
    print(f"{len(due)} to check, {len(units) - len(due)} unchanged since they passed", flush=True)

    def check(unit: Unit) -> bool:
        if passed := passes(unit):
            due[unit].touch()
        return passed

    # The slowest start first, so that the cores finish together.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sorted(due, key=lambda unit: -len(unit.inputs))))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
