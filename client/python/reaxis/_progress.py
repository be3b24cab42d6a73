"""Reports how many of a call's bytes have moved."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable

Progress = bool | Callable[[int, int], object]


class Meter:
    """Counts the bytes of both directions, for a callback or for a bar on standard error."""

    def __init__(self, progress: Progress) -> None:
        self._callback = progress if callable(progress) else None
        self._bar = None
        self._lock = threading.Lock()
        self._done = self._total = 0
        if progress and not self._callback:
            try:
                from tqdm.auto import tqdm
            except ImportError:
                warnings.warn("install tqdm to see a progress bar", stacklevel=2)
            else:
                self._bar = tqdm(unit="B", unit_scale=True, unit_divisor=1024)

    def restart(self, total: int) -> None:
        self._done, self._total = 0, total
        if self._bar is not None:
            self._bar.reset(total)

    def add(self, *, done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._done += done
            self._total += total
            if self._callback:
                self._callback(self._done, self._total)
            elif self._bar is not None:
                self._bar.total = self._total
                self._bar.update(done)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
