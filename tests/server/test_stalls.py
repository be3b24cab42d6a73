"""Callers who cancel, run out of time, stall or vanish."""

import contextlib
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import types
import urllib.request

import pytest

from harness import ROOT, SANITIZED, environment, wait_until
from server.calls import (
    ENDLESS,
    KIB,
    MIB,
    PATIENCE,
    Remote,
    announce,
    assert_fails,
    chunks,
    data_of,
    noise,
    opening,
    pb,
    request,
)

FLOOD = "repeat('i -> i 60000 1000000')"


def assert_cut_off(remote, flag):
    wait_until(remote.logged_calls, "the call to be cut off")
    (call,) = remote.logged_calls()
    assert call["code"] == "CANCELLED"
    assert flag in call["error"]


@pytest.mark.parametrize("end", ["CANCELLED", "DEADLINE_EXCEEDED"])
def test_an_abandoned_call_stops_computing(serve, end):
    remote = serve()
    remote.assert_works()
    replies = remote.transform(request(ENDLESS), timeout=60 if end == "CANCELLED" else 1)
    if end == "CANCELLED":
        before = remote.cpu_seconds()
        wait_until(lambda: remote.cpu_seconds() > before + 0.1, "the server to compute")
        replies.cancel()
    assert_fails(replies, end)
    wait_until(remote.is_idle, "the call to end", timeout=20 if SANITIZED else 5)
    before = remote.cpu_seconds()
    time.sleep(0.3)
    assert remote.cpu_seconds() - before < 0.1


def test_a_cancelled_upload_frees_its_memory(serve):
    remote = serve(memory=256 * MIB)
    idle = remote.server.memory
    call = remote.upload(opening("permute()", announce(10_000, 10_000)), *chunks(bytes(80 * MIB)))
    wait_until(lambda: remote.server.memory > idle + 60 * MIB, "the upload to arrive")
    call.replies.cancel()
    wait_until(remote.is_idle, "the call to end")
    wait_until(lambda: SANITIZED or remote.server.memory < idle + 20 * MIB, "memory to be freed")


def test_a_silent_caller(serve):
    remote = serve("--request-timeout", "300ms")
    assert_fails(remote.upload().replies, "CANCELLED")
    assert_cut_off(remote, "--request-timeout")


def test_silent_callers_hold_nobody_up(serve):
    remote = serve("--request-timeout", "2m")
    silent = [remote.upload() for _ in range(12)]
    wait_until(lambda: remote.gauge("calls_open") == len(silent), "the calls to open")
    remote.assert_works()
    for call in silent:
        call.replies.cancel()


@pytest.mark.parametrize("sent", [0, 3 * MIB, 4 * MIB], ids=["none", "part", "unclosed"])
def test_an_upload_that_stops(serve, sent):
    remote = serve("--stall-timeout", "300ms")
    call = remote.upload(opening("reduce(sum)", announce(4 * MIB)), *chunks(bytes(sent)))
    assert_fails(call.replies, "CANCELLED")
    assert_cut_off(remote, "--stall-timeout")


@pytest.mark.parametrize("size", [0, KIB])
def test_an_upload_that_trickles(serve, size):
    remote = serve("--stall-timeout", "500ms")
    call = remote.upload(opening("reduce(sum)", announce(1 << 30)))
    message = pb.TransformStreamRequest(chunk={"data": bytes(size)})
    wait_until(lambda: call.send(message) or remote.logged_calls(), "the call to be cut off")
    assert_cut_off(remote, "--stall-timeout")


def test_a_slow_but_steady_caller_outlasts_the_stall_timeout_and_its_connection(serve):
    remote = serve("--stall-timeout", "2s", "--max-connection-age", "300ms")
    x = noise(12 * MIB)
    call = remote.upload(opening("reduce(sum)", announce(*x.shape)))
    for message in chunks(x.tobytes()):
        call.send(message)
        time.sleep(0.2)
    call.close()
    assert data_of(call.replies) == x.sum(dtype="u8").tobytes()
    remote.assert_works()
    wait_until(lambda: len(remote.logged_calls()) == 2, "two log lines")
    assert len({call["peer"] for call in remote.logged_calls()}) == 2


