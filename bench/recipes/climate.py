"""Jobs 10 and 11: ten years of daily maps of temperature."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bench.recipes.job import Arrays, FileJob, Peer

_LEVEL = 1  # Of zstd. The peers write with the one that reaxis does.


def shape_at(scale: float) -> tuple[int, int, int]:
    days, rows, columns = (round(extent * scale ** (1 / 3)) for extent in (3650, 360, 720))
    return days, rows, columns


def daily_maps(scale: float) -> Iterator[NDArray[np.float32]]:
    """Kelvin by latitude and season, with noise."""
    days, rows, columns = shape_at(scale)
    latitude = np.linspace(-1.5, 1.5, rows, dtype=np.float32)[:, None]
    noise = 3 * np.random.default_rng(10).standard_normal(rows * columns + 101 * days, np.float32)
    for day in range(days):
        season = np.float32(10 * np.sin(2 * np.pi * day / 365))
        weather = noise[101 * day :][: rows * columns].reshape(rows, columns)
        yield 250 + 50 * np.cos(latitude) + season * latitude + weather


def make_zarr(scale: float) -> None:
    import zarr

    shape = shape_at(scale)
    maps = zarr.create_array("maps.zarr", shape=shape, chunks=(1, *shape[1:]), dtype="float32")
    for day, values in enumerate(daily_maps(scale)):
        maps[day] = values


def tensorstore_spec(path: str) -> dict[str, object]:
    return {"driver": "zarr3", "kvstore": {"driver": "file", "path": path}}


def read_in_tensorstore() -> NDArray[np.float32]:
    import tensorstore

    return np.asarray(tensorstore.open(tensorstore_spec("maps.zarr")).result().read().result())


def series_in_tensorstore(output: str) -> None:
    """With all of the array in memory, since otherwise each map is decoded again and again."""
    import tensorstore

    maps = read_in_tensorstore()
    metadata = {
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [len(maps), 10, 10]}},
        "codecs": [{"name": "bytes"}, {"name": "zstd", "configuration": {"level": _LEVEL}}],
    }
    # The caller syncs once at the end, which is cheaper than a sync for each chunk.
    settings = {"metadata": metadata, "context": {"file_io_sync": False}}
    series = tensorstore.open(
        {**tensorstore_spec(output), **settings}, create=True, dtype=maps.dtype, shape=maps.shape
    )
    series.result().write(maps).result()


def series_in_dask(output: str) -> None:
    import dask.array
    import zarr

    maps = dask.array.from_zarr("maps.zarr")
    chunks, zstd = (len(maps), 10, 10), zarr.codecs.ZstdCodec(level=_LEVEL)
    series = zarr.create_array(
        output, shape=maps.shape, dtype=maps.dtype, chunks=chunks, compressors=zstd
    )
    maps.rechunk(chunks).store(series, lock=False)


def load_zarr(path: str) -> Arrays:
    import zarr

    series = zarr.open_array(path)
    assert series.chunks == (series.shape[0], 10, 10)
    return {"result": np.asarray(series[:])}


SERIES = FileJob(
    number=10,
    make_inputs=make_zarr,
    output="series.zarr",
    load=load_zarr,
    peers={
        "Dask": Peer(series_in_dask, ("dask.array", "zarr")),
        "TensorStore": Peer(series_in_tensorstore, ("tensorstore",), environment="tensorstore"),
    },
    rescaled=lambda scale: {"3650": str(shape_at(scale)[0])},
)


def make_netcdf(scale: float) -> None:
    import netCDF4

    shape, gap = shape_at(scale), np.int16(-32768)
    np.save("month.npy", np.arange(shape[0]) * 12 // 365 % 12)
    gaps = np.random.default_rng(11).random(shape[1] * shape[2] + 7 * shape[0]) < 0.05
    with netCDF4.Dataset("maps.nc", "w") as file:
        axes = ("time", "lat", "lon")
        for name, extent in zip(axes, shape, strict=True):
            file.createDimension(name, extent)
        packed = file.createVariable(
            "temperature", "i2", axes, chunksizes=(1, *shape[1:]), fill_value=gap
        )
        packed.setncatts({"scale_factor": np.float32(0.01), "add_offset": np.float32(275)})
        packed.set_auto_maskandscale(False)
        for day, values in enumerate(daily_maps(scale)):
            missing = gaps[7 * day :][: values.size].reshape(values.shape)
            packed[day] = np.where(missing, gap, np.rint((values - 275) * 100).astype(np.int16))


def anomaly_in_xarray(output: str) -> None:
    import xarray

    with xarray.open_dataset("maps.nc") as file:
        maps = file["temperature"].load().assign_coords(month=("time", np.load("month.npy")))
    months = maps.groupby("month")
    (months - months.mean()).drop_vars("month").drop_encoding().to_netcdf(output, engine="netcdf4")


def load_hdf5(path: str) -> Arrays:
    import h5py

    with h5py.File(path) as file:
        (maps,) = (dataset for dataset in file.values() if dataset.ndim == 3)
        return {"result": maps[:]}


ANOMALY = FileJob(
    number=11,
    make_inputs=make_netcdf,
    output="anomaly.h5",
    load=load_hdf5,
    peers={"xarray": Peer(anomaly_in_xarray, ("xarray", "netCDF4"))},
    tolerance=1e-3,  # xarray sums some 300 values near 280 in float32.
)
