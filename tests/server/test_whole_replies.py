"""Apply and KServe, with chains and with pipelines, keep every promise of the streaming calls."""

import threading
import types

import numpy as np
import pytest

from client.cli.pictures import photo, png
from harness import SANITIZED, wait_until
from server.calls import (
    ENDLESS,
    MIB,
    announce,
    arrays_of,
    assert_fails,
    assert_refused,
    chunks,
    data_of,
    noise,
    opening,
    pb,
    pipeline_request,
    request,
    tensor,
)
from server.kserve import SERVICE, infer_request

PROGRAMS = {
    "turn": "permute()",
    "top": "add(@y) | topk(2)",
    "endless": ENDLESS,
    "huge": f"repeat('i -> i {10**15}') | reduce(sum)",
    "wide": "repeat('i -> i 3000 1000')",
    "pick": "take(@i)",
}
ONE = np.ones(1, np.uint8)
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def as_message(name, value):
    if not isinstance(value, bytes):
        return tensor(value, name)
    message = tensor(np.frombuffer(value, np.uint8), name)
    message.encoding = pb.ENCODING_IMAGE
    return message


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("pipelines")
    for name, text in PROGRAMS.items():
        (path / f"{name}.chain").write_text(text)
    return path


@pytest.fixture(params=["Apply", "ModelInfer"])
def method(request):
    return request.param


@pytest.fixture
def start(serve, folder, method):
    """Starts a server, and gives a connection and the ways to call the method under test."""

    def start(*flags):
        remote = serve("--pipelines", folder, "--kserve-listen", "127.0.0.1:0", *flags)
        ours = method == "Apply"

        def encode(name, inputs, as_chain=False):
            if not ours:
                program = ("reaxis", inputs, PROGRAMS[name]) if as_chain else (name, inputs)
                return infer_request(*program)
            tensors = [as_message(*entry) for entry in inputs.items()]
            if as_chain:
                return request(PROGRAMS[name], *tensors)
            return pipeline_request(name, *tensors)

        def call(name, x=ONE, others=None, as_chain=False, **options):
            message = encode(name, {"x": x, **(others or {})}, as_chain)
            return (remote.apply if ours else remote.infer)(message, **options)

        def results(future):
            return arrays_of(future.result()) if ours else future.result()

        def open_stream(messages):
            """The same method as a stream, whose request may never come or reply be left unread."""
            if ours:
                return remote.channel.stream_stream("/reaxis.v1.TensorService/Apply")(messages)
            return remote.kserve.channel.stream_stream(f"{SERVICE}/ModelInfer")(messages)

        def serialize(name):
            message = encode(name, {"x": ONE})
            return message.SerializeToString() if ours else message

        return remote, types.SimpleNamespace(
            call=call, results=results, open_stream=open_stream, serialize=serialize
        )

    return start


def test_results_and_errors(start):
    _, way = start("--max-pixels", 2000)
    pixels = photo(30, 40)
    for as_chain in [False, True]:
        for x in [noise(2, 3, 4), noise(1000, 3000), np.zeros((0, 3), np.float32), np.float64(7)]:
            (name, y), *others = way.results(way.call("turn", x, as_chain=as_chain)).items()
            assert (name, y.dtype, others) == ("result", x.dtype, []) and np.array_equal(y, x.T)
        decoded = way.results(way.call("turn", png(pixels), as_chain=as_chain))
        assert np.array_equal(decoded["result"], pixels.T)
        top = way.results(way.call("top", np.int8([1, 5, 2]), {"y": np.int8([9, 0, 0])}, as_chain))
        assert {k: v.tolist() for k, v in top.items()} == {"values": [10, 5], "indices": [0, 1]}

    assert_refused(way.call("top"), "INVALID_ARGUMENT", "unknown input 'y'")
    assert_refused(way.call("pick", others={"i": np.int64([4])}), "INVALID_ARGUMENT", "4")
    assert_refused(way.call("turn", png(pixels)[:-30]), "INVALID_ARGUMENT", "cut short")
    assert_refused(way.call("turn", b"GIF89a" + bytes(20)), "INVALID_ARGUMENT", "GIF")
    too_wide = way.call("turn", png(photo(30, 70)))
    assert_refused(too_wide, "RESOURCE_EXHAUSTED", "--max-pixels", "false")
    assert_refused(way.call("huge"), "RESOURCE_EXHAUSTED", "--max-work", "false")
    many = way.call("wide", np.ones(1000, np.uint8))
    assert_refused(many, "RESOURCE_EXHAUSTED", "; use Transform", "false")
    assert_fails(way.open_stream(iter([b"\xff"])), "INVALID_ARGUMENT", "not valid protobuf")


