"""The protocol only grows.

released.binpb is its descriptor as last released. After adding to the protocol, renew it with
    protoc -I proto -o tests/wire/released.binpb reaxis/v1/tensor_service.proto
"""

from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from harness import ROOT, run

FILE = "reaxis/v1/tensor_service.proto"
SOURCE = (ROOT / "proto" / FILE).read_text()


def facts(descriptors):
    """All that a generated client relies on, one fact an item."""

    def of_enums(scope, enums):
        for enum in enums:
            yield from ((scope, enum.name, value.name, value.number) for value in enum.value)

    def of_messages(scope, messages):
        for message in messages:
            name = f"{scope}.{message.name}"
            yield (name,)
            for field in message.field:
                in_oneof = field.HasField("oneof_index")
                oneof = message.oneof_decl[field.oneof_index].name if in_oneof else ""
                kind = (field.label, field.type, field.type_name, oneof)
                yield (name, field.name, field.json_name, field.number, *kind)
            yield from of_enums(name, message.enum_type)
            yield from of_messages(name, message.nested_type)

    (file,) = FileDescriptorSet.FromString(descriptors).file
    found = {(option.name, value) for option, value in file.options.ListFields()}
    found.update(
        of_enums(file.package, file.enum_type), of_messages(file.package, file.message_type)
    )
    for service in file.service:
        for rpc in service.method:
            shape = (rpc.input_type, rpc.client_streaming, rpc.output_type, rpc.server_streaming)
            found.add((file.package, service.name, rpc.name, *shape))
    return found


@pytest.fixture
def lost(tmp_path):
    """What the released protocol has and a source lacks."""

    def compare(source):
        (tmp_path / FILE).parent.mkdir(parents=True)
        (tmp_path / FILE).write_text(source)
        run(["protoc", "-I", tmp_path, "-o", tmp_path / "now", FILE])
        released = Path(__file__).with_name("released.binpb").read_bytes()
        return facts(released) - facts((tmp_path / "now").read_bytes())

    return compare


def test_nothing_that_was_released_has_changed(lost):
    assert not lost(SOURCE)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("bool inverse = 3;", "bool inverse = 3; bool added = 100;", False),
        ("bool inverse = 3;", "", True),
        ("bool inverse = 3;", "bool inverse = 100;", True),
        ("bool inverse = 3;", "int32 inverse = 3;", True),
        ("bool inverse = 3;", "bool invert = 3;", True),
        ("optional int64 stop", "int64 stop", True),
        ("DTYPE_BOOL = 1", "DTYPE_BOOL = 100", True),
        ("rpc Describe(", "rpc Explain(", True),
        ("(DescribeResponse)", "(stream DescribeResponse)", True),
    ],
)
def test_the_check_tells_additions_from_changes(lost, old, new, breaks):
    assert old in SOURCE
    assert bool(lost(SOURCE.replace(old, new))) == breaks
