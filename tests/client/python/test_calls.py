"""The calls of the Python client and their options."""

import asyncio
import pickle
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reaxis
from client.python.arrays import LARGE, Sliced, numbers
from harness import run_cli
from harness.arrays import assert_same

pytestmark = pytest.mark.both_pythons


def test_permute(client):
    x = numbers((2, 3, 4))
    assert_same(client.permute(x, (2, 0, 1)), x.transpose(2, 0, 1))
    assert_same(client.permute(x, np.array([-1, 0, 1]), inverse=True), x.transpose(1, 2, 0))
    assert_same(client.permute(x), x.T)


def test_rearrange(client):
    x = numbers((6, 4))
    result = client.rearrange(x, "(x pattern) c -> c\n pattern x", x=np.int64(2))
    assert_same(result, x.reshape(2, 3, 4).T)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, 2.5),
        ({"axes": []}, [[1, 2], [3, 4]]),
        ({"axes": 0}, [2, 3]),
        ({"axes": (-1,), "keepdims": True}, [[1.5], [3.5]]),
        ({"axes": "r (c n) -> r c", "n": 2}, [[1.5], [3.5]]),
        ({"axes": [0], "mask": [False, True]}, [3, 4]),
    ],
)
def test_mean(client, options, wanted):
    x = np.float32([[1, 2], [3, 4]])
    assert_same(client.reduce(x, "mean", **options), np.array(wanted, np.float32))


def test_other_options_of_reduce(client):
    result = client.reduce([1, np.nan, 5], "var", ddof=1, skip_nan=True, dtype=np.int16)
    assert_same(result, np.array(8, np.int16))
    with pytest.raises(TypeError, match=r"'axs'.*axes"):
        client.reduce([1], "sum", axs=0)


def test_several_results_are_a_dict(client):
    x = numbers((2, *LARGE))
    best = np.empty(LARGE, np.float32)
    results = client.reduce(x, ["max", "argmax"], axes=[0], out={"max": best})
    assert list(results) == ["max", "argmax"]
    assert results["max"] is best
    assert_same(best, x.max(0))
    assert_same(results["argmax"], x.argmax(0))


def test_streamed_inputs_beside_empty_ones_and_axes(client):
    x, y = numbers(LARGE), numbers(LARGE, seed=1)
    inputs = {"none": x[:0], "p": [1, 0], "y": y}
    result = client.apply(x, "concat(@none, @y, axis=0) | permute(@p)", inputs=inputs)
    assert_same(result, np.concatenate([x, y]).T)


@pytest.mark.parametrize("shape", [(2, 3), (4000, 4000)])
def test_a_bad_request_is_a_value_error_with_the_servers_text(client, shape):
    with pytest.raises(ValueError, match=r"^step 1 \(permute\).*axis 3 is out of range") as caught:
        client.permute(np.zeros(shape, np.float32), (3, 0))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.code) == (reaxis.InvalidArgumentError, "INVALID_ARGUMENT")
    assert copy.request_id or isinstance(client, reaxis.Engine)


def test_misplaced_arguments_are_named(client):
    with pytest.raises(TypeError, match="chain follows the array"):
        client.apply("permute()", np.ones(3))
    with pytest.raises(TypeError, match="inputs is a dict"):
        client.apply(np.ones(3), "concat(@b)", np.ones(3))


def test_near_misses(client):
    assert client.apply([1], "concat(@b)", {"@b": [2]}).tolist() == [1, 2]
    with pytest.raises(TypeError, match="op is a name"):
        client.reduce([1], np.mean)
    with pytest.raises(TypeError, match="open_memmap"):
        client.permute([1], out="result.npy")


def test_describe_reads_one_element(client):
    x = Sliced(numbers((5, 7)))
    description = client.describe(x, "permute(@p) | reduce([max,argmax], axes=[1])", {"p": [1, 0]})
    assert description.outputs == {
        "max": reaxis.TensorSpec(np.float32, [7]),
        "argmax": reaxis.TensorSpec("int64", [7]),
    }
    assert "reduce" in str(description)
    assert [x.array[index].size for index in x.slices] == [1]
    large = client.describe(reaxis.TensorSpec("bfloat16", (2**15, 2**16)), "permute()")
    assert large.outputs["result"].nbytes == 2**32
    with pytest.raises(reaxis.InvalidArgumentError, match="permute"):
        client.describe(x, "permut()")


def test_server_info(client):
    info = client.server_info()
    assert info.version in re.findall(r"[\d.]+", run_cli("--version").stdout)
    assert info.limits["max_inputs"] == 1024


def test_progress_counts_both_directions(client):
    x, seen = numbers(LARGE), []
    client.permute(x, progress=lambda done, total: seen.append((done, total)))
    assert len(seen) > (0 if isinstance(client, reaxis.Engine) else 4)
    assert seen == sorted(seen)
    assert seen[-1] == (2 * x.nbytes, 2 * x.nbytes)


@pytest.mark.conda
def test_progress_bar(client, capsys):
    client.permute(numbers(LARGE), progress=True)
    assert "100%" in capsys.readouterr().err


def test_one_client_serves_many_threads(client):
    def check(seed):
        x = numbers(LARGE if seed % 8 == 0 else (seed, 7), seed=seed)
        assert_same(client.permute(x), x.T)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(check, range(64)))


def test_a_pickled_client_outlives_the_original_and_its_copies(connect):
    with connect() as original:
        original.server_info()
        pickled = pickle.dumps(original)
    with pytest.raises(RuntimeError, match="closed"):
        original.server_info()
    pickle.loads(pickled).close()
    assert pickle.loads(pickled).reduce([1, 2], "sum") == 3


def test_the_default_address_comes_from_the_environment(server, monkeypatch):
    with reaxis.Client() as client:
        monkeypatch.setenv("REAXIS_SERVER", server.address)
        assert client.reduce([1, 2], "sum") == 3


def test_async_calls(server):
    arrays = [numbers(LARGE), *(numbers((n, 3)) for n in range(20))]

    async def main():
        async with reaxis.AsyncClient(server.address) as client:
            results = await asyncio.gather(*(client.permute(x) for x in arrays))
            for x, result in zip(arrays, results, strict=True):
                assert_same(result, x.T)
            assert (await client.describe(arrays[0], "reshape(-1)")).passes == 0
            with pytest.raises(ValueError, match="out of range"):
                await client.reduce(arrays[0], "sum", axes=[2])

    asyncio.run(main())


def test_a_cancelled_task_stops_reading_its_input(server):
    reading = threading.Event()
    x = Sliced(numbers(LARGE), on_slice=lambda _: (reading.set(), time.sleep(0.05)))

    async def main():
        async with reaxis.AsyncClient(server.address, max_slab_bytes=4096) as client:
            task = asyncio.create_task(client.permute(x))
            while not reading.is_set():
                await asyncio.sleep(0.01)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            read = len(x.slices)
            assert await client.reduce([1, 2], "sum") == 3
            await asyncio.sleep(0.2)
            assert len(x.slices) == read < LARGE[0]

    asyncio.run(main())


def test_reduce_takes_the_pattern_first_too_as_einops_does(client):
    assert client.reduce([[1, 2], [3, 4]], "a b -> a", "sum").tolist() == [3, 7]
