"""Starting, flags, and stopping."""

import os
import re
import signal
import socket

import pytest

from harness import BIN_DIR, ROOT, require, run, run_examples, wait_until
from server.calls import (
    ENDLESS,
    MIB,
    Remote,
    announce,
    assert_fails,
    chunks,
    opening,
    pb,
    request,
)

SERVER = BIN_DIR / "reaxis-server"


def refusal(*flags, expect=2, **options):
    finished = run([SERVER, "--listen", "127.0.0.1:0", *flags], expect=expect, **options)
    assert not finished.stdout
    return finished.stderr


def server_info(server):
    with Remote(server) as remote:
        return remote.stub.GetServerInfo(pb.GetServerInfoRequest())


def flags():
    help_text = run([SERVER, "--help"]).stdout
    return set(re.findall(r"^ {2,}(--[a-z-]+)", help_text, re.MULTILINE)) - {"--help", "--version"}


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--listen", "50051"),
        ("--metrics-listen", "unix:/s"),
        ("--threads", "0"),
        ("--threads", "nan"),
        ("--memory-limit", "lots"),
        ("--memory-limit", "1"),
        ("--max-calls", "60000"),
        ("--receive-window", "1GiB"),
        ("--stall-timeout", "-1s"),
        ("--spill-dir", "/nonexistent"),
        ("--token-file", "/dev/null"),
        ("--tls-key", "alone.pem"),
        ("--tls-client-ca", "alone.pem"),
        ("--log-format", "xml"),
        ("--pipelines", "/nonexistent"),
        ("--pipelines-only", "true"),
        ("--kserve-listen", "8001"),
        ("--kserve-max-message", "2GiB"),
        ("--unheard-of", "1"),
    ],
)
def test_a_bad_value_stops_the_start_and_names_the_flag(flag, value):
    assert flag in refusal(f"{flag}={value}", env={"REAXIS_MEMORY_LIMIT": "1GiB"})


def test_every_flag_is_a_variable():
    assert len(flags()) > 20
    for flag in flags():
        variable = "REAXIS_" + flag[2:].upper().replace("-", "_")
        env = {"REAXIS_LISTEN": "127.0.0.1:0", variable: "/nonexistent"}
        assert flag in run([SERVER], env=env, expect=2).stderr


def test_a_flag_wins_over_its_variable(start_server):
    server = start_server("--threads", 3, env={"REAXIS_THREADS": "5", "REAXIS_MAX_OUTPUT": "1KiB"})
    info = server_info(server)
    assert (info.threads, info.limits.max_output_bytes) == (3, 1024)


def test_threads_default_to_the_usable_cores(start_server):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        server = start_server()
    finally:
        os.sched_setaffinity(0, allowed)
    assert server_info(server).threads == 1


def test_an_address_in_use_is_not_shared(start_server, tmp_path):
    for listen in ["127.0.0.1:0", f"unix:{tmp_path}/s"]:
        first = start_server(listen=listen)
        assert "already in use" in refusal("--listen", first.address, expect=1)
        assert server_info(first).version


def test_a_metrics_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "--metrics-listen" in refusal("--metrics-listen", address, expect=1)


def test_a_killed_servers_socket_is_taken_over_but_no_other_file(start_server, tmp_path):
    start_server(listen=f"unix:{tmp_path}/s").kill()
    assert server_info(start_server(listen=f"unix:{tmp_path}/s")).version
    (tmp_path / "file").write_text("kept")
    assert "exists" in refusal("--listen", f"unix:{tmp_path}/file", expect=None)
    assert (tmp_path / "file").read_text() == "kept"


def test_a_spill_folder_in_memory_gets_a_warning(start_server):
    require(run(["stat", "-fc%T", "/dev/shm"]).stdout == "tmpfs\n", "a tmpfs at /dev/shm")
    assert "tmpfs" in start_server("--spill-dir", "/dev/shm").log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_idle_server_exits_at_once(serve, number):
    remote = serve("--drain-timeout", "1h")
    remote.assert_works()
    remote.server.process.send_signal(number)
    assert remote.server.process.wait(20) == 0


def start_draining(remote):
    remote.server.process.terminate()
    wait_until(lambda: "draining" in remote.server.log, "the drain")


@pytest.mark.parametrize("timeout", ["500ms", "1h"], ids=["timeout", "second signal"])
def test_a_drain_ends_calls_that_compute_queue_and_write(serve, timeout):
    remote = serve("--drain-timeout", timeout, "--queue-timeout", "1h")
    computing = remote.transform(request(ENDLESS))
    writing = remote.transform(request("repeat('i -> i 60000 1000000')"))
    next(computing), next(writing)
    transpose = opening("permute()", announce(4096, 5120))
    uploads = [remote.upload(transpose, *chunks(bytes(MIB))) for _ in range(2)]
    wait_until(lambda: remote.gauge("calls_queued"), "a queued call")
    if timeout == "1h":
        start_draining(remote)
    remote.server.stop(timeout=28)
    for replies in [computing, writing, *(upload.replies for upload in uploads)]:
        assert_fails(replies, "UNAVAILABLE")
    assert "stopping; retry on another replica" in remote.server.log


def test_the_manual_lists_every_flag_and_metric(serve):
    page = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"^\| `(--[a-z-]+)", page, re.MULTILINE)) == flags()
    metrics = serve("--pipelines", ROOT / "pipelines").metrics()
    served = {re.sub(r"(_bucket|_sum|_count)?({.*)?$", "", name, count=1) for name in metrics}
    listed = set(re.findall(r"^\| `(reaxis_\w+)", page, re.MULTILINE))
    assert listed == {name for name in served if name.startswith("reaxis_")}


def test_the_manuals_examples(tmp_path):
    run_examples("docs/operations.md", tmp_path)
