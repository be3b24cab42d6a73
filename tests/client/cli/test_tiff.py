"""TIFF files give the arrays that tifffile gives, and tifffile reads what is written."""

import io
import itertools
import re

import numpy as np
import pytest

from client.cli.files import NUMPY_DTYPES
from client.cli.pictures import photo
from harness import SANITIZED
from harness.arrays import assert_same

pytestmark = pytest.mark.conda


@pytest.fixture(scope="module")
def tifffile():
    import tifffile

    return tifffile


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.tif"


@pytest.fixture
def agrees(cli, tifffile, path):
    """Checks that the file reads as in tifffile, and gives the CLI's notes."""

    def check(*options, file=path):
        done = cli("convert", file, *options, "-o", "-")
        assert_same(np.load(io.BytesIO(done.output)), tifffile.imread(file))
        return done.stderr

    return check


def draw(shape, dtype, seed=0):
    numbers = np.random.default_rng(seed).integers(0, 1 << 40, shape)
    kind = np.dtype(dtype).kind
    if kind in "fc":
        return (numbers / (1 << 30) * (1 + 2j if kind == "c" else 1)).astype(dtype)
    return (numbers % 2 if kind == "b" else numbers).astype(dtype)


def test_the_files_of_image_tiff(agrees, outside_data):
    files = sorted(outside_data.glob("files/image-tiff/**/*.tif*"))
    assert files
    for file in files:
        agrees(file=file)


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "zstd", "lzma", "packbits"])
def test_any_layout(tifffile, agrees, path, compression):
    random = np.random.default_rng(len(compression or ""))
    for dtype in NUMPY_DTYPES:
        kind, order = np.dtype(dtype).kind, random.choice(["<", ">"])
        options = {"byteorder": order, "bigtiff": bool(random.integers(2))}
        shape = [*random.integers(1, 4, random.integers(3)), *random.integers(5, 50, 2)]
        planar = random.choice([None, "contig", "separate"]) if kind != "b" else None
        if planar:
            shape.insert(len(shape) if planar == "contig" else -2, 3)
        options |= {"photometric": "minisblack", "planarconfig": planar}
        options |= random.choice([{"tile": (16, 32)}, {"rowsperstrip": 7}, {}])
        if compression and kind in "iuf" and (kind == "f" or np.dtype(dtype).itemsize < 8):
            options["predictor"] = bool(random.integers(3))
        metadata = random.choice([None, {}])
        array = draw(shape, dtype)
        tifffile.imwrite(path, array, compression=compression, metadata=metadata, **options)
        assert agrees("--memory-limit", random.choice(["2MiB", "1GiB"])) == ""


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 4, 9, 8), {"imagej": True}),
        ((2, 1, 4, 9, 8), {"imagej": True, "compression": "zlib"}),
        ((5, 1, 9, 8, 3), {"imagej": True}),
        ((5, 2, 9, 8), {"imagej": True, "truncate": True}),
        ((1, 6, 1, 9, 8, 1), {}),
        ((6, 9, 8), {"truncate": True}),
        ((7,), {}),
        ((2, 5, 6, 9, 8), {"ome": True, "metadata": {"axes": "TZCYX"}}),
        ((2, 5, 9, 8), {"ome": True, "metadata": {"axes": "CTYX"}}),
        ((2, 5, 9, 8, 3), {"ome": True, "metadata": {"axes": "TZYXS"}}),
        ((2, 5, 40, 24), {"tile": (2, 16, 16), "volumetric": True, "compression": "lzw"}),
        ((1, 8), {"metadata": None}),
    ],
)
def test_stacks(tifffile, agrees, path, shape, options):
    tifffile.imwrite(path, draw(shape, np.uint8), **options)
    assert agrees() == ""


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}])
def test_the_axes_of_a_stack_have_names(anywhere, tifffile, path, options):
    array = draw((2, 5, 6, 9, 8), np.uint16)
    tifffile.imwrite(path, array, metadata={"axes": "TZCYX"}, **options)
    assert "axes [t,z,c,y,x]" in anywhere("info", path).stdout
    done = anywhere("apply", path, "slice(1) | reduce(max, axes=[z,x])", "-o", "-")
    assert_same(np.load(io.BytesIO(done.output)), array[1].max((0, 3)))


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group3"), ("1", "group4"), ("RGB", "jpeg"), ("L", "jpeg"), ("P", "tiff_lzw")],
)
def test_pages_from_pillow(agrees, path, mode, compression):
    from PIL import Image

    first, *rest = (Image.fromarray(photo(70, 45, seed)).convert(mode) for seed in range(3))
    first.save(path, compression=compression, save_all=True, append_images=rest, strip_size=2000)
    agrees()


