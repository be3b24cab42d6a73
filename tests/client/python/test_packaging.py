"""What the wheel holds."""

import re
import shutil
import sys
import zipfile

import pytest

from harness import ROOT, run


@pytest.mark.slow
def test_the_wheel_has_the_projects_version_its_types_and_three_requirements(tmp_path):
    ignored = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    package = shutil.copytree(ROOT / "client/python", tmp_path / "client/python", ignore=ignored)
    cmake = (ROOT / "CMakeLists.txt").read_text()
    (tmp_path / "CMakeLists.txt").write_text(
        re.sub(r"VERSION \d+\.\d+\.\d+", "VERSION 7.8.9", cmake)
    )
    offline = ["--no-index", "--no-build-isolation", "--no-deps"]
    run([sys.executable, "-m", "pip", "wheel", *offline, package], cwd=tmp_path)

    with zipfile.ZipFile(tmp_path / "reaxis-7.8.9-py3-none-any.whl") as wheel:
        assert {"reaxis/py.typed", "reaxis/v1/tensor_service_pb2.pyi"} < set(wheel.namelist())
        metadata = wheel.read("reaxis-7.8.9.dist-info/METADATA").decode()
    required = re.findall(r"^Requires-Dist: (\w+)[^;\n]*$", metadata, re.MULTILINE)
    assert sorted(required) == ["grpcio", "numpy", "protobuf"]
