"""Retries, replicas, deadlines, proxies, TLS and tokens."""

import contextlib
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import reaxis
from client.python.arrays import LARGE, Sliced, numbers
from harness import run, wait_until
from harness.arrays import assert_same
from reaxis._replicas import is_loopback
from reaxis.v1 import tensor_service_pb2 as pb

pytestmark = pytest.mark.both_pythons


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("reaxis._call._FIRST_WAIT_SECONDS", 0.01)


@pytest.fixture
def refusing_address():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@contextlib.contextmanager
def scripted(reply):
    """A client of a server whose Transform sends the encoded messages of `reply(context)`."""
    handler = grpc.unary_stream_rpc_method_handler(lambda _, context: reply(context))
    service = grpc.method_handlers_generic_handler(
        "reaxis.v1.TensorService", {"Transform": handler}
    )
    server = grpc.server(ThreadPoolExecutor(2), [service])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with reaxis.Client(f"127.0.0.1:{port}", timeout=60) as client:
            yield client
    finally:
        server.stop(None).wait()


def header(size):
    outputs = [pb.Output(name="result", dtype=pb.DTYPE_UINT8, shape=[size])]
    return pb.TransformResponse(header={"outputs": outputs}).SerializeToString()


def chunk(**fields):
    return pb.TransformResponse(chunk=fields).SerializeToString()


def test_replies_may_be_encoded_in_any_way_that_protobuf_allows():
    # Messages that follow each other merge, so this chunk has its data before its offset.
    messages = [header(4), chunk(data=b"a"), chunk(data=b"bcd") + chunk(offset=1)]
    with scripted(lambda _: iter(messages)) as client:
        assert client.permute([0]).tobytes() == b"abcd"


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [chunk(data=b"ab")],
        [header(2), chunk(data=b"a")],
        [header(2), chunk(data=b"abc")],
        [header(2), chunk(data=b"a"), chunk(data=b"a")],
        [header(2), chunk(output=1, data=b"ab")],
    ],
)
def test_a_reply_that_is_not_whole_is_an_error(messages):
    with (
        scripted(lambda _: iter(messages)) as client,
        pytest.raises(reaxis.Error, match="the server"),
    ):
        client.permute([0])


@pytest.mark.parametrize(
    ("code", "retryable", "error", "attempts"),
    [
        ("UNAVAILABLE", None, ConnectionError, 4),
        ("RESOURCE_EXHAUSTED", "true", reaxis.ResourceExhaustedError, 4),
        ("RESOURCE_EXHAUSTED", "false", reaxis.ResourceExhaustedError, 1),
        ("INVALID_ARGUMENT", None, ValueError, 1),
        ("INTERNAL", None, reaxis.Error, 1),
    ],
)
def test_what_is_retried(quick_retries, code, retryable, error, attempts):
    calls = []

    def refuse(context):
        calls.append(context)
        context.set_trailing_metadata([("reaxis-retryable", retryable)] if retryable else [])
        context.abort(grpc.StatusCode[code], "the reason")

    with scripted(refuse) as client, pytest.raises(error, match="the reason") as caught:
        client.permute([0])
    assert (len(calls), caught.value.code) == (attempts, code)


@pytest.mark.parametrize(("taken", "attempts"), [(False, 4), (True, 1)])
def test_a_cancellation_is_retried_only_if_the_call_was_never_taken(quick_retries, taken, attempts):
    calls = []

    def reply(context):
        calls.append(context)
        if taken:
            context.send_initial_metadata([("x-request-id", "1")])
        context.abort(grpc.StatusCode.CANCELLED, "")

    with scripted(reply) as client, pytest.raises(reaxis.Error) as raised:
        client.permute([0])
    assert len(calls) == attempts
    assert raised.value.code == ("CANCELLED" if taken else "UNAVAILABLE")


def test_an_absent_server_is_named(quick_retries, refusing_address):
    with (
        reaxis.Client(refusing_address) as client,
        pytest.raises(reaxis.UnavailableError, match=refusing_address),
    ):
        client.permute(numbers(LARGE))


def test_the_timeout_covers_the_retries(refusing_address):
    start = time.monotonic()
    with (
        reaxis.Client(refusing_address, retries=1000, timeout=0.3) as client,
        pytest.raises((ConnectionError, TimeoutError)),
    ):
        client.server_info()
    assert time.monotonic() - start < 10


def test_a_slow_call_times_out(server):
    x = Sliced(numbers(LARGE), on_slice=lambda _: time.sleep(0.05))
    with reaxis.Client(server.address, max_slab_bytes=4096) as client:
        with pytest.raises(reaxis.DeadlineExceededError):
            client.permute(x, timeout=0.2)
        assert client.reduce([1, 2], "sum", timeout=float("inf")) == 3


@pytest.mark.parametrize("side", ["x", "out"])
def test_a_restart_in_mid_call_gives_the_same_bytes(start_server, side):
    servers = [start_server()]

    def restart(count):
        if count == 2 + (side == "out"):  # One element of an out is read first, for its dtype.
            servers[0].kill()
            servers.append(start_server(listen=servers[0].address))

    # More than the connection's buffers hold, so the call cannot have ended yet.
    x = numbers((3000, 4000))
    out = np.zeros((4000, 3000), np.float32)
    arrays = {"x": x, "out": out}
    arrays[side] = Sliced(arrays[side], on_slice=restart)
    with reaxis.Client(servers[0].address) as client:
        client.permute(**arrays)
    assert_same(out, x.T)
    # Each of two attempts reads the first slab, or writes it and reads it back.
    slabs = arrays[side].slices[side == "out" :]
    assert slabs.count(slabs[0]) == (2 if side == "x" else 4)


