"""Each RPC that can run a case. It gives the results by name, or raises gRPC's error."""

import numpy as np

from server import kserve
from server.calls import MIB, PATIENCE, arrays_of, chunks, pb, tensor

# This leaves room for the rest of a message of 4 MiB.
MOST_INLINE = 3 * MIB


def input_bytes(case):
    return sum(len(x) if isinstance(x, bytes) else x.nbytes for x in case.inputs.values())


def _message(name, x):
    if not isinstance(x, bytes):
        return tensor(x, name)
    message = tensor(np.frombuffer(x, np.uint8), name)
    message.encoding = pb.ENCODING_IMAGE
    return message


def _request(case, kind=pb.TransformRequest):
    inputs = [_message(name, x) for name, x in case.inputs.items()]
    return kind(inputs=inputs, chain=case.chain, pipeline=case.pipeline)


def _dtype(message):
    return np.dtype(pb.Dtype.Name(message.dtype).removeprefix("DTYPE_").lower())


def _array(message, data):
    return np.frombuffer(data, _dtype(message)).reshape(message.shape)


def upload(case, rng):
    """The messages of a TransformStream. Small inputs are inline or in chunks, by chance."""
    request, rest = _request(case), []
    for position, message in enumerate(request.inputs):
        data = message.data
        if len(data) > MOST_INLINE // len(request.inputs) or rng.integers(2):
            size = min(len(data) // rng.integers(1, 9) + 1, rng.integers(MIB // 4, MOST_INLINE))
            rest += chunks(data, size, position)
            message.data = b""
    return [pb.TransformStreamRequest(request=request), *rest]


def collect(replies):
    outputs, parts = [], []
    for reply in replies:
        if reply.HasField("header"):
            outputs = reply.header.outputs
            parts = [bytearray() for _ in outputs]
        elif reply.HasField("chunk"):
            assert reply.chunk.offset == len(parts[reply.chunk.output])
            parts[reply.chunk.output] += reply.chunk.data
    return {out.name: _array(out, data) for out, data in zip(outputs, parts, strict=True)}


def by_apply(remote, case, _rng):
    return arrays_of(remote.apply(_request(case)).result())


def by_transform(remote, case, _rng):
    return collect(remote.transform(_request(case)))


def by_transform_stream(remote, case, rng):
    return collect(remote.stream(*upload(case, rng)))


def by_model_infer(remote, case, _rng):
    inputs = {name or "input": x for name, x in case.inputs.items()}
    chain = None if case.pipeline else case.chain
    return remote.infer(kserve.infer_request(case.pipeline or "reaxis", inputs, chain)).result()


def describe(remote, case):
    """The dtype and shape of each result."""
    reply = remote.stub.Describe(_request(case, pb.DescribeRequest), timeout=PATIENCE)
    return {output.name: (_dtype(output), tuple(output.shape)) for output in reply.outputs}
