"""Whole jobs, each one command, beside the NumPy that they replace."""

import numpy as np
import pytest

rng = np.random.default_rng(15)


@pytest.fixture
def job(anywhere, tmp_path):
    """Runs a program on npy files, locally within 1 MiB, and gives its outputs by name."""

    def run(program, x, **others):
        for name, array in {"x": x, **others}.items():
            np.save(tmp_path / f"{name}.npy", array)
        inputs = [word for name in others for word in ("--with", f"{name}={name}.npy")]
        limit = [] if "env" in anywhere.keywords else ["--memory-limit", "1MiB"]
        anywhere("apply", "x.npy", program, *inputs, *limit, "-o", "out.npz")
        with np.load(tmp_path / "out.npz") as out:
            return dict(out) if len(out) > 1 else out[out.files[0]]

    return run


def best(scores, k):
    return np.argsort(-scores, kind="stable")[:, :k]


def test_logits_to_five_labels(job):
    logits = rng.normal(0, 4, (24, 32000)).astype(np.float32)
    weights = np.exp(logits.astype(np.float64))
    chances = weights / weights.sum(1, keepdims=True)
    out = job("softmax() | topk(5)", logits)
    np.testing.assert_array_equal(out["indices"], best(chances, 5))
    np.testing.assert_allclose(out["values"], -np.sort(-chances)[:, :5], rtol=2e-6)


def test_tokens_to_binary_embeddings(job):
    tokens = rng.normal(size=(16, 64, 384)).astype(np.float32)
    mask = np.arange(64) < rng.integers(1, 65, (16, 1))
    program = "reduce(mean, axes=[1], mask=@m) | slice(:, :256) | map(x > 0) | packbits()"
    means = tokens.mean(1, np.float64, where=mask[..., None])
    np.testing.assert_array_equal(job(program, tokens, m=mask), np.packbits(means[:, :256] > 0, -1))


@pytest.mark.parametrize("queries", [1, 32])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_ten_nearest(job, queries, dtype):
    # Whole numbers, so that float32 sums are exact and ties are real.
    x, corpus = (rng.integers(-9, 10, (count, 256)).astype(dtype) for count in (queries, 5000))
    program = "compare(dot, @corpus, axes=[1], all_pairs=true, accumulate=float32) | topk(10)"
    scores = x.astype(np.float64) @ corpus.T
    out = job(program, x, corpus=corpus)
    np.testing.assert_array_equal(out["indices"], best(scores, 10))
    np.testing.assert_array_equal(out["values"], -np.sort(-scores)[:, :10])


def test_median_reference_and_channel_map(job):
    samples = rng.integers(-2000, 2000, (6000, 384), np.int16)
    channels = rng.permutation(384)[:380]
    program = """take(@channels, axis=1) | cast(float32) | sub(median(x, axis=1, keepdims=true))
        | cast(int16, round=nearest) | permute()"""
    picked = samples[:, channels].astype(np.float32)
    wanted = np.rint(picked - np.median(picked, 1, keepdims=True)).astype(np.int16).T
    np.testing.assert_array_equal(job(program, samples, channels=channels), wanted, strict=True)


def test_flat_field_and_contrast(job):
    frames = rng.integers(200, 4000, (20, 256, 256), np.uint16)
    dark, gain = rng.uniform([[[90]], [[0.8]]], [[[110]], [[1.2]]], (2, 256, 256)).astype("f4")
    program = """
        flat = cast(float32) | map((x - @dark) / @gain) | reduce(max, axes=[0]);
        range = @flat | reduce(quantile, q=[0.01, 0.998]);
        @flat | map(255 * (x - @range[0]) / (@range[1] - @range[0])) | cast(uint8, round=nearest)"""
    flat = ((frames.astype(np.float32) - dark) / gain).max(0)
    low, high = np.quantile(flat.astype(np.float64), [0.01, 0.998]).astype(np.float32)
    wanted = np.rint(255 * (flat - low) / (high - low)).clip(0, 255).astype(np.uint8)
    np.testing.assert_array_equal(job(program, frames, dark=dark, gain=gain), wanted, strict=True)


def test_monthly_anomaly(job):
    maps = rng.normal(280, 9, (730, 20, 40)).astype(np.float32)
    maps[rng.random(maps.shape) < 0.05] = np.nan
    month = np.arange(730) * 12 // 365 % 12
    program = """
        usual = reduce(mean, axes=[0], by=@month, groups=12, skip_nan=true) | take(@month, axis=0);
        sub(@usual)"""
    usual = np.float32([np.nanmean(maps[month == each], 0, np.float64) for each in range(12)])
    np.testing.assert_array_equal(job(program, maps, month=month), maps - usual[month], strict=True)
