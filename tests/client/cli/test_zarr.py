"""Zarr stores in the commands: options, limits, folders that appear whole, and bad stores."""

import gzip
import io
import json
import os
import re
import shutil
import signal
import struct
import subprocess

import numpy as np
import pytest

from client.cli.files import random_array
from client.cli.zarr_files import (
    BYTES,
    CRC32C,
    GZIP,
    chunks_of,
    crc32c,
    metadata,
    snapshot,
    write_array,
    write_group,
    write_metadata,
)
from harness import BIN_DIR, SANITIZED, require, run, wait_until

CUBE = np.arange(12 * 10 * 8, dtype="float32").reshape(12, 10, 8)


@pytest.fixture
def load(cli):
    return lambda *words: np.load(io.BytesIO(cli("convert", *words, "-o", "-").output))


@pytest.fixture
def store(tmp_path):
    write_array(tmp_path / "in.zarr", CUBE, (4, 5, 8), (BYTES, GZIP))
    return tmp_path / "in.zarr"


@pytest.fixture
def refuse(cli, tmp_path):
    """Gives the message with which a conversion is refused. Nothing may be left of its output."""

    def refuse_conversion(*options, source="in.zarr", expect=2):
        before = sorted(tmp_path.iterdir())
        done = cli("convert", source, "-o", "out.zarr", *options, expect=expect)
        assert sorted(tmp_path.iterdir()) == before
        return done.stderr

    return refuse_conversion


@pytest.mark.parametrize("limit", ["8KiB", "1GiB"])
def test_stores_are_operands_inputs_and_outputs(anywhere, load, store, tmp_path, limit):
    write_array(tmp_path / "other.zarr", CUBE[0], (3, 3), shards=(6, 6))
    options = ["--memory-limit", limit, "--with", "o=other.zarr", "--chunks", "8,2,3"]
    anywhere("apply", store, "sub(@o) | permute()", "-o", "out.zarr", *options)
    assert np.array_equal(load("out.zarr"), (CUBE - CUBE[0]).T)
    assert chunks_of(tmp_path / "out.zarr") == [8, 2, 3]
    anywhere("reduce", store, "--op", "max,argmax", "--axes", "1", "-o", "two.zarr")
    assert np.array_equal(load("two.zarr#argmax"), CUBE.argmax(1))
    anywhere("stack", store, store, "--axis", "3", "-o", "both.zarr")
    assert np.array_equal(load("both.zarr"), np.stack([CUBE, CUBE], 3))


def test_a_large_store_streams_to_a_server_and_back(cli, load, server, tmp_path):
    array = random_array((40, 300, 200), "u2")
    write_array(tmp_path / "in.zarr", array, (40, 30, 20))
    options = ["--server", server.address, "--memory-limit", "1MiB"]
    cli("convert", "in.zarr", "-o", "out.zarr", "--chunks", "40,50,10", *options)
    assert np.array_equal(load("out.zarr"), array)
    (tmp_path / "in.zarr/c/0/9/9").write_bytes(b"")
    assert "c/0/9/9" in cli("convert", "in.zarr", "-o", "bad.zarr", *options, expect=2).stderr


def test_explain_counts_chunks_and_a_slice_reads_no_others(cli, store):
    for chunk in store.glob("c/[02]/*/*"):
        chunk.write_bytes(b"never read")
    assert cli("apply", store, "slice(5, 0, 0)").stdout.strip() == "400.0"
    plan = cli("explain", store, "slice(4:8)", "-o", "out.zarr", "--chunks", "1,10,8").stdout
    assert "input 0: 6 chunks of [4,5,8], 2 decoded" in plan
    assert "result: 4 chunks of [1,10,8], 4 encoded" in plan


def test_explain_needs_no_chain_and_no_output_for_a_rechunk(cli, store):
    plan = cli("explain", store, "--chunks", "-1,2,2").stdout
    assert "chunks of [4,5,8], 6 decoded" in plan and "20 encoded" in plan
    assert plan == cli("explain", store, "", "--chunks", "-1,2,2", "-o", "out.zarr").stdout


