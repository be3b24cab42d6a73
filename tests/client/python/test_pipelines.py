"""Pipelines, images, the choice of the unary call, and what a caller can set and see of a call."""

import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import reaxis
from client.python.arrays import LARGE, numbers
from harness import Server, wait_until
from harness.arrays import assert_same

pytestmark = pytest.mark.both_pythons

WEIGHTS = np.float32([1, 2, 3])
SCORE = "reduce(sum, axes=[0,1]) | mul(@weights)"


def png(pixels):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", *pixels.shape[1::-1], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels), 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + rows, b"IEND"]))


@pytest.fixture(scope="module", params=["Client", "Engine"])
def serving(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    (folder / "score.chain").write_text(SCORE)
    np.save(folder / "weights.npy", WEIGHTS)
    if request.param == "Engine":
        request.getfixturevalue("core")
        yield reaxis.Engine(pipelines=folder)
    else:
        with Server("--pipelines", folder) as server, reaxis.Client(server.address) as client:
            yield client


@pytest.mark.parametrize("side", [4, 1100])
def test_a_pipeline_takes_arrays_and_images(serving, side):
    pixels = numbers((side, side, 3), np.uint8)
    for x in [pixels, png(pixels)]:
        np.testing.assert_array_equal(serving.run("score", x), pixels.sum((0, 1)) * WEIGHTS)
        assert serving.describe_pipeline("score", x).outputs["result"].shape == (3,)


def test_resident_tensors_serve_any_chain_and_yield_to_a_calls_own(serving):
    x = np.ones((1, 1, 3), np.float32)
    assert_same(serving.apply(x[0, 0], "add(@weights)"), WEIGHTS + 1)
    assert_same(serving.run("score", x, {"weights": -WEIGHTS}), -WEIGHTS)


def test_server_info_lists_them(serving):
    info = serving.server_info()
    assert {name: text.strip() for name, text in info.pipelines.items()} == {"score": SCORE}
    spec = reaxis.TensorSpec("float32", [3])
    assert info.resident_tensors == {"weights": reaxis.ResidentTensor(spec, in_memory=True)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("scor", [1]), "did you mean 'score'"),
        (("", [1]), "name is empty"),
        (([1], "score"), "name comes first"),
        (("score", [png(np.zeros((1, 1, 3), np.uint8))] * 2), "one call for each"),
        (("score", "photo.jpg"), "read_bytes"),
        (("score", [1], {0: [1]}), "names of inputs"),
        (("score", b"<html>"), "not a JPEG or PNG"),
    ],
)
def test_mistakes(serving, arguments, message):
    with pytest.raises((TypeError, reaxis.InvalidArgumentError), match=message):
        serving.run(*arguments)


def test_a_chain_sees_the_pixels_of_each_image(client):
    a, b = numbers((5, 7, 3), np.uint8), numbers((2, 7, 3), np.uint8, seed=1)
    assert_same(client.apply(png(a), "concat(@b)", {"b": png(b)}), np.concatenate([a, b]))
    assert_same(client.apply(png(b), ""), b)
    assert client.apply(memoryview(png(a)), "").tobytes() == png(a)
    with pytest.raises(reaxis.InvalidArgumentError):
        client.permute(png(a)[:-40])


@pytest.mark.conda
def test_a_palettes_indices_are_not_taken_for_grey(client):
    from PIL import Image

    image = Image.new("P", (2, 1), 7)
    assert client.apply(image, "").tolist() == [[7, 7]]
    with pytest.raises(reaxis.InvalidArgumentError, match=r"convert\('RGB'\)"):
        client.apply(image, "rgb()")


@pytest.mark.parametrize(
    ("start", "name"),
    [(b"GIF89a", "GIF"), (b"RIFF\n\0\0\0WEBP", "WebP"), (b"\0\0\0\x18ftypheic", "HEIC")],
)
def test_other_images_are_refused_by_name(client, start, name):
    with pytest.raises(reaxis.InvalidArgumentError, match=name):
        client.apply(start + bytes(100), "rgb()")


@pytest.mark.parametrize("shape", [(2, 3), LARGE])
def test_request_id_and_timings(client, shape):
    seen = []
    traced = client.with_options(request_id="order-17", timings=seen.append)
    traced.permute(numbers(shape))
    with pytest.raises(reaxis.InvalidArgumentError) as caught:
        traced.permute(numbers(shape), (5, 0))
    traced.close()
    client.permute([1])
    (timings,) = seen
    assert timings.request_id == caught.value.request_id == "order-17"
    assert min(timings.queue, timings.upload, timings.send) >= 0 < timings.compute


@pytest.mark.parametrize(
    "options",
    [{"request_id": "two words"}, {"metadata": {"a key": "x"}}, {"metadata": {"key": "é"}}],
)
def test_bad_options_are_refused(client, options):
    with pytest.raises(ValueError, match=r"request_id|metadata"):
        client.with_options(**options)


def test_metadata_reaches_the_server(server):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    with reaxis.Client(server.address) as client:
        traced = client.with_options(metadata={"Traceparent": f"00-{trace}-00f067aa0ba902b7-01"})
        traced.permute([1])
    wait_until(lambda: trace in server.log, "the trace id in the log")


@pytest.mark.parametrize(
    ("has_apply", "wanted"),
    [
        (True, ["Apply", "Apply", "Apply", "Transform", "Transform", "Apply"]),
        (False, ["Apply", *["Transform"] * 5]),
    ],
)
def test_small_calls_are_unary_where_they_can_be(server, has_apply, wanted):
    methods = []

    class Proxy(grpc.GenericRpcHandler):
        def service(self, details):
            def forward(messages, context):
                try:
                    yield from upstream.stream_stream(details.method)(messages)
                except grpc.RpcError as error:
                    context.set_trailing_metadata(error.trailing_metadata())
                    context.abort(error.code(), error.details())

            methods.append(details.method.rpartition("/")[2])
            known = has_apply or methods[-1] != "Apply"
            return grpc.stream_stream_rpc_method_handler(forward) if known else None

    proxy = grpc.server(ThreadPoolExecutor(2), [Proxy()])
    address = f"127.0.0.1:{proxy.add_insecure_port('127.0.0.1:0')}"
    proxy.start()
    x = numbers((1000,))
    with (
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as upstream,
        reaxis.Client(address) as client,
    ):
        for rows in [1, 1, 2000, 2000, 2]:
            result = client.apply(x, f"repeat('a -> {rows} a')")
            assert_same(result, np.broadcast_to(x, (rows, 1000)))
    proxy.stop(None).wait()
    assert methods == wanted
