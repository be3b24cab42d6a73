"""Fails when an include points against the design. Run it from the project's root on C++ files."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders that each folder builds on. It may include those, and whatever they may include.
BUILDS_ON = {
    "core/include": [],
    "core/base": ["core/include"],
    "core/tensor": ["core/base"],
    "core/ops": ["core/tensor"],
    "core/rules": ["core/ops"],
    "core/images": ["core/tensor"],
    "core/plan": ["core/ops", "core/images"],
    "core/kernels": ["core/tensor"],
    "core/io": ["core/tensor"],
    "core/formats": ["core/io", "core/images"],
    "core/pipelines": ["core/ops", "core/io"],
    "core/exec": ["core/plan", "core/kernels", "core/io"],
    "wire": ["core/ops", "core/kernels", "core/io"],
    "server": ["core/exec", "core/pipelines", "wire"],
    "client/cpp/include": ["core/include"],
    "client/cpp": ["client/cpp/include", "core/io", "wire"],
    "client/embedded": ["core/exec", "core/pipelines"],
    "client/node/core": ["client/embedded"],
    "client/python/core": ["client/embedded"],
    "client/cli": [
        "client/cpp/include",
        "core/exec",
        "core/formats",
        "core/pipelines",
        "core/rules",
    ],
}

# The folders within core/formats, and the others there that each may include.
FORMATS = {
    "text": [],
    "chunks": [],
    "raw": [],
    "images": [],
    "npy": ["raw"],
    "npz": ["npy"],
    "csv": ["text"],
    "json": ["text"],
    "safetensors": ["json", "text"],
    "zarr": ["chunks", "json", "text"],
    "tiff": ["chunks", "text"],
    "variables": ["json"],
    "hdf5": ["chunks"],
    "libhdf5": ["hdf5", "json", "variables"],
}

# Libraries that only some folders see, by the start of their headers' names.
CONFINED = {
    ("hwy/",): ["core/kernels"],
    ("tbb/", "oneapi/"): ["core/exec"],
    ("grpc", "google/protobuf/", "reaxis/v1/"): ["wire", "server", "client/cpp"],
    ("rapidjson/",): ["core/formats/json"],
    ("zstd", "libdeflate.h", "blosc.h"): ["core/formats/chunks"],
    ("jpeglib.h", "jerror.h", "png.h"): ["core/images"],
    ("tiff.h", "tiffio.h"): ["core/formats/tiff"],
    ("hdf5.h", "hdf5_hl.h"): ["core/formats/libhdf5"],
    ("zip.h",): ["core/formats/npz"],
    ("node_api.h",): ["client/node/core"],
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def folder_of(path: str) -> str | None:
    holders = [folder for folder in BUILDS_ON if path.startswith(f"{folder}/")]
    return max(holders, key=len, default=None)


def visible_from(folder: str) -> set[str]:
    return {folder}.union(*map(visible_from, BUILDS_ON[folder]))


def locate(header: str) -> str:
    """The path of a header from the project's root. Public ones are included by a shorter name."""
    public = (f"{folder}/{header}" for folder in BUILDS_ON if folder.endswith("/include"))
    return next((path for path in public if Path(path).exists()), header)


def objection(folder: str, header: str) -> str | None:
    if header.startswith((".", "tests/")):
        return "name a header of the product, by its path from the project's root"
    for starts, users in CONFINED.items():
        if header.startswith(starts) and folder not in users:
            return f"it is only for {', '.join(users)}"
    if folder.startswith("core/formats/"):
        own, other = Path(folder).name, Path(header).parent
        if other.parent == Path("core/formats") and other.name not in [own, *FORMATS[own]]:
            return f"{own} does not build on {other.name}"
        folder = "core/formats"
    target = folder_of(locate(header))
    if target and target not in visible_from(folder):
        return f"it sees only {', '.join(sorted(visible_from(folder)))}"
    return None


def faults(path: str) -> Iterator[str]:
    if path.startswith(("tests/", "bench/", "client/examples/")):
        return
    folder = folder_of(path)
    if folder is None:
        yield f"{path}: its folder has no place in BUILDS_ON of tools/check_includes.py"
        return
    if Path(path).parent.parent == Path("core/formats"):
        folder = str(Path(path).parent)
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if (include := INCLUDE.match(line)) and (why := objection(folder, include[1])):
            yield f"{path}:{number}: {folder} may not include {include[1]}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or 0)
