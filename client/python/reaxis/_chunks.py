"""Encodes and decodes the messages that carry data.

The bytes on the wire are those of the generated classes, which would copy the data twice more
each way.
"""

from __future__ import annotations

from typing import NamedTuple

from reaxis.v1 import tensor_service_pb2 as pb

CHUNK_BYTES = 1 << 20


def _varint_tag(field: int) -> int:
    return field << 3


def _bytes_tag(field: int) -> int:
    return field << 3 | 2


_UPLOAD_CHUNK = _bytes_tag(pb.TransformStreamRequest.CHUNK_FIELD_NUMBER)
_UPLOAD_DATA = _bytes_tag(pb.InputChunk.DATA_FIELD_NUMBER)
_REPLY_CHUNK = _bytes_tag(pb.TransformResponse.CHUNK_FIELD_NUMBER)
_REPLY_OUTPUT = _varint_tag(pb.OutputChunk.OUTPUT_FIELD_NUMBER)
_REPLY_OFFSET = _varint_tag(pb.OutputChunk.OFFSET_FIELD_NUMBER)
_REPLY_DATA = _bytes_tag(pb.OutputChunk.DATA_FIELD_NUMBER)


class Chunk(NamedTuple):
    output: int
    offset: int
    data: bytes | memoryview


def encode_chunk(input_index: int, data: memoryview) -> bytes:
    """A TransformStreamRequest that holds a chunk."""
    fields = pb.InputChunk(input=input_index).SerializeToString() + _field(_UPLOAD_DATA, len(data))
    return b"".join((_field(_UPLOAD_CHUNK, len(fields) + len(data)), fields, data))


def decode_reply(message: bytes) -> Chunk | pb.TransformResponse:
    """A TransformResponse, as a Chunk where it holds one."""
    if chunk := _borrow_chunk(message):
        return chunk
    reply = pb.TransformResponse.FromString(message)
    if reply.HasField("chunk"):
        return Chunk(reply.chunk.output, reply.chunk.offset, reply.chunk.data)
    return reply


def _field(tag: int, number: int) -> bytes:
    encoded = bytearray([tag])
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _borrow_chunk(message: bytes) -> Chunk | None:
    """Reads a chunk whose data comes last, without a copy. Any other message gives None."""
    numbers = {_REPLY_OUTPUT: 0, _REPLY_OFFSET: 0}
    try:
        tag, size, position = _read_field(message, 0)
        if tag != _REPLY_CHUNK or position + size != len(message):
            return None
        tag, number, position = _read_field(message, position)
        while tag in numbers:
            numbers[tag] = number
            tag, number, position = _read_field(message, position)
    except IndexError:
        return None
    if tag != _REPLY_DATA or position + number != len(message):
        return None
    return Chunk(numbers[_REPLY_OUTPUT], numbers[_REPLY_OFFSET], memoryview(message)[position:])


def _read_field(message: bytes, position: int) -> tuple[int, int, int]:
    """A one-byte tag, the varint after it, and the position after that."""
    tag, number = message[position], 0
    for length in range(1, 11):
        byte = message[position + length]
        number |= (byte & 0x7F) << 7 * (length - 1)
        if byte < 0x80:
            return tag, number, position + length + 1
    raise IndexError("a varint has at most ten bytes")
