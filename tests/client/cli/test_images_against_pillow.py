"""JPEG and PNG give the pixels that Pillow and OpenCV give."""

import io
import struct

import numpy as np
import pytest

from client.cli.pictures import as_pillow_reads, jpeg, photo
from harness import SANITIZED
from harness.arrays import assert_same

pytestmark = pytest.mark.conda


@pytest.fixture
def decode(cli):
    def run(content, chain="", *options):
        done = cli("apply", "-", chain, *options, "-o", "-", stdin=content)
        return np.load(io.BytesIO(done.output))

    return run


def oriented(pixels, orientation, **options):
    from PIL import Image

    exif = Image.Exif()
    exif[0x112] = orientation
    return jpeg(pixels, exif=exif, **options)


def test_the_png_suite(cli, outside_data):
    import cv2
    from PIL import Image

    paths = sorted(outside_data.glob("files/pngsuite/*.png"))
    assert paths
    for path in paths:
        ours = np.load(io.BytesIO(cli("convert", path, "-o", "-").output))
        image = Image.open(path)
        if path.stem.endswith("16"):
            # Pillow keeps only the high byte of colours.
            channels = {"0": 0, "2": [2, 1, 0], "4": [0, 3], "6": [2, 1, 0, 3]}[path.stem[4]]
            expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., channels]
        elif image.mode == "P":
            expected = np.asarray(image.convert("RGBA" if "transparency" in image.info else "RGB"))
        else:
            expected = np.asarray(image.convert("L") if image.mode == "1" else image)
        assert_same(ours, expected)


def test_pillow_reads_what_is_written(cli, tmp_path):
    arrays = [photo(33, 65, channels=channels).squeeze() for channels in (1, 2, 3, 4)]
    for pixels in [*arrays, arrays[0].astype(np.uint16) * 251]:
        np.save(tmp_path / "in.npy", pixels)
        cli("convert", "in.npy", "-o", "out.png")
        assert_same(as_pillow_reads((tmp_path / "out.png").read_bytes()), pixels)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_of_any_size(decode, mode, progressive):
    random = np.random.default_rng(2)
    for size in [(1, 1), (1, 300), (300, 1), (17, 16), *random.integers(2, 200, (4, 2))]:
        options = {"quality": int(random.integers(20, 101)), "subsampling": int(random.integers(3))}
        content = jpeg(photo(*size), mode, progressive=progressive, **options)
        assert_same(decode(content), as_pillow_reads(content))


def test_every_ink(decode):
    from PIL import Image

    buffer = io.BytesIO()
    Image.frombytes("CMYK", (90, 80), photo(80, 90, channels=4).tobytes()).save(buffer, "JPEG")
    assert_same(decode(buffer.getvalue()), as_pillow_reads(buffer.getvalue()))


