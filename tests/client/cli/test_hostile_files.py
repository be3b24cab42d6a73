"""Damaged and hostile files get exit 2 and their cause, in little memory."""

import gzip
import io
import json
import pickle
import struct
import zipfile

import numpy as np
import pytest

from client.cli import files
from client.cli.files import npy, npy_of, npz, safetensors_with_header
from harness import SANITIZED

GOOD = npy(np.arange(1000, dtype="i2"))


def bytes_at(*offsets, size=2):
    return {"dtype": "U8", "shape": [size], "data_offsets": list(offsets)}


def patched(content, signature, offset, replacement):
    """With other bytes at an offset from the last record that has this signature."""
    at = content.rindex(signature) + offset
    return content[:at] + replacement + content[at + len(replacement) :]


def bad_crc(method):
    content = patched(npz({"a.npy": GOOD}, method), b"PK\1\2", 16, b"1234")
    return patched(content, b"PK\3\4", 14, b"1234")


def bomb(declared_size=None):
    content = npz({"a.npy": GOOD + bytes(20_000_000)}, zipfile.ZIP_DEFLATED)
    if declared_size is None:
        return content
    size = struct.pack("<I", declared_size)
    return patched(patched(content, b"PK\1\2", 24, size), b"PK\3\4", 22, size)


def index(shard):
    return json.dumps({"weight_map": {"a": shard}}).encode()


