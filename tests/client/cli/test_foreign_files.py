"""Files of well-known formats never pass for raw numbers, and no message leads there."""

import bz2
import gzip
import io
import lzma
import pickle
import struct
import tarfile
import wave

import numpy as np
import pytest

from client.cli.files import npy, npz

SAMPLES = np.arange(1, 1025, dtype="<i2").tobytes()


def wav():
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(SAMPLES)
    return buffer.getvalue()


def tar():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("empty"))
    return buffer.getvalue()


def starting(signature, offset=0):
    return bytes(offset) + signature + SAMPLES


FILES = [
    ("gzip", gzip.compress(SAMPLES)),
    ("bzip2", bz2.compress(SAMPLES)),
    ("xz", lzma.compress(SAMPLES)),
    ("LZMA", lzma.compress(SAMPLES, lzma.FORMAT_ALONE)),
    ("tar archive", tar()),
    ("zip archive", npz({"samples.dat": SAMPLES})),
    ("WAV", wav()),
    ("pickle", pickle.dumps(np.zeros(3), protocol=2)),
    ("HDF5", starting(b"\x89HDF\r\n\x1a\n")),
    ("HDF5", starting(b"\x89HDF\r\n\x1a\n", 512)),
    ("netCDF", starting(b"CDF\2")),
    ("MATLAB", starting(b"MATLAB 5.0 MAT-file")),
    ("Parquet", starting(b"PAR1")),
    ("TIFF", starting(b"II*\0")),
    ("TIFF", starting(b"MM\0+")),
    ("PNG", starting(b"\x89PNG\r\n\x1a\n")),
    ("JPEG", starting(b"\xff\xd8\xff\xe0")),
    ("BMP", starting(b"BM" + struct.pack("<4I", 2102, 0, 54, 40))),
    ("PGM", starting(b"P5\n32 32\n65535\n")),
    ("DICOM", starting(b"DICM", 128)),
    ("NIfTI", starting(b"n+1\0", 344)),
    ("FITS", b"SIMPLE  =                    T".ljust(2880) + SAMPLES),
    ("Matrix Market", b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n"),
]


@pytest.mark.parametrize(("kind", "content"), FILES, ids=[kind for kind, _ in FILES])
def test_refused_by_name(refusal, kind, content):
    for options in ([], ["--dtype", "uint8"], ["--dtype", ">u1"]):
        message = refusal(content, *options, name="in.bin")
        assert kind in message
        assert not any(option in message for option in ("--dtype", "--shape", "raw"))


@pytest.mark.parametrize("options", ["--from raw", "--shape -1", "--offset 0", "--byte-order big"])
def test_only_the_options_of_raw_data_read_it_as_bytes(read, options):
    array, note = read(wav(), "--dtype", "uint8", *options.split())
    assert array.tobytes() == wav()
    assert ("header as data" in note) == options.startswith(("--shape", "--byte-order"))


def test_a_named_input_is_not_raw_either(cli, tmp_path):
    (tmp_path / "x.bin").write_bytes(SAMPLES)
    (tmp_path / "y.bin").write_bytes(wav())
    options = ["--dtype", "int16", "--shape", "-1", "--with", "y=y.bin"]
    assert "WAV" in cli("apply", "x.bin", "concat(@y)", *options, expect=2).stderr


def test_no_hint_leads_to_a_header_read_as_numbers(refusal):
    assert "raw" not in refusal(npy(np.zeros(3)), "--dtype", "int16")
    assert "raw" not in refusal(npy(np.zeros(3)), "--dtype", ">i2")
    assert "raw" not in refusal("a,b\n1,2\n3,x\n", "--dtype", "int16")
    text = "1,2\n3,4\n".encode("utf-16-le")
    assert "byte-order mark" in refusal(text, "--dtype", "int16", name="x.csv")


def test_what_only_resembles_a_signature_is_read(read):
    assert read("PAR1,PAR2\n1.5,2\n")[0].tolist() == [[1.5, 2]]
    for start in (b"BM", b"\x80\x02", b"\x1f\x8b", b"\xff\xd8"):
        assert read(starting(start), "--dtype", "int16")[0].tobytes() == starting(start)


def test_dtype_names_with_two_widths(read, refusal):
    for name in ("<f16", ">f16", "=f16"):
        assert "long double" in refusal(SAMPLES, "--dtype", name)
    for name, dtype, noted in [("F4", "f4", 1), ("U4", "u4", 1), ("f4", "f4", 0), ("F16", "f2", 0)]:
        array, note = read(SAMPLES, "--dtype", name)
        assert array.dtype == dtype
        assert note.count("4 bits") == note.count("\n") == noted
