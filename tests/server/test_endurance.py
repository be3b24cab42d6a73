"""What shows only after a while."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import SANITIZED, Server, wait_until
from server.calls import (
    MIB,
    Remote,
    announce,
    assert_fails,
    chunks,
    data_of,
    noise,
    opening,
    pb,
    request,
    tensor,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def pinged_call():
    """A quiet call whose client pings at twice the promised rate, while the other test runs."""
    options = [("grpc.keepalive_time_ms", 5200), ("grpc.http2.max_pings_without_data", 0)]
    with Server("--stall-timeout", "1h") as server, Remote(server, *options) as remote:
        call = remote.upload(opening("", announce(1)), timeout=3600)
        next(call.replies)
        yield call, time.monotonic()


def test_many_mixed_calls_leave_the_server_as_it_was(serve):
    remote = serve()
    remote.assert_works()
    server = remote.server
    memory, descriptors = server.memory, remote.descriptors()
    threads = server.status_field("Threads")
    small = np.ones((32, 32), np.float32)
    large = noise(3000, 4000)
    data = list(chunks(large.tobytes()))
    transpose, bad = request("permute()", tensor(small)), request("permute(7)")
    describe = pb.DescribeRequest(inputs=[announce(9, 9)], chain="reduce(sum)")

    def call(number):
        if number % 2000 == 0:
            with Remote(server) as other:
                replies = other.stream(opening("permute()", announce(*large.shape)), *data)
                assert data_of(replies) == large.T.tobytes()
        elif number % 50 == 0:
            abandoned = remote.upload(opening("", announce(MIB)))
            next(abandoned.replies)
            abandoned.replies.cancel()
        elif number % 4 == 1:
            assert_fails(remote.transform(bad), "INVALID_ARGUMENT")
        elif number % 4 == 2:
            assert remote.stub.Describe(describe).outputs
        else:
            assert data_of(remote.transform(transpose)) == small.tobytes()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(2000 if SANITIZED else 20_000)))
    wait_until(lambda: remote.descriptors() <= descriptors + 2, "descriptors to be closed")
    # Up to 8 threads stay to wait for calls, and oneTBB has started its workers.
    most = threads + 12 + os.cpu_count()
    wait_until(lambda: server.status_field("Threads") <= most, "threads to end")
    wait_until(lambda: SANITIZED or server.memory < memory + 16 * MIB, "memory to be returned")


def test_a_client_may_ping_every_ten_seconds(pinged_call):
    call, start = pinged_call
    # With gRPC's defaults the fourth ping would end the connection.
    time.sleep(max(0, start + 22 - time.monotonic()))
    call.send(*chunks(b"a"))
    call.close()
    assert data_of(call.replies) == b"a"