# Each makes a file, and gives what the refusal must say.
CASES = {
    "empty": (lambda: b"", "empty"),
    "npy short": (lambda: GOOD[:-1], "takes 2000 bytes, and 1999"),
    "npy long": (lambda: GOOD + b"!", "surplus"),
    "npy short header": (lambda: GOOD[:40], "cut short"),
    "npy huge header": (lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff{", "limit of 64 KiB"),
    "npy version": (lambda: b"\x93NUMPY\4" + GOOD[7:], "version 4.0"),
    "npy overflow": (lambda: npy_of("<f8", (2**62, 4)), "overflow"),
    "npy petabyte": (lambda: npy_of("|u1", (2**50,)), "cut short"),
    "npy negative": (lambda: npy_of("|u1", (-1,)), "negative"),
    "npy rank": (lambda: npy_of("|u1", (1,) * 33, b"a"), "32"),
    "npy code": (lambda: files.npy_with_header("__import__('os')"), "damaged"),
    "pickle": (lambda: pickle.dumps(np.zeros(3)), "never loaded"),
    "torch pickle": (lambda: npz({"model/data.pkl": b"."}), "never loaded"),
    "gzip": (lambda: gzip.compress(GOOD), "zcat"),
    "npz short": (lambda: npz({"a.npy": GOOD})[:-30], "cut short"),
    "npz stored CRC": (lambda: bad_crc(zipfile.ZIP_STORED), "CRC"),
    "npz deflated CRC": (lambda: bad_crc(zipfile.ZIP_DEFLATED), "CRC"),
    "npz bomb": (bomb, "surplus"),
    "npz lying bomb": (lambda: bomb(len(GOOD)), "past its declared size"),
    "npz impossible size": (lambda: bomb(2**31), "deflate cannot"),
    "npz duplicate": (
        lambda: npz({"a.npy": GOOD, "b.npy": GOOD}).replace(b"b.npy", b"a.npy"),
        "duplicate",
    ),
    "npz overlap": (
        lambda: patched(npz({"a.npy": GOOD, "b.npy": GOOD}), b"PK\1\2", 42, bytes(4)),
        "overlap",
    ),
    "npz entries": (lambda: npz({str(i): b"" for i in range(65_537)}), "limit of 65536"),
    "st huge header": (lambda: struct.pack("<Q", 100_000_001) + b'{"a', "limit of 100 MB"),
    "st short header": (lambda: struct.pack("<Q", 99_000_000) + b'{"a', "cut short"),
    "st short": (lambda: safetensors_with_header({"a": bytes_at(0, 2)}, b"a"), "cut short"),
    "st long": (lambda: safetensors_with_header({"a": bytes_at(0, 2)}, b"abc"), "surplus"),
    "st gap": (lambda: safetensors_with_header({"a": bytes_at(1, 3)}, b"abc"), "gap"),
    "st overlap": (
        lambda: safetensors_with_header({"a": bytes_at(0, 2), "b": bytes_at(1, 3)}, b"abc"),
        "overlap",
    ),
    "st size": (lambda: safetensors_with_header({"a": bytes_at(0, 3)}, b"abc"), "offsets span 3"),
    "st negative": (lambda: safetensors_with_header({"a": bytes_at(-2, 0)}), "'-2'"),
    "st duplicate": (lambda: safetensors_with_header('{"a":{},"a":{}}'), "duplicate"),
    "st depth": (lambda: safetensors_with_header('{"a":{"x":' + "[" * 10**6), "too deep"),
    "st names": (
        lambda: safetensors_with_header({"__metadata__": dict.fromkeys(range(300_009), "")}),
        "limit of 300000",
    ),
    "st string": (lambda: safetensors_with_header('{"' + "a" * 17_000_000), "longer than 16 MiB"),
    "json brackets": (lambda: b"[" + b"[]," * 6_000_000, "cut short"),
    "index parent": (lambda: index("../a.safetensors"), "not a plain file name"),
    "index folder": (lambda: index("sub/a.safetensors"), "not a plain file name"),
    "index missing": (lambda: index("a.safetensors"), "a.safetensors: No such file"),
    "json depth": (lambda: b"[" * 10**6, "too deep"),
    # The first is how RapidJSON's last release says it. Later ones leave the number to us.
    "json long number": (lambda: b"[" + b"1" * 10**7 + b"]", ("too big", "not a value of float64")),
    "json long fraction": (lambda: b"[0." + b"1" * 17_000_000 + b"]", "longer than 16 MiB"),
    "csv long cell": (lambda: b"1,2\n3," + b"4" * 10**7, "longer than 1 MiB"),
    "csv escape": (lambda: b"1,2\n3,4\n5,\x1b[2J\n", r"\x1b[2J"),
}


@pytest.mark.parametrize("case", CASES)
def test_refused(cli, tmp_path, case):
    make, cause = CASES[case]
    (tmp_path / "in").write_bytes(make())
    options = ["--memory-limit", "64MiB", "-o", "out.npz"]
    done = cli("convert", "in", *options, expect=2, measure_memory=True)
    assert any(text in done.stderr for text in ([cause] if isinstance(cause, str) else cause))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert SANITIZED or done.peak_memory < (64 + 128) << 20


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_bad_crc_shows_even_when_little_is_read(anywhere, method):
    done = anywhere("apply", "-", "slice(:1)", stdin=bad_crc(method), expect=2)
    assert "CRC" in done.stderr
    assert done.stdout == ""


def test_a_damaged_member_is_not_passed_on_as_sound(cli, tmp_path):
    content = npz({"a.npy": GOOD, "b.npy": npy(np.full(9000, 7, "u1"))})
    damaged = content.replace(b"\7" * 9000, b"\7" * 8999 + b"\6")
    done = cli("convert", "-", "--tensor", "a", "-o", "y.npz", stdin=damaged, expect=2)
    assert "'b.npy'" in done.stderr
    assert "CRC" in done.stderr
    assert not (tmp_path / "y.npz").exists()


def test_empty_with_huge_extents(anywhere):
    content = npy_of("|u1", (2**60, 0))
    assert np.load(io.BytesIO(anywhere("permute", "-", "-o", "-", stdin=content).output)).shape == (
        0,
        2**60,
    )
    assert anywhere("convert", "-", stdin=content).stdout == "[]\n"
    assert "empty lists" in anywhere("convert", "-", "--json", stdin=content, expect=2).stderr
