"""Gives the package the project's version. Everything else is in pyproject.toml."""

import re
from pathlib import Path

from setuptools import setup


def version() -> str:
    here = Path(__file__).resolve().parent
    for path, pattern in [
        (here / "PKG-INFO", r"\nVersion: (\S+)"),  # In a source distribution.
        (here / "../../CMakeLists.txt", r"project\(reaxis\s+VERSION\s+([\d.]+)"),
    ]:
        if path.exists() and (found := re.search(pattern, path.read_text())):
            return found[1]
    return "0+unknown"  # This folder was copied out of the repository.


setup(version=version())
