"""Job 8: a recording from 384 electrodes, referenced to their median."""

from __future__ import annotations

import numpy as np

from bench.recipes.job import FileJob, Peer

_CHANNELS = 384


def make_recording(scale: float) -> None:
    rng, samples = np.random.default_rng(8), round(3_000_000 * scale)
    np.save("channels.npy", rng.permutation(_CHANNELS))
    # A block of prime length, repeated, is quick to write and still shows a misplaced sample.
    block = rng.normal(0, 300, (min(samples, 10_007), _CHANNELS)).astype("<i2")
    with open("recording.bin", "wb") as file:
        for start in range(0, samples, len(block)):
            file.write(block[: samples - start])


def reference_in_numpy(output: str) -> None:
    samples = np.memmap("recording.bin", "<i2", "r").reshape(-1, _CHANNELS)
    channels = np.load("channels.npy")
    out = np.lib.format.open_memmap(output, "w+", "<i2", (len(channels), len(samples)))
    for start in range(0, len(samples), 4096):
        slab = samples[start : start + 4096].take(channels, axis=1).astype(np.float32)
        slab -= np.median(slab, axis=1, keepdims=True)
        out[:, start : start + 4096] = np.rint(slab).astype(np.int16).T
    out.flush()


REFERENCE = FileJob(
    number=8,
    make_inputs=make_recording,
    output="referenced.npy",
    load=lambda path: {"result": np.load(path, mmap_mode="r")},
    peers={"NumPy in slabs": Peer(reference_in_numpy)},
)