def test_the_files_do_not_depend_on_the_threads(cli, store, tmp_path):
    for threads in "14":
        grid = ["--chunks", "2,2,2", "--shards", "6,4,8"]
        cli("convert", store, "-o", f"{threads}.zarr", *grid, "--threads", threads)
    assert snapshot(tmp_path / "1.zarr") == snapshot(tmp_path / "4.zarr")


@pytest.mark.parametrize("options", [[], ["--shards", "4,10,8"], ["--zarr-format", "2"]])
def test_chunks_of_the_fill_value_are_left_out(cli, load, store, tmp_path, options):
    write_array(store, CUBE, (4, 5, 8), fill_value="NaN")
    for chunk in [*store.glob("c/[02]/*/*"), store / "c/1/0/0"]:
        chunk.unlink()
    cli("convert", store, "-o", "out.zarr", *options)
    assert len([name for name in snapshot(tmp_path / "out.zarr") if name[-1] == "0"]) == 1
    assert load("out.zarr").tobytes() == load(store).tobytes()


def test_a_nan_keeps_its_payload_though_it_is_the_fill_value(cli, load, tmp_path):
    write_metadata(tmp_path / "in.zarr", (4,), "float32", (2,), fill_value="0x7fc00123")
    cli("convert", "in.zarr", "-o", "out.zarr")
    assert load("out.zarr").view("u4").tolist() == [0x7FC00123] * 4


def test_many_stores_are_joined_without_holding_them_all(cli, tmp_path):
    names = [f"{day}.zarr" for day in range(200)]
    for day, name in enumerate(names):
        write_metadata(tmp_path / name, (256, 256), "float32", (256, 256), fill_value=day)
    limits = ["--memory-limit", "16MiB", "--spill-limit", "1KiB"]
    cli("stack", *names, "-o", "all.zarr", *limits)
    cli("reduce", "all.zarr", "--op", "mean", "--axes", "1,2", "-o", "means.npy")
    assert np.load(tmp_path / "means.npy").tolist() == list(range(200))


def test_chunks_that_nobody_chose(cli, store, tmp_path):
    cli("apply", store, "mul(2)", "-o", "same.zarr")
    assert chunks_of(tmp_path / "same.zarr") == [4, 5, 8]
    np.save(tmp_path / "in.npy", np.zeros((9, 500, 500), "f4"))
    cli("convert", "in.npy", "-o", "new.zarr")
    assert chunks_of(tmp_path / "new.zarr") == [2, 500, 500]
    cli("convert", "in.npy", "-o", "small.zarr", "--memory-limit", "1MiB")
    assert chunks_of(tmp_path / "small.zarr") == [1, 63, 500]
    cli("apply", "small.zarr", "slice(2:, :300)", "-o", "cut.zarr")
    assert chunks_of(tmp_path / "cut.zarr") == [1, 63, 500]
    cli("convert", store, "-o", "axis.zarr", "--chunks=-1,2,2")
    assert chunks_of(tmp_path / "axis.zarr") == [12, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--chunks", "2,2"], "needs an extent for each axis"),
        (["--chunks", "0,1,1"], "from 1 on"),
        (["--chunks", "2,2,2", "--shards", "3,2,2"], "must be a multiple"),
        (["--shards", "4,5,8", "--zarr-format", "2"], "needs Zarr 3"),
        (["--compressor", "lzma"], "unknown compressor 'lzma'"),
        (["--compressor", "gzip:10"], "from 0 to 9"),
        (["--zarr-format", "4"], "not 2 or 3"),
        (["--to", "npy", "--chunks", "1,1,1"], "are for Zarr and HDF5"),
        (["--name", "../escape"], "no name for a part"),
        (["--name", "/escape"], "no name for a part"),
        (["--name", "a/zarr.json"], "no name for a part"),
    ],
)
def test_bad_options(refuse, store, options, message):
    assert message in refuse(*options)


