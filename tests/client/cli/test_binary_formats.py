"""npy, npz, safetensors and raw data, against their specifications."""

import io
import json
import struct
import zipfile
import zlib

import numpy as np
import pytest

from client.cli import files
from client.cli.files import NUMPY_DTYPES, npy, random_array
from harness.arrays import assert_same

X = np.arange(1, 7, dtype="<i4").reshape(2, 3)


def test_every_dtype_in_every_order(anywhere, tmp_path):
    arrays = {}
    for code in NUMPY_DTYPES:
        x = random_array((3, 4, 5), code)
        arrays[f"fortran {code}"] = np.asfortranarray(x)
        arrays[f"big {code}"] = x.byteswap().view(x.dtype.newbyteorder(">"))
        arrays[f"both {code}"] = np.asfortranarray(arrays[f"big {code}"])
    np.savez(tmp_path / "x.npz", **arrays)
    anywhere("permute", "x.npz", "--axes", "1,2,0", "-o", "y.npz")
    with np.load(tmp_path / "y.npz") as result:
        assert list(result) == list(arrays)
        for name in arrays:
            assert_same(result[name], random_array((3, 4, 5), name.split()[1]).transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("content", "axes", "total"),
    [
        (npy(np.asfortranarray(X)), ["--axes", "1"], [6, 15]),
        (files.npy_of(">f4", (3,), bytes.fromhex("3f8000004000000040400000")), [], 6),
        (files.npy_of("|u1", (3,), bytes([0, 128, 255])), [], 383),
        (files.npy_of("<u1", (3,), bytes([0, 128, 255])), [], 383),
    ],
    ids=["fortran", "big-endian", "byte", "little-endian byte"],
)
def test_npy_sums(anywhere, content, axes, total):
    done = anywhere("reduce", "-", "--op", "sum", *axes, "--json", stdin=content)
    assert json.loads(done.stdout)["data"] == total


@pytest.mark.parametrize(
    ("array", "version"),
    [(X, (2, 0)), (X, (3, 0)), (np.array(2.5), None), (np.zeros((3, 0, 2), "f2"), None)],
)
def test_npy_versions_and_shapes(read, array, version):
    assert_same(read(npy(array, version))[0], array)


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i4', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        "{u'shape':(2,3,),u'descr':u'=i4',u'fortran_order':False}",
        '{"descr": "<i", "fortran_order": false, "shape": [2, 3]}\0\0',
    ],
)
def test_npy_headers_of_other_writers(read, header):
    assert_same(read(files.npy_with_header(header, X.tobytes()))[0], X)


@pytest.mark.parametrize("descr", ["<V2", "|V2"])
def test_npy_of_bfloat16(cli, refusal, descr):
    content = files.npy_of(descr, (2,), bytes.fromhex("803f0040"))
    assert "--dtype bfloat16" in refusal(content)
    assert cli("convert", "in", "--dtype", "torch.BFloat16").stdout == "[1. 2.]\n"
    assert b"'<V2'" in cli("convert", "in", "--dtype", "BF16", "-o", "-").output


@pytest.mark.parametrize(
    ("array", "name"),
    [
        (np.array(["a"]), "strings"),
        (np.zeros(1, "i4,f4"), "structured records"),
        (np.array([None]), "pickled"),
        (np.zeros(1, "M8[s]"), "dates"),
    ],
)
def test_npy_of_other_things(refusal, array, name):
    assert name in refusal(npy(array))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_npz_with_zip64_sizes(read, method):
    content = npy(X[0])
    packed = zlib.compress(content, wbits=-15) if method else content
    extra = struct.pack("<HHQQ", 1, 16, len(content), len(packed))
    common = struct.pack(
        "<5H3I2H", 45, 0, method, 0, 33, zlib.crc32(content), 2**32 - 1, 2**32 - 1, 5, len(extra)
    )
    local = b"PK\3\4" + common + b"a.npy" + extra + packed
    central = b"PK\1\2\x2d\0" + common + bytes(14) + b"a.npy" + extra
    end = b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 1, 1, len(central), len(local), 0)
    assert_same(read(local + central + end)[0], X[0])


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("piped", [False, True])
def test_npz_passes_the_others_on(anywhere, tmp_path, method, piped):
    large = random_array((300, 500), "u2")
    members = {
        "a.npy": npy(large),
        "é/b.npy": npy(X),
        "s.npy": npy(np.array(["a"])),
        "c.txt": b"hi",
    }
    content = files.npz(members, method)
    (tmp_path / "x.npz").write_bytes(content)
    ends = ["-", "--to", "npz", "-o", "-"] if piped else ["x.npz", "-o", "x.npz"]
    done = anywhere("permute", *ends, "--tensor", "a", stdin=content)
    with zipfile.ZipFile(io.BytesIO(done.output) if piped else tmp_path / "x.npz") as result:
        assert result.namelist() == list(members)
        assert_same(np.load(io.BytesIO(result.read("a.npy"))), large.T)
        assert all(result.read(name) == members[name] for name in list(members)[1:])
    assert "tensor 's': it holds strings" in anywhere("permute", "x.npz", expect=2).stderr


