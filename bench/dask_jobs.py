"""reaxis.dask beside plain Dask, on one cluster of two worker processes."""

from __future__ import annotations

import argparse
import contextlib
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import dask.array
import distributed
import numpy as np
import zarr

import reaxis
import reaxis.dask
from bench.timing import duration, medians_in_turn, print_table, size
from harness import Server


def jobs(folder: str, client: reaxis.Client | None, blocks: int) -> Iterator[tuple[str, Any, Any]]:
    """Each job's name, and its result by plain Dask and by reaxis."""

    def stored(name: str, dtype: str, block: tuple[int, ...]) -> Any:
        values = np.random.default_rng(0).integers(0, 256, block, np.uint8).astype(dtype)
        shape = (blocks * block[0], *block[1:])
        array = zarr.create_array(
            f"{folder}/{name}", shape=shape, chunks=block, dtype=dtype, compressors=None
        )
        for start in range(0, shape[0], block[0]):
            array[start : start + block[0]] = values
        return dask.array.from_zarr(array)

    x = stored("samples", "int16", (1 << 19, 64))
    yield "transpose int16 [N,64]", x.T, reaxis.dask.permute(x, client=client)
    x = stored("frames", "float32", (16, 1024, 1024))
    yield "sum of each frame", x.sum((1, 2)), reaxis.dask.reduce(x, "sum", [1, 2], client=client)
    yield "argmax over frames", x.argmax(0), reaxis.dask.reduce(x, "argmax", [0], client=client)
    x = stored("images", "uint8", (20, 1024, 1024, 3))
    accurate = x.var((1, 2), dtype=np.float64)
    yield (
        "variance of each image's channels",
        accurate,
        reaxis.dask.reduce(x, "var", [1, 2], client=client),
    )


def writing(result: Any, path: str) -> Callable[[], None]:
    def write() -> None:
        options = {"shape": result.shape, "chunks": result.chunksize, "dtype": result.dtype}
        target = zarr.create_array(path, **options, compressors=None, overwrite=True)
        dask.array.store(result, target, lock=False)

    return write


def rows(
    folder: str, client: reaxis.Client | None, blocks: int, rounds: int
) -> Iterator[list[str]]:
    for name, plain, ours in jobs(folder, client, blocks):
        ways = {"plain": writing(plain, f"{folder}/plain"), "ours": writing(ours, f"{folder}/ours")}
        times = medians_in_turn(ways, rounds)
        corner = (slice(100),) * plain.ndim
        np.testing.assert_allclose(
            *(zarr.open_array(f"{folder}/{way}")[corner] for way in ways), 1e-5
        )
        yield [name, *map(duration, times.values()), f"{times['plain'] / times['ours']:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=8, help="of about 64 MiB, in each array")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--server", action="store_true", help="in place of each worker's core")
    options = parser.parse_args()
    workers = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        Server() if options.server else contextlib.nullcontext() as server,
        distributed.LocalCluster(host="127.0.0.1", **workers) as cluster,
        distributed.Client(cluster),
    ):
        print_table(
            [
                f"Zarr to Zarr, {size(options.blocks << 26)}",
                "Plain Dask",
                "reaxis.dask",
                "Speed-up",
            ],
            rows(folder, server and reaxis.Client(server.address), options.blocks, options.rounds),
        )


if __name__ == "__main__":
    main()
