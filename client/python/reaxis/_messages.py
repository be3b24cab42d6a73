"""Turns the package's types into the protocol's messages, and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from reaxis._request import Input, Request
from reaxis._specs import Description, ResidentTensor, ServerInfo, TensorSpec, Timings
from reaxis.v1 import tensor_service_pb2 as pb

# A server can plan for an image at once only if it is in the request, which may have 4 MiB.
INLINE_IMAGE_BYTES = 3 << 20

_DTYPE_NAMES = {
    value.number: value.name.removeprefix("DTYPE_").lower()
    for value in pb.DESCRIPTOR.enum_types_by_name["Dtype"].values
}


def program(request: Request) -> dict[str, Any]:
    """The field of a request that says what to run."""
    return {"pipeline" if request.is_pipeline else "chain": request.program}


def to_tensor(input: Input, *, inline: bool = False) -> pb.Tensor:
    tensor = _without_data(input.name, input.array.spec)
    if inline or input.may_give_axes:
        tensor.data = input.read_whole()
    if input.is_image:
        tensor.encoding = pb.ENCODING_IMAGE
    return tensor


def _without_data(name: str, spec: TensorSpec) -> pb.Tensor:
    return pb.Tensor(name=name, dtype=f"DTYPE_{spec.dtype.upper()}", shape=spec.shape)


def describe_request(request: Request) -> pb.DescribeRequest:
    inputs = list(request.to_describe())
    tensors = [to_tensor(i) if isinstance(i, Input) else _without_data(*i) for i in inputs]
    images = [
        (tensor, each.array.value)
        for tensor, each in zip(tensors, inputs, strict=True)
        if isinstance(each, Input) and each.is_image
    ]
    # The start of a file is enough, for it holds the header.
    for tensor, file in images:
        tensor.data = file[: INLINE_IMAGE_BYTES // len(images)]
    return pb.DescribeRequest(inputs=tensors, **program(request))


def _spec(message: pb.Output | pb.Tensor | pb.ResidentTensor) -> TensorSpec:
    return TensorSpec(_DTYPE_NAMES[message.dtype], message.shape)


def from_outputs(outputs: Iterable[pb.Output | pb.Tensor]) -> dict[str, TensorSpec]:
    return {output.name: _spec(output) for output in outputs}


def from_description(reply: pb.DescribeResponse) -> Description:
    return Description(
        outputs=from_outputs(reply.outputs),
        plan=reply.plan,
        passes=reply.passes,
        bytes_moved=reply.bytes_moved,
        memory_bytes=reply.memory_bytes,
        spill_bytes=reply.spill_bytes,
        work=reply.work,
    )


def from_server_info(reply: pb.GetServerInfoResponse) -> ServerInfo:
    return ServerInfo(
        version=reply.version,
        threads=reply.threads,
        instruction_set=reply.instruction_set,
        limits={
            each.name: getattr(reply.limits, each.name) for each in pb.Limits.DESCRIPTOR.fields
        },
        pipelines={each.name: each.chain for each in reply.pipelines},
        resident_tensors={
            each.name: ResidentTensor(_spec(each), each.in_memory)
            for each in reply.resident_tensors
        },
        pipelines_only=reply.pipelines_only,
    )


def from_summary(summary: pb.Summary, request_id: str | None) -> Timings:
    return Timings(
        request_id,
        queue=summary.queue_duration.ToNanoseconds() / 1e9,
        upload=summary.upload_duration.ToNanoseconds() / 1e9,
        compute=summary.compute_duration.ToNanoseconds() / 1e9,
        send=summary.send_duration.ToNanoseconds() / 1e9,
    )