def test_a_caller_who_does_not_read(serve):
    remote = serve("--stall-timeout", "300ms")
    replies = remote.transform(request(FLOOD))
    assert_cut_off(remote, "--stall-timeout")
    assert_fails(replies, "CANCELLED")


@contextlib.contextmanager
def frozen_caller(server):
    """A process that stops in mid-download, with a window wider than its socket's buffers."""
    script = f"""
import os, signal, types
from server.calls import MIB, Remote, request
server = types.SimpleNamespace(address={server.address!r})
replies = Remote(server, ("grpc.http2.lookahead_bytes", 256 * MIB)).transform(request({FLOOD!r}))
next(replies)
print(flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
"""
    env = environment({"PYTHONPATH": f"{ROOT}/tests:{ROOT}/client/python"})
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=env) as child:
        try:
            assert child.stdout.readline()
            yield
        finally:
            child.send_signal(signal.SIGKILL)


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:s"])
def test_a_caller_whose_process_is_stopped(serve, listen, tmp_path):
    remote = serve("--stall-timeout", "1s", "--listen", listen.replace(":s", f":{tmp_path}/s"))
    with frozen_caller(remote.server):
        assert_cut_off(remote, "--stall-timeout")
        wait_until(remote.is_idle, "the reservation to be given back")


@contextlib.contextmanager
def slow_link(server, bytes_at_once):
    """A relay to the server that passes on its replies in bursts, 20 times a second."""
    if server.address.startswith("unix:"):
        upstream, address = socket.socket(socket.AF_UNIX), server.address.removeprefix("unix:")
    else:
        upstream, address = socket.socket(), ("127.0.0.1", int(server.address.rpartition(":")[2]))
        upstream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, bytes_at_once)
    slow = threading.Event()

    def pump(source, target, pauses):
        with contextlib.suppress(OSError):
            while data := source.recv(bytes_at_once):
                target.sendall(data)
                time.sleep(0.05 if pauses and slow.is_set() else 0)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def relay():
        with listener.accept()[0] as downstream:
            threading.Thread(target=pump, args=[downstream, upstream, False], daemon=True).start()
            pump(upstream, downstream, True)

    with upstream, socket.create_server(("127.0.0.1", 0)) as listener:
        upstream.connect(address)
        threading.Thread(target=relay, daemon=True).start()
        link = types.SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}")
        with Remote(link, ("grpc.http2.lookahead_bytes", 64 * MIB)) as remote:
            slow.set()
            yield remote, slow


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:s"])
def test_a_connection_that_is_slow_but_moves_is_not_closed(serve, listen, tmp_path):
    """Its socket is always full, and holds up a cancelled call, as that of a frozen caller does."""
    remote = serve("--stall-timeout", "2s", "--listen", listen.replace(":s", f":{tmp_path}/s"))
    with slow_link(remote.server, 8 * KIB) as (far, slow):
        # This call has no timeout of the server's, so it lasts as long as the connection.
        health = far.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=PATIENCE)
        next(health)
        with frozen_caller(remote.server):
            flooded = far.transform(request(FLOOD))
            wait_until(remote.logged_calls, "the frozen caller to be cut off")
            time.sleep(2)
        slow.clear()
        assert_fails(flooded, "CANCELLED")
        far.assert_works()
        assert health.is_active()


def test_a_stopped_caller_does_not_hold_up_the_exit(serve):
    remote = serve("--drain-timeout", "200ms")
    with frozen_caller(remote.server):
        remote.server.stop(timeout=25)


def test_idle_streams_of_reflection_leave_threads_for_calls(serve):
    remote = serve("--max-calls", 4)
    done = threading.Event()

    def silence():
        done.wait()
        yield from ()

    reflect = remote.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    streams = []
    try:
        for count in range(1, 81):
            streams.append(reflect(silence()))
            wait_until(
                lambda count=count: sum(s.done() for s in streams) >= count - 16, "a refusal"
            )
        remote.assert_works()
    finally:
        done.set()


def test_idle_connections_do_not_block_the_metrics(serve):
    remote = serve()
    host, port = re.search(r"metrics on (.*):(\d+)", remote.server.stdout).groups()
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(socket.create_connection((host, port)))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{host}:{port}/metrics", timeout=20
        ) as reply:
            assert b"reaxis_calls_open" in reply.read()
