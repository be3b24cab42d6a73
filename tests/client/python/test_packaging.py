"""What the wheels hold, and that they run outside the checkout."""

import re
import shutil
import sys
import zipfile

import pytest

from harness import PYTHON_CORE_DIR, ROOT, examples, run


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


@pytest.mark.slow
@pytest.mark.conda
def test_both_wheels_run_the_readme_on_their_own_libraries(core, tmp_path):
    wheels = run([ROOT / "tools/wheel.sh", PYTHON_CORE_DIR, tmp_path / "dist"]).stdout.split()
    site = tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-compile"]
    run([sys.executable, "-m", "pip", "install", *offline, "--target", site, *wheels])
    on_conda = "/conda/build-" in (PYTHON_CORE_DIR.parent / "CMakeCache.txt").read_text()
    platform = "(many)?linux" if on_conda else "manylinux"
    assert any(re.search(rf"reaxis_core-.*-cp311-abi3-{platform}", wheel) for wheel in wheels)
    assert {"py.typed", "_native.pyi"} < {file.name for file in (site / "reaxis_core").iterdir()}

    example = next(each for each in examples("README.md") if "reaxis.apply" in each.code)
    (tmp_path / "example.txt").write_text(example.code)
    script = """
import doctest, numpy
def libraries(): return {line.split()[-1] for line in open('/proc/self/maps') if '.so' in line}
before = libraries()
assert not doctest.testfile('example.txt', module_relative=False).failed
print(*libraries() - before)
"""
    loaded = run([sys.executable, "-c", script], cwd=tmp_path, env={"PYTHONPATH": str(site)})
    ours = [path for path in loaded.stdout.split() if re.search("absl|hwy|tbb|jpeg|png", path)]
    assert ours and all(path.startswith(str(site)) for path in ours)
