"""An array's values arrive as slicing gives them, and reach `out` unchanged, or the call fails."""

import collections

import numpy as np
import pytest

import reaxis
from client.python.arrays import LARGE, Sliced, numbers
from harness.arrays import assert_same

pytestmark = pytest.mark.both_pythons

SHAPES = [(3, 4), LARGE]


class Converting(Sliced):
    """Declares the dtype that it stores, and gives slices through `convert`."""

    def __init__(self, array, convert):
        super().__init__(array)
        self.convert = convert

    def __getitem__(self, index):
        return self.convert(super().__getitem__(index), index)


def with_gaps(shape, dtype=np.float32):
    """Masked in its last element only, which no look at the first slab can find."""
    x = np.ma.MaskedArray(numbers(shape, dtype))
    x[-1, -1] = np.ma.masked
    return x


@pytest.mark.parametrize("shape", [*SHAPES, (), (0, 3)])
def test_the_dtype_is_that_of_the_slices(client, shape):
    stored = np.asarray(numbers(shape, np.int16))
    x, wanted = Converting(stored, lambda slab, _: slab / 8), np.asarray(stored / 8)
    assert_same(client.apply(x, ""), wanted)
    assert_same(client.apply(wanted, "stack(@y)", {"y": x}), np.stack([wanted, wanted]))
    assert client.describe(x, "").outputs["result"] == reaxis.TensorSpec("float64", shape)


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (lambda slab: slab / 8, "is float64, where int32 was expected"),
        (lambda slab: slab.astype(np.uint32), "is uint32, where int32 was expected"),
        (lambda slab: slab[:-1], "gave shape"),
        (lambda slab: slab.T, "gave shape"),
    ],
)
def test_slabs_must_agree(client, later, message):
    stored = numbers(LARGE, np.int32)
    x = Converting(stored, lambda slab, index: later(slab) if index[0].start else slab)
    with pytest.raises(reaxis.InvalidArgumentError, match=message):
        client.reduce(x, "sum")


def test_slabs_may_differ_in_byte_order(client):
    stored = numbers(LARGE)
    x = Converting(stored, lambda slab, index: slab.astype(">f4" if index[0].start else "<f4"))
    assert_same(client.apply(x, ""), stored)


class Convertible:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array.copy().T.T


HOLDERS = {
    "itself": lambda x: x,
    "sliced": Sliced,
    "rows": list,
    "deque": collections.deque,
    "__array__": Convertible,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("holder", HOLDERS)
def test_masked_floats_become_nan_and_masked_integers_are_refused(client, holder, shape):
    x = with_gaps(shape)
    assert_same(client.apply(HOLDERS[holder](x), ""), x.filled(np.nan))
    assert not np.isnan(x.data).any()
    with pytest.raises(reaxis.InvalidArgumentError, match="would lose its mask, for int32 has no"):
        client.apply(HOLDERS[holder](with_gaps(shape, np.int32)), "")


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "c8"])
def test_a_masked_array_keeps_its_dtype(client, dtype):
    x = with_gaps((2, 3), dtype)
    assert_same(client.permute(x), x.filled(np.nan).T.astype(x.dtype.newbyteorder("<")))


def test_masks_without_gaps_and_masked_scalars(client):
    assert_same(client.apply(np.ma.array([1, 2], mask=False), ""), np.array([1, 2]))
    assert np.isnan(client.apply(np.ma.masked, ""))
    assert_same(client.apply([1.5, np.ma.masked], ""), np.array([1.5, np.nan]))


def test_a_gap_in_a_mask_does_not_count_as_true(client):
    x, land = np.float32([1, 2]), np.ma.masked_equal([1.0, -9999], -9999)
    with pytest.raises(reaxis.InvalidArgumentError, match="mask with missing elements"):
        client.reduce(x, "sum", mask=land)
    with pytest.raises(reaxis.InvalidArgumentError, match="mask with missing elements"):
        client.apply(x, "reduce(sum, mask = @'the land')", {"the land": land})


class Rounding(Sliced):
    def __setitem__(self, index, values):
        super().__setitem__(index, values.round(out=values))


class Forgetful(Sliced):
    def __setitem__(self, index, values):
        pass


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (Rounding(np.zeros(2)), "this Rounding turned 0.25 into 0.0"),
        (Forgetful(np.ones(2)), "this Forgetful turned 0.25 into 1.0"),
        (Convertible(np.zeros(2)), "only a copy"),
        (np.ma.masked_all(2), "mask would hide"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (0,)), "broadcast"),
    ],
)
def test_an_out_that_would_lose_the_result(client, out, message):
    with pytest.raises(reaxis.InvalidArgumentError, match=message):
        client.apply([0.25, 2], "", out=out)


def test_an_npz_file_is_no_out(client, tmp_path):
    np.savez(tmp_path / "x.npz", result=np.zeros(1))
    with np.load(tmp_path / "x.npz") as file, pytest.raises(ValueError, match="are copies"):
        client.apply([1.0], "", out=file)


def test_nan_reaches_an_out_that_is_read_back(client):
    x = np.array([np.nan, -np.inf, 1])
    assert_same(client.apply(x, "", out=Sliced(np.zeros(3))).array, x)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"a": np.zeros(1)}, r"this dict .* x\['name'\]"),
        (None, "this NoneType is not a dense array: give a NumPy array"),
        ({1, 2}, "this set is not"),
        ((n for n in [1]), "this generator is not"),
        ([[1, 2], [3]], r"this list .* shapes \[\(1,\), \(2,\)\]"),
    ],
)
def test_things_that_are_not_arrays(client, x, message):
    with pytest.raises(reaxis.InvalidArgumentError, match=message) as caught:
        client.permute(x)
    assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize("axis", [0, -1, np.int64(1), (0, 1), None, ()])
def test_numpys_axis(client, axis):
    x = numbers((2, 3))
    assert_same(client.reduce(x, "sum", axis=axis, keepdims=True), x.sum(axis, keepdims=True))


def test_permute_takes_axis_too(client):
    x = numbers((2, 3, 4))
    assert_same(client.permute(x, axis=(1, 0, 2)), x.transpose(1, 0, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": ["time"]}, r"not the str 'time'; xarray's x.get_axis_num\('time'\)"),
        ({"axes": "time"}, "not the str 'time'"),
        ({"axis": "time"}, "not the str 'time'"),
        ({"axis": 1.0}, r"not the float 1.0; int\(\)"),
        ({"axes": 0, "axis": 0}, "only one"),
        ({"dim": 0}, "ours is axes="),
        ({"by": 0}, "by=@k, groups=n"),
        ({"where": True}, "ours is mask=, which lines up with the leading axes"),
    ],
)
def test_other_libraries_arguments_are_explained(client, options, message):
    with pytest.raises(TypeError, match=message):
        client.reduce(numbers((2, 3)), "sum", **options)
