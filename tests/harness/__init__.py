"""What the tests and the benchmarks share: the real programs, and the manual's examples."""

from harness.examples import Example, examples, run_examples
from harness.node import node_project, npm, run_node
from harness.programs import (
    BIN_DIR,
    PYTHON_CORE_DIR,
    ROOT,
    SANITIZED,
    Finished,
    Server,
    environment,
    require,
    run,
    run_cli,
    wait_until,
)

__all__ = [
    "BIN_DIR",
    "PYTHON_CORE_DIR",
    "ROOT",
    "SANITIZED",
    "Example",
    "Finished",
    "Server",
    "environment",
    "examples",
    "node_project",
    "npm",
    "require",
    "run",
    "run_cli",
    "run_examples",
    "run_node",
    "wait_until",
]
