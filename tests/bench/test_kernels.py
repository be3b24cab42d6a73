"""The kernel benchmark runs, and its peers compute what they are timed on."""

import csv
import math
import re
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from bench import draw_cases
from harness import BIN_DIR, ROOT, run

pytestmark = [
    pytest.mark.conda,
    pytest.mark.skipif(BIN_DIR.parent.name != "build", reason="peers run beside the release build"),
]


def tiny_cases():
    """The benchmark's cases, with extents cut until each has some thousand elements."""
    rows = []
    for table in (ROOT / "bench/kernels.tsv").read_text(), draw_cases.table(1, 30):
        rows += csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    for row in rows:
        shape = [int(extent) for extent in row["shape"].split(",")]
        # An affine step lists a value for each index of its axis, so that axis stays as it is.
        free = [a for a in range(len(shape)) if not re.search(f"axis={a}", row["chain"])]
        while math.prod(shape) > 5000:
            shape[max(free, key=shape.__getitem__)] //= 2
        row["shape"] = ",".join(map(str, shape))
    return rows


def test_each_peer_agrees_with_reaxis(cli, tmp_path):
    from bench import peers

    for row in tiny_cases():
        shape = [int(extent) for extent in row["shape"].split(",")]
        job = peers.parse(row["chain"], len(shape))
        assert job, f"the peers do not know {row['chain']}"
        x = peers.random_input(shape, row["dtype"])
        dtype = peers.output_for(job, x).dtype
        chain = row["chain"] + ("" if dtype == x.dtype else f" | cast({dtype})")
        layout = ["--from", "raw", "--dtype", x.dtype, "--shape", row["shape"]]
        if "@y" in chain:
            np.save(tmp_path / "y.npy", peers.partner(job, x))
            layout += ["--with", "y=y.npy"]
        result = cli("apply", "-", chain, *layout, "--to", "raw", "-o", "-", stdin=x.tobytes())
        ours = np.frombuffer(result.output, dtype)
        for name, peer in peers.PEERS.items():
            out = peers.output_for(job, x)
            work = peer(job, x, out)
            if work is None:
                assert name == "Eigen", row["case"]
                assert "@y" in chain or row["suite"].startswith("drawn"), row["case"]
                continue
            work()
            np.testing.assert_allclose(
                out.ravel().astype(complex),
                ours.astype(complex),
                rtol=1e-6 if isinstance(job, peers.Move) else 0.01,
                atol=1e-6 if isinstance(job, peers.Standardize | peers.Reduction) else 0,
                err_msg=f"{name} on {row['case']}",
            )


def test_it_writes_tables_and_a_chart(tmp_path):
    rows = list({row["suite"]: row for row in tiny_cases()}.values())
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    cases, chart = tmp_path / "cases.tsv", tmp_path / "chart.svg"
    cases.write_text("".join("\t".join(line) + "\n" for line in lines))

    command = [sys.executable, ROOT / "bench/kernels.py", "--cases", cases, "--chart", chart]
    printed = run([*command, "--runs", 1], env={"PYTHONPATH": f"{ROOT}:{ROOT}/tests"}).stdout

    assert "| Cases | reaxis | NumPy | PyTorch | Eigen |" in printed
    assert all(f"| {row['case']} |" in printed for row in rows)
    assert re.search(rf"Slower than both NumPy and PyTorch: \d+ of {len(rows)} cases", printed)
    assert "PyTorch" in "".join(ET.parse(chart).getroot().itertext())
