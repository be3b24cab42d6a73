"""Every kind of array, as an input and as `out`."""

import array
import sys

import numpy as np
import pytest

import reaxis
from client.python.arrays import LARGE, Sliced, numbers
from harness import SANITIZED, run
from harness.arrays import assert_same

pytestmark = pytest.mark.both_pythons

NUMPY_DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
NARROW_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]

LAYOUTS = {
    "row-major": lambda x: x,
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "big-endian": lambda x: x.astype(">f4"),
    "unaligned": lambda x: np.frombuffer(bytearray(1) + x.data, x.dtype, offset=1).reshape(x.shape),
    "buffer": memoryview,
    "sliced": Sliced,
}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_dtypes(client, dtype, order):
    x = numbers((3, 5), dtype)
    assert_same(client.permute(x.astype(x.dtype.newbyteorder(order))), x.T)


def test_values_count_and_memory_order_does_not(client):
    x = np.asfortranarray(np.float32([[1, 2, 3], [4, 5, 6]]))
    assert client.reduce(x, "sum", axes=[0]).tolist() == [5, 7, 9]
    assert client.reduce(x[:, ::-1], "sum", axes=[0]).tolist() == [9, 7, 5]


def test_byte_swapping_keeps_nan_payloads(client):
    bits = np.uint32([0x7FA00001, 0xFFC12345])
    assert_same(client.permute(bits.astype(">u4").view(">f4")).view("<u4"), bits)


@pytest.mark.parametrize("shape", [(4, 6), LARGE])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(client, layout, shape):
    x = numbers(shape)
    out = LAYOUTS[layout](np.zeros(shape[::-1], np.float32))
    assert client.permute(LAYOUTS[layout](x), out=out) is out
    np.testing.assert_array_equal(getattr(out, "array", out), x.T)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 32])
def test_scalars_and_empty_arrays(client, shape):
    x = np.full(shape, 7, np.int16)
    assert_same(client.permute(x), x.T)
    out = Sliced(np.zeros_like(x.T))
    client.permute(Sliced(x), out=out)
    assert_same(out.array, x.T)


def test_buffers_dlpack_and_plain_values(client):
    class Exported:
        values = np.float32([1, 2])

        def __dlpack__(self, **options):
            return self.values.__dlpack__(**options)

    for x in [b"\1\2", bytearray([1, 2]), array.array("h", [1, 2]), Exported(), [1, 2], np.int8(3)]:
        assert client.reduce(x, "sum") == 3
    assert client.reduce(np.broadcast_to(np.int8(1), (2000, 2000)), "sum") == 4_000_000


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.array(["a"]), "dtype <U1 is not supported"),
        (np.array([None]), "dtype object is not supported"),
        (np.zeros(1, "M8[s]"), "datetime64"),
        (np.ma.masked_equal([1, 2], 1), "would lose its mask"),
    ],
)
def test_refused_inputs(client, x, message):
    with pytest.raises(reaxis.InvalidArgumentError, match=message):
        client.permute(x)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((2, 3), np.float32), r"out is float32 \[2,3\], but result is float32 \[3,2\]"),
        (np.zeros((3, 2)), "out is float64"),
        (np.broadcast_to(np.float32(0), (3, 2)), "writable"),
        ([[0.0] * 2] * 3, "writable"),
        ({"max": np.zeros(1)}, r"out names 'max', but the results are \['result'\]"),
    ],
)
def test_refused_outs(client, out, message):
    with pytest.raises(reaxis.InvalidArgumentError, match=message):
        client.permute(numbers((2, 3)), out=out)


def test_out_may_be_the_input(client):
    x = numbers((1500, 1500))
    wanted = x.T.copy()
    assert_same(client.permute(x, out=x), wanted)


@pytest.mark.parametrize("side", ["x", "out"])
def test_an_arrays_own_exception_reaches_the_caller(connect, side, caplog):
    def fail(count):
        if count == 3:
            raise OSError("bad sector")

    arrays = {"x": numbers(LARGE), "out": numbers(LARGE[::-1])}
    arrays[side] = Sliced(arrays[side], on_slice=fail)
    with (
        connect(max_slab_bytes=1 << 20) as client,
        pytest.raises(OSError, match="bad sector"),
    ):
        client.permute(**arrays)
    assert not caplog.records


