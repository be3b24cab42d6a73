"""Zarr stores to and from zarr-python, xarray, TensorStore and zarrs."""

import io
import json

import numpy as np
import pytest

from client.cli.files import NUMPY_DTYPES, random_array
from harness import ROOT, run

pytestmark = [pytest.mark.conda, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def load(cli):
    return lambda *words: np.load(io.BytesIO(cli("convert", *words, "-o", "-").output))


def assert_same_bits(actual, wanted):
    wanted = np.asarray(wanted)
    wanted = wanted.astype(wanted.dtype.newbyteorder("<"))
    assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
    assert actual.tobytes() == wanted.tobytes()


def draw_grid(random):
    rank = random.choice([0, 1, 2, 2, 3, 3, 4])
    shape = [
        int(random.integers(random.random() > 0.03, 300 ** (1 / rank) + 3)) for _ in range(rank)
    ]
    chunks = [int(random.integers(extent // 5 + 1, extent + 3)) for extent in shape]
    return shape, chunks, [extent * int(random.integers(1, 4)) for extent in chunks]


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def draw_version_3(random, rank, shards):
    from zarr import codecs

    blosc = codecs.BloscCodec(
        cname=pick(random, "lz4", "zstd", "zlib", "blosclz"),
        shuffle=pick(random, "shuffle", "bitshuffle", "noshuffle"),
    )
    zstd, gzip, crc = codecs.ZstdCodec(checksum=True), codecs.GzipCodec(), codecs.Crc32cCodec()
    order = [int(axis) for axis in random.permutation(rank)]
    return {
        "compressors": pick(random, [], [zstd], [gzip], [blosc], [crc], [crc, gzip, zstd, crc]),
        "filters": pick(random, [], [codecs.TransposeCodec(order=order)]),
        "serializer": codecs.BytesCodec(endian=pick(random, "little", "big")),
        "chunk_key_encoding": {
            "name": pick(random, "default", "v2"),
            "separator": pick(random, *"./"),
        },
        "shards": pick(
            random, None, {"shape": shards, "index_location": pick(random, "start", "end")}
        )
        if rank
        else None,
    }


def draw_version_2(random, size):
    import numcodecs as codecs

    return {
        "zarr_format": 2,
        "order": pick(random, *"CF"),
        "compressors": pick(
            random, None, codecs.Zstd(), codecs.GZip(), codecs.Zlib(), codecs.Blosc()
        ),
        "filters": pick(random, None, [codecs.Shuffle(size)], [codecs.Fletcher32()]),
        "chunk_key_encoding": {"name": "v2", "separator": pick(random, *"./")},
    }


def draw_options(random, chunks, shards):
    options = ["--compressor", pick(random, "none", "zstd", "zstd:9", "gzip", "gzip:1", "blosc")]
    if chunks:
        options += ["--chunks", ",".join(map(str, chunks))]
    layout = pick(random, [], ["--zarr-format", "2"], ["--shards", ",".join(map(str, shards))])
    return options + (layout if chunks or "--shards" not in layout else [])


@pytest.mark.parametrize("seed", range(40))
def test_random_stores_go_both_ways(cli, load, tmp_path, seed):
    import zarr

    random = np.random.default_rng(seed)
    shape, chunks, shards = draw_grid(random)
    dtype = np.dtype(pick(random, *NUMPY_DTYPES))
    settings = draw_version_3(random, len(shape), shards)
    if seed % 3 == 0:
        dtype = dtype.newbyteorder(pick(random, *"<>"))
        settings = draw_version_2(random, dtype.itemsize)
    theirs = zarr.create_array(
        tmp_path / "in.zarr", shape=shape, chunks=chunks, dtype=dtype, fill_value=1, **settings
    )
    # Some chunks stay absent.
    written = tuple(slice(extent // 3 * (seed % 2), None) for extent in shape)
    if all(shape):
        theirs[written] = random_array(shape, dtype, seed)[written]
    wanted = np.asarray(theirs[...], dtype)
    assert_same_bits(load("in.zarr"), wanted)

    axes = random.permutation(len(shape))
    chunks = [int(random.integers(1, shape[axis] + 2)) for axis in axes]
    options = draw_options(random, chunks, [2 * extent for extent in chunks])
    options += ["--memory-limit", pick(random, "1MiB", "2MiB", "1GiB")]
    cli("permute", "in.zarr", "--axes", ",".join(map(str, axes)), "-o", "out.zarr", *options)
    ours = zarr.open_array(tmp_path / "out.zarr")
    assert list(ours.chunks) == chunks
    assert_same_bits(np.asarray(ours[...]), wanted.transpose(axes))


# Each store of ours is read and compared, and then written anew with the given metadata.
IN_TENSORSTORE = """
import json, sys, numpy as np, tensorstore
for number, (driver, metadata) in enumerate(json.load(sys.stdin)):
    def place(name): return {"driver": "file", "path": f"{name}{number}.zarr"}
    data = tensorstore.open({"driver": driver, "kvstore": place("ours")}).result().read().result()
    assert data.tobytes() == open(f"{number}.raw", "rb").read(), number
    spec = {"driver": "zarr3", "kvstore": place("theirs"), "metadata": metadata}
    store = tensorstore.open(spec, create=True, dtype=data.dtype, shape=data.shape).result()
    store.write(data).result()
"""


def test_tensorstore_reads_ours_and_we_read_its(cli, tmp_path):
    cases = []
    for number, dtype in enumerate([*(np.dtype(code).name for code in NUMPY_DTYPES), "bfloat16"]):
        random = np.random.default_rng(number)
        np.save(tmp_path / "in.npy", random.integers(0, 100, (13, 9, 6)))
        options = draw_options(random, [4, 3, 5], [8, 9, 5])
        cli("apply", "in.npy", f"cast({dtype})", "-o", f"{number}.raw")
        cli("apply", "in.npy", f"cast({dtype})", "-o", f"ours{number}.zarr", *options)
        inner = {
            "chunk_shape": [1, 2, 4],
            "codecs": ["bytes", pick(random, "zstd", "gzip", "blosc")],
        }
        metadata = {
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [8, 6, 4]}},
            "codecs": [
                {"name": "transpose", "configuration": {"order": [2, 1, 0]}},
                {"name": "sharding_indexed", "configuration": inner},
            ],
        }
        cases.append(["zarr" if "--zarr-format" in options else "zarr3", metadata])
    script = 'source "$0"; use_conda tensorstore; exec python -c "$1"'
    command = ["bash", "-ec", script, ROOT / "tools/environment.sh", IN_TENSORSTORE]
    run(command, stdin=json.dumps(cases).encode(), cwd=tmp_path, timeout=900)
    for number in range(len(cases)):
        read = cli("convert", f"theirs{number}.zarr", "--to", "raw", "-o", "-").output
        assert read == (tmp_path / f"{number}.raw").read_bytes()


@pytest.mark.parametrize(("before", "after"), [(2, 2), (2, 3), (3, 2), (3, 3)])
def test_xarray_opens_a_rechunked_group(cli, tmp_path, before, after):
    import xarray

    random = np.random.default_rng(0)
    values = np.where(random.random((20, 6, 8)) < 0.1, np.nan, random.normal(280, 5, (20, 6, 8)))
    axes = ("time", "lat", "lon")
    dataset = xarray.Dataset(
        {
            "heat": (axes, values.astype("f4"), {"units": "K", "levels": [1, 2.5]}),
            "packed": (axes, values),
            "land": (axes[1:], random.integers(0, 2, (6, 8))),
            "height": ((), 2.0),
        },
        {
            "time": np.arange("2020-01-01", "2020-01-21", dtype="M8[D]").astype("M8[ns]"),
            "lat": np.linspace(-50, 50, 6),
            **({"lon": list("abcdefgh")} if before == after else {}),
        },
        {"title": "Ünïcode", "nested": {"a": None}},
    )
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -999}
    dataset.to_zarr(tmp_path / "in.zarr", zarr_format=before, encoding={"packed": packing})
    cli("convert", "in.zarr", "-o", "out.zarr", "--chunks", "20,2,2", "--zarr-format", after)
    for consolidated in (True, False):
        ours = xarray.open_zarr(tmp_path / "out.zarr", chunks=None, consolidated=consolidated)
        xarray.testing.assert_identical(ours, xarray.open_zarr(tmp_path / "in.zarr", chunks=None))
        assert ours["heat"].encoding["chunks"] == (20, 2, 2)


def test_stores_that_zarrs_wrote(cli, load, outside_data):
    import zarr

    root = outside_data / "files/zarrs"
    documents = [*root.rglob(".zarray"), *root.rglob("zarr.json")]
    arrays = {each.parent for each in documents if "shape" in json.loads(each.read_text())}
    assert len(arrays) >= 20
    for path in sorted(arrays):
        if codec := next((name for name in ("bz2", "zfpy", "pcodec") if name in path.name), None):
            assert codec in cli("convert", path, expect=2).stderr
        else:
            assert_same_bits(load(path), zarr.open_array(path, mode="r")[...])
    listing = json.loads(cli("info", root / "hierarchy.zarr", "--json").stdout)
    assert [tensor["name"] for tensor in listing["tensors"]] == ["a/baz", "a/foo"]


@pytest.mark.slow
def test_the_benchmark_of_a_fold_runs(tmp_path):
    from bench import formats

    rows = list(formats.rows(formats.CASES["zarr-fold"], 1e-4, tmp_path, rounds=1))
    assert [row[4] for row in rows] == list(formats.ZARR_FOLD.peers)
