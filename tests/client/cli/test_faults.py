"""A run that is stopped or fails leaves the old output and nothing else. Also terminals."""

import contextlib
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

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


@pytest.fixture
def with_small_disk(tmp_path):
    """Runs a script beside `small`, a file system of that many MiB that only it sees."""
    (tmp_path / "small").mkdir()

    def run_script(mib, script, **options):
        private = ["unshare", "--map-root-user", "--mount", "bash", "-c"]
        mount = f"mount -t tmpfs -o size={mib}m none small"
        if run([*private, mount], cwd=tmp_path, expect=None).returncode != 0:
            pytest.skip("this system allows no private mounts")
        return run([*private, f"{mount}; {script}"], cwd=tmp_path, **options)

    return run_script


def test_results_on_their_way_into_an_npz_give_their_room_back(with_small_disk, tmp_path):
    np.savez(tmp_path / "x.npz", a=np.ones(67 << 20, "u1"), b=np.ones(67 << 20, "u1"))
    with_small_disk(100, "reaxis convert x.npz --spill-dir small -o y.npz")
    assert list(np.load(tmp_path / "y.npz")) == ["a", "b"]


def test_a_mount_point_is_refused_as_the_output(with_small_disk):
    script = "touch small/file y.npy; mount --bind small/file y.npy; reaxis convert - -o y.npy"
    assert "mount point" in with_small_disk(1, script, stdin=b"[1]", expect=2).stderr


@pytest.mark.parametrize(
    "options",
    ["-o small/y.npy", "--to csv -o small/y.npy", "--spill-dir small -o /dev/null"],
)
def test_full_disk(with_small_disk, options):
    script = f"""echo old >small/y.npy
        reaxis permute - --memory-limit 4MiB {options}; echo $?; ls -A small; cat small/y.npy"""
    done = with_small_disk(1, script, stdin=LARGE)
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


def test_the_timeout_holds_against_a_frozen_server(start_server, tmp_path):
    server = start_server(listen=f"unix:{tmp_path}/s")
    command = [BIN_DIR / "reaxis", "permute", "-", "--server", server.address, "--timeout", "2"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), **pipes) as process:
        feed(process, LARGE[: len(LARGE) // 2])
        server.process.send_signal(signal.SIGSTOP)
        try:
            errors = process.communicate(LARGE[len(LARGE) // 2 :], 30)[1]
        finally:
            process.kill()
            server.process.send_signal(signal.SIGCONT)
    assert b"passed its timeout" in errors


def test_a_socket_may_have_the_marks_of_a_uri_in_its_name(start_server, cli, tmp_path):
    server = start_server(listen=f"unix:{tmp_path}/a%41?b#c")
    assert (tmp_path / "a%41?b#c").is_socket()
    cli("status", "--server", server.address)


@pytest.fixture
def as_stranger():
    """A folder for anyone, and a command that runs the CLI as a user of its own."""
    if os.geteuid() != 0:
        pytest.skip("only root can be another user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        program = shutil.copy(BIN_DIR / "reaxis", folder)
        user = ["setpriv", "--reuid=54321", "--regid=54321", "--groups=54000"]
        if run([*user, program, "--version"], expect=None).returncode != 0:
            pytest.skip("another user cannot run the program")
        yield Path(folder), user, program


def test_a_replaced_file_keeps_its_group(as_stranger):
    folder, user, program = as_stranger
    shared = folder / "y.npy"
    shared.touch()
    shared.chmod(0o660)
    os.chown(shared, 54320, 54000)
    run([*user, program, "convert", "-", "-o", shared], stdin=b"[1]")
    assert (shared.stat().st_gid, shared.stat().st_mode & 0o777) == (54000, 0o660)


def test_more_threads_than_the_system_allows(as_stranger):
    folder, user, program = as_stranger
    command = [program, "permute", "-", "--threads", "32", "-o", folder / "y.npy"]
    run([*user, "prlimit", "--nproc=8", *command], stdin=LARGE)
    assert np.load(folder / "y.npy").sum() == 2048 * 4096
