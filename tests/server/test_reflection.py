"""Reflection, and grpcurl, which knows only what the server tells it."""

import base64
import json

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

from harness import run
from server.calls import PATIENCE
from server.kserve import field, fields

# The numbers of the fields that hold reflection's questions and answers.
FILE_BY_NAME, FILE_WITH_SYMBOL, LIST_SERVICES = 3, 4, 7
FILES, SERVICES, ERROR = 4, 6, 7

INPUTS = [{"dtype": "DTYPE_UINT8", "shape": [2, 3], "data": "AAECAwQF"}]


def grpcurl(server, method, *messages):
    sent = "\n".join(map(json.dumps, messages)).encode()
    text = run(["grpcurl", "-plaintext", "-d", "@", server.address, method], stdin=sent).stdout
    return json.loads("[" + text.replace("}\n{", "},{") + "]")


def bytes_of(replies):
    return b"".join(base64.b64decode(reply["chunk"]["data"]) for reply in replies[1:-1])


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_each_listed_service_is_described_with_its_imports(remote, version):
    call = remote.channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    )

    def ask(question, text, answer):
        (reply,) = call(iter([field(question, text)]), timeout=PATIENCE)
        (body,) = fields(reply, answer)
        return body

    names = [fields(service, 1)[0] for service in fields(ask(LIST_SERVICES, b"", SERVICES), 1)]
    assert sorted(names) == [
        b"grpc.health.v1.Health",
        b"grpc.reflection.v1.ServerReflection",
        b"grpc.reflection.v1alpha.ServerReflection",
        b"reaxis.v1.TensorService",
    ]
    for name in names:
        files = fields(ask(FILE_WITH_SYMBOL, name, FILES), 1)
        pool = descriptor_pool.DescriptorPool()
        for file in reversed(files):
            pool.AddSerializedFile(file)
        assert pool.FindServiceByName(name.decode()).methods
        path = descriptor_pb2.FileDescriptorProto.FromString(files[0]).name.encode()
        assert fields(ask(FILE_BY_NAME, path, FILES), 1) == files
    not_found = b"\x08\x05"
    assert ask(FILE_WITH_SYMBOL, b"no.such.Name", ERROR).startswith(not_found)


@pytest.mark.conda
@pytest.mark.parametrize(
    "chain", [{"steps": [{"permute": {"axes": [1, 0]}}]}, {"chain": "permute(1,0)"}]
)
def test_transform(server, chain):
    replies = grpcurl(server, "reaxis.v1.TensorService/Transform", {"inputs": INPUTS, **chain})
    assert list(bytes_of(replies)) == [0, 3, 1, 4, 2, 5]


@pytest.mark.conda
def test_transform_stream(server):
    request = {"inputs": [{"dtype": "DTYPE_UINT8", "shape": [2, 3]}], "chain": "permute(1,0)"}
    chunks = [{"chunk": {"input": 0, "data": data}} for data in ["AAEC", "AwQF"]]
    replies = grpcurl(
        server, "reaxis.v1.TensorService/TransformStream", {"request": request}, *chunks
    )
    assert list(bytes_of(replies)) == [0, 3, 1, 4, 2, 5]


@pytest.mark.conda
def test_health_and_reflection_need_no_token(start_server, tmp_path):
    (tmp_path / "token").write_text("secret")
    server = start_server("--token-file", tmp_path / "token")
    services = run(["grpcurl", "-plaintext", server.address, "list"]).stdout.split()
    assert {"reaxis.v1.TensorService", "grpc.health.v1.Health"} <= set(services)
    assert grpcurl(server, "grpc.health.v1.Health/Check", {}) == [{"status": "SERVING"}]
    described = run(["grpcurl", "-plaintext", server.address, "describe"]).stdout
    assert described.count(" is a service:") == len(services)
