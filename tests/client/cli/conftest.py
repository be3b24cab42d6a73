"""Fixtures for the tests of the CLI."""

import functools
import io

import numpy as np
import pytest


@pytest.fixture(params=["local", "remote"])
def anywhere(request, cli):
    """As `cli`, once in the CLI's own process and once through a server."""
    if request.param == "local":
        return cli
    return functools.partial(cli, env={"REAXIS_SERVER": request.getfixturevalue("server").address})


@pytest.fixture
def read(cli, tmp_path):
    """Gives the array that the CLI reads from a file's content, and its standard error."""

    def read_content(content, *options):
        (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        done = cli("convert", "in", *options, "-o", "-")
        return np.load(io.BytesIO(done.output)), done.stderr

    return read_content


@pytest.fixture
def refusal(cli, tmp_path):
    """Gives the message with which the CLI refuses a file's content. No output may appear."""

    def refuse(content, *options, name="in"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        done = cli("convert", name, *options, "-o", "out.npz", expect=2)
        assert not (tmp_path / "out.npz").exists()
        return done.stderr

    return refuse
