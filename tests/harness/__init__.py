"""What the tests and the benchmarks share: the real programs, and the manual's examples."""

from harness.examples import Example, examples, run_examples
from harness.programs import (
    BIN_DIR,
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
    "ROOT",
    "SANITIZED",
    "Example",
    "Finished",
    "Server",
    "environment",
    "examples",
    "require",
    "run",
    "run_cli",
    "run_examples",
    "wait_until",
]
