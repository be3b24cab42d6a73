"""The Node and Go examples, run against the real server as their first lines say."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, require, run

DEBIAN_GOPATH = Path("/usr/share/gocode")

pytestmark = pytest.mark.slow


def copy_example(name, root):
    """The example and the protocol, placed as in the repository. Returns the example's folder."""
    shutil.copytree(ROOT / "proto/reaxis", root / "proto/reaxis")
    ignored = shutil.ignore_patterns("node_modules", "reaxis")
    example = Path("client/examples", name)
    return shutil.copytree(ROOT / example, root / example, ignore=ignored)


def check_output(finished):
    result, refusal = finished.stdout.splitlines()
    assert result == "shape [2000 1500]: 0 2000 ... 2999999"
    assert refusal.startswith("refused: step 1 (permute)")
    assert "axis 2 is out of range" in refusal


def test_node(server, tmp_path):
    require(shutil.which("node") and shutil.which("npm"), "Node.js and npm")
    folder = copy_example("node", tmp_path)
    flags = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--fetch-retries=0"]
    installed = run(["npm", "ci", *flags], cwd=folder, expect=None)
    require(installed.returncode == 0, f"packages from npm, which said: {installed.stderr}")
    check_output(run(["node", "transpose.js", server.address], cwd=folder))


def test_the_go_module_allows_what_current_protoc_gen_go_writes():
    module = (ROOT / "client/examples/go/go.mod").read_text()
    # The generated code calls unsafe.StringData.
    assert int(re.search(r"^go 1\.(\d+)", module, re.MULTILINE)[1]) >= 20


def test_go(server, tmp_path):
    tools = ["go", "protoc", "protoc-gen-go", "protoc-gen-go-grpc"]
    require(all(map(shutil.which, tools)), ", ".join(tools))
    require((DEBIAN_GOPATH / "src/google.golang.org/grpc").exists(), "golang-google-grpc-dev")
    env = {
        "GO111MODULE": "off",
        "GOPATH": f"{tmp_path}{os.pathsep}{DEBIAN_GOPATH}",
        "CGO_ENABLED": "0",
    }
    folder = copy_example("go", tmp_path)
    run(["go", "generate"], cwd=folder, env=env)
    # Without modules, Go finds a package by its place under GOPATH.
    folder = shutil.copytree(folder, tmp_path / "src/example.com/transpose")
    run(["go", "build", "-o", "transpose"], cwd=folder, env=env, timeout=900)
    check_output(run([folder / "transpose", server.address]))
