"""Pipelines, resident tensors, request ids and timings on the command line."""

import functools
import json
import re

import numpy as np
import pytest

from harness import wait_until

CORPUS = np.arange(12, dtype=np.float32).reshape(4, 3)
X = np.array([[1, 0, -2], [0, 1, 1]], np.float32)
NEAREST = "# The best two.\ncompare(dot, @corpus, axes=[1], all_pairs=true) | topk(2)\n"


@pytest.fixture(autouse=True)
def folder(tmp_path):
    np.save(tmp_path / "x.npy", X)
    folder = tmp_path / "pipelines"
    folder.mkdir()
    np.save(folder / "corpus.npy", CORPUS)
    (folder / "nearest.chain").write_text(NEAREST)
    (folder / "shift.chain").write_text("add(@corpus[0])")
    (folder / "turn.chain").write_text("permute(@axes)")
    return folder


@pytest.fixture
def serving(start_server, folder):
    return start_server("--pipelines", folder)


@pytest.fixture(params=["server", "folder"])
def piped(request, cli):
    """As `cli`, with the pipelines on a server or in this process."""
    if request.param == "folder":
        return lambda *words, **options: cli(*words, "--pipelines", "pipelines", **options)
    return functools.partial(cli, env={"REAXIS_SERVER": request.getfixturevalue("serving").address})


def data(done):
    printed = json.loads(done.stdout)
    return printed["data"] if "data" in printed else {k: v["data"] for k, v in printed.items()}


def test_a_pipeline_runs_by_its_name(piped, tmp_path):
    words = ["x.npy", "--pipeline", "nearest", "--json"]
    wanted = {"values": [[-4, -7], [21, 15]], "indices": [[0, 1], [3, 2]]}
    assert data(piped("apply", *words)) == wanted
    outputs = json.loads(piped("explain", *words).stdout)["outputs"]
    assert [(o["name"], o["shape"]) for o in outputs] == [("values", [2, 2]), ("indices", [2, 2])]

    np.save(tmp_path / "own.npy", -CORPUS)
    done = piped("apply", *words, "--with", "corpus=own.npy")
    assert data(done)["indices"] == [[3, 2], [0, 1]] and done.stderr == ""


def test_any_chain_reads_a_resident_tensor(piped):
    assert data(piped("apply", "x.npy", "add(@corpus[:2])", "--json")) == (X + CORPUS[:2]).tolist()
    assert "unknown input 'other'" in piped("apply", "x.npy", "add(@other)", expect=2).stderr


def test_stack_runs_a_pipeline_on_each_input(piped, tmp_path):
    np.save(tmp_path / "y.npy", -X)
    done = piped("stack", "x.npy", "y.npy", "--pipeline", "shift", "--json", "--timings")
    assert data(done) == (np.stack([X, -X]) + CORPUS[0]).tolist()
    assert re.search(r" in (3 runs|2 calls and 1 run)", done.stderr)


def test_a_small_input_with_large_results_is_not_tried_by_apply(cli, serving, tmp_path):
    cli("apply", "x.npy", "repeat('a b -> 300000 a b')", "--server", serving.address, "-o", "y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy"), np.broadcast_to(X, (300000, 2, 3)))
    wait_until(lambda: "Transform" in serving.log, "the line of the call")
    assert "Apply" not in serving.log


def test_a_large_input_and_axes_from_an_input(piped, tmp_path):
    large = np.arange(1 << 20).reshape(512, 2048)
    np.save(tmp_path / "large.npy", large)
    np.save(tmp_path / "axes.npy", [1, 0])
    piped("apply", "large.npy", "--pipeline", "turn", "--with", "axes=axes.npy", "-o", "y.npy")
    assert np.array_equal(np.load(tmp_path / "y.npy"), large.T)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pipeline", "nearset"], "did you mean 'nearest'?"),
        (["--pipeline", "turn"], "unknown input 'axes'"),
        (["abs()", "--pipeline", "nearest"], "--pipeline gives the chain"),
        (["--chain-file", "f", "--pipeline", "nearest"], "both give the chain"),
        (["nearest"], "write --pipeline nearest"),
        (["pipelines/turn.chain"], "write --chain-file pipelines/turn.chain"),
    ],
)
def test_mistakes(piped, words, message):
    assert message in piped("apply", "x.npy", *words, expect=2).stderr


def test_what_needs_a_server_or_a_sound_folder(cli, folder):
    assert "--pipelines" in cli("apply", "x.npy", "--pipeline", "nearest", expect=2).stderr
    assert "need --server" in cli("convert", "x.npy", "--request-id", "a", expect=2).stderr
    (folder / "bad.chain").write_text("abs() |\n  spilt(2)")
    error = cli("apply", "x.npy", "--pipeline", "nearest", "--pipelines", folder, expect=2).stderr
    assert "bad.chain" in error and "line 2" in error


def test_a_folder_here_may_run_on_a_server_without_it(cli, server):
    words = ["--pipeline", "nearest", "--pipelines", "pipelines", "--server", server.address]
    assert data(cli("apply", "x.npy", *words, "--json"))["indices"] == [[0, 1], [3, 2]]


def test_status_lists_them(cli, serving):
    text = cli("status", "--server", serving.address).stdout
    assert re.findall(r"^pipeline +(.*)", text, re.MULTILINE) == ["nearest", "shift", "turn"]
    assert "@corpus  float32 [4,3]  48 B in memory" in text
    status = json.loads(cli("status", "--server", serving.address, "--json").stdout)
    assert status["pipelines"][0] == {"name": "nearest", "chain": NEAREST.rstrip()}
    assert status["resident_tensors"] == [
        {"name": "corpus", "dtype": "float32", "shape": [4, 3], "in_memory": True}
    ]


def test_the_request_id_and_the_metadata_reach_the_log(cli, serving):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    words = [
        "--request-id",
        "order-17",
        "--metadata",
        f"Traceparent=00-{trace}-00f067aa0ba902b7-01",
    ]
    done = cli("permute", "x.npy", "--server", serving.address, *words, "--timings", "-q")
    assert re.fullmatch(
        r"reaxis: timings: total [\d.]+ ms, of which [\d.]+ ms in 1 call; on the server: queue "
        r"[\d.]+ ms, upload [\d.]+ ms, compute [\d.]+ ms, send [\d.]+ ms; request id order-17\n",
        done.stderr,
    )
    wait_until(lambda: "order-17" in serving.log, "the line of the call")
    (line,) = (line for line in serving.log.splitlines() if "order-17" in line)
    assert trace in line and "Apply" in line
    assert cli("permute", "x.npy", "--timings").stderr.endswith(" ms in 1 run\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--request-id", "two words"], "the request id 'two words' must be"),
        (["--metadata", "tenant"], "is not KEY=VALUE"),
        (["--metadata", "a b=c"], "must be made of letters"),
        (["--metadata", "grpc-timeout=1S"], "is gRPC's own"),
        (["--metadata", "name=é"], "must be printable ASCII"),
    ],
)
def test_bad_metadata(cli, server, words, message):
    assert message in cli("permute", "x.npy", "--server", server.address, *words, expect=2).stderr
