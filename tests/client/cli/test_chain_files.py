"""Programs in the CLI, and its notes on steps that surprise."""

import numpy as np
import pytest

X = np.arange(6, dtype=np.uint8).reshape(2, 3)
PROGRAM = """\
# The rows, less their means.
centre = reduce(mean, axes=[1], keepdims=true);
rest = sub(@centre);  # Starts from the input again.
@rest, @centre
"""


@pytest.fixture(autouse=True)
def input_file(tmp_path):
    np.save(tmp_path / "x.npy", X)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_program_is_read_from_a_file(anywhere, tmp_path, encoding):
    (tmp_path / "p.chain").write_text(PROGRAM, encoding, newline="\r\n")
    anywhere("apply", "x.npy", "--chain-file", "p.chain", "-o", "out.npz")
    with np.load(tmp_path / "out.npz") as out:
        assert {name: out[name].tolist() for name in out} == {
            "rest": [[-1, 0, 1], [-1, 0, 1]],
            "centre": [[1], [4]],
        }
    assert "rest = sub(@centre)" in anywhere("explain", "--chain-file", "p.chain", "x.npy").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x.npy --chain-file bad.chain", "(line 3, column 12)"),
        ("x.npy exp() --chain-file bad.chain", "--chain-file gives the chain"),
        ("--chain-file bad.chain", "too few arguments"),
        ("x.npy --chain-file missing", "missing: No such file"),
        ("x.npy --chain-file .", "Is a directory"),
        ("x.npy --chain-file /dev/zero", "at most 256 KiB"),
    ],
)
def test_a_bad_chain_file_is_refused(cli, tmp_path, arguments, message):
    (tmp_path / "bad.chain").write_text(PROGRAM.replace("sub(@centre)", "sub(@center)"))
    assert message in cli("apply", *arguments.split(), expect=2).stderr


@pytest.mark.parametrize(
    ("chain", "note", "plain"),
    [
        ("normalize()", "one norm of the whole tensor", "normalize(axes=[0,1])"),
        ("compare(hamming, @self)", "not a count of bits", "cast(bool) | compare(hamming, @self)"),
    ],
)
def test_a_surprise_gets_a_note(anywhere, chain, note, plain):
    assert note in anywhere("apply", "x.npy", chain).stderr
    assert note in anywhere("explain", "x.npy", chain).stdout
    assert note not in anywhere("apply", "x.npy", chain, "--quiet").stderr
    assert note not in anywhere("apply", "x.npy", plain).stderr
