"""Against NumPy 2, ml_dtypes and the safetensors library, and on other projects' files."""

import json

import numpy as np
import pytest

from client.cli import files
from client.cli.files import NUMPY_DTYPES, npy, random_array
from harness.arrays import assert_same

pytestmark = pytest.mark.conda


def deserialize(content):
    import safetensors

    return {
        name: (tensor["dtype"], tensor["shape"], bytes(tensor["data"]))
        for name, tensor in safetensors.deserialize(content)
    }


def test_npy_files_from_matlab(anywhere, outside_data, tmp_path):
    paths = sorted(outside_data.glob("files/**/*.npy"))
    assert paths
    for path in paths:
        anywhere("convert", path, "-o", "y.npy")
        assert_same(np.load(tmp_path / "y.npy"), np.load(path))


def test_safetensors_files_from_julia(anywhere, outside_data, tmp_path):
    paths = sorted(outside_data.glob("files/**/*.safetensors"))
    assert paths
    for path in paths:
        anywhere("convert", path, "-o", "y.safetensors")
        content, written = path.read_bytes(), (tmp_path / "y.safetensors").read_bytes()
        assert deserialize(written) == deserialize(content)
        assert files.split_safetensors(written)[1] == files.split_safetensors(content)[1]


def test_a_sharded_checkpoint_from_julia(anywhere, outside_data, tmp_path):
    (index,) = outside_data.glob("files/**/*.index.json")
    anywhere("permute", index, "-o", "new")
    weights = json.loads(index.read_text())["weight_map"]
    assert json.loads((tmp_path / "new" / index.name).read_text())["weight_map"] == weights
    for name, shard in weights.items():
        dtype, shape, data = deserialize((index.parent / shard).read_bytes())[name]
        elements = np.frombuffer(data, f"V{len(data) // np.prod(shape, dtype=int)}").reshape(shape)
        written = deserialize((tmp_path / "new" / shard).read_bytes())[name]
        assert written == (dtype, shape[::-1], elements.T.tobytes())


def test_safetensors_library_both_ways(cli, tmp_path):
    from safetensors.numpy import load_file, save_file

    arrays = {code: random_array((3, 5), code) for code in NUMPY_DTYPES if code != "c16"}
    arrays |= {"empty": np.zeros((0, 2), "f4"), "scalar": np.array(2.5)}
    save_file(arrays, tmp_path / "x.safetensors")
    cli("permute", "x.safetensors", "-o", "y.npz")
    cli("permute", "y.npz", "-o", "z.safetensors")
    with np.load(tmp_path / "y.npz") as between:
        back = load_file(tmp_path / "z.safetensors")
        for name, array in arrays.items():
            assert_same(between[name], array.T)
            assert_same(back[name], array)


@pytest.mark.parametrize(
    ("name", "code"),
    [("bfloat16", "BF16"), ("float8_e4m3fn", "F8_E4M3"), ("float8_e5m2", "F8_E5M2")],
)
def test_dtypes_that_numpy_lacks(cli, tmp_path, name, code):
    import ml_dtypes

    x = random_array((16, 32), getattr(ml_dtypes, name))
    np.save(tmp_path / "x.npy", x)
    naming = [] if name == "float8_e5m2" else ["--dtype", name]
    cli("convert", "x.npy", *naming, "-o", "y.safetensors")
    written = deserialize((tmp_path / "y.safetensors").read_bytes())
    assert written == {"result": (code, [16, 32], x.tobytes())}
    cli("permute", "y.safetensors", "-o", "z.npy")
    assert_same(np.load(tmp_path / "z.npy").view(x.dtype), x.T)
    values = json.loads(cli("convert", "y.safetensors", "--json").stdout)["data"]
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(np.array(values, "f8"), x.astype("f8"))


def test_results_print_as_numpy_prints_them(cli, tmp_path):
    random = np.random.default_rng(5)
    shapes = [
        (),
        (1,),
        (9,),
        (40,),
        (3, 17),
        (2, 3, 4),
        (2, 0),
        (1001,),
        (7, 8, 30),
        (2, 2, 2, 200),
    ]
    arrays = []
    for code in NUMPY_DTYPES:
        for shape in shapes:
            arrays.append(random_array(shape, code, len(arrays)))
            if code[0] in "fc":
                plain = random.uniform(1, 300, shape) * random.choice([-1, 1], shape)
                arrays += [np.asarray(x).astype(code) for x in (plain, np.round(plain, 1))]
    arrays += [np.array(x) for x in ([np.nan, 1], [-np.inf, 0.5], [np.nan], [1e-5, 1], [0.0, -0.0])]
    arrays += [np.array(x) for x in ([1e100, 1], 1e16, 1e-5, 2j, 1 - 2.5j, [1.5 + 2j, 3 - 0.25j])]
    np.savez(tmp_path / "x.npz", *arrays)
    printed = ("\n" + cli("convert", "x.npz").stdout).split("\narr_")[1:]
    with np.errstate(all="ignore"):
        for array, text in zip(arrays, printed, strict=True):
            assert text.split("\n", 1)[1] == f"{array!s}\n", array.dtype


def test_many_short_axes_print_briefly(cli):
    text = cli("convert", "-", stdin=npy(np.zeros((2,) * 22, "u1"))).stdout
    assert "..." in text and text.count("0") <= 10_000