@pytest.mark.parametrize("output", ["y.safetensors", "-"])
def test_safetensors_passes_the_others_on(anywhere, tmp_path, output):
    tensors = {
        "odd": ("F6_E3M2", [4], b"abc"),
        "0.w": ("I32", [2, 3], X.tobytes()),
        "1.w": ("BF16", [2, 2], b"aabbccdd"),
        "../bias": ("F64", [], bytes(8)),
    }
    metadata = {"format": "pt", "é": '"\n'}
    (tmp_path / "x").write_bytes(files.safetensors(tensors, metadata))
    done = anywhere("permute", "x", "--tensor", "*.w", "--to", "safetensors", "-o", output)
    tensors |= {"0.w": ("I32", [3, 2], X.T.tobytes()), "1.w": ("BF16", [2, 2], b"aaccbbdd")}
    written = done.output or (tmp_path / output).read_bytes()
    assert files.split_safetensors(written) == (tensors, metadata)
    assert (
        "it holds odd, 0.w, 1.w, ../bias" in anywhere("info", "x", "--tensor", "v", expect=2).stderr
    )


def test_a_safetensors_header_whose_length_looks_like_another_format(read):
    entry = json.dumps({"a": {"dtype": "I32", "shape": [2, 3], "data_offsets": [0, 24]}})
    for start in (b"\x80\x02", b"{", b"\xff\xfe", b"[1"):
        header = entry.ljust(int.from_bytes(start, "little"))
        assert_same(read(files.safetensors_with_header(header, X.tobytes()))[0], X)


def test_names_and_several_outputs(anywhere, tmp_path):
    np.savez(tmp_path / "x.npz", **{"w[0]": X, "w0": X[0], "text": np.array(["a"])})
    picking = ["reduce", "x.npz", "--tensor", "w[0]", "--op", "min,max", "--axes", "0"]
    assert "'text' is left out" in anywhere(*picking, "-o", "y.safetensors").stderr
    assert files.split_safetensors((tmp_path / "y.safetensors").read_bytes())[0] == {
        "w[0].min": ("I32", [3], X[0].tobytes()),
        "w[0].max": ("I32", [3], X[1].tobytes()),
        "w0": ("I32", [3], X[0].tobytes()),
    }
    assert list(json.loads(anywhere(*picking, "--json").stdout)) == ["min", "max"]
    assert "--tensor" in anywhere("convert", "y.safetensors", "-o", "y.npy", expect=2).stderr
    anywhere("stack", "y.safetensors", "--tensor", "*.m*", "-o", "y.npy")
    assert_same(np.load(tmp_path / "y.npy"), X)


def test_an_empty_member_that_was_compressed(cli, tmp_path):
    content = files.npz({"a.npy": npy(X), "notes.txt": b""}, zipfile.ZIP_DEFLATED)
    cli("permute", "-", "--tensor", "a", "-o", "y.npz", stdin=content)
    with zipfile.ZipFile(tmp_path / "y.npz") as archive:
        assert archive.read("notes.txt") == b""


def test_joined_tensors_follow_the_options_and_the_others_pass(anywhere, tmp_path):
    np.savez(tmp_path / "x.npz", k=X[1], norm=X, q=X[0])
    anywhere("stack", "x.npz", "--tensor", "q", "--tensor", "k", "-o", "y.npz")
    with np.load(tmp_path / "y.npz") as joined:
        assert list(joined) == ["result", "norm"]
        assert_same(joined["result"], X)
        assert_same(joined["norm"], X)
    anywhere("concat", "x.npz#norm", "y.npz#norm", "--drop-others", "-o", "z.npz")
    with np.load(tmp_path / "z.npz") as joined:
        assert list(joined) == ["norm"]
        assert_same(joined["norm"], np.concatenate([X, X]))


def test_one_file_may_be_named_twice_and_joined_in_place(cli, tmp_path):
    np.savez(tmp_path / "x.npz", k=X[1], norm=X, q=X[0])
    cli("stack", "x.npz#q", "./x.npz#k", "--name", "qk", "-o", "x.npz")
    with np.load(tmp_path / "x.npz") as joined:
        assert list(joined) == ["qk", "norm"]
        assert_same(joined["qk"], X)
    assert "--tensor" in cli("convert", "x.npz#qk", "--tensor", "norm", expect=2).stderr