def test_the_log_and_the_metrics(start, method):
    remote, way = start()
    series = len(remote.metrics())
    metadata = [("x-request-id", "job-7"), ("traceparent", f"00-{TRACE}-00f067aa0ba902b7-01")]
    good = way.call("top", noise(3), {"y": np.float32(1)}, metadata=metadata)
    assert dict(good.trailing_metadata())["x-request-id"] == "job-7"
    way.call("top").exception()
    way.call("turn", png(photo(3, 4)), as_chain=True).result()
    unknown = remote.apply(pipeline_request("made-up"))
    assert unknown.exception() and remote.infer(infer_request("made-up", {})).exception()

    first, failed, chain, *_ = remote.logged_calls()
    assert first.items() >= {
        ("request_id", "job-7"),
        ("trace_id", TRACE),
        ("method", method),
        ("pipeline", "top"),
        ("input", "uint8 [3]"),
        ("other_inputs", "@y float32 []"),
    }
    assert (failed["pipeline"], failed["code"]) == ("top", "INVALID_ARGUMENT")
    assert chain["input"] == "uint8 [3,4,3]" and not chain.keys() & {"pipeline", "trace_id"}
    metrics = remote.metrics()
    assert len(metrics) == series
    assert metrics[f'reaxis_calls_total{{code="OK",method="{method}"}}'] == 2
    counted = {k: v for k, v in metrics.items() if k.startswith("reaxis_pipeline_calls") and v}
    assert counted == {
        'reaxis_pipeline_calls_total{code="OK",pipeline="top"}': 1,
        'reaxis_pipeline_calls_total{code="INVALID_ARGUMENT",pipeline="top"}': 1,
    }
    assert metrics['reaxis_pipeline_seconds_count{pipeline="top"}'] == 2


def test_abandoned_calls_stop_computing(start):
    remote, way = start()
    before = remote.cpu_seconds()
    cancelled = way.call("endless")
    wait_until(lambda: remote.cpu_seconds() > before + 0.02, "the server to compute")
    cancelled.cancel()
    assert_refused(way.call("endless", timeout=0.1), "DEADLINE_EXCEEDED")
    wait_until(remote.is_idle, "the calls to end", timeout=20 if SANITIZED else 5)


def test_calls_wait_for_the_same_memory_and_the_same_places(start):
    remote, way = start("--queue-timeout", "100ms", "--max-calls", 4, "--request-timeout", "2m")
    holder = remote.upload(opening("permute()", announce(10_000, 10_000)))
    next(holder.replies)
    assert_refused(way.call("wide", ONE), "RESOURCE_EXHAUSTED", "--memory-limit", "true")
    assert way.results(way.call("turn"))["result"] == 1
    silent = [remote.upload() for _ in range(3)]
    wait_until(lambda: remote.gauge("calls_open") == 4, "every place to be taken")
    assert_refused(way.call("turn"), "RESOURCE_EXHAUSTED", "--max-calls", "true")
    for call in [holder, *silent]:
        call.replies.cancel()


def test_callers_who_send_nothing_or_read_nothing_are_cut_off(start):
    remote, way = start("--request-timeout", "500ms", "--stall-timeout", "200ms")
    done = threading.Event()

    def silence():
        done.wait()
        yield from ()

    try:
        calls = [way.open_stream(silence()), way.open_stream(iter([way.serialize("wide")]))]
        wait_until(lambda: len(remote.logged_calls()) == 2, "both to be cut off")
    finally:
        done.set()
    errors = " ".join(call["error"] for call in remote.logged_calls())
    assert "--request-timeout" in errors and "--stall-timeout" in errors
    for call in calls:
        assert_fails(call, "CANCELLED")


def test_a_drain_lets_a_call_run_until_its_timeout(start):
    remote, way = start("--drain-timeout", "300ms")
    running = way.call("endless")
    wait_until(lambda: remote.gauge("calls_open"), "the call to start")
    remote.server.stop(timeout=28)
    assert_refused(running, "UNAVAILABLE", "stopping")


def test_apply_takes_and_gives_what_fits_a_message_and_no_more(remote):
    def repeat(count):
        return remote.apply(request(f"repeat('i -> (i {count})')"))

    reply = repeat(4 * MIB - 200).result()
    assert reply.outputs[0].data == b"\1" * (4 * MIB - 200)
    assert reply.summary.compute_duration.ToNanoseconds() > 0
    assert_refused(repeat(4 * MIB), "RESOURCE_EXHAUSTED", "4 MiB; use Transform", "false")
    lacking = remote.apply(request("", announce(3)))
    assert_refused(lacking, "INVALID_ARGUMENT", "use TransformStream")


def test_a_kept_plan_serves_only_its_own_job(remote):
    x = noise(2, 3, 4)
    for _ in range(2):
        for each in [x, x.reshape(4, 3, 2), x.view(np.int8)]:
            for axes in [[1, 0, 2], [2, 1, 0]]:
                chain = "permute(@p) | cast(int16)"
                p = tensor(np.int64(axes), "p")
                wanted = each.transpose(axes).astype(np.int16)
                applied = remote.apply(request(chain, tensor(each), p))
                assert np.array_equal(arrays_of(applied.result())["result"], wanted)
                streamed = opening(chain, tensor(each, inline=False), p), *chunks(each.tobytes())
                assert data_of(remote.stream(*streamed)) == wanted.tobytes()


@pytest.mark.parametrize(
    "header",
    [
        f"00-{TRACE}-00f067aa0ba902b7",
        f"00-{TRACE.upper()}-00f067aa0ba902b7-01",
        f"00-{'0' * 32}-00f067aa0ba902b7-01",
        f"ff-{TRACE}-00f067aa0ba902b7-01",
        f'00-{TRACE}-00f067aa0ba902b7-01"',
    ],
)
def test_a_traceparent_that_is_not_valid_is_passed_over(remote, header):
    remote.apply(request(""), metadata=[("traceparent", header)]).result()
    assert "method=Apply" in (line := remote.server.log.splitlines()[-1])
    assert "trace_id" not in line
