"""The standard health service. What it does in a drain is in test_draining.py."""

from harness import wait_until
from server.calls import NOT_SERVING, PATIENCE, SERVING, Remote, assert_refused
from server.kserve import field

SERVICE_UNKNOWN = b"\x08\x03"


def watch(remote, service=""):
    call = remote.channel.unary_stream("/grpc.health.v1.Health/Watch")
    return call(field(1, service), timeout=PATIENCE)


def test_an_unknown_service_and_a_bad_request(remote):
    check = remote.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert_refused(check.future(field(1, "other"), timeout=PATIENCE), "NOT_FOUND")
    assert check.future(b"\xff", timeout=PATIENCE).exception() is not None
    watching = watch(remote, "other")
    assert next(watching) == SERVICE_UNKNOWN
    watching.cancel()
    assert remote.health() == SERVING


def test_many_may_watch_and_they_hold_no_thread(start_server):
    server = start_server("--max-calls", 4)
    with Remote(server) as remote:
        threads = server.status_field("Threads")
        watching = [watch(remote, "reaxis.v1.TensorService") for _ in range(60)]
        assert [next(call) for call in watching] == [SERVING] * 60
        assert server.status_field("Threads") < threads + 10
        for call in watching[30:]:
            call.cancel()
        remote.assert_works()
        server.process.terminate()
        assert [next(call) for call in watching[:30]] == [NOT_SERVING] * 30
        wait_until(lambda: server.process.poll() == 0, "the server to exit")
