"""Too much work, too much data, and too many callers."""

import contextlib
import os
import resource
import time

import grpc
import pytest

from harness import SANITIZED, wait_until
from server.calls import (
    ENDLESS,
    MIB,
    PATIENCE,
    SERVING,
    Remote,
    announce,
    assert_fails,
    chunks,
    data_of,
    failure,
    noise,
    opening,
    pb,
    request,
    tensor,
)

# Under the fixture's limit of 64 MiB, one transpose of it fits in memory and two do not.
LARGE = noise(4096, 5120)
TRANSPOSE = opening("permute()", announce(*LARGE.shape))


def hold_memory(remote):
    """An admitted transpose that waits for its data."""
    call = remote.upload(TRANSPOSE)
    next(call.replies)
    return call


def finish(call):
    call.send(*chunks(LARGE.tobytes()))
    call.close()
    assert data_of(call.replies) == LARGE.T.tobytes()


def wait_for_queue(remote, length):
    wait_until(lambda: remote.gauge("calls_queued") == length, f"{length} queued calls")


def test_uploads_that_are_not_yet_read_hold_little(serve):
    remote = serve("--queue-timeout", "2m")
    first = hold_memory(remote)
    before = remote.server.memory
    data = list(chunks(LARGE.tobytes()))
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(Remote(remote.server)) for _ in range(16)]
        calls = [other.stream(TRANSPOSE, *data) for other in others]
        wait_for_queue(remote, len(calls))
        time.sleep(0.3)
        # What the server budgets for one on the gRPC in use. This limit has 60 MiB for them all.
        seat = 60 * MIB / remote.gauge("calls_limit")
        assert SANITIZED or remote.server.memory - before < len(calls) * seat
    finish(first)


def test_calls_are_capped_and_large_ones_leave_room_for_small_ones(serve):
    remote = serve("--max-calls", 4, "--queue-timeout", "2m", "--request-timeout", "2m")
    calls = [hold_memory(remote), remote.upload(TRANSPOSE), remote.upload(TRANSPOSE)]
    wait_for_queue(remote, 2)
    assert_fails(remote.upload(TRANSPOSE).replies, "RESOURCE_EXHAUSTED", "large calls", "true")
    remote.assert_works()
    calls.append(remote.upload())
    wait_until(lambda: remote.gauge("calls_open") == 4, "a fourth call")
    assert_fails(remote.transform(request("")), "RESOURCE_EXHAUSTED", "--max-calls", "true")
    assert remote.health() == SERVING
    for call in calls:
        call.replies.cancel()


def test_memory_goes_in_order_of_arrival_and_small_calls_pass(serve):
    remote = serve("--queue-timeout", "2m")
    calls = [hold_memory(remote)]
    reserved = remote.gauge("memory_reserved_bytes")
    for length in [1, 2]:
        calls.append(remote.upload(TRANSPOSE))
        wait_for_queue(remote, length)
    remote.assert_works()
    assert remote.gauge("memory_reserved_bytes") == reserved >= LARGE.nbytes
    # Had the third been let in before the second, the second could never finish.
    for call in calls:
        finish(call)


def test_a_call_that_waits_too_long_is_told_to_retry(serve):
    remote = serve("--queue-timeout", "200ms")
    first = hold_memory(remote)
    assert_fails(remote.upload(TRANSPOSE).replies, "RESOURCE_EXHAUSTED", "--memory-limit", "true")
    finish(first)


def test_one_enormous_message(serve):
    remote = serve()
    error = failure(remote.raw("Transform", bytes(300 * MIB)))
    assert error.code().name == "RESOURCE_EXHAUSTED", error.details()


def test_compressed_messages_are_not_inflated(serve):
    remote = serve()
    zeros = bytes(200 * MIB)
    error = failure(remote.raw("Transform", zeros, compression=grpc.Compression.Gzip))
    assert error.code().name == "UNIMPLEMENTED", error.details()


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (b"\x0a\x00" * (2 * MIB - 8), "1024 inputs"),
        (b"\x12\x00" * (2 * MIB - 8), "64 steps"),
        (request("", announce(*[1] * MIB)).SerializeToString(), "256 KiB"),
        (request(" " * MIB).SerializeToString(), "256 KiB"),
    ],
    ids=["inputs", "steps", "shape", "chain"],
)
def test_messages_that_would_expand_when_parsed(serve, message, text):
    remote = serve()
    before = remote.server.peak_memory
    assert_fails(remote.raw("Transform", message), "INVALID_ARGUMENT", text)
    assert SANITIZED or remote.server.peak_memory - before < 24 * MIB