def test_slabs_of_any_size_cover_any_shape(connect):
    rng = np.random.default_rng(1)
    for _ in range(40):
        shape = tuple(rng.integers(1, 8, rng.integers(1, 5)).tolist())
        chunks = tuple(rng.integers(1, 9, len(shape)).tolist())
        limit = int(rng.integers(1, 300))
        x = numbers(shape)
        out = Sliced(np.zeros_like(x), chunks)
        with connect(max_slab_bytes=limit) as client:
            client.apply(x, "", out=out)
        assert_same(out.array, x)
        assert max(x[index].nbytes for index in out.slices) <= max(limit, 4)


def test_each_stored_chunk_is_sliced_once(client):
    x = Sliced(np.ones((3000, 2048), np.float32), chunks=(700, 100))
    assert client.reduce(x, "sum") == x.array.size
    assert [index[0].start for index in x.slices] == list(range(0, 3000, 700))


TRANSPOSE_FILES = """
import resource, sys
import numpy as np, reaxis
{imports}
shape = (8192, 8192)
x, out = create("in"), create("out")
x[4096, :] = np.arange(8192)
client = reaxis.{client}
client.server_info()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
client.permute(x, out=out)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before << 10)
assert out[8191, 4096] == 8191 and out[8191, 4095] == 0
"""
STORES = {
    "memmap": "create = lambda name: np.memmap(name, 'f4', 'w+', shape=shape)",
    "h5py": "import h5py; file = h5py.File('x.h5', 'w')\n"
    "create = lambda name: file.create_dataset(name, shape, '>f4', chunks=(128, 1024))",
    "zarr": "import zarr\n"
    "create = lambda name: zarr.create_array(name, shape=shape, dtype='f4', chunks=(256, 2048))",
}


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the memory is the client's, so one build is enough")
@pytest.mark.parametrize(
    "store", ["memmap", *(pytest.param(name, marks=pytest.mark.conda) for name in ["h5py", "zarr"])]
)
def test_files_are_transposed_in_bounded_memory(connect, tmp_path, store):
    made = "Engine(memory_limit='32MiB'" if connect is reaxis.Engine else f"Client(*{connect.args}"
    script = TRANSPOSE_FILES.format(
        imports=STORES[store], client=f"{made}, max_slab_bytes=8 << 20)"
    )
    command = [sys.executable, "-c", script]
    added = int(run(command, cwd=tmp_path, measure_memory=True).stdout)
    assert added < 128 << 20  # Half of the array.


def test_a_copy_on_write_memmap_keeps_its_changes(client, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(9 << 20, np.uint8))
    x = np.load(tmp_path / "x.npy", mmap_mode="c")
    x[-1] = 7
    assert client.reduce(x, "sum") == x[-1] == 7


@pytest.mark.conda
@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_ml_dtypes(client, name):
    import ml_dtypes

    for shape in [(3, 5), (1100, 1100)]:
        x = numbers(shape, getattr(ml_dtypes, name))
        assert_same(client.permute(x[::-1]), x[::-1].T)
        assert_same(client.apply(x, "cast(float32)"), x.astype(np.float32))


@pytest.mark.conda
@pytest.mark.parametrize("name", ["float32", *NARROW_FLOATS])
def test_pytorch(client, name):
    import torch

    x = torch.arange(12.0, requires_grad=True).reshape(3, 4).to(getattr(torch, name)).T
    wanted = x.detach().float().T
    assert_same(client.permute(x).astype(np.float32), wanted.numpy())
    out = torch.zeros(4, 3, dtype=x.dtype).T
    assert client.permute(x, out=out) is out
    assert torch.equal(out.float(), wanted)


@pytest.mark.conda
def test_pytorch_needs_no_ml_dtypes(client, monkeypatch):
    import torch

    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    x = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
    assert torch.equal(client.permute(x), x.T)


def test_a_result_that_numpy_cannot_hold_names_the_remedy(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(ImportError, match="install ml_dtypes"):
        client.apply([1.0], "cast(bfloat16)")
