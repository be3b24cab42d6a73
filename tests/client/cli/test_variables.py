"""Packing, attributes, axis names and coordinates, in netCDF-4 and Zarr, against xarray."""

import io
import itertools
import json

import numpy as np
import pytest

pytestmark = [pytest.mark.conda, pytest.mark.filterwarnings("ignore")]

AXES = ("time", "lat", "lon")
ZARR_2 = ["--zarr-format", "2"]


@pytest.fixture
def xarray():
    import xarray

    return xarray


@pytest.fixture
def weather(xarray):
    random = np.random.default_rng(0)
    kelvin = np.where(random.random((12, 4, 6)) < 0.1, np.nan, random.normal(280, 9, (12, 4, 6)))
    dataset = xarray.Dataset(
        {
            "temp": (AXES, kelvin, {"units": "K", "comment": "at 2 m"}),
            "rain": (AXES, random.random((12, 4, 6), "f4"), {"levels": [1, 2]}),
            "land": (AXES[1:], random.integers(0, 2, (4, 6), "i1")),
        },
        {
            "time": np.arange("2020-01", "2021-01", dtype="M8[M]").astype("M8[ns]"),
            "lat": ("lat", [-30.0, -10, 10, 30], {"units": "degrees_north"}),
            "lon": np.arange(0, 360, 60),
            "height": 2.0,
        },
        {"title": "Weather", "version": 3},
    )
    packing = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 275.0, "_FillValue": -999}
    dataset["temp"].encoding = packing
    return dataset


@pytest.fixture
def save(tmp_path):
    def save_dataset(dataset, name):
        if name.endswith(".nc"):
            dataset.to_netcdf(tmp_path / name)
        else:
            dataset.to_zarr(tmp_path / name, zarr_format=2 if "2" in name else 3)

    return save_dataset


@pytest.fixture
def load(xarray, tmp_path):
    def load_dataset(name, **options):
        engine = "netcdf4" if name.endswith(".nc") else "zarr"
        return xarray.load_dataset(tmp_path / name, engine=engine, **options)

    return load_dataset


@pytest.fixture(params=["nc", "zarr"])
def kind(request, weather, save):
    """The extension of a file "in" that holds the weather."""
    save(weather, f"in.{request.param}")
    return request.param


def packings():
    """Each is a stored dtype and attributes."""
    reals = [None, np.float32(0.1), np.float64(0.3)]
    gaps = [{}, {"_FillValue": 7}, {"_FillValue": 7, "missing_value": [8, 9]}]
    for dtype, scale, offset, gap in itertools.product(
        ["u1", "i2", "i4", "i8", "f4", "f8"], reals, reals, gaps
    ):
        factors = {"scale_factor": scale, "add_offset": offset}
        typed = {key: np.array(value, dtype)[()] for key, value in gap.items()}
        yield dtype, {key: value for key, value in factors.items() if value is not None} | typed
    yield "i1", {"_Unsigned": "true"}
    yield "i2", {"_Unsigned": "true", "_FillValue": np.int16(-3), "scale_factor": np.float32(0.1)}
    yield "u1", {"_Unsigned": "false", "missing_value": np.uint8(8)}
    yield "f4", {"_FillValue": np.float32("nan"), "scale_factor": np.float64(0.3)}
    yield "f4", {"missing_value": np.float64(7.1)}
    yield "i2", {"missing_value": np.float32(7)}


@pytest.mark.parametrize("name", ["in.nc", "in2.zarr", "in3.zarr"])
def test_packed_variables_have_the_values_that_xarray_gives(cli, xarray, save, load, name):
    numbers = np.concatenate([np.arange(-20, 20), np.arange(1000) * 1_234_567])
    # Zarr is slow to make in Python, and its attributes have no dtypes to vary.
    chosen = list(packings())[:: 1 if name.endswith(".nc") else -7]
    variables = {}
    for number, (dtype, attributes) in enumerate(chosen):
        encoding = {"chunksizes": (300,)} if number % 2 and name.endswith(".nc") else {}
        if "_FillValue" not in attributes:
            encoding["_FillValue"] = None
        variables[f"v{number}"] = ("x", numbers.astype(dtype), attributes, encoding)
    save(xarray.Dataset(variables), name)

    for options in [[], ["--as-stored"]]:
        done = cli("convert", name, *options, "--to", "npz", "-o", "-")
        assert ("unpacked" in done.stderr) == (not options)
        ours = np.load(io.BytesIO(done.output))
        for key, wanted in load(name, mask_and_scale=not options).items():
            np.testing.assert_array_equal(
                ours[key], wanted.values, str(variables[key][2]), strict=True
            )


