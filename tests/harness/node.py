"""Installs the Node package as a user would."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.programs import NODE_CORE_DIR, ROOT, Finished, run

_NPM_SETTINGS = {"npm_config_prefer_offline": "true", "npm_config_audit": "false"}


def npm(*args: object, cwd: Path) -> None:
    run(["npm", *args], cwd=cwd, env=_NPM_SETTINGS, timeout=600)


@contextlib.contextmanager
def node_project() -> Iterator[Path]:
    """A folder outside the checkout that has installed what `npm pack` makes of a fresh clone.

    It has the compiled core too, if that has been built.
    """
    with tempfile.TemporaryDirectory(prefix="reaxis-node-") as scratch:
        clone, project = Path(scratch, "clone"), Path(scratch, "project")
        built = shutil.ignore_patterns("node_modules", "dist", "generated", "*.tgz")
        for folder in ("client/node", "proto"):
            shutil.copytree(ROOT / folder, clone / folder, ignore=built)
        project.mkdir()
        npm("pack", "--pack-destination", project, cwd=clone / "client/node")
        # The compiler stays, for checking a user's code against the package's types.
        shutil.move(clone / "client/node/node_modules", Path(scratch, "tools/node_modules"))
        shutil.rmtree(clone)
        if (NODE_CORE_DIR / "core.node").exists():
            run([ROOT / "tools/pack.sh", NODE_CORE_DIR, project])
        (project / "package.json").write_text('{"private": true, "type": "module"}')
        npm("install", *project.glob("*.tgz"), cwd=project)
        yield project


def run_node(project: Path, script: str, **options: Any) -> Finished:
    """Runs a module of that project, with the options of `run`."""
    with tempfile.NamedTemporaryFile("w", dir=project, suffix=".mjs") as file:
        print(script, file=file, flush=True)
        return run(["node", file.name], **options)
