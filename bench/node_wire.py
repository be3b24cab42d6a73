"""Job 1 of docs/recipes.md from Node through a server, beside sharp with a JavaScript loop."""

from __future__ import annotations

import shutil

from bench.recipes.vision import PHOTO
from bench.timing import duration, print_table
from harness import ROOT, Server, node_project, npm, run

_ROUNDS = 51
# sharp shrinks while it decodes, so its pixels only resemble Pillow's. This is a grey level.
_MOST_DIFFERENCE = 0.02


def main() -> None:
    with node_project() as project, Server() as server:
        # Node finds our package from a folder within the project, and sharp in that folder.
        ignored = shutil.ignore_patterns("node_modules")
        folder = shutil.copytree(ROOT / "bench/node", project / "bench", ignore=ignored)
        npm("ci", cwd=folder)
        (folder / "photo.jpg").write_bytes(PHOTO.inputs(1)["photo"])
        command = ["node", "sharp.mjs", server.address, _ROUNDS, PHOTO.chain, "photo.jpg"]
        ours, peer, difference = map(float, run(command, cwd=folder).stdout.split())
    assert difference < _MOST_DIFFERENCE, f"the results differ by {difference} on average"
    verdict = "1.00" if ours <= peer else "1.00, missed"
    cells = [duration(ours), "sharp and a loop", duration(peer), f"{ours / peer:.2f}", verdict]
    print_table(
        ["From Node", "Time", "Beside", "Time", "Ratio", "At most"],
        [["A 1080p JPEG to a classifier's input", *cells]],
    )


if __name__ == "__main__":
    main()
