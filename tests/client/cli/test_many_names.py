"""Files of very many names, or very long ones: what is written opens, within the memory bound."""

import json
import re

import numpy as np
import pytest

from client.cli.files import npy, npz, safetensors, safetensors_with_header
from harness import SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers multiply memory and time")
ALLOWANCE = 128 << 20


def tensors(names, shape=(1,), **more):
    header = {
        name: {"dtype": "U8", "shape": shape, "data_offsets": [i, i + 1]}
        for i, name in enumerate(names)
    }
    return safetensors_with_header(header | more, bytes(len(header)))


def long_names(count, length):
    return [f"{i}".ljust(length, "x") for i in range(count)]


@pytest.mark.parametrize(
    ("count", "command", "output", "written"),
    [
        (76_000, "reduce --op min,max,any,all", "safetensors", 304_000),
        (66_000, "convert", "json", 66_000),
    ],
)
def test_what_is_written_opens(cli, tmp_path, count, command, output, written):
    (tmp_path / "x").write_bytes(tensors(map(str, range(count))))
    options = ["--memory-limit", "32MiB", "-o", f"y.{output}"]
    assert (
        cli(*command.split(), "x", *options, measure_memory=True).peak_memory
        < (32 << 20) + ALLOWANCE
    )
    assert f"\n{written} tensors" in cli("info", f"y.{output}").stdout


def test_names_that_grow_when_written_open(cli, tmp_path):
    header = json.dumps(
        {"é" * 3_000_000: {"dtype": "U8", "shape": [], "data_offsets": [0, 1]}}, ensure_ascii=False
    )
    cli("convert", "-", "-o", "y.safetensors", stdin=safetensors_with_header(header, b"\7"))
    assert cli("convert", "y.safetensors").stdout == "7\n"


def test_empty_lists_that_are_written_open(cli):
    cli("convert", "-", "-o", "y.json", stdin=npy(np.zeros((2_500_000, 1, 1, 0))))
    assert "[2500000,1,1,0]" in cli("info", "y.json").stdout


FILES = {
    "metadata": lambda: tensors("t", __metadata__=dict.fromkeys("abcdef", "x" * 15_000_000)),
    "long names": lambda: tensors(long_names(1000, 90_000)),
    "long shapes": lambda: tensors(map(str, range(80_000)), [1] * 32),
    "long names in npz": lambda: npz({name: npy(np.ones(1)) for name in long_names(1000, 60_000)}),
    "long names in JSON": lambda: json.dumps(dict.fromkeys(long_names(1000, 60_000), 1)).encode(),
    "many names in JSON": lambda: json.dumps(dict.fromkeys(range(120_000), 1)).encode(),
}


@pytest.mark.parametrize("case", FILES)
def test_within_the_bound_or_refused_with_the_limit_that_does(cli, tmp_path, case):
    (tmp_path / "x").write_bytes(FILES[case]())
    output = "y.npz" if "npz" in case else "y.safetensors"

    def convert(mib, expect):
        options = ["-o", output, "--memory-limit", f"{mib}MiB"]
        done = cli("convert", "x", *options, expect=expect, measure_memory=True)
        assert done.peak_memory < (mib << 20) + ALLOWANCE
        return done

    if (first := convert(4, None)).returncode != 0:
        convert(int(re.search(r"pass --memory-limit (\d+)MiB", first.stderr)[1]), 0)
    assert (tmp_path / output).exists()


def test_the_limit_that_is_named_does_for_all_the_shards(cli, tmp_path):
    metadata = dict.fromkeys("abc", "x" * 12_000_000)
    for name in "abcde":
        (tmp_path / f"{name}.safetensors").write_bytes(
            safetensors({name: ("U8", [], b"\7")}, metadata)
        )
    weights = {name: f"{name}.safetensors" for name in "abcde"}
    (tmp_path / "m.safetensors.index.json").write_text(json.dumps({"weight_map": weights}))
    refused = cli("info", ".", "--memory-limit", "4MiB", expect=1, measure_memory=True)
    assert refused.peak_memory < ALLOWANCE
    mib = int(re.search(r"(\d+)MiB", refused.stderr)[1])
    done = cli("info", ".", "--memory-limit", f"{mib}MiB", measure_memory=True)
    assert done.peak_memory < (mib << 20) + ALLOWANCE


def test_picking_many_columns_reads_the_file_only_a_few_times(tmp_path):
    columns = range(20_000)
    (tmp_path / "x.csv").write_text(
        ",".join(f"c{i}" for i in columns) + "\n" + ",".join(f"{i}.5" for i in columns)
    )
    names = ",".join(f"c{i}" for i in columns[::-10])
    script = f"reaxis convert x.csv --columns {names} -o y.npy; grep rchar /proc/$$/io"
    bytes_read = int(run(["bash", "-ec", script], cwd=tmp_path).stdout.split()[1])
    assert bytes_read < 30 * (tmp_path / "x.csv").stat().st_size
    assert np.load(tmp_path / "y.npy").tolist() == [[i + 0.5 for i in columns[::-10]]]
