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


PROGRAM_SUITES = ("programs", "drawn_arithmetic", "drawn_gather", "drawn_rows")


def shrink_program(row):
    """Halves the longest extent wherever it stands, so that the operands still fit."""
    while True:
        texts = [row["shape"], *(each.split(":")[2] for each in (row["operands"] or "").split())]
        shapes = [[int(extent) for extent in text.split(",")] for text in texts]
        if max(map(math.prod, shapes)) <= 20000:
            return
        longest = max(map(max, shapes))
        for column in "shape", "operands":
            row[column] = re.sub(rf"\b{longest}\b", str(longest // 2), row[column] or "")


def tiny_cases():
    """The benchmark's cases, with extents cut until each has some thousand elements."""
    rows = []
    for table in (ROOT / "bench/kernels.tsv").read_text(), draw_cases.table(1, 30):
        rows += csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    for row in rows:
        if row["suite"] in PROGRAM_SUITES:
            shrink_program(row)
            continue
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
        if row["suite"] in PROGRAM_SUITES:
            continue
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


def test_each_peer_of_a_program_agrees_with_reaxis(cli, tmp_path):
    import torch

    from bench import peer_programs, peers

    for row in tiny_cases():
        if row["suite"] not in PROGRAM_SUITES:
            continue
        shape = [int(extent) for extent in row["shape"].split(",")]
        x = peers.random_input(shape, row["dtype"])
        layout = ["--from", "raw", "--dtype", x.dtype, "--shape", row["shape"]]
        chain, operands = row["chain"], {}
        if "topk(" in chain:
            chain = f"values, indices = {chain}; @values"
        for seed, text in enumerate((row["operands"] or "").split(), 1):
            name, dtype, extents, *below = text.split(":")
            extents = [int(extent) for extent in extents.split(",")]
            operands[name] = peers.random_input(extents, dtype, seed, *map(int, below))
            # An npy file has no bfloat16.
            np.save(tmp_path / f"{name}.npy", operands[name].astype(np.float64))
            chain = f"{name} = @{name}_file | cast({dtype}); {chain}"
            layout += ["--with", f"{name}_file={name}.npy"]
        chain += " | cast(float64)"
        result = cli("apply", "-", chain, *layout, "--to", "raw", "-o", "-", stdin=x.tobytes())
        job = peer_programs.parse(row["chain"])(x, operands)
        assert job.goals.keys() - {peer_programs.MEMORY} <= job.peers.keys()
        for name, work in job.peers.items():
            theirs = work()
            theirs = theirs.double().numpy() if isinstance(theirs, torch.Tensor) else theirs
            error = 0.05 if x.dtype.name in ("float16", "bfloat16") else 1e-4
            np.testing.assert_allclose(
                theirs.ravel().astype(np.float64),
                np.frombuffer(result.output, np.float64),
                rtol=error,
                atol=error * ("var(" in chain),
                err_msg=f"{name} on {row['case']}",
            )


def test_it_writes_tables_and_a_chart(tmp_path):
    from bench.peers import EIGEN_LIBRARY

    rows = list({row["suite"]: row for row in tiny_cases()}.values())
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    cases, chart = tmp_path / "cases.tsv", tmp_path / "chart.svg"
    cases.write_text("".join("\t".join(filter(None, line)) + "\n" for line in lines))

    command = [sys.executable, ROOT / "bench/kernels.py", "--cases", cases, "--chart", chart]
    printed = run([*command, "--runs", 1], env={"PYTHONPATH": f"{ROOT}:{ROOT}/tests"}).stdout

    assert f"| Cases | reaxis | NumPy | PyTorch |{' Eigen |' * EIGEN_LIBRARY.exists()}\n" in printed
    assert all(f"| {row['case']} |" in printed for row in rows)
    kernels = len(rows) - len(PROGRAM_SUITES)
    assert re.search(rf"Slower than both NumPy and PyTorch: \d+ of {kernels} cases", printed)
    assert "| drawn_arithmetic | numexpr |" in printed
    assert "PyTorch" in "".join(ET.parse(chart).getroot().itertext())
