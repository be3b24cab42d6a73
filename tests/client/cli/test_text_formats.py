"""CSV and JSON as programs and people write them."""

import io
from pathlib import Path

import numpy as np
import pytest

from client.cli.files import NUMPY_DTYPES, npy, random_array
from harness.arrays import assert_same

FIXTURES = sorted((Path(__file__).parent / "fixtures").iterdir())
NAN, INF = np.nan, np.inf
TABLE = [[1.5, -2], [3, 40.25]]


def assert_reads(array, expected):
    np.testing.assert_array_equal(array, np.array(expected, "f8"), strict=True)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_files_that_other_programs_wrote(read, path):
    array, note = read(path.read_bytes())
    if path.name == "pandas_named_index.csv":
        assert "--columns 1:" in note
        array, note = read(path.read_bytes(), "--columns", "1:")
    assert_reads(array, [[1.5, -2.25, 1234.5], [0.001, NAN, 7], [-0.125, 2e-07, 1e6]])
    assert note.count("\n") <= 1


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("1.5,-2\n3,40.25", ""),
        ("1.5, -2\r\n+3, 4.025E+01\r\n\r\n", ""),
        ("1.5\t-2\r3\t40.25\r", ""),
        ("  1.5   -2\n  3\t 40.25 \n", ""),
        ("1.5|\u22122\n3|4.025D+01\n", ""),
        ('\ufeff"1.5","-2"\n"3","40.25"\n', ""),
        ("1.5,-2\r\n3,40.25\r\n".encode("utf-16"), ""),
        ("\ufeff1.5,-2\n3,40.25\n".encode("utf-16-be"), ""),
        ("1,5;-2\n3;40,25\n", "decimal commas"),
        ("1,5 -2\n3 40,25\n", "decimal commas"),
        ("sep=;\na;b\n1,5;-2\n3;40,25\n", "header on line 2"),
        ("a,,b\n1.5,,-2\n3,,40.25\n", "1 empty column"),
        ("1.5,-2,\n3,40.25,\n", "1 empty column"),
        ('"a ""x""","b\nc"\n1.5,-2\n3,40.25\n', "header on line 1"),
        ("°C,µV\n1.5,-2\n3,40.25\n".encode("cp1252"), "header on line 1"),
        ("Results of run 7\n\nx,y\ns,V\n1.5,-2\n3,40.25\n", "title lines"),
        ("Rate,1000\nx,y\n1.5,-2\n3,40.25\n", "title line"),
        ("# a\n1.5,-2 # b\n% c\n3,40.25\n", "2 comment lines"),
        ("1.5,-2\n\n,\n3,40.25\n", "2 empty rows"),
        (",a,b\nfirst,1.5,-2\nsecond,3,40.25\n", "row labels"),
        ("     a      b\n0  1.5  -2.00\n1  3.0  40.25\n", "row labels"),
        ("0,1\n1.5,-2\n3,40.25\n", "--no-header"),
        ("[[1.5, -2],\r\n [3, 40.25]]\r\n".encode("utf-16"), ""),
        ('\ufeff{"shape": [2, 2], "data": [1.5, -2, 3, 40.25], "dtype": "float64"}', ""),
        ('{"x": [[1.5, -2], [3, 4025e-2]]}', ""),
    ],
)
def test_spellings_of_one_table(read, content, note):
    array, said = read(content)
    assert_reads(array, TABLE)
    assert note in said and said.count("\n") == bool(note)


