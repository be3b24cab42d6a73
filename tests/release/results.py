"""Runs the stored chains. As a program, it stores their results.

The results are those of the release, so renew them only with its programs:
    REAXIS_BIN_DIR=RELEASE/build/bin PYTHONPATH=tests:client/python python3 -m release.results
"""

import functools
import hashlib
import json
import lzma
import re
from pathlib import Path

import grpc
import numpy as np
from google.protobuf import text_format

from harness import Server
from reaxis.v1 import tensor_service_pb2 as pb
from reaxis.v1.tensor_service_pb2_grpc import TensorServiceStub
from release.chains import GROUPS
from release.tensors import FLOATS, PARTS, named_tensors

STORED = Path(__file__).with_name("results.json.xz")

_tensors = functools.lru_cache(maxsize=1)(named_tensors)


def float_bits(dtype, data):
    """The format and the bits of a float or complex tensor, with one value for every NaN."""
    form = FLOATS[PARTS.get(dtype, dtype)]
    bits = np.frombuffer(data, f"<u{form.width}").copy()
    bits[bits & form.sign - 1 > form.highest] = form.sign - 1
    return form, bits


def connect(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def run_chain(stub, group, dtype, chain):
    """For each output: its name, dtype and shape, and its bytes in hex or a digest of them."""
    typed = chain.startswith("steps")
    request = pb.TransformRequest(chain="" if typed else chain)
    if typed:
        text_format.Parse(chain, request)
    for name, (of, shape, data) in _tensors(group.values, dtype, group.shape).items():
        if not name or re.search(rf"[@'\"]{name}\b", chain):
            request.inputs.add(name=name, dtype=f"DTYPE_{of.upper()}", shape=shape, data=data)
    header, *replies = stub.Transform(request, timeout=120)
    chunks = [reply.chunk for reply in replies if reply.HasField("chunk")]
    results = []
    for index, output in enumerate(header.header.outputs):
        of = pb.Dtype.Name(output.dtype).removeprefix("DTYPE_").lower()
        data = b"".join(chunk.data for chunk in chunks if chunk.output == index)
        is_float = of in FLOATS or of in PARTS
        if is_float and not group.nan_payloads:
            data = float_bits(of, data)[1].tobytes()
        if not (is_float and group.ulps):
            data = hashlib.sha256(data).digest()[:6]
        results.append([output.name, of, list(output.shape), data.hex()])
    return results


def _run_group(stub, group):
    results = {}
    for dtype in group.dtypes:
        for chain in group.chains:
            try:
                results.setdefault(dtype, {})[chain] = run_chain(stub, group, dtype, chain)
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.INVALID_ARGUMENT:
                    raise
                print(f"refused: {chain} of {dtype}: {error.details()}")
    return results


if __name__ == "__main__":
    with Server() as server, connect(server) as channel:
        stored = {name: _run_group(TensorServiceStub(channel), of) for name, of in GROUPS.items()}
    STORED.write_bytes(lzma.compress(json.dumps(stored).encode()))