def test_a_call_that_has_overwritten_its_input_is_not_retried(server, start_server):
    doomed = start_server()
    x = numbers((3500, 3500))

    def kill_during_the_reply(done, _total):
        if done > x.nbytes and doomed.process.poll() is None:
            doomed.kill()
            start_server(listen=doomed.address)

    with reaxis.Client(doomed.address) as client, pytest.raises(reaxis.UnavailableError):
        client.permute(x, out=x[:], progress=kill_during_the_reply)


def test_replicas_take_turns_and_dead_ones_cost_no_retry(start_server, refusing_address):
    servers = [start_server("--threads", n) for n in (1, 2)]
    addresses = [refusing_address, *(server.address for server in servers)]
    for address in [addresses, ",".join(addresses), f"ipv4:{','.join(addresses)}"]:
        with reaxis.Client(address, retries=0) as client:
            seen = set()
            wait_until(
                lambda c=client, s=seen: s.add(c.server_info().threads) or s == {1, 2}, "both"
            )


def test_calls_survive_a_killed_and_a_drained_replica(start_server):
    servers = [start_server() for _ in range(3)]
    x = numbers((600, 600))

    def call(number):
        if number == 12:
            servers[0].kill()
        elif number == 24:
            servers[1].stop()
        assert_same(client.permute(x + number), (x + number).T)

    with (
        reaxis.Client([server.address for server in servers]) as client,
        ThreadPoolExecutor(6) as pool,
    ):
        list(pool.map(call, range(60)))


def test_unix_socket(start_server, tmp_path):
    with reaxis.Client(start_server(listen=f"unix:{tmp_path}/s").address) as client:
        assert client.reduce([1, 2], "sum") == 3


def test_loopback_bypasses_a_proxy(server, refusing_address):
    port = server.address.rpartition(":")[2]
    script = f"""
import reaxis
for host in ["127.0.0.1", "localhost", "dns:///localhost"]:
    reaxis.Client(host + ":{port}", retries=0).server_info()
"""
    proxies = dict.fromkeys(
        ["grpc_proxy", "https_proxy", "http_proxy"], f"http://{refusing_address}"
    )
    run([sys.executable, "-c", script], env={**proxies, "no_proxy": "", "no_grpc_proxy": ""})


def fork_and_call(server, rounds):
    script = f"""
import multiprocessing, reaxis
client = reaxis.Client("{server.address}")
def call():
    print(client.reduce([1, 2], "sum"), flush=True)
for _ in range({rounds}):
    child = multiprocessing.get_context("fork").Process(target=call)
    child.start()
    child.join()
    call()
"""
    return run([sys.executable, "-c", script])


def test_a_fork_works_before_the_first_call(server):
    assert fork_and_call(server, 1).stdout.split() == ["3"] * 2


def test_a_fork_is_refused_after_the_first_call(server):
    plain = f"""
import grpc, os, signal
grpc.channel_ready_future(channel := grpc.insecure_channel("{server.address}")).result()
signal.alarm(5)
os.fork()
os._exit(0)
"""
    if run([sys.executable, "-c", plain], expect=None).returncode == -signal.SIGALRM:
        pytest.skip("this grpcio hangs in fork while it has a channel, as Debian 13's does")
    finished = fork_and_call(server, 2)
    assert finished.stdout.split() == ["3"] * 3
    assert "RuntimeError: this process was forked" in finished.stderr


def test_which_addresses_are_loopback():
    local = ["127.8.0.1:1", "[::1]:1", "LOCALHOST", "0.0.0.0:1", "unix:/s", "ipv6:[::1]:1,[::1]:2"]
    remote = ["192.0.2.1:1", "localhost.example:1", "[2001:db8::1]:1", "dns:///reaxis:1"]
    assert [address for address in local + remote if is_loopback(address)] == local


def test_mutual_tls_and_token(start_server, tmp_path):
    cert, key, token = (tmp_path / name for name in ["cert.pem", "key.pem", "token"])
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    run(["openssl", "req", "-x509", "-nodes", *curve, *subject, "-keyout", key, "-out", cert])
    token.write_text(" secret\n")
    server = start_server(
        "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert, "--token-file", token
    )
    x = numbers(LARGE)

    def transpose(**options):
        with reaxis.Client(server.address, retries=0, **options) as client:
            assert "secret" not in repr(client)
            return client.permute(x)

    tls = {"tls_ca": cert, "tls_cert": cert, "tls_key": key}
    assert_same(transpose(**tls, token_file=token), x.T)
    assert_same(transpose(**tls, token="secret"), x.T)
    with pytest.raises(reaxis.UnauthenticatedError):
        transpose(**tls, token="wrong")
    for incomplete in [{}, {"tls": True}, {"tls_ca": cert}]:
        with pytest.raises(reaxis.UnavailableError):
            transpose(**incomplete, token="secret")


@pytest.mark.parametrize(
    "options",
    [{"address": []}, {"address": "a:1,"}, {"tls_key": "k"}, {"retries": -1}, {"token": "a\nb"}],
)
def test_bad_settings_name_the_setting(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        reaxis.Client(**options)