@pytest.mark.parametrize(
    ("chain", "inputs", "flag"),
    [
        (f"repeat('i -> i {10**15}') | reduce(sum)", [], "--max-work"),
        (f"repeat('i -> i {10**11}')", [], "--max-output"),
        (
            "compare(dot, @y, axes=[1], all_pairs=true)",
            [announce(10**7, 1), announce(10**7, 1, name="y")],
            "--max-output",
        ),
        (f"repeat('i -> i {(1 << 63) - 1}') | reduce([var,bias])", [], "--max-work"),
    ],
)
def test_a_tiny_request_for_huge_work(remote, chain, inputs, flag):
    assert_fails(remote.stream(opening(chain, *inputs)), "RESOURCE_EXHAUSTED", flag, "false")


SPRAWLING = "|".join(["permute()", f"concat({','.join(['@self'] * 63)})", *["normalize()"] * 62])


def floats(*shape):
    return pb.Tensor(dtype=pb.DTYPE_FLOAT32, shape=shape)


def test_short_chains_with_huge_plans_stay_within_the_memory_limit(serve):
    """The fixture checks the server's peak memory."""
    remote = serve("--request-timeout", "2m")
    describe = pb.DescribeRequest(chain=SPRAWLING, inputs=[floats(*[2] * 32)])
    described = [remote.stub.Describe.future(describe, timeout=PATIENCE) for _ in range(16)]
    assert {call.code().name for call in described} <= {"OK", "RESOURCE_EXHAUSTED"}
    # Each of these holds its plan while it waits for its data.
    uploads = [remote.upload(opening(SPRAWLING, floats(4, 4))) for _ in range(32)]
    for call in uploads:
        call.replies.initial_metadata()
    for call in uploads:
        assert call.replies.cancel() or call.replies.code().name == "RESOURCE_EXHAUSTED"


def test_long_programs_are_planned_within_the_memory_limit(serve):
    """The fixture checks the server's peak memory."""
    remote = serve()
    terms = "+".join(["x*2"] * 40)
    program = "v0 = map(x);" + "".join(f"v{i + 1} = @v{i} | map({terms});" for i in range(250))
    describe = pb.DescribeRequest(chain=program + "@v250", inputs=[floats(4, 4)])
    described = [remote.stub.Describe.future(describe, timeout=3) for _ in range(24)]
    codes = {call.code().name for call in described}
    assert codes <= {"OK", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED"}
    wait_until(remote.is_idle, "the calls to end")


def test_planning_ends_with_its_caller(serve):
    remote = serve()
    describe = pb.DescribeRequest(chain=SPRAWLING, inputs=[floats(*[2] * 32)])
    for call in [remote.stub.Describe.future(describe, timeout=0.3) for _ in range(16)]:
        call.code()
    before = remote.cpu_seconds()
    wait_until(remote.is_idle, "the calls to end")
    assert SANITIZED or remote.cpu_seconds() - before < 1


def test_health_answers_while_every_core_computes(serve):
    remote = serve()
    calls = [remote.transform(request(ENDLESS)) for _ in range(8)]
    for call in calls:
        next(call)
    assert remote.health() == SERVING
    remote.assert_works()
    for call in calls:
        call.cancel()


def test_a_caller_who_keeps_the_server_waiting_holds_no_compute_thread(serve):
    remote = serve("--threads", 1)
    waiting = hold_memory(remote)
    x = noise(1000, 1000)
    assert data_of(remote.transform(request("permute()", tensor(x)))) == x.T.tobytes()
    finish(waiting)


def test_spill_has_no_name_and_outlives_no_kill(serve, tmp_path):
    remote = serve("--spill-dir", tmp_path, memory=8 * MIB)
    finish(hold_memory(remote))
    call = hold_memory(remote)
    call.send(*chunks(LARGE[:3000].tobytes()))

    def spills():
        with contextlib.suppress(FileNotFoundError):
            links = [os.readlink(entry) for entry in os.scandir(f"/proc/{remote.server.pid}/fd")]
            return any(link.startswith(str(tmp_path)) for link in links)

    wait_until(spills, "a spill file")
    assert remote.gauge("spill_reserved_bytes") >= LARGE.nbytes
    remote.server.kill()
    assert not list(tmp_path.iterdir())


def test_past_the_spill_limit(serve):
    remote = serve("--spill-limit", "1MiB", memory=8 * MIB)
    assert_fails(remote.upload(TRANSPOSE).replies, "RESOURCE_EXHAUSTED", "spill", "false")
    # A reduction in the upload's own order keeps only a window.
    replies = remote.stream(
        opening("reduce(max, axes=[0])", announce(*LARGE.shape)), *chunks(LARGE.tobytes())
    )
    assert data_of(replies) == LARGE.max(0).tobytes()


def test_a_spill_that_cannot_be_written(serve, tmp_path):
    remote = serve("--spill-dir", tmp_path, memory=8 * MIB)
    # A write past this fails as one to a full disk does.
    resource.prlimit(remote.server.pid, resource.RLIMIT_FSIZE, (2 * MIB, 2 * MIB))
    replies = remote.stream(TRANSPOSE, *chunks(LARGE.tobytes()))
    assert_fails(replies, "RESOURCE_EXHAUSTED", "spill", "false")
    assert not list(tmp_path.iterdir())