def test_packing_that_makes_no_sense(cli, xarray, save, load):
    odd = ("x", np.int16([1, 2]), {"scale_factor": "ten"})
    save(xarray.Dataset({"odd": odd, "other": ("x", [3, 4])}), "in.zarr")
    assert "not one number; --as-stored" in cli("convert", "in.zarr#odd", expect=2).stderr
    assert cli("convert", "in.zarr#odd", "--as-stored").stdout == "[1 2]\n"
    cli("convert", "in.zarr#other", "-o", "in.zarr")
    assert load("in.zarr", mask_and_scale=False)["odd"].attrs == odd[2]


def test_info(cli, kind):
    cli(
        "convert",
        f"in.{kind}",
        "--as-stored",
        "--chunks=5,4,3",
        "--compressor=gzip",
        "-o",
        f"b.{kind}",
    )
    line = cli("info", f"b.{kind}#temp").stdout
    for words in ["float64", "axes [time,lat,lon]", "chunks [5,4,3]", "gzip", "packed as int16"]:
        assert words in line
    listing = json.loads(cli("info", f"b.{kind}#temp", "--json").stdout)
    (temp,) = listing["tensors"]
    assert (temp["axes"], temp["chunks"]) == (list(AXES), [5, 4, 3])
    packing = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 275, "_FillValue": -999}
    assert temp["packing"] == packing
    assert temp["attributes"]["units"] == "K"
    assert listing["groups"] == [{"name": "", "attributes": {"title": "Weather", "version": 3}}]


@pytest.mark.parametrize("source", ["in.nc", "in2.zarr", "in3.zarr"])
def test_a_rechunked_group_is_the_same_to_xarray(cli, xarray, weather, save, load, source):
    save(weather, source)
    wanted = load(source)
    for output, options in [("out.nc", []), ("out.zarr", []), ("out2.zarr", ZARR_2)]:
        for picked in [[], ["--as-stored"], ["--tensor", "rain"]]:
            cli("convert", source, *picked, "--chunks", "12,2,2", *options, "-o", output)
            result = load(output)
            xarray.testing.assert_identical(result, wanted)
            chunks = {name: result[name].encoding["preferred_chunks"] for name in ["rain"]}
            assert chunks["rain"] == {"time": 12, "lat": 2, "lon": 2}
            assert (result["temp"].encoding["dtype"] == "i2") == bool(picked)
        # What only went along has not been rechunked.
        assert result["temp"].encoding.get("preferred_chunks") != chunks["rain"]


def test_strings_go_along(cli, xarray, weather, save, load, kind):
    source, output = f"names.{kind}", f"out.{kind}"
    save(weather.assign_coords(lon=list("abcdef")), source)
    done = cli("convert", source, "--chunks", "12,2,2", "-o", output)
    assert "did not pick what holds no numbers: 'lon'" in done.stderr
    xarray.testing.assert_identical(load(output), load(source))
    # They cannot be sliced, so the axis no longer has them.
    cli("apply", source, "slice(..., :2)", "-o", output)
    assert load(output)["rain"].dims == ("time", "lat", "lon_2")
    other = "out.nc" if kind == "zarr" else "out.zarr"
    assert "'lon' is left out" in cli("convert", source, "-q", "-o", other).stderr


def test_axes_go_by_name(anywhere, xarray, load, kind):
    source, output = f"in.{kind}", f"out.{kind}"
    temp = load(source)["temp"]
    mean = temp.mean("time", keep_attrs=False).assign_attrs(units="K")
    for words, wanted in [
        (["permute", "--axes", "lon,0,lat"], temp.transpose("lon", "time", "lat")),
        (["apply", "permute(lat, lon, time) | reduce(mean, axes=[time], skip_nan=true)"], mean),
        (["reduce", "--op", "mean", "--axes", "time", "--skip-nan"], mean),
    ]:
        anywhere(words[0], f"{source}#temp", *words[1:], "-o", output)
        result = load(output)["temp"]
        xarray.testing.assert_allclose(result, wanted)
        assert result.attrs == wanted.attrs
    joined = anywhere("concat", f"{source}#land", f"{source}#land", "--axis", "lon", "--json")
    assert json.loads(joined.stdout)["shape"] == [4, 12]
    refusal = anywhere("apply", f"{source}#temp", "reduce(sum, axes=[day])", expect=2).stderr
    assert "no axis is named 'day'; the tensor has time, lat, lon" in refusal


