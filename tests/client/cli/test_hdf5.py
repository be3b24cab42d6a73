"""HDF5 files to and from h5py."""

import io
import json
import shutil
import zlib

import numpy as np
import pytest

from client.cli.files import NUMPY_DTYPES, random_array
from harness import BIN_DIR, SANITIZED, run

pytestmark = pytest.mark.conda

# Debian 12's libhdf5 reads no newer format.
V110 = ("v110", "v110")
X = np.arange(24 * 30, dtype="i4").reshape(24, 30)


@pytest.fixture
def h5py():
    import h5py

    return h5py


@pytest.fixture
def create(h5py, tmp_path):
    return lambda name="in.h5", **options: h5py.File(tmp_path / name, "w", **options)


@pytest.fixture
def opened(h5py, tmp_path):
    return lambda name="out.h5": h5py.File(tmp_path / name)


def load(cli, *words, **options):
    """All the tensors that `convert` gives."""
    return np.load(io.BytesIO(cli("convert", *words, "--to", "npz", "-o", "-", **options).output))


def assert_same_bits(actual, wanted, name=""):
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    wanted = wanted.astype(wanted.dtype.newbyteorder("<"))
    assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), name
    assert actual.tobytes() == wanted.tobytes(), name


def datasets_of(h5py, file):
    found = {}
    file.visititems(lambda name, each: found.update({name: each}))
    return {name: each for name, each in found.items() if isinstance(each, h5py.Dataset)}


def test_files_from_jhdf(cli, h5py, outside_data, tmp_path):
    paths = sorted((outside_data / "files/jhdf").glob("*.hdf5"))
    assert len(paths) > 30
    for path in paths:
        listed = json.loads(cli("info", path, "--json").stdout)["tensors"]
        errors = {each["name"]: each["error"] for each in listed if "error" in each}
        readable = [f"--tensor={each['name']}" for each in listed if "error" not in each]
        ours = load(cli, path, *readable, "--drop-others") if readable else {}
        # One file is marked as open for writing, which h5py overlooks only in memory.
        with h5py.File(io.BytesIO(path.read_bytes())) as file:
            assert datasets_of(h5py, file).keys() <= {each["name"] for each in listed}, path
            for name, values in ours.items():
                assert_same_bits(values, file[name][()], f"{path}#{name}")
            for name, error in errors.items():
                if not isinstance(file.get(name, getlink=True), h5py.HardLink):
                    assert "link" in error
                elif file[name].shape is None:
                    assert "null dataspace" in error or "strings" in error
                elif file[name].dtype.kind in "SOV":
                    assert "not plain numbers" in error
                else:
                    assert "'lzf'" in error or "'lz4'" in error, f"{path}#{name}"


