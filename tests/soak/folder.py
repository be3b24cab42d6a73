"""A folder of pipelines that keeps changing under the server, as a mounted ConfigMap does."""

import functools
import shutil
import signal

import numpy as np

from harness import wait_until
from soak import steps
from soak.cases import Case, assert_results, draw_image

_COLUMNS = 64
# The larger table does not fit in the memory of a small server, which then reads it from its file.
_ROWS = [1000, 100_000]
_FILES = ["stamp.npy", "table.npy", "lookup.chain", "thumbnail.chain"]


def _is_broken(version):
    return version % 5 == 4


class Folder:
    """Every file holds the number of its version, so a call that mixed two would be wrong."""

    def __init__(self, path):
        self.path = path
        self._written = self._serving = 0
        path.mkdir()
        self._write(0)
        for name in _FILES:
            (path / name).symlink_to(f"..data/{name}")

    def reload(self, remote):
        """Has the server load the next version, or refuse it if that is a broken one."""
        version = self._written + 1
        counter = f'reloads_total{{result="{"failed" if _is_broken(version) else "ok"}"}}'
        before = remote.gauge(counter)
        self._write(version)
        shutil.rmtree(self.path / f"..{version - 1}")
        remote.server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: remote.gauge(counter) > before, f"the reload of version {version}")
        if not _is_broken(version):
            self._serving = version

    def draw_case(self, rng):
        if rng.integers(2):
            file = draw_image(rng)
            small = steps.resized(steps.decoded(file), 48, 64, "cubic")
            check = functools.partial(assert_results, {"result": small})
            return Case({"": file}, check, pipeline="thumbnail")
        rows = rng.integers(0, min(_ROWS), rng.integers(1, 3000), np.int32)
        check = functools.partial(self._check_lookup, rows, self._serving)
        return Case({"": rows}, check, pipeline="lookup")

    def _check_lookup(self, rows, oldest, results):
        (version,) = results["version"].tolist()
        assert oldest <= version <= self._written and not _is_broken(version), version
        found = rows[:, None] * _COLUMNS + np.arange(_COLUMNS, dtype=np.int32) + 3 * version
        assert_results({"found": found, "version": np.int32([version])}, results)

    def _write(self, version):
        files = self.path / f"..{version}"
        files.mkdir()
        table = np.arange(_ROWS[version % 2] * _COLUMNS, dtype=np.int32) + version
        np.save(files / "table.npy", table.reshape(-1, _COLUMNS))
        np.save(files / "stamp.npy", np.int32([version]))
        (files / "lookup.chain").write_text(f"""
            found = @table | take(@input, axis=0) | map(x + @stamp + {version});
            version = @stamp;
            @found, @version""")
        thumbnail = "resize(" if _is_broken(version) else "resize([48,64], method=cubic)"
        (files / "thumbnail.chain").write_text(thumbnail)
        self._written = version
        (self.path / "..next").symlink_to(files.name)
        (self.path / "..next").replace(self.path / "..data")
