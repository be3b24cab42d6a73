"""The six jobs, as docs/recipes.md writes them, against NumPy and PyTorch."""

import os

import numpy as np
import pytest

from bench.recipes import JOBS, assert_agree
from harness import examples, run

NAMES = [pytest.param(n, marks=[pytest.mark.conda] if n == "checkpoint" else []) for n in JOBS]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_command(name, start_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = JOBS[name]
    job.make_inputs(16e6)
    job.run_peer()
    wanted = job.load_output()
    # Smaller than the large inputs, as the page's limit is at their real size.
    command = job.command().replace("256MiB", "12MiB")
    for env in [{}, {"REAXIS_SERVER": start_server("--memory-limit", "64MiB").address}]:
        os.remove(job.output)
        run(["bash", "-ec", command], env=env)
        assert_agree(job.load_output(), wanted)


def test_every_command_of_the_page_is_a_job():
    blocks = [block.code for block in examples("docs/recipes.md") if block.language == "sh"]
    assert blocks == [job.command() for job in JOBS.values()]


def test_python_call(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = JOBS["embeddings"]
    job.make_inputs(16e6)
    names = {"tokens": np.load("tokens.npy"), "mask": np.load("mask.npy")}
    blocks = examples("docs/recipes.md", {"localhost:50051": server.address})
    (code,) = (block.code for block in blocks if block.language == "python")
    exec(code, names)
    assert_agree({"result": names["cosines"]}, job.peer(names["tokens"], names["mask"]))
