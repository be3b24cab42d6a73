"""reaxis.dask, on Dask's local scheduler and on a cluster of processes."""

import os

import numpy as np
import pytest

import reaxis
from client.python.arrays import numbers
from harness import environment, run_examples, wait_until
from harness.arrays import assert_same

pytestmark = pytest.mark.conda


@pytest.fixture(scope="module")
def dask():
    import dask.array

    import reaxis.dask  # noqa: F401

    return dask


@pytest.fixture(params=["gathered", "streamed"])
def either_way(request, dask):
    """Runs a test with groups that Dask gathers, and with groups too large for that."""
    with dask.config.set({"array.chunk-size": "128MiB" if request.param == "gathered" else "64B"}):
        yield


@pytest.fixture(scope="module")
def cluster():
    import distributed

    env = {"PYTHONPATH": environment()["PYTHONPATH"]}
    options = {"n_workers": 3, "threads_per_worker": 1, "dashboard_address": None, "env": env}
    with distributed.LocalCluster(host="127.0.0.1", **options) as local:
        yield local


def assert_blocks(result, wanted):
    """Checks what a Dask array says of itself too, block by block."""
    assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
    blocks = result.to_delayed()
    for index in np.ndindex(*result.numblocks):
        shape = tuple(chunks[i] for chunks, i in zip(result.chunks, index, strict=True))
        assert blocks[index].compute().shape == shape
    assert_same(np.asarray(result.compute()), wanted)


@pytest.mark.parametrize("axes", [(2, 0, 1), (-1, 1, 0), None])
def test_permute(dask, client, axes):
    x = numbers((5, 6, 7))
    result = reaxis.dask.permute(dask.array.from_array(x, (2, 3, 4)), axes, client=client)
    assert_blocks(result, x.transpose(axes))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axes", [None, [], [0], [-1], [0, 2]])
def test_reduce_gives_the_bits_of_one_call(dask, client, either_way, axes, keepdims):
    x = np.random.default_rng(0).normal(size=(5, 6, 7))
    blocks = dask.array.from_array(x, (2, 3, 4))
    result = reaxis.dask.reduce(blocks, "var", axes, keepdims=keepdims, client=client)
    assert_blocks(result, client.reduce(x, "var", axes, keepdims=keepdims))


def test_reduce_with_several_ops_and_a_mask(dask, client, either_way):
    x, mask = numbers((6, 9, 4)), numbers((6, 9), seed=1) > 30
    blocks = dask.array.from_array(x, (4, 2, 3))
    results = reaxis.dask.reduce(blocks, ["max", "argmax"], [1], mask=mask, client=client)
    kept = np.where(mask[..., None], x, -1)
    assert_blocks(results["max"], kept.max(1))
    assert_blocks(results["argmax"], kept.argmax(1))


@pytest.mark.parametrize(
    ("chain", "chunks", "numpy"),
    [
        ("cast(int16)", (3, 4, 3), lambda x: x.astype(np.int16)),
        ("permute(2,0,1)", (4, 4, 4), lambda x: x.transpose(2, 0, 1)),
        ("permute(@p)", (4, 4, 3), lambda x: x.transpose(1, 0, 2)),
        ("reduce(max, axes=[0])", (8, 3, 4), lambda x: x.max(0)),
        ("reduce(max, 'a (b 2) c -> a b c')", (3, 6, 8), lambda x: x.reshape(8, 4, 2, 8).max(2)),
        ("reduce(max, axes=[0], keepdims=true)", (4, 4, 8), lambda x: x.reshape(2, 4, 8, 8).max(1)),
        ("compare(dot, @w, axes=[2])", (3, 8, 8), lambda x: x @ np.arange(8, dtype=np.float32)),
    ],
)
def test_apply(dask, client, chain, chunks, numpy):
    x = numbers((8, 8, 8))
    inputs = {"p": [1, 0, 2], "w": dask.array.arange(8, dtype=np.float32, chunks=3)}
    inputs = {name: value for name, value in inputs.items() if f"@{name}" in chain}
    result = reaxis.dask.apply(dask.array.from_array(x, chunks), chain, inputs, client=client)
    assert_blocks(result, numpy(x))


def test_mistakes_show_before_anything_runs(dask, client):
    x = dask.array.ones((4, 4), chunks=2)
    with pytest.raises(ValueError, match="axis 2 is out of range"):
        reaxis.dask.reduce(x, "sum", [2], client=client)
    with pytest.raises(ValueError, match=r"rechunk\(\{0: -1\}\)"):
        reaxis.dask.apply(x, "reduce(sum, axes=[0])", client=client)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        reaxis.dask.permute(x[x > 0], client=client)


def test_an_array_may_outgrow_one_servers_limits(dask, client):
    x = dask.array.zeros((10**5, 10**6), chunks=(5000, 10**5), dtype=np.float32)
    assert reaxis.dask.permute(x, client=client).shape == x.shape[::-1]
    assert reaxis.dask.reduce(x, "var", [1], client=client).shape == (10**5,)


@pytest.mark.slow
def test_zarr_to_zarr_with_a_server_killed_midway(dask, cluster, start_server, tmp_path):
    import distributed
    import zarr

    servers = [start_server(), start_server()]
    pool = reaxis.Client([server.address for server in servers])
    x = numbers((48, 600, 600))
    dask.array.from_array(x, (2, 300, 600)).to_zarr(tmp_path / "in.zarr")
    source = dask.array.from_zarr(tmp_path / "in.zarr")
    with distributed.Client(cluster) as scheduler:
        moved = reaxis.dask.permute(source, (2, 0, 1), client=pool)
        with dask.config.set({"array.chunk-size": "4MiB"}):
            mean = reaxis.dask.reduce(source, "mean", [0], client=pool)
        jobs = scheduler.compute([moved.to_zarr(tmp_path / "out.zarr", compute=False), mean])
        wait_until(lambda: all(s.log.count("TransformStream") >= 3 for s in servers), "calls")
        servers[0].kill()
        calls_before = servers[1].log.count("TransformStream")
        _, mean = scheduler.gather(jobs)
    assert servers[1].log.count("TransformStream") > calls_before
    assert_same(zarr.open_array(tmp_path / "out.zarr")[:], x.transpose(2, 0, 1))
    assert_same(mean, x.mean(0, dtype=np.float64).astype(np.float32))


@pytest.mark.slow
def test_a_server_beside_each_worker_reduces_a_persisted_array(dask, cluster, server, either_way):
    import distributed

    x = numbers((12, 10), np.int32)
    with distributed.Client(cluster) as scheduler:
        scheduler.run(lambda address: os.environ.update(REAXIS_SERVER=address), server.address)
        persisted = (dask.array.from_array(x, (4, 5)) + 1).persist()
        assert_same(reaxis.dask.reduce(persisted, "sum", [0]).compute(), (x + 1).sum(0))


def test_the_manual(dask, server, tmp_path):
    x = numbers((6, 8, 10))
    dask.array.from_array(x, (2, 4, 5)).to_zarr(tmp_path / "movie.zarr")
    replace = {"node1:50051": server.address, "node2:50051": server.address}
    names = run_examples("docs/dask.md", tmp_path, replace=replace)
    assert_same(dask.array.from_zarr(tmp_path / "traces.zarr").compute(), x.transpose(1, 2, 0))
    assert_same(names["noise"], x.std(0, dtype=np.float64).astype(np.float32))
    assert_same(names["small"].compute(), (x * 0.5).astype(np.float16))
