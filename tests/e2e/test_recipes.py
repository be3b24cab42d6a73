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


@pytest.mark.parametrize("name", CALL_JOBS)
def test_call(name, node_project, request):
    if not CALL_JOBS[name].is_remote:
        request.getfixturevalue("core")
    with calls.prepared(CALL_JOBS[name], SCALE) as server:
        calls.run_ours(name, server, 1, node_project)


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
