"""The rows of `./dev bench files` for jobs on Zarr, HDF5, TIFF and checkpoints, beside their peers.

A peer runs in a process of its own, so its function must stand at the top level of a module.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.copying import copy_folder
from bench.recipes import checkpoint, climate, microscopy
from bench.recipes.job import FileJob, Peer
from bench.timing import duration, memory, size

HEADINGS = ["Job", "Scale", "reaxis", "Peak", "Peer", "Its time", "Its peak", "Its / ours", "Goal"]


class Case(NamedTuple):
    title: str
    job: FileJob
    goals: Mapping[str, float]  # For some peers, the least that its time over ours should be.


def mean_in_zarr_python(output: str) -> None:
    import zarr

    maps = zarr.open_array("maps.zarr")
    slabs = (np.asarray(maps[day : day + 64]) for day in range(0, maps.shape[0], 64))
    total = sum(slab.sum(0, dtype=np.float64) for slab in slabs)
    np.save(output, np.asarray(total / maps.shape[0], np.float32))


def only_read_in_tensorstore(_output: str) -> None:
    climate.read_in_tensorstore()


ZARR_FOLD = FileJob(
    script="reaxis reduce maps.zarr --op mean --axes 0 --memory-limit 256MiB -o mean.npy\n",
    make_inputs=climate.make_zarr,
    output="mean.npy",
    load=lambda path: {"mean": np.load(path)},
    peers={
        "TensorStore, only reading": Peer(
            only_read_in_tensorstore, ("tensorstore",), environment="tensorstore", checked=False
        ),
        "zarr-python and NumPy": Peer(mean_in_zarr_python, ("zarr",)),
    },
    tolerance=1e-4,
)

# From float8 to bfloat16 the checkpoint nearly doubles, so a copy of each end stands beside it.
CHECKPOINT = dataclasses.replace(
    checkpoint.CHECKPOINT,
    peers={
        "Copy of the input": Peer(functools.partial(copy_folder, "checkpoint"), checked=False),
        "Copy of the output": Peer(functools.partial(copy_folder, "converted"), checked=False),
        **checkpoint.CHECKPOINT.peers,
    },
)


def make_hdf5(scale: float) -> None:
    """A quarter of job 10's maps, since h5py takes long to compress them."""
    import h5py

    shape = climate.shape_at(scale / 4)
    with h5py.File("maps.h5", "w") as file:
        maps = file.create_dataset("maps", shape, "f4", chunks=(1, *shape[1:]), compression="gzip")
        for day, values in enumerate(climate.daily_maps(scale / 4)):
            maps[day] = values


def mean_in_h5py(output: str) -> None:
    import h5py

    with h5py.File("maps.h5") as file:
        maps = file["maps"]
        slabs = (maps[day : day + 8] for day in range(0, len(maps), 8))
        total = sum(slab.sum(0, dtype=np.float64) for slab in slabs)
        np.save(output, np.asarray(total / len(maps), np.float32))


HDF5_FOLD = FileJob(
    script="reaxis reduce maps.h5 --op mean --axes 0 --memory-limit 256MiB -o mean.npy\n",
    make_inputs=make_hdf5,
    output="mean.npy",
    load=lambda path: {"mean": np.load(path)},
    peers={"h5py and NumPy": Peer(mean_in_h5py, ("h5py",))},
    tolerance=1e-4,
)

CASES = {
    "tiff": Case("Job 9: flat-field a TIFF", microscopy.CONTRAST, {"tifffile and NumPy": 2}),
    "rechunk": Case("Job 10: rechunk a Zarr", climate.SERIES, {"TensorStore": 1, "Dask": 3}),
    "zarr-fold": Case("Mean of a Zarr", ZARR_FOLD, {"TensorStore, only reading": 1}),
    "hdf5-fold": Case("Mean of a gzip HDF5 dataset", HDF5_FOLD, {"h5py and NumPy": 2}),
    "checkpoint": Case("Job 12: convert a checkpoint", CHECKPOINT, {"Copy of the input": 1 / 1.5}),
}


def rows(case: Case, scale: float, folder: Path, rounds: int) -> Iterator[list[str]]:
    """One for each peer. Only the first has our own cells."""
    with tempfile.TemporaryDirectory(dir=folder) as own, contextlib.chdir(own):
        peers = case.job.compare(scale, rounds)
    ours = peers.pop("reaxis")
    cells = [case.title, f"{scale:g}", duration(ours.seconds), memory(ours.peak_memory)]
    for name, cost in peers.items():
        ratio, goal = cost.seconds / ours.seconds, case.goals.get(name)
        verdict = "" if goal is None else f"{goal:.2g}{', missed' if ratio < goal else ''}"
        yield [
            *cells,
            name,
            duration(cost.seconds),
            size(cost.peak_memory),
            f"{ratio:.2f}",
            verdict,
        ]
        cells = [""] * len(cells)
