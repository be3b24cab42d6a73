"""The Python client and the C++ one, which the CLI uses, treat servers and gateways alike."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import reaxis

X = np.arange(6, dtype=np.uint8).reshape(2, 3)


@pytest.fixture(params=["python", "c++"])
def transposes(request, cli, tmp_path):
    """Tells whether the client gets a transpose from these addresses."""

    def by_python(addresses):
        with reaxis.Client(addresses, token="secret") as client, contextlib.suppress(reaxis.Error):
            return np.array_equal(client.permute(X), X.T)
        return False

    def by_cli(addresses):
        np.save(tmp_path / "x.npy", X)
        (tmp_path / "token").write_text("secret")
        flags = ["--server", ",".join(addresses), "--token-file", "token", "-o", "y.npy"]
        finished = cli("permute", "x.npy", *flags, expect=None)
        return finished.returncode == 0 and np.array_equal(np.load(tmp_path / "y.npy"), X.T)

    return by_python if request.param == "python" else by_cli


@pytest.fixture
def gateway(server):
    """Starts proxies to the server. Each lets `check(method, context)` refuse a call first."""

    class Proxy(grpc.GenericRpcHandler):
        def __init__(self, check):
            self.check = check

        def service(self, details):
            def forward(messages, context):
                self.check(details.method.rpartition("/")[2], context)
                yield from upstream.stream_stream(details.method)(messages)

            return grpc.stream_stream_rpc_method_handler(forward)

    def start(check):
        proxy = grpc.server(ThreadPoolExecutor(4), [Proxy(check)])
        port = proxy.add_insecure_port("127.0.0.1:0")
        proxy.start()
        stack.callback(lambda: proxy.stop(None).wait())
        return f"127.0.0.1:{port}"

    with contextlib.ExitStack() as stack:
        direct = [("grpc.enable_http_proxy", 0)]
        upstream = stack.enter_context(grpc.insecure_channel(server.address, direct))
        yield start


def refusing(attempts, code, retryable=None, times=100):
    """A check that refuses the first transforms, and lists all of them in `attempts`."""

    def check(method, context):
        if method != "Transform":
            return
        attempts.append(check)
        if len(attempts) <= times:
            context.set_trailing_metadata([("reaxis-retryable", retryable)] if retryable else [])
            context.abort(grpc.StatusCode[code], "not now")

    return check


def test_calls_pass_a_gateway_that_checks_the_token(transposes, gateway):
    methods = []

    def check(method, context):
        methods.append(method)
        if ("authorization", "Bearer secret") not in context.invocation_metadata():
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "no token")

    assert transposes([gateway(check)])
    assert "Watch" not in methods


@pytest.mark.parametrize(
    ("code", "retryable", "retried"),
    [
        ("UNAVAILABLE", None, True),
        ("RESOURCE_EXHAUSTED", "true", True),
        ("RESOURCE_EXHAUSTED", None, True),
        ("RESOURCE_EXHAUSTED", "false", False),
        ("INTERNAL", None, False),
    ],
)
def test_which_failures_move_a_call_to_the_next_address(
    transposes, gateway, code, retryable, retried
):
    attempts = []
    addresses = [gateway(refusing(attempts, code, retryable, times=1)) for _ in range(2)]
    assert transposes(addresses) == retried
    assert len(attempts) == len(set(attempts)) == 1 + retried


def test_each_retry_is_a_round_of_all_the_addresses(transposes, gateway):
    attempts = []
    assert not transposes([gateway(refusing(attempts, "UNAVAILABLE")) for _ in range(2)])
    assert [len(set(attempts[at : at + 2])) for at in range(0, len(attempts), 2)] == [2] * 4
