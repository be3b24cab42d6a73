"""The Go example, run against the real server as its first lines say."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, require, run

DEBIAN_GOPATH = Path("/usr/share/gocode")

pytestmark = pytest.mark.slow


def test_the_go_module_allows_what_current_protoc_gen_go_writes():
    module = (ROOT / "client/examples/go/go.mod").read_text()
    # The generated code calls unsafe.StringData.
    assert int(re.search(r"^go 1\.(\d+)", module, re.MULTILINE)[1]) >= 20


def test_go(start_server, cli, tmp_path):
    tools = ["go", "protoc", "protoc-gen-go", "protoc-gen-go-grpc"]
    require(all(map(shutil.which, tools)), ", ".join(tools))
    require((DEBIAN_GOPATH / "src/google.golang.org/grpc").exists(), "golang-google-grpc-dev")
    env = {
        "GO111MODULE": "off",
        "GOPATH": f"{tmp_path}{os.pathsep}{DEBIAN_GOPATH}",
        "CGO_ENABLED": "0",
    }
    shutil.copytree(ROOT / "proto/reaxis", tmp_path / "proto/reaxis")
    example, ignored = "client/examples/go", shutil.ignore_patterns("reaxis")
    folder = shutil.copytree(ROOT / example, tmp_path / example, ignore=ignored)
    run(["go", "generate"], cwd=folder, env=env)
    # Without modules, Go finds a package by its place under GOPATH.
    folder = shutil.copytree(folder, tmp_path / "src/example.com/transpose")
    run(["go", "build", "-o", "transpose"], cwd=folder, env=env, timeout=900)

    np.save(tmp_path / "flat.npy", np.full((300, 400, 3), [10, 20, 30], np.uint8))
    cli("convert", "flat.npy", "-o", "flat.png")
    (tmp_path / "pipelines").mkdir()
    (tmp_path / "pipelines/colour.chain").write_text("cast(float32) | reduce(mean, axes=[0,1])")
    server = start_server("--pipelines", tmp_path / "pipelines")
    printed = run([folder / "transpose", server.address, tmp_path / "flat.png", "colour"]).stdout
    moved, shifted, refusal, resized, colour = printed.splitlines()
    assert moved == "moved [2000 1500]: 0 2000 ... 2999999"
    assert shifted == "shifted [1500 2000]: 0 0 ... 2998000"
    assert re.match(r"refused: step 1 \(permute\).*axis 2 is out of range", refusal)
    assert resized == "result [224 224 3]: 10 20 ... 30"
    assert colour == "result [3]: 10 20 ... 30"