def test_attributes_are_kept_while_they_are_true(cli, load, kind):
    both, units = {"units", "comment"}, {"units"}
    packing = {"scale_factor", "add_offset", "_FillValue"}
    for chain, options, kept in [
        ("rearrange('t y x -> (y x) t')", [], both),
        ("cast(float32)", [], both),
        ("sort(axis=time)", [], both),
        ("reduce(median, axes=[time])", [], units),
        ("reduce(sum, axes=[time])", [], set()),
        ("sub(273.15)", [], set()),
        ("permute()", ["--as-stored"], both | packing),
        ("reduce(max, axes=[time])", ["--as-stored"], set()),
    ]:
        cli("apply", f"in.{kind}#temp", chain, *options, "-o", f"out.{kind}")
        assert load(f"out.{kind}", mask_and_scale=False)["temp"].attrs.keys() == kept, chain


def test_a_chain_leaves_the_coordinates_alone(cli, xarray, load, kind):
    done = cli("apply", f"in.{kind}", "cast(float64) | mul(2)", "-o", f"out.{kind}")
    assert "did not pick the coordinates: 'height', 'lat', 'lon', 'time'" in done.stderr
    xarray.testing.assert_equal(load(f"out.{kind}"), 2 * load(f"in.{kind}"))


def test_coordinates_follow_a_slice(anywhere, xarray, load, kind):
    source, output = f"in.{kind}", f"out.{kind}"
    whole = load(source)
    anywhere("apply", source, "slice(..., ::-1, 1:5:2)", "-o", output)
    wanted = whole.isel(lat=slice(None, None, -1), lon=slice(1, 5, 2))
    xarray.testing.assert_identical(load(output), wanted)

    # The others keep the whole axis, so the slice gets one of its own.
    assert (
        "is now 'time_2'" in anywhere("apply", f"{source}#temp", "slice(3:7)", "-o", output).stderr
    )
    result = load(output)
    xarray.testing.assert_identical(result["rain"], whole["rain"])
    xarray.testing.assert_equal(result["temp"].rename(time_2="time"), whole["temp"][3:7])

    # After a sort the dates would be wrong.
    anywhere("apply", f"{source}#rain", "sort(axis=time)", "-o", output)
    rain = load(output)["rain"]
    assert (rain.coords.keys(), rain.encoding["coordinates"]) == (
        {"lat", "lon", "height"},
        "height",
    )


def test_groups_share_the_dimensions_above_them(cli, xarray, weather, tmp_path):
    tree = xarray.DataTree.from_dict({"/": weather[["land"]], "daily": weather[["rain"]]})
    tree.to_netcdf(tmp_path / "in.nc")
    cli("convert", "in.nc", "-o", "out.zarr")
    cli("convert", "out.zarr", "-o", "out.nc")
    with xarray.open_datatree(tmp_path / "out.nc") as result:
        xarray.testing.assert_identical(result, tree)
    assert cli("info", "out.nc#daily").stdout.count("daily/") == 3


def test_an_array_may_have_the_name_of_one_of_its_axes(cli, xarray, save, load):
    grid = np.arange(6.0).reshape(2, 3)
    save(xarray.Dataset(dict.fromkeys("vxy", (("y", "x"), grid))), "in.nc")
    cli("convert", "in.nc", "-o", "out.nc")
    xarray.testing.assert_identical(load("out.nc"), load("in.nc"))


def test_axes_that_meet_against_their_names_are_noted(cli, xarray, save):
    square = xarray.DataArray(np.eye(3), dims=("lat", "lon"), coords={"lat": [1.0, 2, 3]})
    save(xarray.Dataset({"v": square, "turned": square.T}), "in.nc")
    for chain, other, clashes in [
        ("mul(cos(@w))", "lat", True),
        ("mul(cos(@w[:, None]))", "lat", False),
        ("reduce(sum, mask=@w)", "lat", False),
        ("reduce(sum, mask=@w)", "turned", True),
        ("compare(dot, @w)", "turned", True),
        ("stack(@w)", "turned", True),
    ]:
        notes = cli("apply", "in.nc#v", chain, "--with", f"w=in.nc#{other}").stderr
        assert ("the axis 'lat' meets 'lon'" in notes) == clashes, chain


def test_other_ways_to_name_a_variable_get_a_hint(cli, weather, save):
    save(weather, "in.nc")
    for path in ["in.nc/temp", "in.nc:temp"]:
        assert "as in in.nc#temp" in cli("info", path, expect=None).stderr
    assert "URLs are not read" in cli("info", "s3://bucket/in.zarr", expect=None).stderr
