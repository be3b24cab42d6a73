"""Tensors among other JSON fields, in an inference server's reply, and in JSON Lines."""

import json

import numpy as np
import pytest

from client.cli.files import NUMPY_DTYPES, npy, random_array, safetensors
from harness.arrays import assert_same

ROWS = [[0.5, -1.5], [2, 3]]
RECORDS = [{"id": "a", "embedding": ROWS[0]}, {"embedding": ROWS[1], "id": "b"}]
OUT = {"name": "out", "datatype": "FP32", "shape": [2, 2], "data": [0.5, -1.5, 2, 3]}
IDS = {"data": [2**62 + 1], "shape": [1], "name": "ids", "datatype": "INT64"}
REPLY = {"model_name": "m", "model_version": "1", "outputs": [IDS, OUT]}


def lines(*documents, end="\n"):
    return end.join(map(json.dumps, documents))


@pytest.mark.parametrize(
    ("content", "tensor", "dtype"),
    [
        (lines({"model": "small", "embeddings": ROWS, "took": 12}), "embeddings", "f8"),
        (lines({"x": ROWS, "ragged": [[1], []], "labels": ["a"], "none": None}), "x", "f8"),
        (lines({"x": ROWS, "image": "A" * 2_000_000, "deep": [[{"a": [{}]}]]}), "x", "f8"),
        (lines({"result": {"scores": ROWS, "shape": "square"}}), "result.scores", "f8"),
        (lines({"data": RECORDS, "usage": {"tokens": 4}}), "data.embedding", "f8"),
        (lines({"dtype": "float16", "units": "m", "data": ROWS}), "", "f2"),
        (lines(RECORDS), "embedding", "f8"),
        (lines(OUT), "", "f4"),
        (lines(dict(sorted(OUT.items()))), "out", "f4"),
        (lines(REPLY), "out", "f4"),
        (lines(*RECORDS), "embedding", "f8"),
        (lines(*RECORDS, end="\r\n\r\n"), "", "f8"),
        (lines(*ROWS), "", "f8"),
        (lines(*({**OUT, "shape": [2], "data": row} for row in ROWS)), "", "f4"),
    ],
    ids=lambda value: value[:30],
)
def test_found(read, content, tensor, dtype):
    assert_same(read(content, *(["--tensor", tensor] if tensor else []))[0], np.array(ROWS, dtype))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(*RECORDS, {"id": "c"}, *RECORDS), "record 3 of 5 lacks 'embedding'"),
        (lines({"id": "c"}, *RECORDS), "record 1 of 3 lacks 'embedding'"),
        (lines([*RECORDS, None]), "record 3 of 3 lacks 'embedding'"),
        (lines(*RECORDS, {"embedding": [1]}), "line 3, column 17: ragged"),
        (lines(*RECORDS, {"embedding": None}), "expected an array, not 'null'"),
        (lines({"a": RECORDS}, {"a": RECORDS[:1]}), "the length of 'a' varies"),
        (lines(OUT, {**OUT, "shape": [4, 1]}), '"shape" is not the same'),
        (lines({**OUT, "shape": [3]}), "its shape is [3]"),
        (lines({**OUT, "datatype": "BYTES"}), "'BYTES'"),
        (lines({"outputs": [{"name": "a", "datatype": "FP32", "shape": [2]}]}), 'lacks its "data"'),
        (lines({"error": "no such model"}), "none of its fields holds numbers"),
        (lines({"a": [1], "b": [1, "two"]}), "tensor 'b': line 1, column 25: 'two' is not"),
        ('{"a": [1], "a": [2]}', "duplicate name 'a'"),
        ("[1] [2]", "bad JSON"),
        (lines(*RECORDS)[:-3], "cut short"),
    ],
    ids=lambda value: value[:30],
)
def test_refused(refusal, content, message):
    assert message in refusal(content)


def test_skipped_fields_are_noted_and_not_lost(cli, tmp_path):
    (tmp_path / "x.json").write_text(lines({"model": "small", "x": ROWS}))
    assert "skipped the fields 'model'" in cli("convert", "x.json").stderr
    assert "would lose" in cli("permute", "x.json", "-o", "x.json", expect=2).stderr


def test_one_line_is_one_row_where_the_name_says_so(cli, tmp_path):
    for content, shape in [(lines(RECORDS[0]), "[1,2]"), (lines(RECORDS), "[2,2]")]:
        (tmp_path / "x.jsonl").write_text(content)
        assert shape in cli("info", "x.jsonl").stdout


def test_the_fields_of_many_lines_stay_apart(cli, tmp_path):
    x = np.arange(3 * 60_000).reshape(-1, 3)
    content = lines(*({"a": [a, b], "c": c} for a, b, c in x.tolist()))
    cli("convert", "-", "--dtype", "int64", "-o", "y.npz", stdin=content.encode())
    with np.load(tmp_path / "y.npz") as result:
        assert_same(result["a"], x[:, :2])
        assert_same(result["c"], x[:, 2])


def test_numbers_are_rounded_once(read):
    assert_same(read(lines(REPLY), "--tensor", "ids")[0], np.array([2**62 + 1]))
    assert_same(
        read(f"[{2**64 - 1}, 1e3]", "--dtype", "uint64")[0], np.array([2**64 - 1, 1000], "u8")
    )
    # Through float64 this would fall on a tie, and round down.
    assert read("[1.0000000596046447753906250001]", "--dtype", "f4")[0][0] > 1
    words = '[-0, 5e-324, 1e-999, NaN, nan, -inf, INFINITY, -Infinity, "Infinity"]'
    expected = [-0.0, 5e-324, 0, np.nan, np.nan, -np.inf, np.inf, -np.inf, np.inf]
    assert_same(read(words)[0], np.array(expected))


def test_names_of_any_characters_read_back(cli):
    names = [
        "nan",
        "in\\",
        '"',
        "é\u20ac\U0001f600",
        "\0\n\x7f",
        "data",
        "shape",
        "dtype",
        "a.b",
        "",
    ]
    content = safetensors({name: ("U8", [1], b"\7") for name in names})
    written = cli("convert", "-", "--json", stdin=content).output
    assert written.isascii()
    assert list(json.loads(written)) == names
    assert cli("convert", "-", "--json", stdin=written).output == written


@pytest.mark.parametrize("code", NUMPY_DTYPES[::3])
def test_written_lines_read_back(cli, read, code):
    x = random_array((5, 2, 3), code)
    x = np.where(x == x, x, np.zeros_like(x))
    written = cli("convert", "-", "--to", "jsonl", stdin=npy(x)).output
    assert written.count(b"\n") == 5
    assert_same(read(written, "--dtype", x.dtype.name)[0], x)
