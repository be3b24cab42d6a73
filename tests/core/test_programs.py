"""Softmax, borders, parts and bits against the libraries they follow, and whole programs."""

import itertools

import numpy as np
import pytest

pytestmark = pytest.mark.conda


def same(result, wanted, message=""):
    np.testing.assert_array_equal(result, wanted, err_msg=message, strict=True)


@pytest.mark.parametrize("step", ["softmax", "log_softmax"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8"])
def test_softmax(client, step, dtype):
    import torch

    x = np.random.default_rng(0).normal(0, 9, (5, 70, 33)).astype(dtype)
    if dtype != "int8":
        x[0, 0, :3], x[1, 1, 1], x[2, 2, 2], x[3, 3] = -np.inf, np.inf, np.nan, -np.inf
        x[4] += 1000
    for axis in range(3):
        exact = getattr(torch, step)(torch.from_numpy(x).double(), axis).numpy()
        wanted = exact.astype("float64" if dtype == "int8" else dtype)
        error = {"float16": 1e-3, "float32": 1e-5}.get(dtype, 1e-13)
        floor = error / 10 if step == "log_softmax" else np.finfo(wanted.dtype).tiny
        result = client.apply(x, f"{step}(axis={axis})")
        np.testing.assert_allclose(result, wanted, rtol=error, atol=floor, strict=True)
    assert client.apply(x[:, :, :0], f"{step}()").shape == (5, 70, 0)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_pad(client, mode):
    for shape, widths in itertools.product(
        [(1, 2), (3, 4), (5, 1)],
        [1, [0, 2], [[2, 1]], [[1, 0], [3, 2]], [[9, 4], [6, 13]], [[0, 0], [0, 0]]],
    ):
        x = np.arange(np.prod(shape), dtype=np.int16).reshape(shape) + 1
        chain = f"pad({widths}, mode={mode})"
        same(client.apply(x, chain), np.pad(x, widths, mode), f"{chain} on {shape}")


def test_pad_and_crop_take_the_axes_of_an_image(client):
    x = np.arange(2 * 5 * 6 * 3, dtype=np.uint64).reshape(2, 5, 6, 3)
    most = 2**64 - 1
    for chain, wanted in {
        "pad(to=[8,7])": np.pad(x, [[0, 0], [0, 3], [0, 1], [0, 0]]),
        "pad(to=8, center=true)": np.pad(x, [[0, 0], [1, 2], [1, 1], [0, 0]]),
        "pad(multiple=3, axes=[1,-1])": np.pad(x, [[0, 0], [0, 1], [0, 0], [0, 0]]),
        f"pad([[1,0]], axes=[0], value={most})": np.concatenate([np.full_like(x[:1], most), x]),
        "crop([2,3])": x[:, 1:3, 1:4],
        "crop(1, axes=[-1])": x[..., 1:2],
        "slice(0, ..., 0) | crop(min(x.shape[0], x.shape[1]))": x[0, :, :5, 0],
    }.items():
        same(client.apply(x, chain), wanted, chain)


def test_split(client):
    x = np.arange(24).reshape(6, 4)
    for chain, parts in {
        "split(3)": np.split(x, 3),
        "split(sizes=[1,0,x.shape[1] - 1], axis=-1)": np.split(x, [1, 1], 1),
    }.items():
        results = client.apply(x, chain)
        assert list(results) == ["part0", "part1", "part2"]
        for result, wanted in zip(results.values(), parts, strict=True):
            same(result, wanted, chain)


@pytest.mark.parametrize("order", ["big", "little"])
def test_bits(client, order):
    rng = np.random.default_rng(1)
    for shape, axis in itertools.product([(3, 16), (13, 70), (0, 9)], [0, 1]):
        x = rng.choice([0, 0, 1, 256, -1], shape)
        packed = np.packbits(x, axis, order)
        same(client.apply(x, f"packbits({axis}, bitorder={order})"), packed)
        for count in (None, shape[axis]):
            result = client.apply(packed, f"unpackbits({axis}, count={count}, bitorder={order})")
            same(result, np.unpackbits(packed, axis, count, order))


def test_tokens_become_binary_embeddings(client):
    rng = np.random.default_rng(2)
    x, mask = rng.normal(size=(6, 20, 384)).astype("f4"), rng.random((6, 20)) < 0.7
    chain = "reduce(mean, axes=[1], mask=@m) | slice(:, :256) | map(x > 0) | packbits()"
    mean = x.mean(1, "f8", where=mask[..., None])
    same(client.apply(x, chain, {"m": mask}), np.packbits(mean[:, :256] > 0, -1))


def test_blocks_of_a_ragged_matrix_are_scaled(client):
    rng = np.random.default_rng(3)
    x, scales = rng.normal(size=(200, 300)).astype("f2"), rng.random((2, 3), "f4")
    chain = """scale = @s | repeat('a b -> (a 128) (b 128)')
                 | slice(:@input.shape[0], :@input.shape[1]);
               cast(float32) | mul(@scale)"""
    wanted = x * scales.repeat(128, 0).repeat(128, 1)[:200, :300]
    same(client.apply(x, chain, {"s": scales}), wanted)


def test_a_value_that_nothing_uses_costs_nothing(client):
    x = np.zeros((50, 60), np.float32)
    plain = client.describe(x, "permute()")
    padded = client.describe(x, "a = softmax(); b = @a | reduce(var); permute()")
    assert (padded.passes, padded.work) == (plain.passes, plain.work)
