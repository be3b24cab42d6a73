"""A caller who puts a whole tensor in one message fails alone."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import reaxis
from harness import Server, wait_until
from server.calls import (
    MIB,
    PATIENCE,
    Remote,
    announce,
    assert_fails,
    chunks,
    data_of,
    failure,
    noise,
    opening,
    request,
    tensor,
)

# Under the fixture's limit of 64 MiB, gRPC's own quota is 96 MiB.
OVERSIZED_BYTES = 128 * MIB
CHUNK = noise(MIB)


@pytest.fixture(scope="module")
def oversized():
    return request("", tensor(np.zeros(OVERSIZED_BYTES, np.uint8))).SerializeToString()


@pytest.fixture(scope="module")
def grpc_buffers_it():
    """Debian's gRPC takes in a message before it checks the size. Current ones do not."""
    with Server() as server, Remote(server) as remote:
        before = server.peak_memory
        check = remote.channel.unary_unary("/grpc.health.v1.Health/Check")
        assert check.future(bytes(48 * MIB), timeout=PATIENCE).exception() is not None
        return server.peak_memory - before > 24 * MIB


@contextlib.contextmanager
def repeating(*jobs):
    """Runs each job again and again on its own thread, at least once, while the block lasts."""
    done = threading.Event()

    def repeat(job):
        job()
        while not done.is_set():
            job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job) for job in jobs]
        try:
            yield
        finally:
            done.set()
    for job in running:
        job.result()


def paused_upload(remote):
    """An upload of two chunks, of which the server has the first."""
    call = remote.upload(opening("reduce(sum)", announce(2 * MIB)), *chunks(CHUNK.tobytes()))
    next(call.replies)
    return call


def finish(call):
    call.send(*chunks(CHUNK.tobytes()))
    call.close()
    assert data_of(call.replies) == (2 * CHUNK.sum(keepdims=True, dtype="u8")).tobytes()


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:s"])
@pytest.mark.parametrize("place", ["request", "chunk"])
def test_other_uploads_are_spared(serve, oversized, grpc_buffers_it, listen, place, tmp_path):
    remote = serve("--listen", listen.replace(":s", f":{tmp_path}/s"), "--stall-timeout", "5m")
    if place == "request":
        method, messages = "Transform", [oversized]
    else:
        whole = [opening("reduce(sum)", announce(OVERSIZED_BYTES))]
        whole += chunks(bytes(OVERSIZED_BYTES), OVERSIZED_BYTES)
        method, messages = "TransformStream", [part.SerializeToString() for part in whole]
    reason = "limit of 4 MiB" if grpc_buffers_it else "larger than max"
    with Remote(remote.server) as first, Remote(remote.server) as second:
        # The last one shares its connection with the oversized message.
        uploads = [paused_upload(connection) for connection in (first, second, remote)]
        for _ in range(2):
            assert_fails(remote.raw(method, *messages), "RESOURCE_EXHAUSTED", reason)
        for call in uploads:
            finish(call)
    codes = [call["code"] for call in remote.logged_calls()]
    assert (len(codes), codes.count("OK")) == (5, 3)
    # Where gRPC refuses the message, the server sees only that the stream has ended.
    assert not grpc_buffers_it or codes.count("RESOURCE_EXHAUSTED") == 2


def test_full_messages_on_one_connection_are_not_taken_for_an_oversized_one(serve):
    remote = serve("--stall-timeout", "5m", memory=256 * MIB)
    paused = paused_upload(remote)
    x = noise(4 * MIB - 64)
    full, refused = request("reduce(max)", tensor(x)), request("?", tensor(x))
    for _ in range(5):
        calls = [remote.transform(full) for _ in range(8)]
        assert [data_of(call) for call in calls] == [x.max().tobytes()] * 8
        assert_fails(remote.transform(refused), "INVALID_ARGUMENT")
    finish(paused)


def test_fifty_oversized_messages_beside_other_uploads(serve, oversized, cli, tmp_path):
    remote = serve("--stall-timeout", "5m")
    x = noise(24, MIB)
    np.save(tmp_path / "x.npy", x)
    total = x.sum(dtype="u8")

    def from_the_cli():
        cli("reduce", "x.npy", "--op", "sum", "--server", remote.server.address, "-o", "sum.npy")
        assert np.load(tmp_path / "sum.npy") == total

    def from_python():
        assert client.reduce(x, "sum") == total

    with (
        reaxis.Client(remote.server.address, timeout=PATIENCE) as client,
        repeating(from_the_cli, from_python),
    ):
        for _ in range(50):
            assert failure(remote.raw("Transform", oversized)).code().name == "RESOURCE_EXHAUSTED"


def test_the_server_survives_uploads_while_grpc_is_out_of_memory(serve, oversized):
    """Nothing ends a message to the health service early, so each of these fills gRPC's quota."""
    remote = serve()
    check = remote.channel.unary_unary("/grpc.health.v1.Health/Check")
    messages = [opening("reduce(max)", announce(64 * MIB)), *list(chunks(CHUNK.tobytes())) * 64]

    def upload():
        with Remote(remote.server) as other, contextlib.suppress(grpc.RpcError):
            assert data_of(other.stream(*messages)) == CHUNK.max().tobytes()

    with repeating(upload, upload):
        for _ in range(10):
            assert check.future(oversized, timeout=PATIENCE).exception() is not None
    assert remote.server.process.poll() is None


def test_our_clients_get_the_right_bytes_when_grpc_itself_resets_streams(
    serve, oversized, grpc_buffers_it
):
    if not grpc_buffers_it:
        pytest.skip("no message fills the memory of this gRPC")
    remote = serve("--stall-timeout", "5m")
    x = noise(64, MIB)
    check = remote.channel.unary_unary("/grpc.health.v1.Health/Check")

    def was_reset():
        floods, earlier = itertools.count(), len(remote.logged_calls())

        def flood(done, _total):
            if done == 32 * MIB and next(floods) == 0:
                assert check.future(oversized, timeout=PATIENCE).exception() is not None

        assert client.reduce(x, "sum", progress=flood) == x.sum(dtype="u8")
        wait_until(remote.is_idle, "every attempt to end")
        return len(remote.logged_calls()) > earlier + 1

    # Now and then gRPC resets only the flood.
    with reaxis.Client(remote.server.address, retries=8) as client:
        assert any(was_reset() for _ in range(10))
