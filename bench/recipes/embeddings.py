"""Jobs 6 and 7: making embeddings, and searching them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.recipes.job import Arrays, CallJob, assert_agree


def tokens_inputs(scale: float) -> dict[str, Any]:
    rng, count = np.random.default_rng(6), max(2, round(256 * scale))
    tokens = rng.standard_normal((count, 512, 384), np.float32)
    return {"tokens": tokens, "mask": np.arange(512) < rng.integers(16, 513, (count, 1))}


def binary_in_numpy(tokens: NDArray[Any], mask: NDArray[Any]) -> Arrays:
    weights = mask[..., None].astype(np.float32)
    means = (tokens * weights).sum(1) / weights.sum(1)
    return {"result": np.packbits(means[:, :256] > 0, axis=-1)}


def check_binary(results: Arrays, wanted: Arrays, tokens: NDArray[Any], mask: NDArray[Any]) -> None:
    """NumPy's float32 sums may give either sign to a mean that is all but zero."""
    means = tokens[..., :256].mean(1, np.float64, where=mask[..., None])
    sure = np.packbits(abs(means) > 1e-6, axis=-1)
    assert_agree({"bits": results["result"] & sure}, {"bits": wanted["result"] & sure})


BINARY = CallJob(
    number=6, inputs=tokens_inputs, peers={"NumPy": binary_in_numpy}, check=check_binary
)


def nearest_in_pytorch(queries: NDArray[Any], corpus: NDArray[Any]) -> Arrays:
    import torch

    wanted, vectors = torch.from_numpy(queries).float(), torch.from_numpy(corpus)
    if vectors.is_floating_point():
        scores = wanted @ vectors.T
    else:
        # Floats are exact for these sums, and faster than PyTorch's product of integers.
        scores = torch.cat([wanted @ part.float().T for part in vectors.split(4096)], 1)
    values, indices = scores.topk(10)
    return {"values": values.numpy(), "indices": indices.numpy()}


def check_nearest(
    results: Arrays, wanted: Arrays, queries: NDArray[Any], corpus: NDArray[Any]
) -> None:
    """Ties may come in either order, so this compares the scores of the vectors that were found."""
    found = np.einsum("qd,qkd->qk", queries.astype(np.float64), corpus[results["indices"]])
    for scores in (found, results["values"]):
        np.testing.assert_allclose(scores, wanted["values"], rtol=0, atol=1e-3)
    assert all(len(set(row)) == 10 for row in results["indices"].tolist())


def nearest(count: int, dtype: str) -> CallJob:
    def inputs(scale: float) -> dict[str, Any]:
        rng = np.random.default_rng(7)

        def vectors(rows: int) -> NDArray[Any]:
            if dtype == "int8":
                return rng.integers(-127, 128, (rows, 256), np.int8)
            return rng.standard_normal((rows, 256), np.float32)

        return {"queries": vectors(count), "corpus": vectors(max(100, round(200_000 * scale)))}

    return CallJob(
        number=7,
        inputs=inputs,
        resident=("corpus",),
        peers={"PyTorch": nearest_in_pytorch},
        check=check_nearest,
    )
