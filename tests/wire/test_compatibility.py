"""The protocol only grows, as `buf breaking` judges it.

released.binpb is its descriptor as last released. Renew it only at a release, with
    protoc -I proto --include_imports -o tests/wire/released.binpb reaxis/v1/tensor_service.proto
"""

import shutil
from pathlib import Path

import pytest

from harness import ROOT, run

pytestmark = pytest.mark.conda

FILE = "reaxis/v1/tensor_service.proto"
SOURCE = (ROOT / "proto" / FILE).read_text()
RELEASED = Path(__file__).with_name("released.binpb")
# buf's exit code when it has found something, as against failing to run.
FOUND = 100


@pytest.fixture
def lost(tmp_path):
    """What the released protocol has and a source lacks."""

    def compare(source):
        shutil.copytree(ROOT / "proto", tmp_path, dirs_exist_ok=True)
        (tmp_path / FILE).write_text(source)
        run(["buf", "build", tmp_path])
        done = run(["buf", "breaking", tmp_path, "--against", RELEASED], expect=None)
        assert done.returncode == (FOUND if done.stdout else 0), done.stderr
        return done.stdout

    return compare


def test_nothing_that_was_released_has_changed(lost):
    assert not lost(SOURCE)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("bool inverse = 3;", "bool inverse = 3; bool added = 100;", False),
        ("bool inverse = 3;", "", True),
        ("bool inverse = 3;", "bool inverse = 100;", True),
        ("bool inverse = 3;", "int32 inverse = 3;", True),
        ("bool inverse = 3;", "bool invert = 3;", True),
        ("optional int64 stop", "int64 stop", True),
        ("DTYPE_BOOL = 1", "DTYPE_BOOL = 100", True),
        ("rpc Describe(", "rpc Explain(", True),
        ("(DescribeResponse)", "(stream DescribeResponse)", True),
    ],
)
def test_the_check_tells_additions_from_changes(lost, old, new, breaks):
    assert old in SOURCE
    assert bool(lost(SOURCE.replace(old, new))) == breaks
