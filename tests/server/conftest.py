import contextlib

import pytest

from harness import SANITIZED, wait_until
from server.calls import MIB, Remote

# ./dev test names this file to the one Python that has Triton's client.
collect_ignore = ["test_tritonclient.py"]


@pytest.fixture(scope="session")
def remote(server):
    """A connection to the shared server."""
    with Remote(server) as connection:
        yield connection


@pytest.fixture
def serve(start_server):
    """Starts a server with flags and connects to it.

    Whatever the test does, a server that still runs after it must have kept within its memory,
    hold no reservation, and answer a small call.
    """
    with contextlib.ExitStack() as stack:

        def start(*flags, memory=64 * MIB, **options):
            watched = ["--metrics-listen", "127.0.0.1:0", "--log-format", "json"]
            server = start_server("--memory-limit", memory, *watched, *flags)
            connection = stack.enter_context(Remote(server, **options))
            stack.callback(_assert_unharmed, server, memory, options)
            return connection

        yield start


def _assert_unharmed(server, memory, options):
    if server.process.poll() is not None:
        return
    with Remote(server, **options) as fresh:
        wait_until(fresh.is_idle, "every reservation to be given back")
        fresh.assert_works()
    assert SANITIZED or server.peak_memory <= memory + 128 * MIB
