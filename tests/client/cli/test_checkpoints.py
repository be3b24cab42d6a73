"""Picking a checkpoint's tensors, its index, and the other files of its folder."""

import json

import numpy as np
import pytest

from client.cli.files import safetensors, split_safetensors

INDEX = "model.safetensors.index.json"
W = ("F32", [2], np.array([1.5, 2.5], "<f4").tobytes())
HALF = ("BF16", [2], bytes.fromhex("c03f2040"))
POS = ("I64", [3], np.array([255, 257, 511], "<i8").tobytes())


def byte(value):
    return "U8", [1], bytes([value])


@pytest.fixture
def checkpoint(tmp_path):
    """Writes the folder `old`, with shards named by their numbers. None stands for no index."""

    def write(shards, weights, **fields):
        (tmp_path / "old").mkdir()
        for number, tensors in enumerate(shards):
            (tmp_path / f"old/{number}.safetensors").write_bytes(safetensors(tensors))
        if weights is not None:
            fields["weight_map"] = {name: f"{at}.safetensors" for name, at in weights.items()}
            (tmp_path / "old" / INDEX).write_text(json.dumps(fields))
        return tmp_path / "old"

    return write


@pytest.fixture
def cast(anywhere):
    def cast_all(*options, expect=0):
        content = safetensors({"w": W, "norm.w": W, "pos": POS, "mask": byte(1)})
        words = ["apply", "-", "cast(bfloat16)", *options, "--to", "safetensors", "-o", "-"]
        done = anywhere(*words, stdin=content, expect=expect)
        return done.output and split_safetensors(done.output)[0], done.stderr

    return cast_all


def test_a_cast_that_rounds_integers_gets_a_note(cast):
    tensors, note = cast()
    assert tensors["pos"] == ("BF16", [3], bytes.fromhex("7f4380430044"))
    assert "'pos'" in note and "--only floats" in note and "mask" not in note


def test_only_and_exclude_let_the_others_pass(cast):
    others = {"pos": POS, "mask": byte(1)}
    assert cast("--only", "floats") == ({"w": HALF, "norm.w": HALF, **others}, "")
    narrow = ["--only", "floats", "--exclude", "norm.*"]
    assert cast(*narrow) == ({"w": HALF, "norm.w": W, **others}, "")
    assert cast(*narrow, "--drop-others") == ({"w": HALF}, "")
    assert cast("--tensor", "*w", "--exclude", "w", "--drop-others") == ({"norm.w": HALF}, "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--exclude nrom.*", "no tensor matches --exclude 'nrom.*'"),
        ("--tensor pos --only floats", "leaves no tensor"),
        ("--only ints", "is not floats"),
    ],
)
def test_narrowing_that_cannot_be_meant(cast, options, message):
    assert message in cast(*options.split(), expect=2)[1]


@pytest.mark.parametrize(("shard", "b"), [(0, 2), (1, 9)])
def test_the_index_decides(cli, checkpoint, shard, b):
    shards = [{"a": byte(1), "b": byte(2)}, {"b": byte(9), "c": byte(3)}]
    done = cli("convert", checkpoint(shards, {"a": 0, "b": shard, "c": 1}), "--json")
    data = {name: tensor["data"] for name, tensor in json.loads(done.stdout).items()}
    assert data == {"a": [1], "b": [b], "c": [3]}
    assert f"took 'b' from {shard}.safetensors, as the index says" in done.stderr


def test_what_the_index_cannot_decide(cli, checkpoint, tmp_path):
    old = checkpoint([{"a": byte(1), "x": byte(2)}, {"b": byte(9), "x": byte(3)}], {"a": 0, "b": 1})
    assert "duplicate name 'x'" in cli("info", old, expect=2).stderr
    (old / INDEX).write_text(json.dumps({"weight_map": {"b": "0.safetensors"}}))
    assert "does not hold it" in cli("info", old, expect=2).stderr


def test_a_lone_shard_needs_no_index(cli, checkpoint, tmp_path):
    old = checkpoint([{"w": W}], None)
    cli("apply", old, "cast(bfloat16)", "-o", "new")
    (written,) = (tmp_path / "new").iterdir()
    assert written.name == "0.safetensors"
    assert split_safetensors(written.read_bytes())[0] == {"w": HALF}
    written.rename(tmp_path / "new/model-00001-of-00002.safetensors")
    assert "without the other shards" in cli("info", "new", expect=2).stderr
    (old / "1.safetensors").write_bytes(safetensors({"v": W}))
    assert "2 safetensors files and no" in cli("info", old, expect=2).stderr


def test_the_new_index_is_true_and_no_shard_is_empty(cli, checkpoint, tmp_path):
    extra = {"by": ["é", {"a": None, "b": [1.50, True]}], "version": 2}
    metadata = {"total_parameters": 5, "total_size": 32, "notes": extra}
    old = checkpoint(
        [{"dtype": W}, {"pos": POS}], {"dtype": 0, "pos": 1}, metadata=metadata, **extra
    )
    cli("apply", old, "slice(:1)", "--only", "floats", "--drop-others", "-o", "new")
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["0.safetensors", INDEX]
    assert json.loads((tmp_path / "new" / INDEX).read_text()) == {
        "metadata": {"total_parameters": 1, "total_size": 4, "notes": extra},
        "weight_map": {"dtype": "0.safetensors"},
        **extra,
    }
    assert cli("convert", "new").stdout == "[1.5]\n"


@pytest.mark.parametrize("weights", [None, {"w": 0}])
def test_small_files_are_copied(cli, checkpoint, tmp_path, weights):
    old = checkpoint([{"w": W}], weights)
    small = {"config.json": b"{}", "tokenizer.model": bytes(100_000), "empty.txt": b""}
    for name, content in small.items():
        (tmp_path / name).write_bytes(content)
        (old / name).symlink_to(tmp_path / name)
    (old / "pytorch_model.bin").write_bytes(b"stale")
    (old / "runs").mkdir()
    with (old / "large.dat").open("wb") as sparse:
        sparse.truncate(65 << 20)
    note = cli("convert", old, "-o", "new").stderr
    assert "did not copy large.dat, pytorch_model.bin, runs" in note
    copies = {path.name: path for path in (tmp_path / "new").iterdir()}
    assert copies.keys() - {INDEX} == {"0.safetensors", *small}
    assert {name: copies[name].read_bytes() for name in small} == small
    assert not copies["config.json"].is_symlink()
