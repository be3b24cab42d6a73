"""Where a table starts, and the guesses that could drop or merge its rows."""

import shlex

import numpy as np
import pytest

from client.cli.files import npy

NAN = np.nan
WORDS = ["tree", "%", "#", '"', "leaf", '"', "root"]
VECTORS = "".join(f"{word} {i}.25 {i}.5\n" for i, word in enumerate(WORDS))
ROWS = [[i + 0.25, i + 0.5] for i in range(7)]
TWO = [[0.1, 0.2], [0.3, 0.4]]
SCOPE = "Model,Scope 7\nGain,10,10\nTIME,CH1,CH2\n0.000,1.5,2\n0.001,1.6,3\n"
CLOCK = "Gain,10,10\nTIME,CH1,CH2\n12:00,0.1,0.2\n12:01,0.3,0.4\n"


@pytest.mark.parametrize(
    ("content", "options", "expected", "note"),
    [
        (
            "specimen,400.5,401.0,group\ns1,0.1,0.2,left\ns2,0.3,0.4,right\n",
            "--columns 1:-1",
            TWO,
            "header on line 1",
        ),
        (
            "country,2019,2020\nChad,0.1,0.2\nPeru,0.3,0.4\n",
            "--columns 1:",
            TWO,
            "header on line 1",
        ),
        ("nm,400,500\n1,0.1,0.2\n2,0.3,0.4\n", "--columns 1:", TWO, "header on line 1"),
        ("0,1,2\n0.5,1,2\n1.5,3,4\n", "--columns 1:", [[1, 2], [3, 4]], "pandas' header"),
        ("Mon,0.1,0.2\nTue,0.3,0.4\n", "--columns 1:", TWO, "line 1 as data"),
        ("all,40,60\noak,0.1,0.2\nash,0.3,0.4\n", "--columns 1: --header", TWO, "header"),
        (SCOPE, "--columns 1:", [[1.5, 2], [1.6, 3]], "header on line 3"),
        (SCOPE, "--columns ch2,CH1", [[2, 1.5], [3, 1.6]], "header on line 3"),
        ("Gain,10,10,1\nT,A,B,C\n0,1,2,ok\n", "--columns 1:3", [[1, 2]], "header on line 2"),
        (CLOCK, "--columns 1: --skip-rows 1", TWO, "header on line 2"),
        ('5 "x\n\n7 8\n0.1 0.2\n0.3 0.4\n', "--skip-rows 3", TWO, ""),
        ("name,x,y\nann,,\nbob,1,2\n", "--columns 1:", [[NAN, NAN], [1, 2]], "as NaN"),
        ("id,x,side\nann,,left\nbob,1,right\n", "--columns 1", [[NAN], [1]], "as NaN"),
        ("ann,,\nbob,1,2\n", "--columns 1: --skip-rows 0", [[NAN, NAN], [1, 2]], "as NaN"),
        ("Run 7,,\n\nann,0.1,0.2\nbob,0.3,0.4\n", "--columns 1:", TWO, "1 title line"),
        ("k,x\nann,1\nTotal,1\n", "--columns x", [[1], [1]], "totals on line 3"),
        (VECTORS, "--columns 1: --comment none --quote none --no-header", ROWS, ""),
        (VECTORS, "--columns 1: --comment % --quote none", ROWS[:1] + ROWS[2:], "1 comment line"),
        ("; by hand\n0.1,0.2 ; volts\n0.3,0.4\n", "--comment ;", TWO, "1 comment line"),
        ("t,x,y\n0,0.1,0.2\n#1,9,9\n2,0.3,0.4\n", "--columns 1:", TWO, "1 comment line"),
        ("k,x,y\n# by hand\na,0.1,0.2\nb,0.3,0.4\n", "--columns 1:", TWO, "1 comment line"),
        ("k,x,y\n'a,b',0.1,0.2\nc,'0.3',0.4\n", '''--columns 1: --quote "'"''', TWO, "header"),
        ('k,x,y\n"two\nlines, 1",0.1,0.2\nc,0.3,0.4\n', "--columns 1:", TWO, "header"),
        ('k,x,v\na,1,"[0.5, -1.5]"\nb,2,"[2, 3]"\n', "--columns x", [[1], [2]], "header"),
    ],
)
def test_read(read, content, options, expected, note):
    array, said = read(content, *shlex.split(options))
    np.testing.assert_array_equal(array, np.array(expected, "f8"), strict=True)
    assert note in said and said.count("\n") == bool(note)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (VECTORS, "--columns 1:", "line 2 could be a comment, or a row with the label '%'"),
        (VECTORS, "--columns 1: --comment none", "--quote none"),
        ("w 1.5 2\n" * 3000 + "#1 3 4\n", "--columns 1:", "line 3001 could be a comment"),
        ("url,x\n//a.example,1\n/b,2\n", "--columns x", "--comment none"),
        ("#f00,255,0\n#0f0,0,255\n", "--columns 1:", "--comment none"),
        ('k,x\na,1\n",2\n",3\n', "--columns x", "--quote none"),
        ('a 1 2\n" 3 4\nb 5 6\n', "--columns 1:", "--quote none"),
        ("all,40,60\noak,0.1,0.2\nash,0.3,0.4\n", "--columns 1:", "--header or --no-header"),
        ("x,7,5\n1,6,2\n2,3,4\n", "--columns 1:", "--header skips this row"),
        ("0\n0.5\n1\n1.5\n", "", "--header or --no-header"),
        ("ann,,\nbob,1,2\n", "--columns 1:", "--skip-rows 1"),
        ("New York 1 2\nOslo 3 4\nRome 5 6\n", "--columns 1:", "line 1 could be a title"),
        (CLOCK, "--columns 1:", "--skip-rows 1"),
        ("k,x,side\na,1,left\nb,2,right\n", "", "--columns 1:2 leaves out"),
        (
            'id,vector\na,"[0.5, -1.5]"\nb,"[2, 3]"\n',
            "--columns vector",
            "'[0.5, -1.5]' is a list in brackets",
        ),
        ("id,vector\na,[0.5 1 -1.5]\nb,[2. 1 3.]\n", "--columns 1", "list in brackets"),
        ("1,2\n", "--skip-rows -1", "not a count"),
        ("1,2\n", "--comment off", "is not none"),
        ("1,2\n", "--quote , --delimiter ,", "cannot also be"),
    ],
    ids=lambda value: value[:30],
)
def test_refused(refusal, content, options, message):
    assert message in refusal(content, *shlex.split(options))


def test_a_good_column_is_not_blamed_for_one_bad_cell(refusal):
    assert "--columns" not in refusal("a,b\n1,2\n3,4\n5,oops\n")


def test_skipping_rows_is_for_text(refusal):
    assert "slice(2:)" in refusal(npy(np.zeros((3, 2))), "--skip-rows", "2")


@pytest.mark.parametrize("name", ["csv", "jsonl"])
def test_a_table_of_no_rows_opens_when_asked(cli, name):
    cli("convert", "-", "-o", f"x.{name}", stdin=npy(np.zeros((0, 2))))
    assert f"--from {name}" in cli("info", f"x.{name}", expect=2).stderr
    assert cli("convert", f"x.{name}", "--from", name).stdout == "[]\n"
