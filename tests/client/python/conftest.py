"""Runs each test of this folder that takes a `client` with a Client, and again with an Engine."""

import functools

import pytest

import reaxis


@pytest.fixture(scope="session", params=["Client", "Engine"])
def connect(request):
    """Makes one of that kind, with the settings that both have."""
    if request.param == "Client":
        return functools.partial(reaxis.Client, request.getfixturevalue("server").address)
    request.getfixturevalue("core")
    return reaxis.Engine


@pytest.fixture(scope="session")
def client(connect):
    with connect(timeout=120) as shared:
        yield shared
