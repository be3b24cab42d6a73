"""PNG files, the limits on images, and stack --each. None of this needs an image library."""

import io
import json
import zlib

import numpy as np
import pytest

from client.cli.pictures import chunk, photo, png, png_with
from harness import SANITIZED
from harness.arrays import assert_same


def result(done):
    return np.load(io.BytesIO(done.output))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_read_and_written(anywhere, tmp_path, dtype, channels):
    pixels = np.random.default_rng(1).integers(0, 65536, (37, 21, *channels)).astype(dtype)
    (tmp_path / "in.png").write_bytes(png(pixels))
    anywhere("apply", "in.png", "slice(::-1)", "-o", "out.png")
    assert_same(result(anywhere("convert", "out.png", "-o", "-")), pixels[::-1])
    piped = anywhere("convert", "-", "--to", "png", "-o", "-", stdin=png(pixels)).output
    assert_same(result(anywhere("convert", "-", "-o", "-", stdin=piped)), pixels)


def test_a_mask_is_written_in_black_and_white(cli, tmp_path):
    np.save(tmp_path / "mask.npy", np.eye(3, dtype=bool)[..., None])
    cli("convert", "mask.npy", "-o", "mask.png")
    assert_same(result(cli("convert", "mask.png", "-o", "-")), 255 * np.eye(3, dtype=np.uint8))


@pytest.mark.parametrize(
    ("array", "name", "advice"),
    [
        (np.zeros((4, 4), np.float32), "out.png", "cast(uint8"),
        (np.zeros((3, 8, 8), np.uint8), "out.png", "permute(1,2,0)"),
        (np.zeros(8, np.uint8), "out.png", "[h,w]"),
        (np.zeros((0, 8), np.uint8), "out.png", "1 to"),
        (np.zeros((8, 8), np.uint8), "out.jpg", "write png"),
    ],
)
def test_what_is_not_written(cli, tmp_path, array, name, advice):
    np.save(tmp_path / "in.npy", array)
    assert advice in cli("convert", "in.npy", "-o", name, expect=2).stderr
    assert not (tmp_path / name).exists()


def test_info_and_explain_read_only_the_header(anywhere, tmp_path):
    (tmp_path / "cut.png").write_bytes(png(photo(30, 40))[:60])
    info = json.loads(anywhere("info", "cut.png", "--json").stdout)
    assert (info["format"], info["tensors"][0]["shape"]) == ("png", [30, 40, 3])
    assert "uint8 [3,40,30]" in anywhere("explain", "cut.png", "permute()").stdout


