"""The rules of the .proto, as a generated client sees them."""

import re
import time

import grpc
import numpy as np
import pytest

from harness import BIN_DIR, run, wait_until
from server.calls import (
    MIB,
    SERVING,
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

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def field(number, body):
    return bytes([number << 3 | 2, len(body)]) + body


def test_typed_steps_and_text_agree(remote):
    steps = [{"permute": {"axes": [2, 0, 1]}}, {"reduce": {"ops": ["REDUCE_OP_SUM"], "axes": {}}}]
    typed = pb.TransformRequest(inputs=[tensor(X)], steps=steps)
    text = request("permute(2,0,1) | reduce(sum, axes=[])", tensor(X))
    for message in [typed, text]:
        assert data_of(remote.transform(message)) == X.transpose(2, 0, 1).tobytes()


def test_absent_axes_mean_all(remote):
    message = pb.TransformRequest(inputs=[tensor(X)], steps=[{"reduce": {"ops": [1]}}])
    assert data_of(remote.transform(message)) == X.sum().tobytes()


def test_a_reply_is_a_header_then_chunks_in_order_then_a_summary(remote):
    x = noise(2, 1_300_000)
    header, *middle, summary = remote.transform(
        request("reduce([max,argmax], axes=[0])", tensor(x))
    )
    assert list(header.header.outputs) == [
        pb.Output(name="max", dtype=pb.DTYPE_UINT8, shape=[1_300_000]),
        pb.Output(name="argmax", dtype=pb.DTYPE_INT64, shape=[1_300_000]),
    ]
    assert summary.summary.compute_duration.ToNanoseconds() > 0
    places = [(reply.chunk.output, reply.chunk.offset) for reply in middle]
    assert places == sorted(places)
    outputs = [bytearray(), bytearray()]
    for reply in middle:
        assert reply.chunk.offset == len(outputs[reply.chunk.output])
        outputs[reply.chunk.output] += reply.chunk.data
    assert outputs == [x.max(0).tobytes(), x.argmax(0).tobytes()]


def test_fields_in_odd_order_and_chunks_that_split_elements(remote):
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    y = x + 100
    # Data before the dtype, a shape that is not packed, and the chain between the inputs.
    first = field(4, x.tobytes()) + b"\x18\x02" + b"\x10\x04" + b"\x18\x03"
    second = field(3, b"\x02\x03") + field(1, b"y") + b"\x10\x04"
    start = field(1, field(1, first) + field(3, b"stack(@y, axis=-1)") + field(1, second))
    data = y.tobytes()
    rest = [field(2, field(2, data[at : at + 5]) + b"\x08\x01") for at in range(0, 30, 5)]
    assert data_of(remote.raw("TransformStream", start, *rest)) == np.stack([x, y], -1).tobytes()


def test_a_chunk_may_fill_a_whole_message(remote):
    x = noise(2, 4 * MIB - 16)
    replies = remote.stream(
        opening("permute()", announce(*x.shape)), *chunks(x.tobytes(), x.shape[1])
    )
    assert data_of(replies) == x.T.tobytes()


def test_no_result_leaves_before_the_upload_is_closed(remote):
    x = noise(6 * MIB)
    call = remote.upload(opening("cast(int8)", announce(*x.shape)), *chunks(x.tobytes()))
    assert next(call.replies).HasField("header")
    time.sleep(0.2)
    call.send(*chunks(b"surplus"))
    with pytest.raises(grpc.RpcError, match="at least 7 more"):
        next(call.replies)


def test_computing_overlaps_the_upload(serve):
    remote = serve()
    # Each uploaded row costs so much that its work shows before the next one is sent.
    chain = "repeat('i j -> i j 100000') | reduce(logsumexp, axes=[1,2])"
    call = remote.upload(opening(chain, announce(8, MIB)))
    next(call.replies)
    before = remote.cpu_seconds()
    call.send(*chunks(bytes(7 * MIB)))
    wait_until(lambda: remote.cpu_seconds() > before + 0.3, "the server to compute")
    call.replies.cancel()


def test_results_stream_and_a_slow_reader_holds_the_producer_back(serve):
    remote = serve()
    replies = remote.transform(request("repeat('i -> i 60000 1000000')"))
    next(replies)
    assert set(next(replies).chunk.data) == {1}
    time.sleep(0.3)
    replies.cancel()
    wait_until(remote.logged_calls, "the call to end")
    assert remote.logged_calls()[0]["sent_bytes"] < 32 * MIB


def test_a_bad_request_is_refused_without_its_data(remote):
    call = remote.upload(opening("permute(0,1,3)", announce(2, 3, 4)))
    text = "step 1 (permute): axis 3 is out of range for shape [2,3,4]"
    assert_fails(call.replies, "INVALID_ARGUMENT", text)


def steps(*messages, **fields):
    return pb.TransformRequest(inputs=[tensor(X)], steps=messages, **fields)


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (pb.TransformRequest(), "input"),
        (steps({"permute": {}}, chain="permute()"), "both steps and chain"),
        (steps({}), "step 1: the step is empty"),
        (steps({"permute": {"axes": [0, 0, 1]}}), "step 1 (permute): axis 0"),
        (steps({"reduce": {"ops": [99]}}), "step 1 (reduce): op 99 is unknown"),
        (steps({"reduce": {}}), "step 1 (reduce)"),
        (steps({"cast": {}}), "dtype is not set"),
        (steps({"cast": {"dtype": 2, "round": 7}}), "round 7"),
        (steps({"slice": {"items": [{}]}}), "item 0 is empty"),
        (request("", pb.Tensor(dtype=99)), "dtype 99 is unknown"),
        (request("", pb.Tensor(dtype=6, shape=[2], data=b"abc")), "needs 2 bytes"),
        (request("", announce(2)), "use TransformStream"),
        (request("", announce(-1)), "-1"),
        (request("", announce(*[1] * 33)), "32"),
        (request("", announce(1 << 62, 4)), "4611686018427387904"),
        (request("permute(@p)"), "step 1 (permute)"),
        (request("permute(" + "[" * 100_000), "step 1"),
        (request("|".join(["permute()"] * 65)), "64"),
        (request("\n" * 5000 + "é" * 5000), "step 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests(remote, message, text):
    assert_fails(remote.transform(message), "INVALID_ARGUMENT", text)


@pytest.mark.parametrize(
    ("extra", "text"),
    [
        (b"\x78\x01", "TransformRequest has a field 15"),
        (field(1, b"\x78\x01"), "Tensor has a field 15"),
        (field(2, field(1, b"\x78\x01")), "Permute has a field 15"),
        (field(3, b"\xff"), "UTF-8"),
        (b"\x1a\x7f", "not valid protobuf"),
    ],
)
def test_unknown_and_broken_fields(remote, extra, text):
    message = request("").SerializeToString() + extra
    assert_fails(remote.raw("Transform", message), "INVALID_ARGUMENT", text)


TWO = opening("concat(@b)", announce(3), announce(2, name="b"))


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([], "ended before its request"),
        ([*chunks(b"abc")], "first message"),
        ([TWO, TWO], "must be a chunk"),
        ([TWO, *chunks(b"ab")], "needs 3 bytes of data, but the stream ended after 2"),
        ([TWO, *chunks(b"abc")], "input 1 (@b)"),
        ([TWO, *chunks(b"abcd")], "at least 1 more"),
        ([TWO, *chunks(b"ab", input=1)], "in order"),
        ([TWO, *chunks(b"ab", input=2)], "inputs are 0 to 1"),
        ([opening(""), *chunks(b"a")], "at least 1 more"),
        ([opening("slice(0:0)", announce(3)), *chunks(b"ab")], "ended after 2"),
        ([opening("slice(0)", announce(3)), *chunks(b"abcd", 1)], "at least 1 more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_streams(remote, messages, text):
    assert_fails(remote.stream(*messages), "INVALID_ARGUMENT", text)


def test_zero_and_huge_extents(remote):
    header, _summary = remote.transform(request("permute()", announce(1 << 60, 0)))
    assert header.header.outputs[0].shape == [0, 1 << 60]
    assert_fails(
        remote.transform(request("permute()", announce(0, 1 << 62, 1 << 62))), "INVALID_ARGUMENT"
    )
    assert_fails(remote.transform(request("reshape(0,-1)", announce(0))), "INVALID_ARGUMENT", "-1")
    backwards = steps({"slice": {"items": [{"range": {"step": -(1 << 63)}}]}})
    assert data_of(remote.transform(backwards)) == X[-1].tobytes()


def test_describe_needs_no_data_but_the_axes(remote):
    inputs = [announce(1000, 2000, 3), tensor(np.array([2, 0, 1]), "p")]
    reply = remote.stub.Describe(pb.DescribeRequest(inputs=inputs, chain="permute(@p)"))
    assert reply.outputs[0].shape == [3, 1000, 2000]
    assert "[3,1000,2000]" in reply.plan
    assert min(reply.passes, reply.bytes_moved, reply.memory_bytes, reply.work) > 0
    with pytest.raises(grpc.RpcError, match="did you mean 'permute'"):
        remote.stub.Describe(pb.DescribeRequest(inputs=inputs, chain="permtue()"))


def test_server_info_and_health(serve):
    remote = serve("--threads", 3, "--max-calls", 9, "--spill-limit", "1GiB", "--max-work", "1e6")
    info = remote.stub.GetServerInfo(pb.GetServerInfoRequest())
    assert run([BIN_DIR / "reaxis-server", "--version"]).stdout == f"reaxis-server {info.version}\n"
    assert re.fullmatch(r"\w+", info.instruction_set)
    assert info.threads == 3
    assert info.limits == pb.Limits(
        memory_bytes=64 * MIB,
        spill_bytes=1 << 30,
        max_output_bytes=64 << 30,
        max_work=10**6,
        max_message_bytes=4 * MIB,
        max_inputs=1024,
        max_steps=64,
        max_calls=9,
        max_pixels=1 << 27,
    )
    assert remote.health() == remote.health(b"reaxis.v1.TensorService") == SERVING
