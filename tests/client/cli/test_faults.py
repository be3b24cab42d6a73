"""A run that is stopped or fails leaves the old output and nothing else. Also terminals."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess

import numpy as np
import pytest

from client.cli.files import npy
from harness import BIN_DIR, environment, run, wait_until

LARGE = npy(np.ones((2048, 4096), "u2"))


@pytest.fixture
def start(anywhere, tmp_path):
    """Starts the CLI without waiting for it."""
    with contextlib.ExitStack() as stack:

        def start_cli(*words, **streams):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
            env = environment(anywhere.keywords.get("env"))
            command = [BIN_DIR / "reaxis", *words]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=env, **pipes))
            stack.callback(process.kill)
            return process

        yield start_cli


@pytest.fixture
def old_output(tmp_path):
    """out/y.npy, which must be as it was, and alone, when the test ends."""
    path = tmp_path / "out" / "y.npy"
    path.parent.mkdir()
    path.write_text("old")
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.fixture
def terminal():
    """A terminal to give a program, and a function that returns all it has been shown."""
    ours, theirs = pty.openpty()
    shown = bytearray()

    def screen():
        while select.select([ours], [], [], 0.05)[0]:
            shown.extend(os.read(ours, 1 << 16))
        return shown.decode()

    yield theirs, screen
    os.close(ours)
    os.close(theirs)


def feed(process, content):
    """Returns once the process has taken all but a pipe's worth, so its output is open."""
    process.stdin.write(content)
    process.stdin.flush()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopped_while_writing(start, old_output, number):
    process = start("convert", "-", "-o", old_output, "--memory-limit", "1MiB")
    feed(process, LARGE[:-1])
    process.send_signal(number)
    assert process.wait(10) == -number


def test_interrupted_while_computing(start, old_output, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(1 << 21, "f4"))
    chain = "repeat('n -> k n', k=400000) | reduce(logsumexp)"
    process = start("apply", "-", chain, "-o", old_output)
    feed(process, (tmp_path / "x.npy").read_bytes())
    process.stdin.close()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)  # The whole would take many minutes.
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == -signal.SIGINT


@pytest.mark.parametrize("change", ["shrinks", "is rewritten"])
def test_input_changes_while_it_is_read(start, old_output, tmp_path, change):
    path = tmp_path / "x.npy"
    path.write_bytes(LARGE)
    os.utime(path, (0, 0))
    # The pipe holds the run up, with the file already open.
    process = start("concat", "-", "x.npy", "-o", old_output, "--memory-limit", "1MiB")
    feed(process, LARGE[:-1])
    with path.open("r+b") as file:
        file.truncate(1000) if change == "shrinks" else file.write(LARGE[:1000])
    errors = process.communicate(LARGE[-1:], 60)[1].decode()
    assert process.returncode == 1
    assert "x.npy changed while it was being read" in errors


@pytest.mark.parametrize("to", ["npy", "npz", "csv"])
def test_output_too_large_for_the_file_system(anywhere, old_output, to):
    script = f"ulimit -f 100; reaxis convert - --to {to} -o out/y.npy"
    content = npy(np.ones((1000, 1000), "u1"))
    done = run(["bash", "-c", script], stdin=content, expect=1, **anywhere.keywords)
    assert "File too large" in done.stderr


@pytest.mark.parametrize(
    "options",
    ["-o small/y.npy", "--to csv -o small/y.npy", "--spill-dir small -o /dev/null"],
)
def test_full_disk(tmp_path, options):
    """On a file system of 1 MiB that only this test sees."""
    (tmp_path / "small").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "bash", "-c"]
    mount = "mount -t tmpfs -o size=1m none small"
    if run([*private, mount], cwd=tmp_path, expect=None).returncode != 0:
        pytest.skip("this system allows no private mounts")
    script = f"""{mount}; echo old >small/y.npy
        reaxis permute - --memory-limit 4MiB {options}; echo $?; ls -A small; cat small/y.npy"""
    done = run([*private, script], cwd=tmp_path, stdin=LARGE)
    assert done.stdout.split() == ["1", "y.npy", "old"]
    assert "no space" in done.stderr.lower()


@pytest.mark.parametrize("output", ["-o /dev/full", ">/dev/full", "-o - >&-"])
def test_a_failed_write_to_a_stream_is_an_error(output):
    done = run(["bash", "-c", f"reaxis convert - {output}"], stdin=b"[1]", expect=1)
    assert "cannot write" in done.stderr


def test_a_named_pipe_is_written_directly(start, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = start("convert", "-", "--to", "csv", "-o", "pipe")
    feed(process, b"[1, 2]")
    process.stdin.close()
    assert (tmp_path / "pipe").read_text() == "1.0\n2.0\n"
    assert process.wait(60) == 0


def test_binary_is_not_written_to_a_terminal(start, terminal):
    device, screen = terminal
    process = start("convert", "-", "-o", "-", stdout=device)
    assert b"not written to a terminal" in process.communicate(b"[1]", 60)[1]
    assert (process.returncode, screen()) == (2, "")


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_progress_on_a_terminal(start, terminal, quiet):
    device, screen = terminal
    process = start("convert", "-", "-o", "y.npy", "--memory-limit", "1MiB", *quiet, stderr=device)
    feed(process, LARGE[: 4 << 20])
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.6)  # Shorter work shows no bar.
    process.communicate(LARGE[4 << 20 :], 60)
    assert process.returncode == 0
    if quiet:
        assert screen() == ""
    else:
        assert re.search(r"\[#*-*\] +\d+% +[\d.]+ \w+/s +\d+:\d\d left", screen())
        assert screen().endswith("\r\x1b[K")


def test_zsh_completion(terminal, tmp_path):
    device, screen = terminal
    script = r"""zmodload zsh/zpty; zpty inner zsh -fi
        zpty -w inner 'autoload compinit; compinit -uD; source <(reaxis completion zsh)'
        zpty -w inner $'reaxis redu\t --keepd\t --op logs\t\x01echo got:\\ '
        zpty -r inner line '*got: reaxis*'$'\n''*'; print -r -- $line"""
    with subprocess.Popen(
        ["zsh", "-fc", script], stdout=device, cwd=tmp_path, env=environment({"TERM": "dumb"})
    ) as shell:
        try:
            wait_until(lambda: "got: reaxis reduce --keepdims --op logsumexp" in screen(), "zsh")
        finally:
            shell.kill()