def test_an_input_does_not_lose_tensors_unasked(cli, tmp_path):
    (tmp_path / "x.json").write_text('{"a": [1], "b": [2]}')
    command = ["convert", "x.json", "--tensor", "a", "-o", "x.json"]
    assert "would lose" in cli(*command, expect=2).stderr
    beside = ["apply", "-", "concat(@a)", "--with", "a=x.json#a", "-o", "x.json"]
    assert "would lose" in cli(*beside, stdin=b"[0]", expect=2).stderr
    cli(*command, "--drop-others")
    assert json.loads((tmp_path / "x.json").read_text())["data"] == [1]


def test_safetensors_lacks_complex128(cli):
    done = cli("convert", "-", "-o", "y.safetensors", stdin=npy(np.zeros(1, "c16")), expect=2)
    assert "npz" in done.stderr


def test_sharded_checkpoint(anywhere, tmp_path):
    old, new, index = tmp_path / "old", tmp_path / "new", "model.safetensors.index.json"
    old.mkdir()
    shards = {
        "1.safetensors": files.safetensors({"a": ("I32", [2, 3], X.tobytes())}, {"format": "pt"}),
        "2.safetensors": files.safetensors({"b": ("F4", [2], b"b")}),
    }
    for name, content in shards.items():
        (old / name).write_bytes(content)
    weights = dict(zip("ab", shards, strict=True))
    (old / index).write_text(json.dumps({"metadata": {"total_size": 25}, "weight_map": weights}))

    anywhere("apply", old / index, "cast(int8) | permute()", "-o", "new", expect=2)
    assert list(tmp_path.iterdir()) == [old]
    command = ["apply", old / index, "cast(int8) | permute()", "--tensor", "a", "-o", "new"]
    anywhere(*command)
    assert sorted(path.name for path in new.iterdir()) == [*shards, index]
    assert json.loads((new / index).read_text()) == {
        "metadata": {"total_size": 7},
        "weight_map": weights,
    }
    assert [files.split_safetensors((new / name).read_bytes()) for name in shards] == [
        ({"a": ("I8", [3, 2], X.T.astype("i1").tobytes())}, {"format": "pt"}),
        ({"b": ("F4", [2], b"b")}, None),
    ]
    assert "already exists" in anywhere(*command, expect=2).stderr
    for checkpoint in (old, old / index):
        onto_shard = ["permute", checkpoint, "--tensor", "a", "-o", old / "2.safetensors"]
        assert "is a shard" in anywhere(*onto_shard, expect=2).stderr
    assert anywhere("reduce", "new", "--tensor", "a", "--op", "sum").stdout == "21\n"


def test_raw(read, cli):
    layout = ["--dtype", "int32", "--shape", "-1,3", "--byte-order", "big", "--offset", "5"]
    assert_same(read(b"12345" + X.astype(">i4").tobytes(), *layout)[0], X)
    assert cli("convert", "in", *layout, "--to", "raw", "-o", "-").output == X.tobytes()
    assert_same(read(X.tobytes(), "--dtype", "int32")[0], X.ravel())
    for code in ("<i8", ">i8"):
        assert_same(read(X.astype(code).tobytes(), "--dtype", code)[0], X.ravel().astype("i8"))
    assert read(b"1,2\n", "--dtype", "uint8", "--shape", "-1")[0].tolist() == list(b"1,2\n")
    assert read(npy(X), "--dtype", "uint8", "--from", "raw")[0].tobytes() == npy(X)


def test_raw_data_that_looks_like_text(cli, refusal, tmp_path):
    assert "--from raw" in refusal(b"7\t8\t9\t:\t", "--dtype", "int16")
    (tmp_path / "x.bin").write_bytes(b"12")
    assert "--from raw" in cli("convert", "x.bin", "--dtype", "uint8").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "pass --dtype"),
        ("--shape 6,4", "needs --dtype"),
        ("--dtype int32 --shape -1,5", "4 left over, or 16 short"),
        ("--dtype int32 --shape 2,4", "8 short"),
        ("--dtype int32 --shape -1,-1", "more than one -1"),
        ("--dtype int32 --offset 25", "past its 24 bytes"),
        ("--dtype int32 --shape 4611686018427387904,4", "overflow"),
    ],
)
def test_raw_that_does_not_fit(refusal, options, message):
    assert message in refusal(X.tobytes(), *options.split())