def test_jpeg_and_odd_bits_from_tifffile(tifffile, agrees, path):
    for options in ({"rowsperstrip": 32}, {"tile": (32, 32)}):
        tifffile.imwrite(path, photo(70, 45), compression="jpeg", **options)
        agrees()
    for bits in (2, 4, 10, 12):
        array = draw((2, 9, 7), np.uint16) % (1 << bits)
        tifffile.imwrite(path, array.astype("u1" if bits < 8 else "u2"), bitspersample=bits)
        agrees()


def test_tiles_that_were_never_written(tifffile, agrees, path):
    tile = draw((16, 16), np.float32)
    for tags in ([], [(42113, "s", 0, "-9999", True)]):
        options = {"shape": (32, 32), "dtype": "f4", "tile": (16, 16), "extratags": tags}
        tifffile.imwrite(path, iter([tile, None, None, tile]), **options)
        agrees()


@pytest.mark.parametrize("metadata", [None, {}])
def test_other_series_are_noted(tifffile, agrees, path, metadata):
    with tifffile.TiffWriter(path) as file:
        for shape in [(5, 20, 30), (10, 15), (20, 30)]:
            file.write(draw(shape, np.uint16), metadata=metadata)
    assert f"skipped {'1 page' if metadata is None else '2 pages'} outside" in agrees()


def test_a_stale_description_is_not_believed(tifffile, read):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, draw((6, 8), np.uint8), description='{"shape": [8, 6]}', metadata=None)
    array, note = read(buffer.getvalue())
    assert_same(array, draw((6, 8), np.uint8))
    assert "not as tifffile describes" in note


def test_a_chain_on_compressed_pages(anywhere, tifffile, path):
    array = draw((6, 100, 90), np.uint16)
    tifffile.imwrite(path, array, compression="lzw", tile=(32, 32), predictor=True)
    done = anywhere("apply", path, "slice(1:, 20:70) | reduce(max, axes=[0])", "-o", "-")
    assert_same(np.load(io.BytesIO(done.output)), array[1:, 20:70].max(0))


@pytest.mark.parametrize("shape", [(40, 300, 301), (3, 37, 250, 200)])
def test_a_flat_field_is_not_read_again_for_each_page(cli, tifffile, path, tmp_path, shape):
    stack, dark = draw(shape, np.uint16), draw(shape[-2:], np.float32)
    tifffile.imwrite(path, stack, photometric="minisblack")
    np.save(tmp_path / "dark.npy", dark)
    axes = tuple(range(len(shape) - 2))
    command = [path, f"sub(@dark) | reduce(max, axes={list(axes)})", "--with", "dark=dark.npy"]
    assert re.search(r"boxes of \[(1,)?32,", cli("explain", *command).stdout)
    done = cli("apply", *command, "-o", "-")
    assert_same(np.load(io.BytesIO(done.output)), (stack - dark).max(axes))


def test_tifffile_reads_what_is_written(cli, tifffile, agrees, path, tmp_path):
    shapes = [(), (11,), (300, 1001), (9, 7, 2), (9, 7, 3), (2, 1, 9, 7, 4), (2, 3, 5, 9)]
    # Bools are packed, so they take every shape.
    for dtype, shape in [*zip(NUMPY_DTYPES, itertools.cycle(shapes)), *((bool, s) for s in shapes)]:
        array = np.asarray(draw(shape, dtype))
        np.save(tmp_path / "in.npy", array)
        cli("convert", "in.npy", "--memory-limit", "100KiB", "-o", path)
        assert_same(tifffile.imread(path), array)
        assert agrees() == ""


