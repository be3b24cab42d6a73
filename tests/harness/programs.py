"""Runs the built programs as a user would, and fails when one crashes or trips a sanitizer."""

from __future__ import annotations

import dataclasses
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("REAXIS_BIN_DIR") or ROOT / "build" / "bin").resolve()
# Where the build puts the compiled core for each language.
PYTHON_CORE_DIR = BIN_DIR.parent / "python"
NODE_CORE_DIR = BIN_DIR.parent / "node"
# Sanitizers multiply time and memory, so tests check neither on such a build.
SANITIZED = os.environ.get("REAXIS_SANITIZED", "") not in ("", "0")

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")
_CRASHES = {-number for number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE)}

# A child's peak memory starts at its parent's, so a small parent has to do the measuring.
_MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), b"%d %d" % (os.waitstatus_to_exitcode(status), usage.ru_maxrss << 10))
"""
# Importing OpenCV adds its own folder to this, which would give the programs conda's libraries.
_LIBRARY_PATH = os.environ.get("LD_LIBRARY_PATH", "")


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment without its REAXIS_ settings, and with the programs on PATH."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("REAXIS_")}
    env["LD_LIBRARY_PATH"] = _LIBRARY_PATH
    env["PATH"] = f"{BIN_DIR}{os.pathsep}{env.get('PATH', os.defpath)}"
    env["PYTHONPATH"] = f"{ROOT / 'client' / 'python'}{os.pathsep}{PYTHON_CORE_DIR}"
    return {**env, **(extra or {})}


def require(present: object, what: str) -> None:
    """Skips the test when something it needs is missing, and fails it instead in CI."""
    import pytest  # The benchmarks use this module without it.

    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_until(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.005)


@dataclasses.dataclass(frozen=True)
class Finished:
    """A program that has ended."""

    returncode: int
    output: bytes
    stderr: str
    peak_memory: int | None  # Resident bytes, where asked for.

    @property
    def stdout(self) -> str:
        return self.output.decode()


def run(
    command: Sequence[object],
    *,
    expect: int | None = 0,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    measure_memory: bool = False,
) -> Finished:
    """Runs a command to its end. It must exit with `expect`; None takes any exit but a crash."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile() as report:
        parent = [sys.executable, "-ISc", _MEASURE, str(report.fileno())] if measure_memory else []
        with subprocess.Popen(
            parent + words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=environment(env),
            pass_fds=[report.fileno()] if measure_memory else [],
            process_group=0,
        ) as process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        report.seek(0)
        measured = [int(number) for number in report.read().split()]
    code, peak = measured or (process.returncode, None)
    assert code is not None
    stderr = errors.decode(errors="replace")
    account = f"{words} exited with {code}:\n{stderr}"
    assert code not in _CRASHES, account
    assert not _SANITIZER_REPORT.search(stderr), account
    assert expect in (None, code), account
    return Finished(code, output, stderr, peak)


def run_cli(*args: object, **options: Any) -> Finished:
    """Runs `reaxis ARGS`, with the options of `run`."""
    return run([BIN_DIR / "reaxis", *args], **options)


class Server:
    """A running reaxis-server, on a free loopback port unless `listen` says otherwise."""

    def __init__(
        self,
        *flags: object,
        listen: str | None = "127.0.0.1:0",
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="reaxis-server-")
        self._stdout = Path(self._folder.name, "stdout")
        self._stderr = Path(self._folder.name, "stderr")
        self._killed = False
        command = [BIN_DIR / "reaxis-server", *(["--listen", listen] if listen else []), *flags]
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=environment(env),
            )
        self.pid = self.process.pid
        try:
            wait_until(self._read_address, "the server to listen")
        except BaseException:
            self.kill()
            raise
        self.address = self._read_address()
        kserve = re.search(r"^kserve on (.+)\n", self.stdout, re.MULTILINE)
        self.kserve_address = kserve[1] if kserve else None

    def _read_address(self) -> str:
        assert self.process.poll() is None, f"the server ended at its start:\n{self.log}"
        found = re.search(r"^listening on (.+)\n", self.stdout, re.MULTILINE)
        return found[1] if found else ""

    @property
    def stdout(self) -> str:
        return self._stdout.read_text()

    @property
    def log(self) -> str:
        """Its standard error so far."""
        return self._stderr.read_text(errors="replace")

    @property
    def peak_memory(self) -> int:
        """The most bytes that have been resident at once."""
        return self.status_field("VmHWM") << 10

    @property
    def memory(self) -> int:
        """The bytes resident now."""
        return self.status_field("VmRSS") << 10

    def status_field(self, name: str) -> int:
        """A number from /proc/PID/status, such as "Threads"."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"\n{name}:")[1].split()[0])

    def reload(self) -> str:
        """Sends SIGHUP, and returns the line of the log that tells the outcome."""

        def outcomes() -> list[str]:
            return re.findall(r"^.*(?:reloaded|the reload failed).*\n", self.log, re.MULTILINE)

        earlier = len(outcomes())
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: len(outcomes()) > earlier, "the reload")
        return outcomes()[-1]

    def kill(self) -> None:
        """Ends it as a crash would. `stop` then accepts that exit."""
        self._killed = True
        self.process.kill()
        self.process.wait()

    def stop(self, timeout: float = 60) -> None:
        """Sends SIGTERM if it still runs, and requires a clean exit."""
        self.process.terminate()
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"the server outlived SIGTERM:\n{self.log[-8000:]}") from None
        account = f"the server exited with {self.process.returncode}:\n{self.log[-20000:]}"
        assert not _SANITIZER_REPORT.search(self.log), account
        assert self._killed or self.process.returncode == 0, account

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        with self._folder:
            self.stop()
