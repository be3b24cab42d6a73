"""grpcurl, which knows only what the server tells it."""

import base64
import json

import pytest

from harness import run

pytestmark = pytest.mark.conda

INPUTS = [{"dtype": "DTYPE_UINT8", "shape": [2, 3], "data": "AAECAwQF"}]


def grpcurl(server, method, *messages):
    sent = "\n".join(map(json.dumps, messages)).encode()
    text = run(["grpcurl", "-plaintext", "-d", "@", server.address, method], stdin=sent).stdout
    return json.loads("[" + text.replace("}\n{", "},{") + "]")


def bytes_of(replies):
    return b"".join(base64.b64decode(reply["chunk"]["data"]) for reply in replies[1:-1])


@pytest.mark.parametrize(
    "chain", [{"steps": [{"permute": {"axes": [1, 0]}}]}, {"chain": "permute(1,0)"}]
)
def test_transform(server, chain):
    replies = grpcurl(server, "reaxis.v1.TensorService/Transform", {"inputs": INPUTS, **chain})
    assert list(bytes_of(replies)) == [0, 3, 1, 4, 2, 5]


def test_transform_stream(server):
    request = {"inputs": [{"dtype": "DTYPE_UINT8", "shape": [2, 3]}], "chain": "permute(1,0)"}
    chunks = [{"chunk": {"input": 0, "data": data}} for data in ["AAEC", "AwQF"]]
    replies = grpcurl(
        server, "reaxis.v1.TensorService/TransformStream", {"request": request}, *chunks
    )
    assert list(bytes_of(replies)) == [0, 3, 1, 4, 2, 5]


def test_health_and_reflection_need_no_token(start_server, tmp_path):
    (tmp_path / "token").write_text("secret")
    server = start_server("--token-file", tmp_path / "token")
    services = run(["grpcurl", "-plaintext", server.address, "list"]).stdout.split()
    assert {"reaxis.v1.TensorService", "grpc.health.v1.Health"} <= set(services)
    assert grpcurl(server, "grpc.health.v1.Health/Check", {}) == [{"status": "SERVING"}]
