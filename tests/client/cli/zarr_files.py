"""Builds and takes apart Zarr stores byte by byte, as the specification says."""

import gzip
import itertools
import json
import struct

import numpy as np

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
GZIP = {"name": "gzip", "configuration": {"level": 1}}
CRC32C = {"name": "crc32c"}


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (crc & 1) * 0x82F63B78
    return struct.pack("<I", crc ^ 0xFFFFFFFF)


def cells(shape, chunks):
    """The position of each chunk, and its slices."""
    for position in itertools.product(
        *(range(-(-n // c)) for n, c in zip(shape, chunks, strict=True))
    ):
        yield (
            position,
            tuple(slice(i * c, (i + 1) * c) for i, c in zip(position, chunks, strict=True)),
        )


def padded(part, chunks):
    whole = np.zeros(chunks, part.dtype)
    whole[tuple(map(slice, part.shape))] = part
    return whole


def encode(chunk, codecs):
    data = chunk.tobytes()
    for codec in codecs[1:]:
        data = gzip.compress(data, 1) if codec["name"] == "gzip" else data + crc32c(data)
    return data


def write_metadata(path, shape, dtype, chunks, codecs=(BYTES,), **fields):
    path.mkdir(parents=True, exist_ok=True)
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 0,
        "codecs": codecs,
        **fields,
    }
    (path / "zarr.json").write_text(json.dumps(document))


def write_array(path, array, chunks, codecs=(BYTES,), shards=None, **fields):
    outer = codecs
    if shards:
        settings = {"chunk_shape": chunks, "codecs": codecs, "index_codecs": [BYTES, CRC32C]}
        outer = [{"name": "sharding_indexed", "configuration": settings}]
    write_metadata(path, array.shape, array.dtype.name, shards or chunks, outer, **fields)
    for position, where in cells(array.shape, shards or chunks):
        part, data, index = padded(array[where], shards or chunks), b"", b""
        for _, inner in cells(part.shape, chunks):
            encoded = encode(part[inner], codecs)
            index += struct.pack("<QQ", len(data), len(encoded))
            data += encoded
        file = path.joinpath("c", *map(str, position))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data + index + crc32c(index) if shards else data)


def write_group(path, **attributes):
    path.mkdir(parents=True, exist_ok=True)
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    (path / "zarr.json").write_text(json.dumps(document))


def metadata(path):
    return json.loads((path / "zarr.json").read_text())


def chunks_of(path):
    return metadata(path)["chunk_grid"]["configuration"]["chunk_shape"]


def snapshot(path):
    """Every file below a folder, with its content."""
    return {str(f.relative_to(path)): f.read_bytes() for f in path.rglob("*") if f.is_file()}
