"""What standard gRPC clients see of a server that stops."""

import collections
import json
import socket
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import wait_until
from server.calls import (
    NOT_SERVING,
    PATIENCE,
    SERVING,
    Remote,
    announce,
    chunks,
    data_of,
    failure,
    opening,
    request,
)

GOAWAY = 7


def standard_client(servers, code):
    """Goes round robin over the servers, and has gRPC itself retry after the status `code`."""
    policy = {
        "maxAttempts": 3,
        "initialBackoff": "0.05s",
        "maxBackoff": "0.1s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": [code],
    }
    config = {
        "loadBalancingConfig": [{"round_robin": {}}],
        "methodConfig": [{"name": [{}], "retryPolicy": policy}],
    }
    pool = types.SimpleNamespace(address="ipv4:" + ",".join(server.address for server in servers))
    return Remote(pool, ("grpc.enable_retries", 1), ("grpc.service_config", json.dumps(config)))


def running_call(remote):
    call = remote.upload(opening("", announce(3)))
    next(call.replies)
    return call


def finish(call):
    call.send(*chunks(b"abc"))
    call.close()
    assert data_of(call.replies) == b"abc"


def test_a_refusal_has_no_headers_so_that_standard_retries_fire(serve):
    remote = serve()
    refused = failure(remote.transform(request("?"), metadata=[("x-request-id", "bad-1")]))
    assert not refused.initial_metadata()
    assert dict(refused.trailing_metadata())["x-request-id"] == "bad-1"
    with standard_client([remote.server], "INVALID_ARGUMENT") as standard:
        failure(standard.transform(request("?")))
    assert len(remote.logged_calls()) == 1 + 3


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
def test_no_call_of_a_standard_client_fails_in_a_drain(serve, busy):
    leaving, staying = serve("--drain-timeout", "1h"), serve()
    held = [running_call(leaving)] if busy else []
    codes = []
    done = threading.Event()

    def call_again_and_again():
        while not done.is_set():
            try:
                data_of(standard.transform(request("")))
                codes.append("OK")
            except grpc.RpcError as error:
                codes.append(error.code().name)

    def let_calls_pass():
        goal = len(codes) + 300
        wait_until(lambda: len(codes) > goal, "more calls")

    with (
        standard_client([leaving.server, staying.server], "UNAVAILABLE") as standard,
        ThreadPoolExecutor(4) as pool,
    ):
        callers = [pool.submit(call_again_and_again) for _ in range(4)]
        try:
            wait_until(lambda: leaving.logged_calls() and staying.logged_calls(), "both to serve")
            leaving.server.process.terminate()
            wait_until(lambda: "draining" in leaving.server.log, "the drain")
            let_calls_pass()
            for call in held:
                finish(call)
            assert leaving.server.process.wait(20) == 0
            let_calls_pass()
        finally:
            done.set()
    for caller in callers:
        caller.result()
    assert collections.Counter(codes).keys() == {"OK"}


def test_a_drain_starts_with_goaway_and_lets_a_running_call_finish(serve):
    remote = serve("--drain-timeout", "1h")
    call = running_call(remote)
    health = remote.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=PATIENCE)
    assert next(health) == SERVING
    host, _, port = remote.server.address.rpartition(":")
    with (
        socket.create_connection((host, port), timeout=20) as plain,
        plain.makefile("rb") as frames,
    ):

        def next_frame_type():
            head = frames.read(9)
            frames.read(int.from_bytes(head[:3], "big"))
            return head[3]

        # HTTP/2's preface, and a SETTINGS frame that changes nothing.
        plain.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0")
        next_frame_type()
        remote.server.process.terminate()
        while next_frame_type() != GOAWAY:
            pass
    assert next(health) == NOT_SERVING
    health.cancel()
    # A call that set out before this client has read its own GOAWAY would be cancelled.
    states = []
    remote.channel.subscribe(states.append)
    wait_until(lambda: set(states) - {grpc.ChannelConnectivity.READY}, "the client to hear of it")
    remote.channel.unsubscribe(states.append)
    assert failure(remote.transform(request(""))).code().name == "UNAVAILABLE"
    finish(call)
    assert remote.server.process.wait(20) == 0
