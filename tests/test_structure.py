"""The folders, the CMake targets and the table in docs/architecture.md say the same thing."""

import re
import runpy

import pytest

from harness import ROOT

CHECK = runpy.run_path(str(ROOT / "tools/check_includes.py"))
ROWS = re.findall(
    r"^\| `(\S+)` \| `(reaxis\w*)` \|.*\|(.*)\|$",
    (ROOT / "docs/architecture.md").read_text(),
    re.MULTILINE,
)
TARGETS = {folder: target for folder, target, _ in ROWS}


def test_every_folder_of_code_has_a_row():
    tops = [folder for folder in CHECK["BUILDS_ON"] if not folder.startswith("core/")]
    # A subfolder belongs to the nearest folder that CMake builds.
    built = (
        next(folder for folder in file.parents if (folder / "CMakeLists.txt").exists())
        for top in ["core", *tops]
        for file in (ROOT / top).rglob("*.cc")
    )
    folders = {str(folder.relative_to(ROOT)) for folder in built}
    assert folders == TARGETS.keys()


@pytest.mark.parametrize(("folder", "target", "builds_on"), ROWS, ids=TARGETS.keys())
def test_a_folder_builds_on_what_its_row_says(folder, target, builds_on):
    listed = {f"reaxis_{name}" for name in re.findall(r"`(\w+)`", builds_on)}

    cmake = (ROOT / folder / "CMakeLists.txt").read_text()
    call = re.search(rf"reaxis_(library|program)\({target.removeprefix('reaxis_')}\s[^)]*", cmake)
    assert set(call[0].split()) & set(TARGETS.values()) == listed

    seen = {TARGETS.get(other.removesuffix("/include")) for other in CHECK["BUILDS_ON"][folder]}
    assert seen - {None, target} == listed


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("core/plan", "core/exec/executor.h"),
        ("core/exec", "hwy/highway.h"),
        ("core/io", "grpcpp/grpcpp.h"),
        ("core/formats/csv", "zip.h"),
        ("core/formats/npy", "core/formats/npz/npz.h"),
        ("client/cli", "wire/rope.h"),
        ("server", "../core/base/text.h"),
    ],
)
def test_an_include_against_the_grain_is_refused(folder, header):
    assert CHECK["objection"](folder, header)
