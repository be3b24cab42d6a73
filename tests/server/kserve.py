"""KServe's ModelInfer, encoded by hand from the protocol's field numbers."""

import numpy as np

SERVICE = "/inference.GRPCInferenceService"


def varint(number):
    number %= 1 << 64
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([0x80 | group for group in groups[:-1]] + groups[-1:])


def field(number, body):
    body = body.encode() if isinstance(body, str) else body
    return varint(number << 3 | 2) + varint(len(body)) + body


def take_varint(message, at):
    end = next(i for i in range(at, at + 10) if message[i] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(message[at:end])), end


def fields(message, number):
    """The bodies of a repeated field, in a message whose fields all have a length."""
    bodies, at = [], 0
    while at < len(message):
        tag, at = take_varint(message, at)
        size, at = take_varint(message, at)
        if tag >> 3 == number:
            bodies.append(message[at : at + size])
        at += size
    return bodies


def input_field(name, datatype, shape, contents=None):
    """One entry of a request's inputs, with typed contents if they are given."""
    tensor = field(1, name) + field(2, datatype) + field(3, b"".join(map(varint, shape)))
    return field(5, tensor + (b"" if contents is None else field(5, contents)))


def infer_request(model, inputs, chain=None):
    """`inputs` maps names to arrays, or to the bytes of image files. They go as raw contents."""
    parts = [field(1, model)]
    if chain is not None:
        parts.append(field(4, field(1, "chain") + field(2, field(3, chain))))
    for name, value in inputs.items():
        if isinstance(value, bytes):
            datatype, shape, data = "BYTES", [1], len(value).to_bytes(4, "little") + value
        else:
            datatype = value.dtype.name.upper().replace("FLOAT", "FP")
            shape, data = value.shape, value.tobytes()
        parts += [input_field(name, datatype, shape), field(7, data)]
    return b"".join(parts)


def outputs_of(reply):
    outputs = {}
    for tensor, data in zip(fields(reply, 5), fields(reply, 6), strict=True):
        (name,), (datatype,) = fields(tensor, 1), fields(tensor, 2)
        extents, shape, at = b"".join(fields(tensor, 3)), [], 0
        while at < len(extents):
            extent, at = take_varint(extents, at)
            shape.append(extent)
        dtype = datatype.decode().replace("FP", "FLOAT").lower()
        outputs[name.decode()] = np.frombuffer(data, dtype).reshape(shape)
    return outputs


class Inference:
    """The service on one channel. `infer` is one of gRPC's unary calls, so it has `future` too."""

    def __init__(self, channel):
        self.channel = channel
        self.infer = channel.unary_unary(f"{SERVICE}/ModelInfer", response_deserializer=outputs_of)

    def ask(self, method, message=b"", **options):
        return self.channel.unary_unary(f"{SERVICE}/{method}")(message, timeout=60, **options)
