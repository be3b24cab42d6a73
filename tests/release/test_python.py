"""The Python package keeps the release's names, parameters and results."""

import asyncio
import dataclasses
import importlib
import inspect
import pickle

import numpy as np
import pytest

import reaxis
from harness.arrays import assert_same

# The release's signatures. A parameter may be added where no released call would notice.
CALLS = {
    "__init__": """self, address=None, *, tls=False, tls_ca=None, tls_cert=None, tls_key=None,
        token=None, token_file=None, timeout=None, retries=3, max_slab_bytes=64 << 20""",
    "apply": "self, x, chain, inputs=None, out=None, *, timeout=None, progress=False",
    "permute": "self, x, axes=None, *, inverse=False, out=None, timeout=None, progress=False",
    "rearrange": "self, x, pattern, /, *, out=None, timeout=None, progress=False, **sizes",
    "reduce": """self, x, /, op, axes=None, *, keepdims=False, ddof=None, skip_nan=False, mask=None,
        dtype=None, out=None, timeout=None, progress=False, **sizes""",
    "describe": "self, x, chain, inputs=None, *, timeout=None",
    "server_info": "self, *, timeout=None",
    "close": "self",
}
DASK_CALLS = {
    "apply": "x, chain, inputs=None, *, client=None",
    "permute": "x, axes=None, *, client=None",
    "reduce": """x, op, axes=None, *, keepdims=False, ddof=None, skip_nan=False, mask=None,
        dtype=None, client=None""",
}
ERRORS = {
    "Error": (Exception, "UNKNOWN"),
    "InvalidArgumentError": (ValueError, "INVALID_ARGUMENT"),
    "ResourceExhaustedError": (Exception, "RESOURCE_EXHAUSTED"),
    "UnauthenticatedError": (PermissionError, "UNAUTHENTICATED"),
    "UnavailableError": (ConnectionError, "UNAVAILABLE"),
    "DeadlineExceededError": (TimeoutError, "DEADLINE_EXCEEDED"),
}

X = np.float32([[1, 2, 3], [4, 5, 9]])


def assert_takes(function, released):
    then = inspect.signature(eval(f"(lambda {released}: None)")).parameters
    now = inspect.signature(function).parameters
    for position, (name, old) in enumerate(then.items()):
        assert (now[name].kind, now[name].default) == (old.kind, old.default), name
        assert old.kind > old.POSITIONAL_OR_KEYWORD or list(now)[position] == name
    added = (now[name] for name in now.keys() - then.keys())
    assert all(new.default is not new.empty or new.kind == new.VAR_KEYWORD for new in added)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("kind", [reaxis.Client, reaxis.AsyncClient])
def test_signatures(kind, call):
    assert_takes(getattr(kind, call), CALLS[call])


@pytest.mark.conda
@pytest.mark.parametrize("call", DASK_CALLS)
def test_dask_signatures(call):
    assert_takes(getattr(importlib.import_module("reaxis.dask"), call), DASK_CALLS[call])


@pytest.mark.parametrize("name", ERRORS)
def test_errors(name):
    base, code = ERRORS[name]
    error = getattr(reaxis, name)("why")
    assert isinstance(error, reaxis.Error)
    assert isinstance(error, base)
    assert (error.code, error.retryable, error.request_id) == (code, code == "UNAVAILABLE", None)


def test_calls(client):
    assert_same(client.permute(X), X.T)
    assert_same(client.permute(X[None], (1, 2, 0), inverse=True), X[None].transpose(2, 0, 1))
    assert_same(client.rearrange(X, "(a b) c -> (c a b)", a=2), X.T.ravel())
    assert_same(client.reduce(X, "var", 0, ddof=1, keepdims=True), np.float32([[4.5, 4.5, 18]]))
    assert_same(client.reduce(X, "sum", mask=[0, 1], dtype="int8"), np.array(18, np.int8))
    assert_same(client.reduce([1, np.nan], "mean", skip_nan=True), np.array(1.0))
    assert_same(client.reduce(X, "max", "(a k) b -> a b", k=2), X[1:])
    assert_same(client.apply(X, "stack(@y, @z)", {"y": X, "@z": -X}), np.stack([X, X, -X]))

    out, seen = np.zeros(2, np.int64), []
    results = client.reduce(
        X, ["max", "argmax"], [1], out={"argmax": out}, progress=lambda *bytes: seen.append(bytes)
    )
    assert list(results) == ["max", "argmax"]
    assert results["argmax"] is out
    assert (results["max"].tolist(), out.tolist(), seen[-1]) == ([3, 9], [2, 2], (24, 24))


def test_what_the_server_says(client):
    description = client.describe(reaxis.TensorSpec(dtype="f4", shape=[2, 3]), "permute()")
    assert isinstance(description, reaxis.Description)
    costs = {"passes", "bytes_moved", "memory_bytes", "spill_bytes", "work"}
    assert costs <= dataclasses.asdict(description).keys()
    assert str(description) == description.plan
    spec = description.outputs["result"]
    assert (spec.dtype, spec.shape, spec.itemsize, spec.nbytes) == ("float32", (3, 2), 4, 24)

    info = client.server_info()
    assert isinstance(info, reaxis.ServerInfo)
    assert {"version", "threads", "instruction_set"} <= dataclasses.asdict(info).keys()
    assert info.limits["max_message_bytes"] >= 4 << 20
    assert info.limits["max_inputs"] >= 1024
    assert info.limits["max_steps"] >= 64


def test_other_ways_to_call(client, server):
    async def transpose():
        async with reaxis.AsyncClient([server.address]) as awaited:
            return await awaited.permute(X)

    assert_same(asyncio.run(transpose()), X.T)
    assert_same(pickle.loads(pickle.dumps(client)).permute(X), X.T)
    assert isinstance(reaxis.__version__, str)