def test_damage_is_found_wherever_the_chain_reads(anywhere, tmp_path):
    whole = png(photo(30, 40))
    rows = zlib.compress(bytes(5 * 30))
    damaged = {
        whole[:-1]: "cut short",
        whole[: len(whole) // 2]: "cut short",
        whole[:-30] + bytes([whole[-30] ^ 1]) + whole[-29:]: "damaged",
        png_with(4, 31, rows): "damaged",
        png_with(4, 29, rows): "damaged",
        png_with(4, 30, rows[:-1] + bytes([rows[-1] ^ 1])): "damaged",
    }
    for content, cause in damaged.items():
        (tmp_path / "in.png").write_bytes(content)
        for chain in ("", "slice(0, 0)", "slice(:0)"):
            assert cause in anywhere("apply", "in.png", chain, "-o", "out.npy", expect=2).stderr
            assert not (tmp_path / "out.npy").exists()


def test_surplus_data_is_not_inflated_to_its_end(refusal):
    surplus = zlib.compress(photo(300, 300).tobytes())
    content = png_with(1, 1, zlib.compress(bytes(2) + surplus))
    assert "more data than its rows hold" in refusal(content)


def test_a_web_page_under_the_name_of_an_image(refusal):
    assert "starts with '<h1>404" in refusal("<h1>404 Not Found</h1>\n", name="photo.jpg")


def test_compressed_text_is_never_inflated(cli, tmp_path):
    note = chunk(b"zTXt", b"note\0\0" + b"not deflate")
    (tmp_path / "in.png").write_bytes(png(photo(3, 4), extra=note))
    assert_same(result(cli("convert", "in.png", "-o", "-")), photo(3, 4))


@pytest.mark.parametrize(
    ("kind", "start"),
    [
        ("WebP", b"RIFF\x10\0\0\0WEBPVP8L"),
        ("GIF", b"GIF89a\1\0\1\0"),
        ("HEIC", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
        ("AVIF", b"\0\0\0\x1cftypavif\0\0\0\0avifmif1miaf"),
    ],
)
def test_other_images_are_refused_by_name(refusal, kind, start):
    assert f"{kind} image" in refusal(start + bytes(100), name="photo.jpg")


def test_the_limit_on_pixels(cli, tmp_path):
    (tmp_path / "in.png").write_bytes(png(photo(30, 40)))
    cli("info", "in.png", "--max-pixels", "1.2e3")
    assert "1200 pixels" in cli("info", "in.png", "--max-pixels", "1199", expect=1).stderr
    (tmp_path / "huge.png").write_bytes(png_with(100_000, 100_000, b""))
    assert "--max-pixels is 134217728" in cli("convert", "huge.png", expect=1).stderr


def test_an_image_larger_than_memory(cli, tmp_path):
    rows, columns = 20_000, 10_000
    deflate = zlib.compressobj(1)
    data = b"".join(deflate.compress((b"\0" + b"\1" * columns) * 100) for _ in range(rows // 100))
    (tmp_path / "in.png").write_bytes(png_with(columns, rows, data + deflate.flush()))
    limits = ["--memory-limit", "8MiB", "--max-pixels", "2e8"]
    done = cli("reduce", "in.png", "--op", "sum", *limits, measure_memory=True)
    assert done.stdout.strip() == str(rows * columns)
    assert SANITIZED or done.peak_memory < 136 << 20

    (tmp_path / "in.png").write_bytes(png_with(columns, rows, data, interlace=1))
    message = cli("explain", "in.png", "", *limits, expect=1).stderr
    assert "interlaced" in message
    assert "raise --memory-limit" in message


@pytest.mark.parametrize("limit", ["1000", "64KiB", "1GiB"])
def test_any_chain_within_any_limit(cli, tmp_path, limit):
    a, b = photo(70, 50), photo(70, 50, seed=1)
    (tmp_path / "a.png").write_bytes(png(a))
    (tmp_path / "b.png").write_bytes(png(b))
    chains = {
        "permute()": a.T,
        "slice(60:5:-7, 9:30, 1)": a[60:5:-7, 9:30, 1],
        "reshape([-1]) | slice(100:9000)": a.ravel()[100:9000],
        "slice(5:9) | reduce(max, axes=[0])": a[5:9].max(0),
        "take([69,0,33], axis=0)": a[[69, 0, 33]],
        "map(x[:9, :9] + x[-9:, -9:] + @b[20:29, 3:12])": a[:9, :9] + a[-9:, -9:] + b[20:29, 3:12],
    }
    for chain, expected in chains.items():
        options = ["--with", "b=b.png", "--memory-limit", limit, "-o", "-"]
        assert_same(result(cli("apply", "a.png", chain, *options)), expected)


@pytest.fixture
def photos(tmp_path):
    arrays = [photo(20 + 3 * i, 40 - 2 * i, seed=i) for i in range(7)]
    for i, array in enumerate(arrays):
        (tmp_path / f"{i}.png").write_bytes(png(array))
    return [f"{i}.png" for i in range(7)], arrays


@pytest.mark.parametrize("axis", [0, 2, -1])
@pytest.mark.parametrize("limit", ["4KiB", "1GiB"])
def test_each_makes_one_batch_of_any_sizes(anywhere, photos, tmp_path, axis, limit):
    names, arrays = photos
    np.save(tmp_path / "dark.npy", np.arange(3, dtype=np.uint8))
    each = ["--each", "slice(:16, :18) | sub(@dark)", "--with", "dark=dark.npy"]
    options = ["--axis", axis, "--threads", 3, "--memory-limit", limit, "-o", "-"]
    expected = np.stack([array[:16, :18] - np.arange(3, dtype=np.uint8) for array in arrays], axis)
    assert_same(result(anywhere("stack", *names, *each, *options)), expected)


def test_each_takes_any_files_and_more_than_stack_alone(cli, tmp_path):
    np.savez(tmp_path / "all.npz", **{f"t{i}": np.arange(i + 1) for i in range(1100)})
    cli("stack", "all.npz", "--each", "reduce(max)", "--name", "tops", "-o", "out.npz")
    assert_same(np.load(tmp_path / "out.npz")["tops"], np.arange(1100))


def test_each_names_the_file_at_fault(anywhere, photos, tmp_path):
    names, _ = photos

    def failure(*options):
        message = anywhere("stack", *names, *options, "-o", "out.npy", expect=2).stderr
        assert not (tmp_path / "out.npy").exists()
        return message

    assert "uint8 [4,38,3] for 1.png" in failure("--each", "slice(:4)")
    assert "3.png: step 1" in failure("--each", "slice(0, 35)")
    assert "one result" in failure("--each", "reduce([max,min])")
    assert "--axis 2" in failure("--each", "slice(0, 0)", "--axis", "2")
    assert "--each" in failure("--with", "a=0.png")
    (tmp_path / "6.png").write_bytes(png(photo(9, 9, channels=1)))
    assert "rgb()" in failure("--each", "slice(:4, :4)")
    (tmp_path / "6.png").write_bytes(png(photo(9, 9)))
    for name in ("2.png", "5.png"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    message = failure("--each", "slice(0, 0)")
    assert (message.count("2.png"), "cut short" in message) == (1, True)
