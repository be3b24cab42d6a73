"""Log lines, request ids and metrics."""

import json
import re
import subprocess
import types

import grpc
import pytest

from harness import BIN_DIR, environment, wait_until
from server.calls import Remote, assert_fails, data_of, failure, noise, pb, request, tensor

HOSTILE = 'x"\\\n\r\x1b[2J\u2028{}%s' * 1000


def ids_of(replies):
    data_of(replies)
    return [
        dict(part)["x-request-id"]
        for part in [replies.initial_metadata(), replies.trailing_metadata()]
    ]


def test_one_line_a_call(serve):
    remote = serve()
    message = request("permute( 1, 0 )", tensor(noise(20, 30)))
    replies = list(remote.transform(message, metadata=[("x-request-id", "job-7")]))
    assert_fails(remote.transform(request("permute(7)")), "INVALID_ARGUMENT")
    good, bad = remote.logged_calls()
    assert good.items() >= {
        ("level", "info"),
        ("request_id", "job-7"),
        ("method", "Transform"),
        ("code", "OK"),
        ("input", "uint8 [20,30]"),
        ("chain", "permute(1,0)"),
        ("received_bytes", message.ByteSize()),
        ("sent_bytes", sum(reply.ByteSize() for reply in replies)),
    }
    assert (bad["level"], bad["code"]) == ("warning", "INVALID_ARGUMENT")
    assert "step 1 (permute)" in bad["error"]


def test_a_request_id_is_taken_or_made_and_returned(remote):
    def ids(*given):
        return ids_of(remote.transform(request(""), metadata=[("x-request-id", i) for i in given]))

    assert ids("trace/1") == ["trace/1"] * 2
    made = [ids(), ids(), ids('a"b'), ids("a" * 65)]
    assert all(re.fullmatch("[0-9a-f]{16}", first) and first == last for first, last in made)
    assert len({first for first, _ in made}) == len(made)
    refused = failure(remote.transform(request("?"), metadata=[("x-request-id", "bad-1")]))
    assert dict(refused.trailing_metadata())["x-request-id"] == "bad-1"


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_callers_text_is_escaped_and_cut(serve, form):
    remote = serve("--log-format", form, "--log-level", "warning")
    remote.assert_works()
    series = len(remote.metrics())
    steps = [{"rearrange": {"pattern": HOSTILE}}]
    failure(remote.transform(pb.TransformRequest(inputs=request("").inputs, steps=steps)))
    failure(remote.transform(request(HOSTILE)))
    lines = [line for line in remote.server.log.split("\n") if "tmpfs" not in line][:-1]
    assert len(lines) == 2
    for line in lines:
        assert len(line) < 4096
        assert not re.search("[\x00-\x1f]", line)
        assert (json.loads(line)["code"] if form == "json" else line).count("INVALID_ARGUMENT") == 1
    assert len(remote.metrics()) == series


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "unread"])
def test_a_standard_error_that_takes_nothing_stalls_nothing(closed):
    command = [BIN_DIR / "reaxis-server", "--listen", "127.0.0.1:0"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=environment()) as process:
        try:
            address = process.stdout.readline().split()[-1].decode()
            if closed:
                process.stderr.close()
            # Each leaves a line of over 500 bytes, and together they overfill the pipe.
            wordy = request(f"rearrange('{'a' * 300} -> {'b' * 300}')")
            with Remote(types.SimpleNamespace(address=address)) as remote:
                for _ in range(10 if closed else 2500):
                    assert_fails(remote.transform(wordy), "INVALID_ARGUMENT")
                remote.assert_works()
        finally:
            process.terminate()
        assert process.wait(60) == 0
        assert closed or 1000 < process.stderr.read().count(b"\n") < 2500


def test_metrics_count_calls_bytes_and_time(serve):
    remote = serve()
    for _ in range(3):
        data_of(remote.transform(request("permute()", tensor(noise(100, 100)))))
    failure(remote.transform(request("?")))
    wait_until(remote.is_idle, "the calls to end")
    metrics = remote.metrics()
    assert metrics['reaxis_calls_total{code="OK",method="Transform"}'] == 3
    assert metrics['reaxis_calls_total{code="INVALID_ARGUMENT",method="Transform"}'] == 1
    for way in ["received", "sent"]:
        assert 30_000 < metrics[f"reaxis_{way}_bytes_total"] < 31_000
    for part in ["queue", "upload", "compute", "send"]:
        assert metrics[f"reaxis_{part}_seconds_count"] == 4
        assert metrics[f"reaxis_{part}_seconds_sum"] > 0


def test_each_error_has_a_series_before_it_first_happens(serve):
    metrics = serve().metrics()
    for method in pb.DESCRIPTOR.services_by_name["TensorService"].methods:
        for code in grpc.StatusCode:
            assert metrics[f'reaxis_calls_total{{code="{code.name}",method="{method.name}"}}'] == 0


def test_metrics_are_off_until_asked_for(server):
    assert server.stdout == f"listening on {server.address}\n"
