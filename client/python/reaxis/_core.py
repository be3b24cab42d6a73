"""Finds the compiled core, which is a distribution of its own."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reaxis._errors import Error, error_of

__all__ = ["is_installed", "native", "our_error", "our_errors"]

_MISSING = (
    "reaxis computes in this process only with the package reaxis-core. In a clone of reaxis, run "
    "`./dev wheel` and then `pip install build/dist/*.whl`; or, where the build's libraries are "
    "installed, `pip install git+URL` with the repository's URL. reaxis.Client does not need it."
)

if TYPE_CHECKING:
    from reaxis_core import _native as native
else:

    def __getattr__(name):
        """Imports `native` when it is first used."""
        if name != "native":
            raise AttributeError(name)
        if not is_installed():
            raise ModuleNotFoundError(_MISSING, name="reaxis_core")
        module = globals()[name] = importlib.import_module("reaxis_core._native")
        return module


def is_installed() -> bool:
    return importlib.util.find_spec("reaxis_core") is not None


def our_error(failure: Exception, request_id: str | None = None) -> Error:
    """The exception that a server's refusal would be."""
    error = error_of(*failure.args)
    error.request_id = request_id
    return error


@contextlib.contextmanager
def our_errors(request_id: str | None = None) -> Iterator[None]:
    failures = sys.modules[__name__].native.Failure
    try:
        yield
    except failures as failure:
        raise our_error(failure, request_id) from None
