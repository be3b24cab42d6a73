"""The Python, Node and C++ clients treat servers and gateways alike. The CLI uses the last."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import reaxis
from harness import run_node

X = np.arange(6, dtype=np.uint8).reshape(2, 3)


@pytest.fixture(params=["python", "node", "c++"])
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

    def by_node(addresses):
        script = f"""import {{ Client }} from 'reaxis';
            const client = new Client({addresses}, {{ token: 'secret' }});
            const x = {{ data: Uint8Array.from({X.ravel().tolist()}), shape: [2, 3] }};
            console.log((await client.apply(x, 'permute()')).result.data.join());"""
        finished = run_node(request.getfixturevalue("node_project"), script, expect=None)
        return finished.stdout.strip() == ",".join(map(str, X.T.flat))

    return {"python": by_python, "node": by_node, "c++": by_cli}[request.param]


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
        if method not in ("Apply", "Transform"):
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


def test_a_small_call_reaches_a_server_from_before_apply(transposes, gateway):
    methods = []

    def check(method, context):
        methods.append(method)
        if method == "Apply":
            context.abort(grpc.StatusCode.UNIMPLEMENTED, "")

    assert transposes([gateway(check)])
    assert methods[-2:] == ["Apply", "Transform"]
