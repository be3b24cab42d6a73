"""The checked-in stubs are those of today's protocol."""

from pathlib import Path

from harness import ROOT, require, run

PACKAGE = ROOT / "client" / "python"


def test_stubs_are_current(tmp_path):
    installed = Path("/usr/bin/grpc_python_plugin").exists()
    require(
        installed and "3.21." in run(["/usr/bin/protoc", "--version"]).stdout, "Debian's protoc"
    )
    run([PACKAGE / "generate_stubs", tmp_path])
    fresh = {path.name: path.read_text() for path in (tmp_path / "reaxis/v1").iterdir()}
    kept = {path.name: path.read_text() for path in (PACKAGE / "reaxis/v1").glob("*_pb2*")}
    stale = [name for name in fresh.keys() | kept.keys() if fresh.get(name) != kept.get(name)]
    assert fresh
    assert not stale, "run client/python/generate_stubs"