@pytest.mark.parametrize("side", ["input", "output"])
def test_a_chunk_too_large_names_the_limit_that_would_do(cli, refuse, tmp_path, side):
    write_metadata(
        tmp_path / "in.zarr", (2048, 1024), "uint8", (2048 if side == "input" else 8, 1024)
    )
    chunks = ["--chunks", "8,1024" if side == "input" else "2048,1024"]
    message = refuse(*chunks, "--memory-limit", "1MiB", expect=1)
    assert side in message
    enough = re.search(r"--memory-limit (\w+) would do", message)[1]
    cli("convert", "in.zarr", "-o", "out.zarr", *chunks, "--memory-limit", enough)


@pytest.mark.skipif(SANITIZED, reason="measures memory")
def test_a_rechunk_stays_within_the_limit(cli, tmp_path):
    write_metadata(tmp_path / "in.zarr", (300, 500, 500), "float32", (1, 500, 500), fill_value=2)
    words = ["in.zarr", "-o", "out.zarr", "--chunks", "300,20,20", "--memory-limit", "32MiB"]
    assert cli("convert", *words, measure_memory=True).peak_memory < (32 + 64) << 20
    assert float(cli("reduce", "out.zarr", "--op", "min").stdout) == 2


def test_a_store_is_replaced_whole(cli, load, store, tmp_path):
    cli("permute", "in.zarr/", "-o", "in.zarr/", "--chunks", "8,10,12")
    assert np.array_equal(load(store), CUBE.T)
    assert sorted(snapshot(store)) == ["c/0/0/0", "zarr.json"]
    (tmp_path / "empty.zarr").mkdir()
    cli("convert", store, "-o", "empty.zarr")
    assert sorted(os.listdir(tmp_path)) == ["empty.zarr", "in.zarr"]


@pytest.mark.parametrize("name", ["notes.txt", "zarr.json", "inner/zarr.json"])
def test_another_folder_is_never_replaced(refuse, store, tmp_path, name):
    (tmp_path / "out.zarr" / name).parent.mkdir(parents=True)
    (tmp_path / "out.zarr" / name).write_text("mine")
    assert "not a Zarr store" in refuse()
    assert snapshot(tmp_path / "out.zarr") == {name: b"mine"}


def test_a_group_is_not_replaced_by_one_of_its_arrays(refuse, tmp_path):
    write_group(tmp_path / "out.zarr")
    write_array(tmp_path / "out.zarr/a", CUBE, (4, 5, 8))
    assert "would lose" in refuse(source="out.zarr/a")


def test_a_path_within_a_group_is_written_unless_readers_would_miss_it(cli, load, store, tmp_path):
    group = tmp_path / "group.zarr"
    write_group(group)
    words = ["convert", store, "--to", "zarr", "-o", group / "cube"]
    assert "pass --zarr-format 3" in cli(*words, "--zarr-format", "2", expect=2).stderr
    cli(*words)
    assert np.array_equal(load(f"{group}#cube"), CUBE)
    listing = {"kind": "inline", "metadata": {"cube": metadata(group / "cube")}}
    (group / "zarr.json").write_text(
        json.dumps({**metadata(group), "consolidated_metadata": listing})
    )
    assert "consolidated" in cli(*words, "--chunks", "1,1,8", expect=2).stderr
    assert "a Zarr array" in cli("convert", store, "-o", store / "c.zarr", expect=2).stderr
    assert "name the folder" in cli("info", store / "zarr.json", expect=2).stderr


@pytest.mark.parametrize("name", ["notes.xml", "bare/cube/zarr.json"])
def test_other_files_in_a_group_are_noted_and_not_lost(cli, refuse, tmp_path, name):
    group = tmp_path / "out.zarr"
    write_group(group)
    write_array(group / "cube", CUBE, (4, 5, 8))
    (group / name).parent.mkdir(parents=True, exist_ok=True)
    (group / name).write_text("mine")
    assert f"skipped '{name.split('/')[0]}" in cli("info", group).stderr
    assert "would lose" in refuse(source=group)


