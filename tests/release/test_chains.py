"""Chains give the results that the release gave."""

import json
import lzma

import grpc
import numpy as np
import pytest

from reaxis.v1.tensor_service_pb2_grpc import TensorServiceStub
from release.chains import GROUPS
from release.results import STORED, connect, float_bits, run_chain
from release.tensors import FLOATS, PARTS

RESULTS = json.loads(lzma.decompress(STORED.read_bytes()))


@pytest.fixture(scope="module")
def stub(server):
    with connect(server) as channel:
        yield TensorServiceStub(channel)


def within_bounds(group, dtype, *both):
    """The release's narrow results count as exact. Its float64 may err by the bound as well."""
    (form, now), (_, then) = (float_bits(dtype, bytes.fromhex(data)) for data in both)
    ulps = 2 * group.ulps if form.width == 8 else 1
    if group.from_one and form.width == 8:
        error = ulps * np.finfo(float).eps
        return np.allclose(now.view("<f8"), then.view("<f8"), 0, error, equal_nan=True)

    def close(a, b):
        if max(a % form.sign, b % form.sign) >= form.highest + (not form.has_infinity):
            return a == b
        # Neighbouring floats of one sign are neighbouring integers.
        a, b = (bits if bits < form.sign else form.sign - bits for bits in (a, b))
        return abs(a - b) <= ulps

    return len(now) == len(then) and all(map(close, now.tolist(), then.tolist()))


def agree(group, now, then):
    if [output[:3] for output in now] != [output[:3] for output in then]:
        return False
    return all(
        ours == theirs
        or (group.ulps and dtype in FLOATS | PARTS and within_bounds(group, dtype, ours, theirs))
        for (_, dtype, _, ours), (*_, theirs) in zip(now, then, strict=True)
    )


@pytest.mark.parametrize("name", RESULTS)
def test_results(stub, name):
    changed = []
    for dtype, chains in RESULTS[name].items():
        for chain, then in chains.items():
            try:
                now = run_chain(stub, GROUPS[name], dtype, chain)
            except grpc.RpcError as error:
                changed.append(f"{chain} of {dtype} fails: {error.details()}")
                continue
            if not agree(GROUPS[name], now, then):
                changed.append(f"{chain} of {dtype} gives {now}, and gave {then}")
    assert not changed, "\n".join([f"{len(changed)} results changed:", *changed[:30]])


@pytest.mark.parametrize("name", GROUPS)
def test_every_chain_has_a_stored_result(name):
    assert set(GROUPS[name].chains) == {chain for of in RESULTS[name].values() for chain in of}


@pytest.mark.parametrize(
    ("dtype", "now", "then", "agreed"),
    [
        ("float32", 1 + 2**-23, 1, True),
        ("float32", 1 + 2**-22, 1, False),
        ("float64", 1 + 2**-51, 1, True),
        ("float64", 1 + 2**-50, 1, False),
        ("float32", -1, 1, False),
        ("float32", -np.nan, np.nan, True),
        ("float32", np.nan, np.inf, False),
        ("float32", np.finfo(np.float32).max, np.inf, False),
    ],
)
def test_the_check_holds_a_sum_to_its_bound(dtype, now, then, agreed):
    both = ([["result", dtype, [], np.array(x, dtype).tobytes().hex()]] for x in (now, then))
    assert agree(GROUPS["sums"], *both) == agreed