@pytest.mark.parametrize(
    ("content", "options", "expected", "note"),
    [
        ("NaN,-INF\n,Infinity\nnan,NA\n", "", [[NAN, -INF], [NAN, INF], [NAN, NAN]], "as NaN"),
        ("0,1,2\n3,4,5\n", "", [[0, 1, 2], [3, 4, 5]], "--header"),
        ("0,1,2\n3,4,5\n", "--header", [[3, 4, 5]], "header on line 1"),
        ("0,1,2\n3.5,4,5\n", "--no-header", [[0, 1, 2], [3.5, 4, 5]], ""),
        ("1,5\n2,25\n", "", [[1, 5], [2, 25]], "--decimal ,"),
        ("1,5\n2,05\n", "--decimal ,", [[1.5], [2.05]], ""),
        ("1,5\n2,05\n", "--delimiter ,", [[1, 5], [2, 5]], ""),
        ("1,234\t2\n3\t4\n", "--decimal .", [[1234, 2], [3, 4]], ""),
        ("1.5:2\n3:4\n", "--delimiter :", [[1.5, 2], [3, 4]], ""),
        ("1.5\n\n2\n", "--keep-empty-rows", [[1.5], [NAN], [2]], "as NaN"),
        ("day,a,b\nMon,1,2\nTue,3,4\n", "--columns b,a", [[2, 1], [4, 3]], "header"),
        ("day,a,b\nMon,1,2\nTue,3,4\n", "--columns -2:", [[1, 2], [3, 4]], "header"),
        ('Report\n""\nvolts\n1.5\n', "", [[1.5]], "header on line 3"),
        ('volts\n""\n1.5\n', "", [[NAN], [1.5]], "as NaN"),
        ("a,b\n1,2\n", "--quiet", [[1, 2]], ""),
        ("9007199254740993\n", "", [[2**53]], "--dtype int64"),
        ("[NaN, -Infinity, null, true]", "", [NAN, -INF, NAN, 1], "null"),
        ("[[], []]", "", [[], []], ""),
    ],
)
def test_what_is_assumed_is_said(read, content, options, expected, note):
    array, said = read(content, *options.split())
    assert_reads(array, expected)
    assert note in said and said.count("\n") == bool(note)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1,2,3\n4,5,6\n7,8\n", "", "line 3, column 3: a ragged row"),
        ("1,2\n3,4\n5,6,7\n", "", "line 3, column 3: a ragged row"),
        ("1,2,3\n4,5\n", "", "line 2, column 3: a ragged row"),
        ("1,2\n3,4,5\n6,7,8\n", "", "ragged row"),
        ("a,b\n1,2\n3,oops\n", "", "line 3, column 2: 'oops' is not a number"),
        ("1,oops\n3,4\n5,6\n", "", "line 1, column 2: 'oops' is not a number"),
        ("1,2\nx,y\n3,4\n", "", "line 2, column 1: 'x' is not a number"),
        ("volts\n#DIV/0!\n1.5\n", "", "line 2, column 1: '#DIV/0!' is not a number"),
        ("volts\nabout 2.5\n1.5\n", "", "line 2, column 1: 'about 2.5' is not a number"),
        ("day,a\nMon,1\nTue,2\n", "", "--columns 1:"),
        ("a,b\n1,2\n", "--columns c", "not among the headings, 'a', 'b'"),
        ("1,2,3\n", "--columns 1:,2", "twice"),
        ("1,5\n2,05\n", "", "--decimal , or --delimiter ,"),
        ("1,234\t2\n3\t4\n", "", "decimals or thousands"),
        ("1,5;2\n3.5;4\n", "", "line 2, column 1"),
        ('1,2\n3,"4\n', "", "never closed"),
        ("a,b\n", "", "no numbers"),
        ("1,2\n3,300\n", "--dtype uint8", "line 2, column 2: '300' is not a value of uint8"),
        ("1,2\n3,\n4,5\n", "--dtype int32", "an empty cell is NaN"),
        ("[[1, 2],\n [3]]", "", "line 2, column 4: ragged"),
        ('[1, "two"]', "", "'two' is not a number"),
        ("[1, 2", "", "bad JSON"),
        ('{"dtype": "int8", "shape": [3], "data": [1, 2]}', "", "its shape is [3]"),
    ],
)
def test_doubt_and_mistakes_are_refused(refusal, content, options, message):
    assert message in refusal(content, *options.split())


def test_damaged_json_is_not_taken_for_a_table(refusal):
    assert "line 1, column 1: bad JSON" in refusal("// note\n[[1, 2]]", name="x.json")


@pytest.mark.parametrize("code", NUMPY_DTYPES)
def test_written_text_reads_back(cli, read, code):
    x = random_array((40, 3), code)
    x = np.where(x == x, x, np.zeros_like(x))  # Text has no room for a NaN's payload.
    table = cli("convert", "-", "--to", "csv", stdin=npy(x)).output
    assert_same(read(table, "--dtype", x.dtype.name)[0], x)
    assert_same(np.loadtxt(io.BytesIO(table), x.dtype, delimiter=","), x)
    assert_same(read(cli("convert", "-", "--json", stdin=npy(x)).output)[0], x)


def test_floats_are_written_with_a_point_or_an_exponent(anywhere, tmp_path):
    x = np.array([[0, 1, 2], [1e22, -0.0, 1e-7]])
    anywhere("convert", "-", "-o", "x.tsv", stdin=npy(x))
    assert (tmp_path / "x.tsv").read_text() == "0.0\t1.0\t2.0\n1e+22\t-0.0\t1e-07\n"