def test_a_group_keeps_what_reaxis_cannot_read(cli, load, tmp_path):
    group = tmp_path / "in.zarr"
    write_group(group, title="mine")
    write_array(group / "deep/cube", CUBE, (4, 5, 8), fill_value="NaN")
    write_array(group / "twin", CUBE, (4, 5, 8))
    write_group(group / "deep", depth=1)
    write_metadata(group / "names", (2,), "string", (2,), ({"name": "vlen-utf8"},), fill_value="")
    (group / "names/c").mkdir()
    (group / "names/c/0").write_bytes(b"any bytes")
    names = snapshot(group / "names")
    cli("convert", group, "-o", group, "--tensor", "deep/cube", "--chunks", "12,1,1")
    assert (chunks_of(group / "deep/cube"), chunks_of(group / "twin")) == ([12, 1, 1], [4, 5, 8])
    cli("convert", group, "-o", group, "--chunks", "6,1,1")
    assert snapshot(group / "names") == names
    assert metadata(group)["attributes"] == {"title": "mine"}
    assert metadata(group / "deep")["attributes"] == {"depth": 1}
    assert metadata(group / "deep/cube")["fill_value"] == "NaN"
    assert np.array_equal(load(f"{group}#deep/cube"), CUBE)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_rechunk_leaves_the_older_output(cli, store, tmp_path, how):
    older = snapshot(store)
    write_metadata(tmp_path / "big.zarr", (1 << 20, 1 << 18), "uint8", (1, 1 << 18))
    command = [
        BIN_DIR / "reaxis",
        "apply",
        "big.zarr",
        "add(1)",
        "-o",
        store,
        "--chunks",
        "4,65536",
    ]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            wait_until(lambda: next(tmp_path.glob(".reaxis-*/c/1"), None), "the first chunks")
        finally:
            process.send_signal(how)
    assert process.returncode == -how
    assert snapshot(store) == older
    if how == signal.SIGKILL:
        cli("convert", store, "-o", store)
    assert sorted(os.listdir(tmp_path)) == ["big.zarr", "in.zarr"]


@pytest.mark.parametrize(
    "options",
    ["", "--shards 8,512,512", "--chunks 16,16,16 --memory-limit 1MiB --spill-dir small"],
)
def test_a_full_disk_leaves_the_older_output(store, tmp_path, options):
    private = ["unshare", "--map-root-user", "--mount", "bash", "-c"]
    mount = "mount -t tmpfs -o size=2m none small"
    (tmp_path / "small").mkdir()
    require(run([*private, mount], cwd=tmp_path, expect=None).returncode == 0, "a private mount")
    write_array(tmp_path / "big.zarr", random_array((16, 512, 512), "u1"), (1, 512, 512))
    script = f"""{mount} && cp -r in.zarr small/out.zarr
        reaxis convert big.zarr -o small/out.zarr {options}; echo $?
        ls -A small; diff -r in.zarr small/out.zarr"""
    done = run([*private, script], cwd=tmp_path)
    assert done.stdout.split() == ["1", "out.zarr"]
    assert "no space" in done.stderr.lower()


@pytest.mark.parametrize(
    ("codecs", "spoil", "message"),
    [
        ((), lambda data: data[:-1], "cut short"),
        ((), lambda data: data + b"!", "too long"),
        ((GZIP,), lambda data: data[:-9], "cut short or corrupt"),
        ((GZIP,), lambda _: b"", "cut short or corrupt"),
        ((GZIP,), lambda _: gzip.compress(bytes(639)), "cut short"),
        ((GZIP,), lambda _: gzip.compress(bytes(100_000)), "inflates past its size"),
        ((CRC32C,), lambda data: b"!" + data[1:], "fails its crc32c checksum"),
    ],
)
def test_a_bad_chunk_is_named(refuse, tmp_path, codecs, spoil, message):
    write_array(tmp_path / "in.zarr", CUBE, (4, 5, 8), (BYTES, *codecs))
    chunk = tmp_path / "in.zarr/c/2/1/0"
    chunk.write_bytes(spoil(chunk.read_bytes()))
    assert re.search(f"in.zarr: chunk c/2/1/0: .*{message}", refuse())


