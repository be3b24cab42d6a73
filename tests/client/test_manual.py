"""The examples of docs/clients.md and docs/python.md. test_examples.py runs the Go program."""

import re
import shutil

import grpc
import numpy as np
import pytest

from harness import ROOT, examples, require, run_examples, wait_until
from reaxis.v1.tensor_service_pb2_grpc import TensorServiceStub
from server.calls import request


@pytest.mark.conda
def test_examples(server, tmp_path):
    require(shutil.which("grpcurl"), "grpcurl")
    np.save(tmp_path / "x.npy", np.arange(6, dtype=np.uint8).reshape(2, 3))
    run_examples("docs/clients.md", tmp_path, replace={"localhost:50051": server.address})


@pytest.mark.conda
def test_the_page_on_python(server, core, tmp_path):
    import h5py
    import zarr

    frames = np.arange(24, dtype=np.uint16).reshape(2, 3, 4)
    with h5py.File(tmp_path / "movie.h5", "w") as file:
        file["frames"] = frames
    for folder in ("pipelines", "samples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    run_examples("docs/python.md", tmp_path, replace={"localhost:50051": server.address})
    assert np.array_equal(zarr.open_array(tmp_path / "traces.zarr")[:], frames.transpose(1, 2, 0))


def test_the_service_config_spreads_calls_and_outlives_a_replica(start_server):
    (config,) = (block.code for block in examples("docs/clients.md") if block.language == "json")
    first, second = start_server(), start_server()
    target = f"ipv4:{first.address},{second.address}"
    with grpc.insecure_channel(target, [("grpc.service_config", config)]) as channel:

        def call():
            return TensorServiceStub(channel).Apply(request("max()"), timeout=60)

        wait_until(
            lambda: call() and "Apply" in first.log and "Apply" in second.log, "both to serve"
        )
        first.stop()
        assert all(call().outputs for _ in range(4))


def test_the_go_quotation_is_lines_of_the_example():
    program = re.sub(r"\s+", " ", (ROOT / "client/examples/go/main.go").read_text())
    (block,) = (block for block in examples("docs/clients.md") if block.language == "go")
    for line in block.code.splitlines():
        assert " ".join(line.split()) in program