@pytest.mark.parametrize("sampling", ["411", "420", "422", "440", "444"])
def test_a_part_of_a_jpeg_has_the_pixels_of_the_whole(decode, sampling):
    import cv2

    random = np.random.default_rng(int(sampling))
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    for case in range(10):
        height, width = random.integers(1, 1200 if case == 0 else 260, 2)
        options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
        options += [cv2.IMWRITE_JPEG_RST_INTERVAL, int(random.choice([0, 0, 3]))]
        content = cv2.imencode(".jpg", photo(height, width, case), options)[1].tobytes()
        # Edges of blocks are where a crop would go wrong.
        top, left = (random.integers(extent) // 8 * 8 for extent in (height, width))
        rows, columns = random.choice([1, 8, 16, 33, 100], 2)
        part = decode(content, f"slice({top}:{top + rows}, {left}:{left + columns})")
        assert_same(part, as_pillow_reads(content)[top : top + rows, left : left + columns])


@pytest.mark.parametrize(("orientation", "limit"), [(1, "1GiB"), (7, "1GiB"), (2, "64KiB")])
def test_every_kind_of_pass_finds_its_pixels_decoded(cli, tmp_path, orientation, limit):
    content = oriented(photo(260, 250), orientation)
    (tmp_path / "in.jpg").write_bytes(content)
    np.save(tmp_path / "in.npy", as_pillow_reads(content))
    for steps in [
        "cast(float32) | softmax(axis=1)",
        "sort(axis=0)",
        "cumsum(axis=1)",
        "reduce(median, axes=[0])",
        "take([69,0,33], axis=1)",
        "pad([[9,9],[9,9]], axes=[0,1], mode=reflect)",
        "resize([31,200], method=lanczos) | crop([9,9])",
        "reshape([-1]) | slice(7::11)",
        "add(@input[:70, -80:]) | slice(::-3)",
        "slice(..., 0) | compare(dot, @self, axes=[1], all_pairs=true)",
    ]:
        command = [f"slice(100:170, 90:170) | {steps}", "--memory-limit", limit, "-o", "-"]
        ours, wanted = (cli("apply", name, *command).output for name in ("in.jpg", "in.npy"))
        assert ours == wanted, steps


@pytest.mark.parametrize("orientation", range(10))
def test_orientation(anywhere, decode, tmp_path, orientation):
    content = oriented(photo(90, 130), orientation)
    expected = as_pillow_reads(content)
    (tmp_path / "in.jpg").write_bytes(content)
    assert_same(np.load(io.BytesIO(anywhere("convert", "in.jpg", "-o", "-").output)), expected)
    assert_same(decode(content, "slice(60:80, 5:30)"), expected[60:80, 5:30])
    assert_same(decode(content, "", "--memory-limit", "8KiB"), expected)
    assert_same(decode(content, "reduce(argmax, axes=[0])"), expected.argmax(0))


def test_photos_with_an_orientation(decode, outside_data):
    paths = sorted(outside_data.glob("files/exif-orientation-examples/*.jpg"))
    assert paths
    for path in paths:
        assert_same(decode(path.read_bytes()), as_pillow_reads(path.read_bytes()))


def test_broken_exif_leaves_the_image_as_it_is_stored(decode):
    plain = jpeg(photo(8, 24))
    entry = struct.pack("<HHII", 0x112, 3, 1, 6)
    for tiff in (b"", b"II*\0\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff" + entry[:9]):
        segment = b"\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff
        assert_same(decode(plain[:2] + segment + plain[2:]), as_pillow_reads(plain))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_is_cut_is_never_half_a_picture(anywhere, tmp_path, progressive):
    whole = jpeg(photo(200, 200), progressive=progressive)
    cuts = {whole[:length]: "cut short" for length in (30, 700, len(whole) // 2, len(whole) - 1)}
    cuts[whole[:-300] + b"\xff\xd9"] = "damaged"
    cuts[whole[:-300] + b"\xff\xd3" + whole[-298:]] = "damaged"
    for content, cause in cuts.items():
        (tmp_path / "in.jpg").write_bytes(content)
        for chain in ("", "slice(:8, :8)"):
            assert cause in anywhere("apply", "in.jpg", chain, "-o", "out.npy", expect=2).stderr
            assert not (tmp_path / "out.npy").exists()


def test_scans_are_bounded(refusal):
    whole = jpeg(np.zeros((8, 8), np.uint8), progressive=True)
    start = whole.index(b"\xff\xda")
    # A first scan that drops no bits may be repeated without a warning.
    scan = bytearray(whole[start : whole.index(b"\xff\xc4", start)])
    scan[9] = 0
    assert "more than 100 scans" in refusal(whole[:start] + bytes(scan) * 101 + b"\xff\xd9")


def test_a_progressive_jpeg_is_charged_for_its_coefficients(cli, tmp_path):
    (tmp_path / "in.jpg").write_bytes(jpeg(np.ones((8000, 8000), np.uint8), progressive=True))
    command = ["reduce", "in.jpg", "--op", "max", "--memory-limit"]
    assert "raise --memory-limit" in cli(*command, "64MiB", expect=1).stderr
    done = cli(*command, "128MiB", measure_memory=True)
    assert done.stdout == "1\n"
    assert SANITIZED or done.peak_memory < 256 << 20
