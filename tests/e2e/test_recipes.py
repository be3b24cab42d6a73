"""The twelve jobs, as docs/recipes.md writes them, against their peers."""

import pytest

from bench.recipes import CALL_JOBS, FILE_JOBS, JOBS, calls
from bench.recipes.job import PAGE
from harness import examples

SCALE = 0.002

pytestmark = [pytest.mark.conda, pytest.mark.slow]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "remote"), [(name, remote) for name, job in CALL_JOBS.items() for remote in job.ways]
)
def test_call(name, remote, node_project, request):
    job = CALL_JOBS[name]
    if not remote:
        request.getfixturevalue("node_core" if job.example.language == "js" else "core")
    with calls.prepared(job, SCALE) as server:
        calls.run_ours(name, server.address if remote else "", 1, node_project)


@pytest.mark.parametrize("name", FILE_JOBS)
def test_command(name, start_server):
    job = FILE_JOBS[name]
    job.make_inputs(SCALE)
    next(iter(job.peers.values())).write(job.peer_output)
    for env in [{}, {"REAXIS_SERVER": start_server("--memory-limit", "64MiB").address}]:
        job.run(SCALE, env)
        job.assert_right()


def test_every_block_of_the_page_is_a_job():
    assert set(examples(PAGE)) == {job.example for job in JOBS.values()}
