"""reaxis.dask, on Dask's local scheduler and on a cluster of processes."""

import os
import signal
import warnings

import numpy as np
import pytest

import reaxis
from client.python.arrays import numbers
from harness import SANITIZED, environment, run_examples, wait_until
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
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        result = reaxis.dask.apply(dask.array.from_array(x, chunks), chain, inputs, client=client)
    assert_blocks(result, numpy(x))
    doubted = any("step 1 (reduce)" in str(each.message) for each in warned)
    assert doubted == ("keepdims" in chain and not SANITIZED)


SPLITTABLE = [
    ("map((x - @row) / (@same + 1))", (3, 4, 5)),
    ("map(x * @frames[:, None, None])", (1, 6, 4)),
    ("softmax(axis=1) | cumsum(axis=1)", (1, 12, 3)),
    ("map(x - median(x, axis=0, keepdims=true)) | permute(2,0,1)", (8, 5, 1)),
    ("best, ids = topk(2); top = @best | reduce(max, axes=[2]) | permute(); @top, @ids", (3, 5, 6)),
    ("ids = argsort(axis=0); @same | take_along_axis(@ids, axis=0)", (8, 4, 4)),
    ("ids = cast(int8) | map(x % 6); @row | take(@ids)", (3, 5, 4)),
    ("reduce(mean, axes=[0], by=@labels, groups=3)", (8, 5, 4)),
    ("reshape(-1, x.shape[2]) | pad([[1,2]], axes=[1], mode=reflect)", (3, 12, 6)),
    ("rearrange('a (b k) c -> k b a c', k=2) | sort(axis=0)", (8, 4, 6)),
    ("resize([5,9], axes=[1,2]) | pad(to=[8,10], axes=[1,2])", (3, 12, 6)),
    ("rearrange('a b c -> (a b) c') | sub(@row) | rearrange('(a b) c -> a b c', a=8)", (8, 5, 6)),
    ("compare(dot, @row, axes=[2]) | clip(0, 500)", (3, 5, 6)),
]


def program_inputs(chain):
    inputs = {
        "row": numbers((6,), seed=1),
        "same": numbers((8, 12, 6), seed=2),
        "frames": numbers((8,), seed=3),
        "labels": np.arange(8) % 3,
    }
    return {name: value for name, value in inputs.items() if f"@{name}" in chain}


@pytest.mark.parametrize(("chain", "chunks"), SPLITTABLE)
def test_a_program_gives_the_result_of_the_whole_array(dask, core, client, chain, chunks):
    x, inputs = numbers((8, 12, 6)), program_inputs(chain)
    results = reaxis.dask.apply(dask.array.from_array(x, chunks), chain, inputs, client=client)
    wanted = client.apply(x, chain, inputs)
    if not isinstance(wanted, dict):
        results, wanted = {"": results}, {"": wanted}
    assert list(results) == list(wanted)
    for name, result in results.items():
        assert_blocks(result, wanted[name])


@pytest.mark.parametrize(
    ("chain", "reason"),
    [
        ("abs() | softmax(axis=0)", r"step 2 \(softmax\): it works across"),
        ("m = reduce(mean); map(x - @m)", r"statement 1, step 1 \(reduce\): it works across"),
        ("permute(2,1,0) | sort()", r"step 2 \(sort\)"),
        ("cumsum(axis=0)", "cumsum"),
        ("pad([[1,1]], axes=[0])", "pad"),
        ("abs() | slice(::-1)", "slice"),
        ("take([1,0], axis=0)", "take"),
        ("abs() | map(x / x.shape[0])", r"step 2 \(map\): it depends on the extent"),
        ("abs() | slice(:, :x.shape[0])", "depends on the extent"),
        ("resize([4,4])", "resize"),
        ("reshape(4,-1) | softmax() | reshape(-1,12,6)", r"step 1 \(reshape\): it depends"),
        ("abs() | permute(1,0,2) | reshape(-1)", "side by side"),
    ],
)
def test_what_cannot_be_split_is_named(dask, core, chain, reason):
    x = dask.array.ones((8, 12, 6), chunks=(4, 12, 6))
    with pytest.raises(reaxis.InvalidArgumentError, match=rf"{reason}.*rechunk\(\{{0: -1\}}\)"):
        reaxis.dask.apply(x, chain)


def test_an_operand_that_is_stretched_by_the_extent_is_not_taken_for_the_same(dask, core):
    chain = "both = @pair | repeat('a -> (a n)', n=@input.shape[0] // 2); add(@both)"
    with pytest.raises(reaxis.InvalidArgumentError, match="cannot be split"):
        reaxis.dask.apply(dask.array.ones(8, chunks=4), chain, {"pair": [1, 2]})


