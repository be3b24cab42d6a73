"""The plain copy that work on files is measured against."""

from __future__ import annotations

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

WRITEBACK_BYTES = 4 << 20  # As in core/io/writeback.cc.
SYNC_FILE_RANGE_WRITE = 2


def plain_copy(source: Path, target: Path) -> None:
    """A second thread starts each finished stretch on its way to the disk, as in reaxis."""
    start_writing = ctypes.CDLL(None).sync_file_range
    start_writing.argtypes = [ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint]
    with source.open("rb", buffering=0) as reader, target.open("wb") as writer:
        block = memoryview(bytearray(1 << 20))
        written = sent = 0
        with ThreadPoolExecutor(1) as sender:
            while count := reader.readinto(block):
                written += writer.write(block[:count])
                if written - sent >= WRITEBACK_BYTES:
                    stretch = sent, written - sent
                    sender.submit(start_writing, writer.fileno(), *stretch, SYNC_FILE_RANGE_WRITE)
                    sent = written
        writer.flush()
        os.fsync(writer.fileno())


def copy_folder(source: str, target: str) -> None:
    Path(target).mkdir()
    for file in sorted(Path(source).iterdir()):
        plain_copy(file, Path(target, file.name))