def test_written_through_a_pipe_and_over_its_input(anywhere, tifffile, path):
    array = draw((5, 30, 20), np.int16)
    tifffile.imwrite(path, array)
    piped = anywhere("permute", "-", "--to", "tiff", "-o", "-", stdin=path.read_bytes())
    anywhere("permute", path, "-o", path)
    assert piped.output == path.read_bytes()
    assert_same(tifffile.imread(path), array.T)


@pytest.mark.parametrize(
    ("chain", "cause"),
    [("cast(bfloat16)", "no bfloat16"), ("slice(:0)", "empty"), ("reshape([-1,1,5])", "pages")],
)
def test_what_is_not_written(cli, tmp_path, chain, cause):
    np.save(tmp_path / "in.npy", np.zeros(6_000_000, np.uint8))
    assert cause in cli("apply", "in.npy", chain, "-o", "out.tif", expect=2).stderr
    assert not (tmp_path / "out.tif").exists()


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True, "truncate": True}, {"compression": "zlib"}]
)
def test_a_file_that_is_cut(tifffile, refusal, path, options):
    tifffile.imwrite(path, draw((5, 40, 30), np.uint16), **options)
    whole = path.read_bytes()
    for length in (6, 40, 2000, len(whole) // 2, len(whole) - 100):
        assert "cut short" in refusal(whole[:length])


@pytest.mark.parametrize("compression", ["zlib", "lzw", "zstd", "lzma", "jpeg"])
def test_a_damaged_strip_is_named(tifffile, refusal, path, compression):
    tifffile.imwrite(path, np.stack([photo(64, 40)] * 2), compression=compression, rowsperstrip=16)
    with tifffile.TiffFile(path) as file:
        start, size = file.pages[1].dataoffsets[2], file.pages[1].databytecounts[2]
    content = bytearray(path.read_bytes())
    first = start if compression == "zstd" else start + size * 3 // 4
    content[first : start + size] = b"\xff" * (start + size - first)
    assert "strip 2 of page 1" in refusal(bytes(content))


def test_odd_predictor_tags(cli, tifffile, refusal, path):
    array = draw((2, 4), np.uint8)

    def with_predictor(value):
        """tifffile would write this tag in 16 bits, so it is given the next one's number."""
        tifffile.imwrite(path, array, byteorder=">", extratags=[(318, "I", 1, value, False)])
        return path.read_bytes().replace(b"\x01\x3e\x00\x04", b"\x01\x3d\x00\x04")

    for value, wanted in [(1, array), (2, array.cumsum(1, dtype=np.uint8))]:
        done = cli("convert", "-", "-o", "-", stdin=with_predictor(value))
        assert_same(np.load(io.BytesIO(done.output)), wanted)
    assert "predictor 0" in refusal(with_predictor(0))


def test_other_codecs_are_refused_by_name(tifffile, refusal, path):
    for compression, name in [("jpeg2000", "JPEG 2000"), ("png", "PNG"), ("lerc", "LERC")]:
        tifffile.imwrite(path, draw((16, 16), np.uint8), compression=compression)
        assert name in refusal(path.read_bytes())


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_a_stack_larger_than_memory(cli, tifffile, path, compression):
    pages = (np.full((1000, 1000), i, np.uint16) for i in range(100))
    tifffile.imwrite(path, pages, shape=(100, 1000, 1000), dtype="u2", compression=compression)
    limit = ["--memory-limit", "16MiB"]
    done = cli("apply", path, "slice(::-1)", *limit, "-o", "out.tif", measure_memory=True)
    assert SANITIZED or done.peak_memory < 144 << 20
    last = tifffile.imread(path.with_name("out.tif"), key=97)
    assert_same(last, np.full((1000, 1000), 2, np.uint16))
