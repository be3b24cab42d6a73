"""Sorts, quantiles and running sums against NumPy 2, and two whole jobs that use them."""

import numpy as np
import pytest

from harness.arrays import assert_same

pytestmark = pytest.mark.conda

DTYPES = ["int8", "uint16", "int32", "int64", "float16", "float32", "float64"]


def draw(rng, dtype, shape):
    """Values with ties, and in floats both zeros and a few NaNs."""
    x = rng.normal(0, 30, shape).round(rng.choice([0, 9]))
    if "int" in dtype:
        return x.astype(np.int64).astype(dtype)
    x[rng.random(shape) < 0.002] = np.nan
    return x.astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(7, 5, 33), (3, 5000, 2)])
def test_sorts_keep_every_bit(client, dtype, shape):
    x = draw(np.random.default_rng(0), dtype, shape)
    for axis in range(x.ndim):
        order = np.argsort(x, axis, stable=True)
        assert_same(client.apply(x, f"argsort(axis={axis})"), order)
        assert client.apply(x, f"sort({axis})").tobytes() == np.sort(x, axis, stable=True).tobytes()
        best = client.apply(x, f"topk(2, axis={axis}, largest=false)")
        assert_same(best["indices"], order.take([0, 1], axis))
        assert_same(best["values"], np.take_along_axis(x, best["indices"], axis))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", DTYPES)
def test_quantiles_are_numpys_in_float64(client, dtype):
    rng = np.random.default_rng(1)
    x = draw(rng, dtype, (6, 11, 40))
    wide, q = x.astype(np.float64), [0, 0.01, 1 / 3, 0.5, 0.998, 1]
    result = np.float64 if "int" in dtype else dtype
    for axes in ((0,), (2,), (0, 2), (0, 1, 2)):
        for nan in ("", "nan"):
            options = {"axes": axes, "keepdims": len(axes) == 2, "skip_nan": bool(nan)}
            for op, given in (("median", {}), ("quantile", {"q": q}), ("quantile", {"q": 0.7})):
                function = getattr(np, nan + op)
                wanted = function(wide, axis=axes, keepdims=options["keepdims"], **given)
                got = client.reduce(x, op, **options, **given)
                np.testing.assert_array_equal(got, np.asarray(wanted).astype(result), strict=True)


def test_they_are_functions_too(client):
    x = np.random.default_rng(2).integers(-99, 99, (5, 8))
    chain = "map(cumsum(sort(x), axis=1) - quantile(x, 0.25, axis=0) * median(x))"
    assert_same(
        client.apply(x, chain), np.sort(x).cumsum(1) - np.quantile(x, 0.25, 0) * np.median(x)
    )


def test_q_is_still_the_size_of_a_patterns_axis(client):
    assert client.reduce([1, 2, 3, 5], "median", "(a q) -> a", q=2).tolist() == [1.5, 4]


@pytest.mark.parametrize(
    ("chain", "peer"),
    [
        ("sort()", np.sort),
        ("argsort()", lambda x: np.argsort(x, stable=True)),
        ("v, i = topk(9, largest=false); @i", lambda x: np.argsort(x, stable=True)[:9]),
        ("reduce(median)", np.median),
        ("cumsum()", np.cumsum),
    ],
)
def test_one_group_ten_times_the_limit(cli, tmp_path, chain, peer):
    x = np.random.default_rng(3).integers(-(10**6), 10**6, 5 << 19, np.int32)
    np.save(tmp_path / "x.npy", x)
    options = ["--memory-limit", "1MiB", "--spill-dir", tmp_path, "-o", "y.npy"]
    cli("apply", "x.npy", chain, *options)
    assert_same(np.load(tmp_path / "y.npy"), np.asarray(peer(x)))


def test_the_command_takes_quantiles(cli, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(5))
    cli("reduce", "x.npy", "--op", "median,quantile", "--q", "0.25,1", "-q", "-o", "y.npz")
    with np.load(tmp_path / "y.npz") as results:
        assert (results["median"], results["quantile"].tolist()) == (2, [1, 4])
