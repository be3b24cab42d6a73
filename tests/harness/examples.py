"""Extracts and runs the fenced examples of a page of the manual.

    sh       runs in bash and must succeed
    console  each "$ command" must print the lines below it; "..." stands for any text
    python   runs in one namespace for the whole page
    pycon    runs in that namespace as a doctest

Other languages are not run, and neither is a block just below a comment `<!-- not run: why -->`.
"""

from __future__ import annotations

import contextlib
import dataclasses
import doctest
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.programs import ROOT, run

_FENCE = re.compile(r"^(<!-- not run.*-->\n+)?```(\w*).*\n((?:.*\n)*?)```$", re.MULTILINE)
# A command goes on after a line that ends in a backslash.
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_MATCHING = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@dataclasses.dataclass(frozen=True)
class Example:
    language: str
    code: str
    line: int
    runnable: bool


def examples(page: str, replace: Mapping[str, str] | None = None) -> list[Example]:
    """The fenced blocks of a page such as "docs/cli.md", with each key of `replace` replaced."""
    text = (ROOT / page).read_text()
    found = []
    for match in _FENCE.finditer(text):
        code = match[3]
        for old, new in (replace or {}).items():
            code = code.replace(old, new)
        found.append(Example(match[2], code, text.count("\n", 0, match.start(3)) + 1, not match[1]))
    return found


def run_examples(
    page: str,
    cwd: Path,
    *,
    replace: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    names: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Runs a page's examples in order. Returns the Python namespace, which starts as `names`."""
    namespace = {"__name__": "__main__", **(names or {})}
    runnable = [
        example
        for example in examples(page, replace)
        if example.runnable and example.language in ("sh", "console", "python", "pycon")
    ]
    assert runnable, f"{page} has no examples"
    with contextlib.chdir(cwd):
        for example in runnable:
            if example.language == "sh":
                run(["bash", "-euo", "pipefail", "-c", example.code], env=env)
            elif example.language == "console":
                _run_transcript(page, example, env)
            elif example.language == "python":
                source = "\n" * (example.line - 1) + example.code
                exec(compile(source, ROOT / page, "exec"), namespace)
            else:
                _run_doctest(page, example, namespace)
    return namespace


def _run_transcript(page: str, example: Example, env: Mapping[str, str] | None) -> None:
    commands = _COMMAND.findall(example.code)
    assert commands, f"{page}:{example.line}: a console block needs a line that starts with '$ '"
    for command, wanted in commands:
        # A command that shows its output may be one that fails; a silent one must succeed.
        script = ["bash", "-o", "pipefail", "-c", f"exec 2>&1\n{command}"]
        finished = run(script, env=env, expect=None)
        account = f"{page}:{example.line}: $ {command}\n{finished.stdout}\nwanted:\n{wanted}"
        assert doctest.OutputChecker().check_output(wanted, finished.stdout, _MATCHING), account
        assert finished.returncode == 0 or wanted.strip(" .\n"), account


def _run_doctest(page: str, example: Example, namespace: dict[str, Any]) -> None:
    test = doctest.DocTestParser().get_doctest(example.code, {}, page, page, example.line - 1)
    test.globs = namespace
    report: list[str] = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=_MATCHING)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)
