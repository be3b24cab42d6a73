"""What is particular to KServe v2: typed contents, and requests of many MiB."""

import contextlib
import queue
import struct

import numpy as np
import pytest

from client.cli.pictures import photo, png
from harness import Server, wait_until
from server.calls import MIB, Remote, announce, assert_refused, chunks, data_of, noise, opening
from server.kserve import SERVICE, field, infer_request, input_field, varint

LISTEN = ("--kserve-listen", "127.0.0.1:0")
IDENTITY = infer_request("reaxis", {}, "")
X = {"x": np.int32([1, 2])}


@pytest.fixture(scope="module")
def shared():
    with Server(*LISTEN) as server, Remote(server) as connection:
        yield connection


def integers(number, values):
    return field(number, b"".join(varint(int(value)) for value in values))


def test_its_address_comes_second(serve):
    lines = serve(*LISTEN).server.stdout.splitlines()
    assert [line.split(" on ")[0] for line in lines] == ["listening", "kserve", "metrics"]


@pytest.mark.parametrize(
    ("datatype", "number"),
    {"INT8": 2, "INT16": 2, "INT32": 2, "INT64": 3, "UINT8": 4, "UINT32": 4, "UINT64": 5}.items(),
)
def test_typed_integers(shared, datatype, number):
    limits = np.iinfo(datatype.lower())
    values = [limits.min, 0, 1, limits.max]
    # Protobuf lets a list come in parts, and one element at a time.
    unpacked = b"".join(varint(number << 3) + varint(value) for value in values[2:])
    for contents in [integers(number, values), integers(number, values[:2]) + unpacked]:
        message = IDENTITY + input_field("x", datatype, [2, 2], contents)
        y = shared.infer(message).result()["result"]
        assert (y.dtype, y.tolist()) == (limits.dtype, [values[:2], values[2:]])


def test_other_typed_contents(shared):
    pixels = photo(3, 4)
    for datatype, shape, contents, wanted in [
        ("BOOL", [3], integers(1, [0, 1, 2]), [False, True, True]),
        ("FP32", [2], field(6, struct.pack("<2f", 0.5, -2)), [0.5, -2]),
        ("FP64", [], field(7, struct.pack("<d", 0.1)), 0.1),
        ("INT32", [0], b"", []),
        ("BYTES", [1], field(8, png(pixels)), pixels.tolist()),
    ]:
        message = IDENTITY + input_field("x", datatype, shape, contents)
        assert shared.infer(message).result()["result"].tolist() == wanted


def test_large_typed_contents_are_decoded_as_the_run_reads_them(shared):
    a, b = noise(2, 600, 1000) >> 1
    message = infer_request("reaxis", {}, "c = @b | permute(); slice(:, :600) | concat(@c)")
    for name, values in {"a": a, "b": b}.items():
        message += input_field(name, "INT64", values.shape, field(3, values.tobytes()))
    assert np.array_equal(shared.infer(message).result()["result"], np.vstack([a[:, :600], b.T]))


