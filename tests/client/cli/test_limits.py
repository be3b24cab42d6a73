"""Work that is larger than the memory limit: the same bytes, in bounded memory and spill."""

import argparse
import io
import json
from pathlib import Path

import numpy as np
import pytest

from client.cli.files import npy, random_array
from harness import SANITIZED, run
from harness.arrays import assert_same

TINY = "4MiB"
ALLOWANCE = 128 << 20


@pytest.fixture(params=["local", "remote"])
def tight(request, start_server, tmp_path):
    """The options for a tiny memory limit. The spill folder must be empty afterwards."""
    (tmp_path / "spill").mkdir()
    spill = ["--spill-dir", tmp_path / "spill"]
    if request.param == "local":
        yield [*spill, "--memory-limit", TINY]
    else:
        yield [*spill, "--server", start_server(*spill, "--memory-limit", "16MiB").address]
    assert not list((tmp_path / "spill").iterdir())


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((60, 61, 62, 63), (2, 3, 0, 1)),
        ((64, 200_003), (1, 0)),
        ((200_003, 64), (1, 0)),
        ((3500, 3500), (1, 0)),
    ],
    ids=["cube", "interleave", "deinterleave", "square"],
)
def test_permute(cli, tight, tmp_path, shape, axes):
    x = random_array(shape, "u2")
    options = ["--axes", ",".join(map(str, axes)), *tight]
    np.save(tmp_path / "x.npy", x.astype(">u2"))
    cli("permute", "x.npy", *options, "-o", "y.npy")
    assert_same(np.load(tmp_path / "y.npy"), x.transpose(axes))
    piped = cli("permute", "-", *options, "-o", "-", stdin=npy(x))
    assert_same(np.load(io.BytesIO(piped.output)), x.transpose(axes))


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the system does not count reads")
@pytest.mark.parametrize("output", ["y.npy", "/dev/null"])
def test_short_rows_are_not_read_again_for_each_column(tmp_path, output):
    np.save(tmp_path / "x.npy", np.zeros((200_000, 64), "i2"))
    script = f"reaxis permute x.npy --memory-limit 32MiB -o {output}; grep rchar /proc/$$/io"
    bytes_read = int(run(["bash", "-ec", script], cwd=tmp_path).stdout.split()[1])
    assert bytes_read < 3 * (tmp_path / "x.npy").stat().st_size


def test_containers_and_reductions(cli, tight, tmp_path):
    x = np.arange(2500 * 2000, dtype="i4").reshape(2500, 2000) % 1009
    np.savez_compressed(tmp_path / "x.npz", a=x)
    cli("permute", "x.npz", *tight, "-o", "y.safetensors")
    cli("permute", "y.safetensors", *tight, "-o", "z.npz")
    cli("reduce", "z.npz", "--op", "sum,argmax", "--axes", "0", *tight, "-o", "r.npz")
    with np.load(tmp_path / "z.npz") as back, np.load(tmp_path / "r.npz") as reduced:
        assert_same(back["a"], x)
        assert_same(reduced["sum"], x.sum(0))
        assert_same(reduced["argmax"], x.argmax(0))


@pytest.mark.skipif(SANITIZED, reason="sanitizers multiply memory")
def test_peak_memory(cli, tight, tmp_path):
    with (tmp_path / "x").open("wb") as sparse:
        sparse.truncate(6500 * 6500 * 4)
    layout = ["--dtype", "float32", "--shape", "6500,6500"]
    done = cli("permute", "x", *layout, *tight, "-o", "/dev/null", measure_memory=True)
    assert done.peak_memory < ALLOWANCE


@pytest.mark.skipif(SANITIZED, reason="sanitizers multiply memory")
def test_text_is_not_held_in_memory(cli, tmp_path):
    (tmp_path / "x.csv").write_bytes(b"1,2,3,4\n" * 5_000_000)
    options = ["--op", "sum", "--axes", "0", "--json", "--memory-limit", TINY]
    done = cli("reduce", "x.csv", *options, measure_memory=True)
    assert json.loads(done.stdout)["data"] == [5e6, 10e6, 15e6, 20e6]
    assert done.peak_memory < ALLOWANCE


@pytest.mark.skipif(SANITIZED, reason="sanitizers multiply memory")
def test_a_long_row_is_not_held_in_memory(cli):
    done = cli("info", "-", "--columns", "1:", stdin=b"1," * 9_000_000 + b"1", measure_memory=True)
    assert "[1,9000000]" in done.stdout
    assert done.peak_memory < ALLOWANCE / 2


def test_past_the_spill_limit(cli, start_server, tmp_path):
    content = npy(np.zeros((6000, 6000), "u1"))
    (tmp_path / "y.npy").write_text("old")
    limits = ["--memory-limit", "16MiB", "--spill-limit", "1MiB", "--spill-dir", tmp_path]
    for where in (limits, ["--server", start_server(*limits).address]):
        done = cli("permute", "-", *where, "-o", "y.npy", stdin=content, expect=1)
        assert "spill" in done.stderr
    done = cli("convert", "-", *limits, "-o", "y.npy", stdin=b"1.5\n" * 1_200_000, expect=1)
    assert "--spill-limit" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("y.npy", "old")]


@pytest.mark.conda
def test_the_benchmark_checks_every_byte(tmp_path):
    from bench import files

    options = argparse.Namespace(rounds=1, cold=False)
    for name in files.cases(1):
        assert files.measure(name, 1e-4, tmp_path, options)[0].startswith(name)
    assert files.measure_csv(1e-3, tmp_path, options)[0] == "1 MB"
    terms = [np.arange(5, dtype="u2"), 10 * np.arange(5, dtype="u2")]
    files.write_npy(tmp_path / "x.npy", "uint16", terms)
    with pytest.raises(SystemExit, match="wrong bytes"):
        files.check_npy(tmp_path / "x.npy", "uint16", terms[::-1])
