"""Real objects of the libraries that scale, mask or copy as they are read and written."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reaxis
from client.python.arrays import LARGE, Sliced, numbers
from harness.arrays import assert_same

pytestmark = pytest.mark.conda

QUARTERS = np.array([0.25, 0.75, 1.5, -0.5])
GAP = np.float32([1, np.nan, 3, 5])


@pytest.fixture(params=["input", "named input", "dask", "named in dask"])
def send(request, client):
    """Gives the values that reach the server, by each way that an array can take."""
    import reaxis.dask

    def through_dask(result):
        # Storing rounds to the dtype that the result declares.
        stored = np.empty(result.shape, result.dtype)
        result.store(stored)
        return stored

    def send(x):
        if request.param == "input":
            return client.apply(x, "")
        if request.param == "dask":
            return through_dask(reaxis.dask.apply(x, "", client=client))
        spec = client.describe(x, "").outputs["result"]
        call = np.zeros(spec.shape, spec.dtype), "stack(@y) | slice(1)", {"y": x}
        if request.param == "named input":
            return client.apply(*call)
        return through_dask(reaxis.dask.apply(*call, client=client))

    return send


@pytest.fixture
def netcdf(tmp_path):
    import netCDF4

    with netCDF4.Dataset(tmp_path / "x.nc", "w") as file:

        def variable(dtype, values=None, shape=None, attributes=(), **options):
            name = f"v{len(file.variables)}"
            extents = np.shape(values) if shape is None else shape
            axes = [file.createDimension(f"{name}_{i}", n) for i, n in enumerate(extents)]
            created = file.createVariable(name, dtype, axes, **options)
            created.setncatts(dict(attributes))
            if values is not None:
                created[...] = values
            return created

        yield variable


def refused(message):
    return pytest.raises(reaxis.InvalidArgumentError, match=message)


def test_netcdf_is_unpacked_and_masked(netcdf, send):
    assert_same(send(netcdf("i2", QUARTERS, attributes={"scale_factor": 0.01})), QUARTERS)
    assert_same(send(netcdf("f4", np.ma.masked_invalid(GAP), fill_value=-9999)), GAP)
    both = {"scale_factor": np.float32(0.5), "add_offset": np.float32(1)}
    assert_same(send(netcdf("i2", np.ma.array([1, 0, 3, 5], mask=np.isnan(GAP)), None, both)), GAP)
    assert_same(send(netcdf("i1", [-56], attributes={"_Unsigned": "true"})), np.uint8([200]))
    assert_same(send(netcdf("f4", shape=())), np.float32(np.nan))
    assert_same(send(netcdf("i4", [1, 2], fill_value=-1)), np.int32([1, 2]))
    with refused("would lose its mask"):
        send(netcdf("i4", [1, -1], fill_value=-1))


def test_the_mean_of_a_masked_variable(netcdf, client):
    x = netcdf("f4", np.ma.masked_invalid(GAP), fill_value=-9999)
    assert client.reduce(x, "mean", skip_nan=True) == 3


def test_a_large_netcdf_variable_from_many_threads(netcdf, client):
    values = np.ma.MaskedArray(numbers(LARGE, np.float64) / 4)
    values[-1, -1] = np.ma.masked
    x = netcdf("i2", values, None, {"scale_factor": 0.25}, zlib=True, chunksizes=(300, 100))
    with ThreadPoolExecutor(4) as threads:
        for result in threads.map(client.permute, [x] * 4):
            assert_same(result, values.filled(np.nan).T)


def test_netcdf_as_out(netcdf, client):
    for x in [GAP, np.int16([1, -9999]), np.float32(2)]:
        out = netcdf(x.dtype, shape=x.shape, fill_value=-9999)
        assert_same(np.asarray(client.apply(x, "", out=out)[...]), x)
    packed = netcdf("i2", shape=(4,), attributes={"scale_factor": 0.25})
    assert_same(client.apply(QUARTERS, "", out=packed)[:].filled(), QUARTERS)
    with refused("turned 0.35 into 0.25"):
        client.apply(QUARTERS + 0.1, "", out=packed)
    assert client.apply(np.int16([1, 2, 3, 4]), "", out=packed)[:].tolist() == [1, 2, 3, 4]
    with refused("turned 30000 into"):
        client.apply(np.int16([1, 2, 3, 30000]), "", out=packed)
    with refused("does not keep"):
        client.apply(QUARTERS + 0.1, "", out=netcdf("f8", shape=(4,), least_significant_digit=1))


def test_dask_arrays_over_netcdf(netcdf, send):
    import dask.array

    packed = netcdf("i2", QUARTERS, attributes={"scale_factor": 0.01})
    assert_same(send(dask.array.from_array(packed, lock=True)), QUARTERS)
    assert_same(send(dask.array.from_array(np.ma.masked_equal(np.nan_to_num(GAP), 0))), GAP)


@pytest.mark.parametrize("chunk_size", ["128MiB", "8B"])
def test_dask_reduces_blocks_as_they_are(netcdf, client, chunk_size):
    import dask.array

    import reaxis.dask

    values = np.ma.array([0.25, 0.75, 0, 0.5], mask=[0, 0, 1, 0])
    x = dask.array.from_array(netcdf("i2", values, None, {"scale_factor": 0.25}), 2, lock=True)
    mixed = dask.array.arange(4, chunks=2).map_blocks(lambda b: b / 8 if b[0] else b, meta=x._meta)
    with dask.config.set({"array.chunk-size": chunk_size}):
        mean = reaxis.dask.reduce(x, "mean", axis=0, skip_nan=True, client=client)
        assert mean.compute() == 0.5
        with refused("is float64, where int64 was expected"):
            reaxis.dask.reduce(mixed, "sum", client=client).compute()
        with refused("mask with missing elements"):
            reaxis.dask.reduce(x, "sum", mask=x, client=client).compute()


def test_dask_checks_the_shape_of_a_slice(client):
    import reaxis.dask

    x = Sliced(np.zeros(3))
    x.shape = (4,)
    with refused("gave shape"):
        reaxis.dask.reduce(x, "mean", client=client).compute()


def test_dask_computes_no_dear_block_ahead(client):
    import dask.array

    import reaxis.dask

    computed = []
    x = dask.array.ones(100, chunks=1).map_blocks(lambda b: computed.append(1) or b, meta=QUARTERS)
    result = reaxis.dask.permute(x - x.mean(), client=client)
    assert not computed
    assert_same(result.compute(), np.zeros(100))


@pytest.mark.parametrize("name", ["x.nii", "x.nii.gz"])
def test_nibabel(client, send, tmp_path, name):
    import nibabel

    stored = numbers((3, 4, 5), np.int16)
    image = nibabel.Nifti1Image(stored, np.eye(4))
    image.header.set_slope_inter(0.25, 1)
    image.to_filename(tmp_path / name)
    image = nibabel.load(tmp_path / name)
    assert_same(send(image.dataobj), stored / 4 + 1)
    with refused("this Nifti1Image .* dataobj"):
        send(image)
    with refused("takes no assignment"):
        client.apply(stored / 4, "", out=image.dataobj)


def test_h5py(client, send, tmp_path):
    import h5py

    with h5py.File(tmp_path / "x.h5", "w") as file:
        out = file.create_dataset("exact", (4,), ">f8", compression="gzip")
        assert_same(send(client.apply(QUARTERS, "", out=out)), QUARTERS)
        assert_same(send(out.astype("f4")), QUARTERS.astype("f4"))
        with refused("does not keep"):
            client.apply(QUARTERS, "", out=file.create_dataset("lossy", (4,), "f8", scaleoffset=1))
        with refused(r"this File .* x\['name'\]"):
            send(file)
        with refused("shape of this Dataset is not known"):
            send(file.create_dataset("null", data=h5py.Empty("f4")))


def test_zarr(client, send):
    import numcodecs
    import zarr

    out = zarr.create_array({}, shape=(4,), dtype="f8", chunks=(1,), shards=(2,))
    assert_same(send(client.apply(QUARTERS, "", out=out)), QUARTERS)
    filters = [numcodecs.FixedScaleOffset(0, 2, "f8", "i2")]
    lossy = zarr.create_array({}, shape=(4,), dtype="f8", filters=filters, zarr_format=2)
    with refused("turned 0.25 into 0.0"):
        client.apply(QUARTERS, "", out=lossy)
    with refused(r"this Group .* x\['name'\]"):
        send(zarr.create_group({}))


@pytest.mark.parametrize("chunks", [None, {}])
def test_xarray_from_a_file(client, send, tmp_path, chunks):
    import xarray

    encoding = {"v": {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -9999}}
    wanted = np.array([0.25, np.nan, 1.5])
    xarray.Dataset({"v": ("time", wanted)}).to_netcdf(tmp_path / "x.nc", encoding=encoding)
    with xarray.open_dataset(tmp_path / "x.nc", chunks=chunks) as file:
        with refused("would not reach its file"):
            client.apply(wanted, "", out=file["v"])
        assert_same(send(file["v"]), wanted)
        with refused(r"this Dataset .* x\['name'\]"):
            send(file)


def test_xarray_in_memory(client):
    import xarray

    x = numbers(LARGE)
    labelled = xarray.DataArray(x, {"id": range(LARGE[0])}, ("id", "mask"))
    out = xarray.zeros_like(labelled)
    assert client.apply(labelled, "", out=out) is out
    assert_same(out.values, x)


def test_pandas(send):
    import pandas as pd

    assert_same(send(pd.Series(QUARTERS, index=[3.0, 2.0, 1.0, 0.0])), QUARTERS)
    for dtype in ["Float32", "float32[pyarrow]", pd.SparseDtype("float32")]:
        assert_same(send(pd.Series(GAP).astype(dtype)), GAP)
    for holder in [pd.Series, pd.array, pd.Index]:
        assert_same(send(holder([2**53 + 1], dtype="Int64")), np.array([2**53 + 1]))
    for dtype in ["Int64", "boolean", "int8[pyarrow]", "category"]:
        with refused("would lose its mask"):
            send(pd.Series([1, None], dtype=object).astype("Int64").astype(dtype))
    table = pd.DataFrame({"dtype": pd.array([1, None], "Int16"), "b": [0.5, 2], "c": [True, False]})
    assert_same(send(table), np.array([[1, 0.5, 1], [np.nan, 2, 0]]))
    with refused("would round the int64 of column 'id'"):
        send(table.assign(id=2**53 + 1))
    with refused("column 'name' holds object"):
        send(table.assign(name="a"))


def test_pandas_as_out(client):
    import pandas as pd

    series, table = pd.Series(np.zeros(4), index=[3, 2, 1, 0]), pd.DataFrame(np.zeros((2, 2)))
    assert_same(client.apply(QUARTERS, "", out=series).to_numpy(), QUARTERS)
    assert client.apply(QUARTERS, "reshape(2,2)", out=table).to_numpy().ravel().tolist() == [
        *QUARTERS
    ]
    with refused("part of another"):
        client.apply(QUARTERS[:2], "", out=table[0])
    nullable = table.astype("Float64")
    with refused("part of another"):
        client.apply(QUARTERS[:2], "", out=nullable[0])
    with refused("read-only"):
        client.apply(QUARTERS, "", out=pd.Index(np.zeros(4)))
    with refused("only a copy"):
        client.apply(QUARTERS, "reshape(2,2)", out=pd.DataFrame({"a": [1, 2], "b": [0.5, 1]}))
    with refused("mask would hide"):
        client.apply(QUARTERS, "", out=pd.Series([None] * 4, dtype="Float64"))


def test_arrow(send):
    import pyarrow as pa

    column = pa.array([1, None, 3, 5], pa.float32())
    assert_same(send(column), GAP)
    assert_same(send(pa.table({"a": column})), GAP[:, None])
    with refused("would lose its mask"):
        send(pa.chunked_array([[1], [None]], pa.int64()))


@pytest.mark.filterwarnings("ignore:.*prototype stage")
def test_pytorch_masks_and_layouts(client, send):
    import torch
    from torch.masked import masked_tensor

    x, valid = torch.tensor([1.0, 2, 3, 5]), torch.tensor([True, False, True, True])
    assert_same(send(masked_tensor(x, valid)), GAP)
    with refused("would lose its mask"):
        send(masked_tensor(x.int(), valid))
    with refused(r"to_dense\(\)"):
        send(x.to_sparse())
    for out in [masked_tensor(x, valid), torch.zeros(1).expand(4), x.cfloat().conj().imag]:
        with refused("writable in place"):
            client.apply(GAP, "", out=out)


@pytest.mark.parametrize("kind", ["csr_matrix", "coo_array", "dok_array"])
def test_scipy_sparse(send, kind):
    import scipy.sparse

    with refused(rf"this {kind} .* call toarray\(\)"):
        send(getattr(scipy.sparse, kind)(np.eye(2)))