def test_the_first_input_flows_under_any_name(shared):
    for name in ["x", "input", "low", "INPUT__0"]:
        inputs = {name: np.int32([1, 2]), "y": np.int32(10)}
        message = infer_request("reaxis", inputs, "low = reduce(min); @input | add(@y) | sub(@low)")
        assert shared.infer(message).result()["result"].tolist() == [10, 11]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (infer_request("reaxis", X), "parameter 'chain'"),
        (infer_request("reaxis", X, "spilt(2)"), "did you mean 'split'?"),
        (infer_request("reaxis", X, "cast(float8_e4m3fn)"), "KServe has no datatype"),
        (infer_request("reaxis", X, "") + field(7, b""), "1 inputs and 2 raw_input_contents"),
        (infer_request("reaxis", X, "") + field(6, field(1, "y")), "unknown output 'y'"),
        (IDENTITY + input_field("x", "FP33", [1]), "unknown datatype 'FP33'"),
        (IDENTITY + input_field("x", "FP32", [-1]), "negative"),
        (IDENTITY + input_field("x", "FP32", [2]) + field(7, bytes(4)), "needs 8 bytes"),
        (IDENTITY + input_field("x", "INT32", [2], integers(2, [1])), "needs 2 elements"),
        (IDENTITY + input_field("x", "INT32", [1], field(2, b"\1\x80")), "not valid protobuf"),
        (IDENTITY + input_field("x", "INT8", [2], integers(2, [1, 128])), "element 1 is 128"),
        (IDENTITY + input_field("x", "INT64", [1], integers(2, [1])), "contents.int64_contents"),
        (IDENTITY + input_field("x", "FP16", [1], field(6, bytes(4))), "raw_input_contents"),
        (IDENTITY + input_field("x", "BOOL", [1], integers(1, [1])) + field(7, b"\1"), "both"),
        (IDENTITY + input_field("x", "BYTES", [2]) + field(7, bytes(8)), "one element"),
        (IDENTITY + input_field("x", "BYTES", [1]) + field(7, b"\xff\xd8\xff"), "a length of 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes(shared, message, text):
    assert_refused(shared.infer(message), "INVALID_ARGUMENT", text)


def test_many_large_batches_at_once_stay_within_the_memory_limit(serve):
    """The fixture checks the server's peak memory."""
    remote = serve(*LISTEN, "--queue-timeout", "2m", memory=160 * MIB)
    x = noise(63, MIB)
    message = infer_request("reaxis", {"x": x}, "reduce(max, axes=[0])")
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(Remote(remote.server)) for _ in range(3)]
        calls = [other.infer(message) for other in others * 2]
        assert all(np.array_equal(call.result()["result"], x.max(0)) for call in calls)


def test_a_larger_message_is_refused_and_harms_no_other_call(serve):
    remote = serve(*LISTEN, "--kserve-max-message", "8MiB", "--stall-timeout", "5m")
    upload = remote.upload(opening("reduce(sum)", announce(2)), *chunks(b"\1"))
    fits = infer_request("reaxis", {"x": noise(8 * MIB - 200)}, "reduce(max)")
    for size in [8 * MIB, 200 * MIB]:
        large = infer_request("reaxis", {"x": np.zeros(size, np.uint8)}, "")
        with Remote(remote.server) as other:
            beside, refused = other.infer(fits), remote.infer(large)
            assert refused.code().name == "RESOURCE_EXHAUSTED"
            assert "limit of 8 MiB (--kserve-max-message)" in refused.details()
            assert beside.result()["result"] == 255
    upload.send(*chunks(b"\2"))
    upload.close()
    assert data_of(upload.replies) == np.uint64(3).tobytes()


def test_calls_that_wait_for_room_leave_places_for_small_calls(serve):
    remote = serve(*LISTEN, "--max-calls", 4, "--queue-timeout", "2m")
    # This keeps its message while it computes, and leaves no room for the next.
    busy = "repeat('i -> 100000 i') | reduce(logsumexp)"
    calls = [remote.infer(infer_request("reaxis", {"x": noise(20 * MIB)}, busy))]
    wait_until(lambda: remote.gauge("memory_reserved_bytes"), "the call to run")
    calls += [remote.infer(infer_request("reaxis", X, "")) for _ in range(3)]
    wait_until(lambda: any(call.done() for call in calls), "a refusal")
    (refused,) = (call for call in calls if call.done())
    assert_refused(refused, "RESOURCE_EXHAUSTED", "large calls", "true")
    remote.assert_works()
    calls[0].cancel()
    assert all(call.result() for call in calls[1:] if call is not refused)


def test_a_silent_caller_loses_its_turn(serve):
    remote = serve(*LISTEN, "--request-timeout", "2m")
    never = queue.SimpleQueue()
    silent = remote.kserve.channel.stream_stream(f"{SERVICE}/ModelInfer")(iter(never.get, None))
    wait_until(lambda: remote.gauge("calls_open"), "the call to open")
    assert remote.infer(infer_request("reaxis", X, "reduce(sum)")).result()["result"] == 3
    silent.cancel()
    never.put(None)


def test_a_small_memory_limit_lowers_the_largest_message_and_says_so(serve):
    remote = serve(*LISTEN, memory=8 * MIB)
    assert "lowers --kserve-max-message to 8 MiB" in remote.server.log
    refused = remote.infer(infer_request("reaxis", {"x": noise(9 * MIB)}, ""))
    assert "as far as --memory-limit allows" in refused.details()
