"""Sends the inputs of one chain and receives its results."""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from reaxis._arrays import Array
from reaxis._call import Call
from reaxis._chains import mask_names
from reaxis._chunks import CHUNK_BYTES, Chunk, decode_reply, encode_chunk
from reaxis._errors import Error, InvalidArgumentError
from reaxis._progress import Meter, Progress
from reaxis._replicas import Replica
from reaxis._sinks import Sink, allocate, fit, writable, writable_members
from reaxis._specs import TensorSpec, from_outputs, to_tensor
from reaxis.v1 import tensor_service_pb2 as pb

# Inputs up to this size together travel in the request, which spares the call a thread.
_INLINE_BYTES = 1 << 20
_MAX_RANK = 32


def named_inputs(x: Any, chain: str, inputs: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """Also catches arguments that are given in the wrong order."""
    if not isinstance(chain, str):
        raise TypeError(f"the chain follows the array and is a str, not {type(chain).__name__}")
    if not isinstance(inputs, Mapping | None):
        raise TypeError(f"inputs is a dict of arrays by name, not {type(inputs).__name__}")
    return [("", x), *((name.removeprefix("@"), value) for name, value in (inputs or {}).items())]


def describe_request(chain: str, inputs: Iterable[tuple[str, Any]]) -> pb.DescribeRequest:
    tensors = [
        to_tensor(name, value) if isinstance(value, TensorSpec) else _tensor(name, Array(value))
        for name, value in inputs
    ]
    return pb.DescribeRequest(inputs=tensors, chain=chain)


def _tensor(name: str, array: Array, *, inline: bool = False) -> pb.Tensor:
    spec = array.spec
    # Planning needs the values of whatever may be the axes of permute(@name).
    inline |= "int" in spec.dtype and len(spec.shape) == 1 and math.prod(spec.shape) <= _MAX_RANK
    return to_tensor(
        name, spec, b"".join(map(memoryview, array.read(_INLINE_BYTES))) if inline else b""
    )


class Transform:
    """Each attempt starts from the first byte of the inputs and of the results."""

    def __init__(
        self,
        call: Call,
        chain: str,
        inputs: Iterable[tuple[str, Any]],
        out: Any,
        max_slab_bytes: int,
        progress: Progress,
    ) -> None:
        self._call = call
        self._max_slab_bytes = max_slab_bytes
        self._out: Array | dict[str, Array]
        if out is None or isinstance(out, Mapping):
            self._out = writable_members(out or {})
        else:
            self._out = writable(out)
        masks = mask_names(chain)
        # Only the first input reads a whole slab ahead, or memory would grow with their count.
        named = [
            (name, Array(value, 1 if index else max_slab_bytes, is_mask=name in masks))
            for index, (name, value) in enumerate(inputs)
        ]
        self._inputs = [array for _, array in named]
        self._inline = sum(array.spec.nbytes for array in self._inputs) <= _INLINE_BYTES
        self._request = pb.TransformRequest(
            inputs=[_tensor(name, array, inline=self._inline) for name, array in named], chain=chain
        )
        self._streamed = {
            index: array
            for index, array in enumerate(self._inputs)
            if not self._inline and not self._request.inputs[index].data
        }
        self._meter = Meter(progress)

    def run(self) -> Any:
        with contextlib.closing(self._meter):
            results = self._call.run(self._attempt)
        return results if len(results) > 1 else next(iter(results.values()))

    def _attempt(self, replica: Replica) -> dict[str, Any]:
        self._meter.restart(sum(array.spec.nbytes for array in self._streamed.values()))
        if self._inline:
            with self._call.started(replica.transform, self._request.SerializeToString()) as rpc:
                return self._receive(rpc)
        with (
            _Upload(self._messages()) as upload,
            self._call.started(replica.transform_stream, upload) as rpc,
        ):
            return self._receive(rpc)

    def _messages(self) -> Iterator[bytes]:
        yield pb.TransformStreamRequest(request=self._request).SerializeToString()
        for index, array in self._streamed.items():
            for slab in array.read(self._max_slab_bytes):
                for start in range(0, slab.size, CHUNK_BYTES):
                    size = min(CHUNK_BYTES, slab.size - start)
                    message = encode_chunk(index, slab.data[start : start + size])
                    self._meter.add(done=size)
                    yield message
                del slab  # Before the next one is read.

    def _receive(self, messages: Iterable[bytes]) -> dict[str, Any]:
        names: list[str] = []
        sinks: list[Sink] = []
        overwriting: list[Sink] = []
        for reply in map(decode_reply, messages):
            if isinstance(reply, Chunk):
                sink = _expecting(sinks, reply)
                if sink in overwriting:
                    self._call.repeatable = False
                sink.write(reply.data)
                self._meter.add(done=len(reply.data))
            elif reply.HasField("header"):
                specs = from_outputs(reply.header.outputs)
                names = list(specs)
                sinks = [Sink(array, self._max_slab_bytes) for array in self._targets(specs)]
                if self._out:
                    sources = self._streamed.values()
                    overwriting = [s for s in sinks if any(map(s.array.may_overlap, sources))]
                self._meter.add(total=sum(spec.nbytes for spec in specs.values()))
        if not sinks or any(sink.written != sink.array.spec.nbytes for sink in sinks):
            raise Error("the server's reply ended before its results were whole")
        return {name: sink.array.value for name, sink in zip(names, sinks, strict=True)}

    def _targets(self, specs: Mapping[str, TensorSpec]) -> list[Array]:
        if isinstance(self._out, Array) and len(specs) > 1:
            raise InvalidArgumentError(f"out must be a dict, for the results are {list(specs)}")
        given = dict.fromkeys(specs, self._out) if isinstance(self._out, Array) else self._out
        for name, array in given.items():
            if name not in specs:
                raise InvalidArgumentError(f"out names {name!r}, but the results are {list(specs)}")
            fit(array, name, specs[name])
        first = self._inputs[0].value
        return [given.get(name) or allocate(spec, first) for name, spec in specs.items()]


def _expecting(sinks: list[Sink], chunk: Chunk) -> Sink:
    if 0 <= chunk.output < len(sinks):
        sink = sinks[chunk.output]
        if chunk.offset == sink.written <= sink.array.spec.nbytes - len(chunk.data):
            return sink
    raise Error(
        f"the server sent {len(chunk.data)} bytes at offset {chunk.offset} of output "
        f"{chunk.output}, which is not the next part of a result"
    )


class _Upload:
    """Messages that gRPC pulls on a thread of its own.

    gRPC would log an exception of theirs and report UNKNOWN. Here it ends the upload short, which
    the server refuses, and is raised on the caller's thread. After the block no input is read.
    """

    def __init__(self, messages: Iterator[bytes]) -> None:
        self._messages = messages
        self._lock = threading.Lock()
        self._failure: BaseException | None = None

    def __iter__(self) -> _Upload:
        return self

    def __next__(self) -> bytes:
        with self._lock:
            try:
                message = next(self._messages, None)
            except BaseException as failure:
                self._failure, message = failure, None
        if message is None:
            raise StopIteration
        return message

    def __enter__(self) -> _Upload:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._messages = iter(())
        if self._failure is not None:
            raise self._failure from None