def with_entry(offset, size):
    def spoil(data):
        index = struct.pack("<QQ", offset, size) + data[-20:-4]
        return data[:-36] + index + crc32c(index)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:20], "cut short"),
        (lambda data: data[:-1], "index fails its crc32c checksum"),
        (with_entry(1000, 640), "the index gives it"),
        (with_entry(2**64 - 1, 640), "the index gives it"),
        (with_entry(8, 2**64 - 4), "the index gives it"),
    ],
)
def test_a_bad_shard_is_named(refuse, tmp_path, spoil, message):
    write_array(tmp_path / "in.zarr", CUBE, (4, 5, 8), shards=(4, 10, 8))
    shard = tmp_path / "in.zarr/c/1/0/0"
    shard.write_bytes(spoil(shard.read_bytes()))
    assert re.search(f"in shard c/1/0/0: .*{message}", refuse())


@pytest.mark.parametrize("name", ["c/0/0/0", "c/1", "c", "zarr.json"])
def test_no_link_leads_outside_the_store(load, refuse, store, tmp_path, name):
    shutil.move(store / name, store / "moved")
    (store / name).symlink_to(store / "moved")
    assert np.array_equal(load(store), CUBE)
    shutil.move(store / "moved", tmp_path / "outside")
    (store / "moved").symlink_to(tmp_path / "outside")
    assert "outside the store" in refuse()


def test_a_linked_array_and_a_pipe_are_not_read(refuse, store, tmp_path):
    write_group(tmp_path / "group.zarr")
    (tmp_path / "group.zarr/a").symlink_to(store)
    assert "outside the store" in refuse(source="group.zarr")
    (store / "c/0/0/0").unlink()
    os.mkfifo(store / "c/0/0/0")
    assert "not a regular file" in refuse()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"codecs": [BYTES, {"name": "numcodecs.lzma"}]}, "'numcodecs.lzma'"),
        ({"codecs": [GZIP]}, "'bytes'"),
        ({"data_type": "string"}, "string"),
        ({"shape": [2**62, 2**62, 2]}, "overflows"),
        ({"shape": [12, 10]}, "chunk_shape"),
        ({"fill_value": "much"}, "fill_value"),
        ({"zarr_format": 4}, "zarr_format"),
        ({"storage_transformers": [{"name": "rot13"}]}, "rot13"),
        ({"chunk_grid": {"name": "rectilinear"}}, "rectilinear"),
        (
            {"chunk_key_encoding": {"name": "v2", "configuration": {"separator": "/../"}}},
            "separator",
        ),
    ],
)
def test_bad_metadata_is_refused_by_name(refuse, store, fields, message):
    (store / "zarr.json").write_text(json.dumps({**metadata(store), **fields}))
    assert message in refuse()


def test_a_word_is_no_scale_factor(refuse, store):
    text = json.dumps({**metadata(store), "attributes": {"scale_factor": None}})
    (store / "zarr.json").write_text(text.replace("null", "None"))
    assert "'None' is not a number" in refuse()


def test_a_rule_renames_an_array_that_is_only_passed_on(cli, tmp_path):
    write_group(tmp_path / "in.zarr")
    old = tmp_path / "in.zarr/old"
    write_array(old, CUBE, (4, 5, 8))
    write_metadata(old, CUBE.shape, "float32", (4, 5, 8), (BYTES, {"name": "numcodecs.lzma"}))
    cli("convert", "in.zarr", "--rule", "old -> sub/new", "-o", "out.zarr")
    assert snapshot(tmp_path / "out.zarr/sub/new") == snapshot(old)
    assert not (tmp_path / "out.zarr/old").exists()
