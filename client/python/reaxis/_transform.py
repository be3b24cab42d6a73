"""Sends the inputs of one chain and receives its results."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import Any, cast

import grpc
import numpy as np

from reaxis._arrays import Array
from reaxis._call import Call
from reaxis._calls import Options
from reaxis._chunks import CHUNK_BYTES, Chunk, decode_reply, encode_chunk
from reaxis._errors import Error
from reaxis._messages import INLINE_IMAGE_BYTES, from_outputs, from_summary, program, to_tensor
from reaxis._progress import Meter, Progress
from reaxis._replicas import Replica
from reaxis._request import SMALL_BYTES, Operands, Request, results_of
from reaxis._sinks import Sink
from reaxis._specs import TensorSpec
from reaxis.v1 import tensor_service_pb2 as pb

_NOT_WHOLE = "the server's reply ended before its results were whole"


class Transform:
    """Each attempt starts from the first byte of the inputs and of the results."""

    def __init__(
        self, call: Call, request: Request, out: Any, options: Options, progress: Progress
    ) -> None:
        self._call = call
        self._options = options
        self._operands = Operands(request, out, options.max_slab_bytes)
        inputs = self._operands.inputs
        # Small inputs travel in the request, which spares the call a thread.
        most = INLINE_IMAGE_BYTES if any(each.is_image for each in inputs) else SMALL_BYTES
        self._inline = sum(each.array.spec.nbytes for each in inputs) <= most
        self._request = pb.TransformRequest(
            inputs=[to_tensor(each, inline=self._inline) for each in inputs], **program(request)
        )
        self._streamed = {
            index: each.array
            for index, each in enumerate(inputs)
            if not self._inline and not self._request.inputs[index].data
        }
        self._kind = hash((request.program, *(each.array.spec for each in inputs)))
        self._meter = Meter(progress)

    def run(self) -> Any:
        with contextlib.closing(self._meter):
            return results_of(self._call.run(self._attempt))

    def _attempt(self, replica: Replica) -> dict[str, Array]:
        self._meter.restart(sum(array.spec.nbytes for array in self._streamed.values()))
        if not self._inline:
            with (
                _Upload(self._messages()) as upload,
                self._call.started(replica.transform_stream, upload) as rpc,
            ):
                return self._receive(rpc)
        request = self._request.SerializeToString()
        if replica.has_apply and self._kind not in replica.too_large:
            try:
                with self._call.started(replica.apply, request) as rpc:
                    return self._receive_whole(rpc)
            except grpc.RpcError as error:
                status = cast("grpc.Call", error)
                if status.code() == grpc.StatusCode.UNIMPLEMENTED:
                    replica.has_apply = False
                elif _asks_for_transform(status):
                    replica.too_large.append(self._kind)
                else:
                    raise
        with self._call.started(replica.transform, request) as rpc:
            return self._receive(rpc)

    def _messages(self) -> Iterator[bytes]:
        yield pb.TransformStreamRequest(request=self._request).SerializeToString()
        for index, array in self._streamed.items():
            for slab in array.read(self._options.max_slab_bytes):
                for start in range(0, slab.size, CHUNK_BYTES):
                    size = min(CHUNK_BYTES, slab.size - start)
                    message = encode_chunk(index, slab.data[start : start + size])
                    self._meter.add(done=size)
                    yield message
                del slab  # Before the next one is read.

    def _receive_whole(self, rpc: Any) -> dict[str, Array]:
        reply = pb.ApplyResponse.FromString(b"".join(rpc))
        sinks = self._sinks(from_outputs(reply.outputs))
        for sink, output in zip(sinks.values(), reply.outputs, strict=True):
            if len(data := output.data) != sink.array.spec.nbytes:
                raise Error(_NOT_WHOLE)
            sink.write(data)
            self._meter.add(done=len(data))
        return self._finish(sinks, reply.summary, rpc)

    def _receive(self, rpc: Any) -> dict[str, Array]:
        sinks: dict[str, Sink] = {}
        overwriting: list[Sink] = []
        summary = pb.Summary()
        for reply in map(decode_reply, rpc):
            if isinstance(reply, Chunk):
                sink = _expecting([*sinks.values()], reply)
                if sink in overwriting:
                    self._call.repeatable = False
                sink.write(reply.data)
                self._meter.add(done=len(reply.data))
            elif reply.HasField("header"):
                sinks = self._sinks(from_outputs(reply.header.outputs))
                if self._operands.outs:
                    sources = self._streamed.values()
                    overwriting = [
                        sink for sink in sinks.values() if any(map(sink.array.may_overlap, sources))
                    ]
            elif reply.HasField("summary"):
                summary = reply.summary
        return self._finish(sinks, summary, rpc)

    def _sinks(self, specs: Mapping[str, TensorSpec]) -> dict[str, Sink]:
        targets = self._operands.targets(specs, np.empty)
        self._meter.add(total=sum(spec.nbytes for spec in specs.values()))
        return {name: Sink(array, self._options.max_slab_bytes) for name, array in targets.items()}

    def _finish(self, sinks: dict[str, Sink], summary: pb.Summary, rpc: Any) -> dict[str, Array]:
        if not sinks or any(sink.written != sink.array.spec.nbytes for sink in sinks.values()):
            raise Error(_NOT_WHOLE)
        if self._options.timings:
            request_id = dict(rpc.trailing_metadata() or ()).get("x-request-id")
            self._options.timings(from_summary(summary, request_id))
        return {name: sink.array for name, sink in sinks.items()}


def _asks_for_transform(status: grpc.Call) -> bool:
    exhausted = status.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    return bool(exhausted and (status.details() or "").endswith("use Transform"))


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