def draw_shape_and_chunks(random):
    rank = int(random.integers(1, 5))
    shape = [int(random.integers(1, 3000 ** (1 / rank) + 3)) for _ in range(rank)]
    return shape, [int(random.integers(extent // 6 + 1, extent + 3)) for extent in shape]


def draw_dataset(random, file, name):
    shape, chunks = draw_shape_and_chunks(random)
    dtype = np.dtype(random.choice(NUMPY_DTYPES)).newbyteorder(random.choice(["<", ">"]))
    values = random_array(shape, dtype, int(random.integers(1 << 30)))
    if random.random() < 0.15:
        return file.create_dataset(name, data=values)
    dataset = file.create_dataset(
        name,
        shape,
        dtype,
        chunks=tuple(chunks),
        # The number of axes without a bound chooses the kind of index.
        maxshape=[
            None if chunk > extent or random.random() < 0.2 else extent
            for chunk, extent in zip(chunks, shape, strict=True)
        ],
        compression=random.choice([None, "gzip"]),
        shuffle=random.random() < 0.5,
        fletcher32=random.random() < 0.3,
        fillvalue=7 if dtype.kind in "iuf" and random.random() < 0.5 else None,
    )
    written = slice(int(random.integers(shape[0])) if random.random() < 0.4 else 0, None)
    dataset[written] = values[written]
    return dataset


@pytest.mark.parametrize("seed", range(3))
def test_random_datasets_go_both_ways(anywhere, create, opened, seed):
    random = np.random.default_rng(seed)
    with create(libver=["earliest", V110][seed % 2], userblock_size=seed // 2 * 1024) as file:
        wanted = {f"g{n % 3}/d{n}": None for n in range(24)}
        wanted = {name: draw_dataset(random, file, name)[()] for name in wanted}
    limit = ["--memory-limit", ["3MiB", "16MiB", "1GiB"][seed]]
    for name, values in load(anywhere, "in.h5", *limit).items():
        assert_same_bits(values, wanted[name], name)

    for compressor in ["none", f"gzip:{seed + 1}"]:
        chunks = [int(extent) for extent in random.integers(3, 20, random.integers(1, 4))]
        options = ["--chunks", ",".join(map(str, chunks)), "--compressor", compressor, *limit]
        anywhere("permute", "in.h5", *options, "-o", "out.h5")
        with opened() as file:
            for name, values in wanted.items():
                assert_same_bits(file[name][()], values.T, name)
                assert file[name].compression == (None if compressor == "none" else "gzip")
                if values.ndim == len(chunks):
                    assert file[name].chunks == tuple(np.minimum(chunks, values.T.shape))


def test_a_tensor_without_a_name_is_result(cli, opened, tmp_path):
    np.save(tmp_path / "x.npy", X)
    cli("convert", "x.npy", "-o", "out.h5")
    with opened() as file:
        assert list(file) == ["result"]
        assert file["result"].chunks is None
        assert_same_bits(file["result"], X)
    assert cli("convert", "x.npy", "--to", "hdf5").output == (tmp_path / "out.h5").read_bytes()


def test_pipes_scalars_and_empty_arrays(cli, h5py, tmp_path):
    tensors = {"x": X, "scalar": np.float32(2), "empty": np.zeros((0, 3), "u2")}
    np.savez(tmp_path / "in.npz", **tensors)
    piped = cli("convert", "in.npz", "--compressor", "gzip", "--to", "hdf5", "-o", "-").output
    with h5py.File(io.BytesIO(piped)) as file:
        ours = load(cli, "-", stdin=piped)
        for name, values in tensors.items():
            assert_same_bits(file[name][()], values)
            assert_same_bits(ours[name], values)


def test_results_of_one_run_may_have_chunks_or_none(anywhere, opened, tmp_path):
    np.save(tmp_path / "x.npy", X)
    chain = "a = permute(); b = reduce(max, axes=[0]); c = reduce(min); @a, @b, @c"
    anywhere("apply", "x.npy", chain, "--chunks", "7,5", "-o", "out.h5")
    with opened() as file:
        assert [file[name].chunks for name in "abc"] == [(7, 5), None, None]
        for name, values in zip("abc", [X.T, X.max(0), X.min()], strict=True):
            assert_same_bits(file[name][()], values)


def test_what_only_the_library_decodes(cli, h5py, create):
    with create() as file:
        file.create_dataset("scaled", data=X, chunks=(7, 8), scaleoffset=0)
        file.create_dataset("unwritten", (5, 2), "f4", fillvalue=1.5)
        narrow = h5py.h5t.STD_I16BE.copy()
        narrow.set_precision(12)
        h5py.h5d.create(file.id, b"twelve", narrow, h5py.h5s.create_simple(X.shape))
        file["twelve"][...] = X - 300
        wanted = {name: file[name][()] for name in file}
    for name, values in load(cli, "in.h5").items():
        assert_same_bits(values, wanted.pop(name), name)
    assert not wanted


def test_zstd_blosc_and_filters_that_a_chunk_skipped(cli, create):
    import numcodecs

    codecs = {"zstd": (32015, numcodecs.Zstd()), "blosc": (32001, numcodecs.Blosc())}
    with create() as file:
        for name, (number, codec) in codecs.items():
            dataset = file.create_dataset(
                name,
                X.shape,
                X.dtype,
                chunks=(12, 30),
                compression=number,
                allow_unknown_filter=True,
            )
            dataset.id.write_direct_chunk((0, 0), codec.encode(X[:12]))
            dataset.id.write_direct_chunk((12, 0), X[12:].tobytes(), filter_mask=1)
    ours = load(cli, "in.h5")
    for name in codecs:
        assert_same_bits(ours[name], X)


def test_matlab(cli, create, tmp_path):
    waves = np.array([[(1, 2), (3, 4)]], [("real", "f8"), ("imag", "f8")])
    with create("in.mat", userblock_size=512) as file:
        file["x"], file["waves"], file["nothing"] = X, waves, np.uint64([0, 3])
        file["nothing"].attrs["MATLAB_empty"] = np.uint8(1)
    with (tmp_path / "in.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64")
    ours = load(cli, "in.mat")
    assert_same_bits(ours["x"], X)
    assert_same_bits(ours["waves"], [[1 + 2j, 3 + 4j]])
    refusal = cli("convert", "in.mat#nothing", expect=2).stderr
    assert "MATLAB's in reverse" in refusal
    assert "empty MATLAB array" in refusal


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
def test_classic_netcdf_is_refused_by_name(cli, tmp_path, kind):
    import netCDF4

    netCDF4.Dataset(tmp_path / "in.nc", "w", format=kind).close()
    assert "classic netCDF" in cli("info", "in.nc", expect=2).stderr


def test_nothing_outside_the_file_is_read(cli, h5py, create, tmp_path):
    other = str(tmp_path / "other.h5")
    with create("other.h5") as file:
        file["g/x"] = X
    X.tofile(tmp_path / "other.bin")
    with create() as file:
        file["x"] = X
        file["link"] = h5py.ExternalLink(other, "g")
        file["through"] = h5py.SoftLink("/link/x")
        stored = [(tmp_path / "other.bin", 0, X.nbytes)]
        file.create_dataset("external", X.shape, X.dtype, external=stored)
        layout = h5py.VirtualLayout(X.shape, X.dtype)
        layout[...] = h5py.VirtualSource(other, "g/x", X.shape)
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("plugin", data=X, compression="lzf")
        file["loop"] = file["/"]
    for name, reason in {
        "link": "external link",
        "through": "link to nothing within this file",
        "external": "external storage",
        "virtual": "virtual dataset",
        "plugin": "filter 'lzf'",
    }.items():
        assert reason in cli("convert", f"in.h5#{name}", expect=2).stderr
    before = (tmp_path / "in.h5").read_bytes()
    assert "would lose" in cli("permute", "in.h5#x", "-o", "in.h5", expect=2).stderr
    assert (tmp_path / "in.h5").read_bytes() == before
    assert cli("permute", "in.h5#/x", "-o", "out.h5", "-q").stderr.count("is left out") == 4


@pytest.mark.parametrize("libver", ["earliest", V110], ids=["earliest", "v110"])
def test_other_datasets_pass_through_as_they_are_stored(cli, h5py, create, opened, libver):
    records = np.array([(1, 2.5), (3, 4.5)], [("n", "i2"), ("v", "f8")])
    attributes = {"text": "é", "many": np.float32([1, 2]), "flag": True, "big": np.uint64(2**63)}
    with create(libver=libver) as file:
        file["x"], file["g/records"], file["words"] = X, records, ["a", "bc"]
        file.create_dataset("plugin", data=X, compression="lzf", maxshape=(None, 30))
        file.create_dataset("kinds", data=[0, 1], dtype=h5py.enum_dtype({"no": 0, "yes": 1}))
        file.create_dataset("filled", (3, 5000), h5py.string_dtype(), fillvalue="-")[1] = "text"
        file.create_group("empty")
        for name in ["/", "g", "x", "words"]:
            file[name].attrs.update(attributes)
        file["x"].dims[0].label = "row"
    cli("permute", "in.h5#x", "-o", "in.h5")
    with opened("in.h5") as file:
        assert set(file) == {"empty", "filled", "g", "kinds", "plugin", "words", "x"}
        assert_same_bits(file["x"], X.T)
        assert [axis.label for axis in file["x"].dims] == ["", "row"]
        assert_same_bits(file["plugin"], X)
        assert (file["plugin"].compression, file["plugin"].maxshape) == ("lzf", (None, 30))
        assert file["g/records"][()].tolist() == records.tolist()
        assert file["words"].asstr()[()].tolist() == ["a", "bc"]
        assert file["filled"].asstr()[:, -1].tolist() == ["-", "text", "-"]
        assert h5py.check_enum_dtype(file["kinds"].dtype) == {"no": 0, "yes": 1}
        for name in ["/", "g", "x", "words"]:
            for key, value in attributes.items():
                assert_same_bits(file[name].attrs[key], value, key)


def test_strings_outlast_a_large_index(cli, create, opened):
    """The library's cache then has to write their heap while chunks are being placed."""
    with create() as file:
        file["x"] = np.arange(40_000, dtype="u2")
        file["x"].attrs["units"] = "K"
    cli("convert", "in.h5", "--chunks", "1", "-o", "out.h5")
    with opened() as file:
        assert file["x"].attrs["units"] == "K"
    assert_same_bits(load(cli, "out.h5")["x"], np.arange(40_000, dtype="u2"))


@pytest.mark.parametrize(
    ("options", "stored", "reason"),
    [
        ({"compression": "gzip"}, zlib.compress(bytes(100)), "cut short"),
        ({"compression": "gzip"}, zlib.compress(bytes(1 << 16)), "past its|too long"),
        ({"compression": "gzip"}, zlib.compress(X[12:].tobytes())[:-9], "corrupt|damaged"),
        ({"fletcher32": True}, X[12:].tobytes() + bytes(4), "fletcher32 checksum"),
    ],
    ids=["short", "long", "cut", "checksum"],
)
def test_a_bad_chunk_is_named(cli, create, tmp_path, options, stored, reason):
    with create() as file:
        dataset = file.create_dataset("g/x", data=X, chunks=(12, 30), **options)
        dataset.id.write_direct_chunk((12, 0), stored)
    refusal = cli("convert", "in.h5", "-o", "out.h5", expect=2).stderr
    assert "chunk [1,0] of in.h5#g/x" in refusal
    assert any(words in refusal for words in reason.split("|"))
    assert not (tmp_path / "out.h5").exists()
    # A slice reads only the chunks that it touches.
    assert cli("apply", "in.h5", "slice(11, 1)").stdout.strip() == str(X[11, 1])


def test_a_chunk_too_large_for_the_limit(cli, create):
    with create() as file:
        file.create_dataset("x", (4096, 4096), "f4", chunks=(4096, 4096), compression="gzip")
    refusal = cli("reduce", "in.h5", "--op", "sum", "--memory-limit", "16MiB", expect=None)
    assert refusal.returncode != 0
    assert "limit" in refusal.stderr


@pytest.mark.parametrize("libver", ["earliest", V110], ids=["earliest", "v110"])
def test_a_damaged_file_never_ends_the_process(cli, create, tmp_path, libver):
    with create(libver=libver) as file:
        file.create_dataset("g/x", data=X[:4], chunks=(2, 9), compression="gzip")
        file["g/x"].attrs["units"] = 3.5
    whole = np.fromfile(tmp_path / "in.h5", "u1")
    whole[: len(whole) // 2].tofile(tmp_path / "cut.h5")
    assert "not a whole HDF5 file" in cli("info", "cut.h5", expect=2).stderr
    random, refused = np.random.default_rng(0), 0
    for _ in range(12):
        damaged = whole.copy()
        damaged[random.choice(np.flatnonzero(whole)[8:], 3)] = random.integers(256, size=3)
        damaged.tofile(tmp_path / "bad.h5")
        done = cli("apply", "bad.h5", "slice(:4, :30)", expect=None)
        assert done.returncode in (0, 1, 2)
        refused += "bad.h5" in done.stderr
    assert refused > 6


def test_impossible_sizes_are_refused(cli, h5py, create, tmp_path):
    with create() as file:
        file.create_dataset("vast", (2**63 - 2,), "u1", chunks=(1000,))
        file.create_dataset("enum", (4,), h5py.enum_dtype({"a": 0, "b": 1}, "i1"), chunks=(2,))
    assert "too large" in cli("apply", "in.h5#vast", "slice(-3:)", expect=2).stderr
    # The type's class, its count of members and its size.
    whole = (tmp_path / "in.h5").read_bytes()
    damaged = whole.replace(b"\x18\2\0\0\1\0\0\0", b"\x18\2\0\0\x0c\0\0\0")
    (tmp_path / "bad.h5").write_bytes(damaged)
    assert "damaged" in cli("convert", "bad.h5#enum", expect=2).stderr


def test_what_hdf5_cannot_hold(cli, tmp_path):
    np.savez(tmp_path / "in.npz", **{"a": X, "a/b": X})
    for words, reason in [
        (["convert", "in.npz"], "the name 'a/b'"),
        (["convert", "in.npz#a", "--drop-others", "--name", "a//b"], "the name 'a//b'"),
        (["convert", "in.npz#a", "--compressor", "zstd"], "gzip or none"),
        (["apply", "in.npz#a", "cast(float8_e5m2)"], "cast(float16)"),
    ]:
        assert reason in cli(*words, "-o", "out.h5", expect=2).stderr
    assert not (tmp_path / "out.h5").exists()


@pytest.mark.skipif(SANITIZED, reason="the program is large to copy")
def test_only_the_helper_needs_the_library(create, tmp_path):
    for program in ["reaxis", "reaxis-server"]:
        assert "libhdf5" not in run(["ldd", BIN_DIR / program]).stdout
    with create() as file:
        file["x"] = X
    alone = shutil.copy(BIN_DIR / "reaxis", tmp_path)
    assert "install libhdf5-dev" in run([alone, "info", tmp_path / "in.h5"], expect=2).stderr