def test_per_block(dask, client):
    x = numbers((8, 3))
    blocks = dask.array.from_array(x, (4, 3))
    result = reaxis.dask.apply(blocks, "sort(axis=0)", client=client, per_block=True)
    assert_blocks(result, np.sort(x.reshape(2, 4, 3), 1).reshape(8, 3))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize(
    ("ops", "axes"),
    [(["argmax"], [0]), (["min", "argmax", "argmin"], [1]), (["max"], None), (["argmin"], [0, 1])],
)
def test_extremes_merge_to_the_bits_of_one_call(dask, client, ops, axes, keepdims):
    choices = np.float32([0, -0.0, 0, -0.0, 1, -1, np.nan])
    x = np.random.default_rng(0).choice(choices, (11, 9, 30), p=[0.22] * 4 + [0.05, 0.05, 0.02])
    x = x if axes else np.nan_to_num(x)
    blocks = dask.array.from_array(x, (2, 4, 20))
    results = reaxis.dask.reduce(blocks, ops, axes, keepdims=keepdims, client=client)
    for op in ops:
        wanted = client.reduce(x, op, axes, keepdims=keepdims)
        assert_blocks(results[op] if len(ops) > 1 else results, wanted)


def test_a_list_of_quantiles(dask, client, either_way):
    x = numbers((6, 9))
    blocks = dask.array.from_array(x, (4, 2))
    result = reaxis.dask.reduce(blocks, "quantile", [0], q=[0.1, 0.9], client=client)
    assert_blocks(result, client.reduce(x, "quantile", [0], q=[0.1, 0.9]))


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
def test_the_core_in_each_worker_with_one_killed_midway(dask, core, cluster, tmp_path):
    import distributed
    import zarr

    x = numbers((48, 100, 150))
    marker = tmp_path / "killed"

    def dies_once(block, block_id):
        if block_id[0] == 12 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    source = dask.array.from_array(x, (2, 100, 150)).map_blocks(dies_once, meta=x[:0, :0, :0])
    chain = "m = reduce(max, axes=[2], keepdims=true); map(x - @m) | permute(2,0,1)"
    with distributed.Client(cluster) as scheduler:
        scheduler.wait_for_workers(3)
        before = set(scheduler.run(os.getpid).values())
        moved = reaxis.dask.apply(source, chain).to_zarr(tmp_path / "out.zarr", compute=False)
        with dask.config.set({"array.chunk-size": "1MiB"}):
            mean = reaxis.dask.reduce(source, "mean", [0])
        _, mean, best = dask.compute(moved, mean, reaxis.dask.reduce(source, "argmax", [0]))
        scheduler.wait_for_workers(3)
        assert len(before - set(scheduler.run(os.getpid).values())) == 1
    wanted = (x - x.max(2, keepdims=True)).transpose(2, 0, 1)
    assert_same(zarr.open_array(tmp_path / "out.zarr")[:], wanted)
    assert_same(mean, x.mean(0, dtype=np.float64).astype(np.float32))
    assert_same(best, x.argmax(0))


@pytest.mark.slow
def test_a_server_beside_each_worker_reduces_a_persisted_array(dask, cluster, server, either_way):
    import distributed

    x = numbers((12, 10), np.int32)
    with distributed.Client(cluster) as scheduler:
        scheduler.run(lambda address: os.environ.update(REAXIS_SERVER=address), server.address)
        persisted = (dask.array.from_array(x, (4, 5)) + 1).persist()
        calls = server.log.count("Describe")
        assert_same(reaxis.dask.reduce(persisted, "sum", [0]).compute(), (x + 1).sum(0))
        scheduler.run(lambda: os.environ.pop("REAXIS_SERVER"))
    wait_until(lambda: server.log.count("Describe") > calls, "the server's log")


def test_the_manual(dask, core, server, tmp_path):
    x = numbers((6, 8, 10))
    dask.array.from_array(x, (2, 4, 5)).to_zarr(tmp_path / "movie.zarr")
    replace = {"node1:50051": server.address, "node2:50051": server.address}
    names = run_examples("docs/dask.md", tmp_path, replace=replace)
    assert_same(dask.array.from_zarr(tmp_path / "traces.zarr").compute(), x.transpose(1, 2, 0))
    assert_same(names["noise"], x.std(0, dtype=np.float64).astype(np.float32))
    assert_same(names["small"].compute(), (x * 0.5).astype(np.float16))
