"""Writes weather.nc: four days on a small grid, packed as int16, with one gap."""

from pathlib import Path

import numpy as np
import xarray

kelvin = 270 + np.arange(24).reshape(4, 2, 3) / 2
kelvin[0, 0, 0] = np.nan
weather = xarray.Dataset(
    {"temp": (("time", "lat", "lon"), kelvin, {"units": "K"})},
    {
        "time": ("time", np.int32([0, 1, 2, 3]), {"units": "days since 2020-01-01"}),
        "lat": np.float32([50, 60]),
        "lon": np.float32([0, 10, 20]),
    },
)
packing = {"scale_factor": np.float32(0.5), "add_offset": np.float32(270), "_FillValue": -999}
storage = {"dtype": "int16", "chunksizes": (1, 2, 3), "zlib": True}
weather.to_netcdf(Path(__file__).with_name("weather.nc"), encoding={"temp": packing | storage})
