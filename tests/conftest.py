"""Fixtures for every test of the real programs."""

import contextlib
import functools
import os
import shutil
import sys
from pathlib import Path

import pytest

import harness
import reaxis
from harness import PYTHON_CORE_DIR, SANITIZED, Server, require, run_cli

sys.path.insert(0, str(PYTHON_CORE_DIR))


@pytest.fixture
def cli(tmp_path):
    """Runs `reaxis ARGS` in the test's own folder, with the options of `harness.run`."""
    return functools.partial(run_cli, cwd=tmp_path)


@pytest.fixture
def start_server():
    """Starts servers with given flags. Each must exit cleanly when the test ends."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **options: servers.enter_context(Server(*flags, **options))


@pytest.fixture(scope="session")
def server():
    """One server with the default flags, shared by tests that leave it as they found it."""
    with Server() as shared:
        yield shared


@pytest.fixture(scope="session")
def client(server):
    with reaxis.Client(server.address, timeout=120) as shared:
        yield shared


@pytest.fixture(scope="session")
def node_project():
    """A folder in which Node can import the package."""
    require(shutil.which("node") and shutil.which("npm"), "Node.js and npm")
    with harness.node_project() as folder:
        yield folder


@pytest.fixture(scope="session")
def node_core(node_project):
    """For tests that compute in Node's own process."""
    if SANITIZED:
        pytest.skip("Node does not load a module that is built with sanitizers")
    require((node_project / "node_modules/reaxis-core").exists(), "./dev pack")


@pytest.fixture(scope="session")
def core():
    """For tests that compute in Python's own process."""
    if SANITIZED:
        pytest.skip("Python does not load a module that is built with sanitizers")
    require(any(PYTHON_CORE_DIR.glob("reaxis_core/*.so")), "./dev build reaxis_core")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of test data that belongs to other projects."""
    folder = os.environ.get("REAXIS_OUTSIDE_DATA")
    if not folder:
        pytest.skip("REAXIS_OUTSIDE_DATA is not set")
    return Path(folder)
