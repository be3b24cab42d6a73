"""Encoded images, inline and streamed, through generated stubs."""

import zlib

import grpc
import numpy as np
import pytest

from client.cli.pictures import as_pillow_reads, jpeg, photo, png, png_with
from reaxis.v1 import tensor_service_pb2 as pb
from server.calls import (
    MIB,
    PATIENCE,
    assert_fails,
    chunks,
    data_of,
    noise,
    opening,
    request,
    tensor,
)

PIXELS = photo(30, 40)
FILE = png(PIXELS)


def image(content, name="", inline=True):
    message = tensor(np.frombuffer(content, np.uint8), name, inline)
    message.encoding = pb.ENCODING_IMAGE
    return message


def test_inline_and_streamed_among_other_inputs(remote):
    assert data_of(remote.transform(request("permute()", image(FILE)))) == PIXELS.T.tobytes()
    a, b = photo(30, 40, 1), photo(30, 40, 2)
    inputs = [tensor(a, inline=False), image(FILE, "p", False), tensor(b, "b", False)]
    parts = [*chunks(a.tobytes(), 999), *chunks(FILE, 7, 1), *chunks(b.tobytes(), 999, 2)]
    replies = remote.stream(opening("map(x - @p + @b + @q)", *inputs, image(FILE, "q")), *parts)
    assert data_of(replies) == (a + b).tobytes()


def test_a_large_file_waits_in_the_spill(serve, cli, tmp_path):
    pixels = noise(4000, 5000)
    content = png(pixels)
    messages = [opening("reduce(sum, axes=[1])", image(content, inline=False)), *chunks(content)]
    remote = serve()
    assert data_of(remote.stream(*messages)) == pixels.sum(1).tobytes()
    refused = serve("--spill-limit", 10 * MIB).stream(*messages)
    assert_fails(refused, "RESOURCE_EXHAUSTED", "--spill-limit", retryable="false")

    (tmp_path / "in.png").write_bytes(content)
    server = ["--server", remote.server.address]
    assert "uint8 [5000,4000]" in cli("explain", "in.png", "permute()", *server).stdout
    assert cli("reduce", "in.png", "--op", "sum", *server).stdout == f"{pixels.sum()}\n"


def test_describe_needs_only_the_start(remote):
    message = image(FILE)
    message.data = FILE[:60]
    reply = remote.stub.Describe(pb.DescribeRequest(inputs=[message]), timeout=PATIENCE)
    assert list(reply.outputs[0].shape) == [30, 40, 3]
    message.data = b""
    with pytest.raises(grpc.RpcError, match="the shape of an image is in its data"):
        remote.stub.Describe(pb.DescribeRequest(inputs=[message]), timeout=PATIENCE)


def test_what_is_no_image(serve):
    remote = serve()
    unknown, pixels = image(FILE), tensor(PIXELS)
    unknown.encoding, pixels.encoding = 7, pb.ENCODING_IMAGE
    for message, text in [
        (unknown, "encoding 7 is unknown"),
        (pixels, "uint8 [n], not uint8 [30,40,3]"),
        (image(b""), "empty"),
        (image(b"<!DOCTYPE html>"), "not a JPEG or PNG"),
        (image(b"GIF89a" + bytes(20)), "GIF"),
        (image(b"\xff\xd8\xff\xe0\0\x10JFIF"), "input 0: the JPEG is cut short"),
        (image(FILE[:-20]), "input 0: the PNG is cut short"),
    ]:
        assert_fails(remote.transform(request("", message)), "INVALID_ARGUMENT", text)
    short = remote.stream(opening("", image(FILE, inline=False)), *chunks(FILE[:-1]))
    assert_fails(short, "INVALID_ARGUMENT", "the stream ended")
    surplus = remote.stream(opening("", image(FILE, inline=False)), *chunks(FILE + b"!", len(FILE)))
    assert_fails(surplus, "INVALID_ARGUMENT", "more")


def test_limits_apply_before_decoding(serve):
    def refused(remote, content, text):
        replies = remote.transform(request("slice(0, 0)", image(content)))
        assert_fails(replies, "RESOURCE_EXHAUSTED", text, retryable="false")

    remote = serve("--max-pixels", 1199)
    assert remote.stub.GetServerInfo(pb.GetServerInfoRequest()).limits.max_pixels == 1199
    refused(remote, FILE, "--max-pixels is 1199")
    remote = serve("--max-work", "1e8")
    refused(remote, png_with(10_000, 10_000, zlib.compress(b"")), "--max-work")
    refused(remote, png_with(10_000, 10_000, zlib.compress(b""), interlace=1), "--memory-limit")


@pytest.mark.conda
def test_a_large_jpeg_on_two_threads(serve):
    content = jpeg(np.tile(photo(530, 410), (4, 4, 1)))
    pixels, remote = as_pillow_reads(content), serve("--threads", 2)
    for chain, expected in [("permute()", pixels.T), ("slice(333:, 701:)", pixels[333:, 701:])]:
        assert data_of(remote.transform(request(chain, image(content)))) == expected.tobytes()
    assert_fails(remote.transform(request("", image(content[:-9999]))), "INVALID_ARGUMENT", "short")
