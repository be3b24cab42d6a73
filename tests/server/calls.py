"""Calls a server through generated stubs alone, so that a test chooses every message."""

import json
import os
import queue
import re
import urllib.request
from pathlib import Path

import grpc
import numpy as np

from reaxis.v1 import tensor_service_pb2 as pb
from reaxis.v1.tensor_service_pb2_grpc import TensorServiceStub
from server.kserve import Inference

KIB = 1 << 10
MIB = 1 << 20
# No call of a passing test comes near it.
PATIENCE = 60

SERVING = b"\x08\x01"
NOT_SERVING = b"\x08\x02"

# Computes for minutes, on one byte.
ENDLESS = "repeat('i -> i 400000 2000000') | reduce(logsumexp)"


def tensor(array, name="", inline=True):
    return pb.Tensor(
        name=name,
        dtype=f"DTYPE_{array.dtype.name.upper()}",
        shape=array.shape,
        data=array.tobytes() if inline else b"",
    )


def announce(*shape, name=""):
    """A tensor of bytes, without its data."""
    return pb.Tensor(name=name, dtype=pb.DTYPE_UINT8, shape=shape)


def request(chain, *inputs):
    """With no input given, it has one byte."""
    return pb.TransformRequest(chain=chain, inputs=inputs or [tensor(np.ones(1, np.uint8))])


def pipeline_request(name, *inputs):
    return pb.TransformRequest(pipeline=name, inputs=request("", *inputs).inputs)


def opening(chain, *inputs):
    return pb.TransformStreamRequest(request=request(chain, *inputs))


def chunks(data, size=MIB, input=0):
    for start in range(0, len(data), size):
        yield pb.TransformStreamRequest(chunk={"input": input, "data": data[start : start + size]})


def noise(*shape):
    return np.frombuffer(np.random.default_rng(1).bytes(np.prod(shape)), np.uint8).reshape(shape)


def data_of(replies):
    return b"".join(reply.chunk.data for reply in replies)


def arrays_of(reply):
    """The results in the reply of Apply, by their names."""
    arrays = {}
    for output in reply.outputs:
        dtype = pb.Dtype.Name(output.dtype).removeprefix("DTYPE_").lower()
        arrays[output.name] = np.frombuffer(output.data, dtype).reshape(output.shape)
    return arrays


def failure(replies):
    """The error that a streamed reply must end with."""
    try:
        for _ in replies:
            pass
    except grpc.RpcError as error:
        return error
    raise AssertionError("the call succeeded")


def assert_fails(replies, code, text="", retryable=None):
    error = failure(replies)
    assert error.code().name == code, error.details()
    assert text in error.details()
    assert len(error.details().encode()) < KIB
    assert dict(error.trailing_metadata() or ()).get("reaxis-retryable") == retryable


def assert_refused(future, code, text="", retryable=None):
    """As `assert_fails`, for a unary call."""

    def replies():
        yield future.result()

    assert_fails(replies(), code, text, retryable)


class Upload:
    """A TransformStream call that stays open until it is closed."""

    def __init__(self, stub, *messages, timeout=PATIENCE):
        self._messages = queue.SimpleQueue()
        self.send(*messages)
        self.replies = stub.TransformStream(iter(self._messages.get, None), timeout=timeout)
        self.replies.add_done_callback(lambda _: self.close())

    def send(self, *messages):
        for message in messages:
            self._messages.put(message)

    def close(self):
        self._messages.put(None)


class Remote:
    """A connection to a server, and what an operator sees of that server."""

    def __init__(self, server, *options, credentials=None, token=None):
        self.server = server
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        defaults = {
            "grpc.enable_http_proxy": 0,
            "grpc.enable_retries": 0,
            "grpc.use_local_subchannel_pool": 1,
            # Otherwise this end takes in much of a reply that the test does not read.
            "grpc.http2.bdp_probe": 0,
            "grpc.http2.lookahead_bytes": MIB,
        }
        options = list({**defaults, **dict(options)}.items())

        def connect(address, *more):
            if credentials:
                return grpc.secure_channel(address, credentials, [*options, *more])
            return grpc.insecure_channel(address, [*options, *more])

        self.channel = connect(server.address)
        self.stub = TensorServiceStub(self.channel)
        self.kserve = None
        if address := getattr(server, "kserve_address", None):
            self.kserve = Inference(connect(address, ("grpc.max_receive_message_length", -1)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()
        if self.kserve:
            self.kserve.channel.close()

    def transform(self, message, **options):
        options = {"timeout": PATIENCE, "metadata": self.metadata, **options}
        return self.stub.Transform(message, **options)

    def apply(self, message, **options):
        """Starts the call, and gives its future."""
        options = {"timeout": PATIENCE, "metadata": self.metadata, **options}
        return self.stub.Apply.future(message, **options)

    def infer(self, message, **options):
        """The same for KServe."""
        options = {"timeout": PATIENCE, "metadata": self.metadata, **options}
        return self.kserve.infer.future(message, **options)

    def info(self):
        message = pb.GetServerInfoRequest()
        return self.stub.GetServerInfo(message, timeout=PATIENCE, metadata=self.metadata)

    def stream(self, *messages):
        return self.stub.TransformStream(iter(messages), timeout=PATIENCE, metadata=self.metadata)

    def upload(self, *messages, **options):
        return Upload(self.stub, *messages, **options)

    def raw(self, method, *messages, **options):
        """Sends messages that are already encoded."""
        call = self.channel.stream_stream(
            f"/reaxis.v1.TensorService/{method}",
            response_deserializer=pb.TransformResponse.FromString,
        )
        return call(iter(messages), timeout=PATIENCE, **options)

    def health(self, service=b""):
        message = b"\x0a%c%s" % (len(service), service)
        return self.channel.unary_unary("/grpc.health.v1.Health/Check")(message, timeout=10)

    def assert_works(self):
        x = np.arange(6, dtype=np.uint8).reshape(2, 3)
        assert data_of(self.transform(request("permute(1,0)", tensor(x)))) == x.T.tobytes()

    def metrics(self):
        address = re.search("^metrics on (.+)$", self.server.stdout, re.MULTILINE)[1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{address}/metrics", timeout=PATIENCE) as page:
            lines = page.read().decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def gauge(self, name):
        return self.metrics()[f"reaxis_{name}"]

    def is_idle(self):
        metrics = self.metrics()
        names = ["calls_open", "calls_queued", "memory_reserved_bytes", "spill_reserved_bytes"]
        return not any(metrics[f"reaxis_{name}"] for name in names)

    def logged_calls(self):
        lines = [line for line in self.server.log.splitlines(True) if line.endswith("}\n")]
        return [entry for entry in map(json.loads, lines) if entry["message"] == "call"]

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.server.pid}/fd"))
