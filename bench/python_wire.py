"""A remote transpose from Python, beside a plain grpcio echo and Arrow Flight with NumPy."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

import reaxis
from bench.timing import duration, medians_in_turn, peer_process, print_table, size
from harness import Server

_CHUNK_BYTES = 1 << 20
Matrix = NDArray[np.float32]


def serve_echo(parent: Connection) -> None:
    """Takes all of the bytes and then returns them, as a transpose must. It parses nothing."""
    handler = grpc.stream_stream_rpc_method_handler(lambda chunks, _: iter(list(chunks)))
    service = grpc.method_handlers_generic_handler("Echo", {"Echo": handler})
    server = grpc.server(ThreadPoolExecutor(1), [service])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    parent.send(port)
    parent.poll(None)


def echo(channel: grpc.Channel, matrix: Matrix) -> Matrix:
    data = matrix.data.cast("B")
    chunks = (bytes(data[at : at + _CHUNK_BYTES]) for at in range(0, len(data), _CHUNK_BYTES))
    result = np.empty_like(matrix)
    rest = result.data.cast("B")
    replies: Iterator[bytes] = channel.stream_stream("/Echo/Echo")(chunks)
    for chunk in replies:
        rest[: len(chunk)] = chunk
        rest = rest[len(chunk) :]
    return result


def make_matrix(extent: int) -> Matrix:
    return np.random.default_rng(0).random((extent, extent), np.float32)


def added_memory(address: str, extent: int) -> int:
    """What a process's first call adds to its peak memory, beyond the input and the output."""

    def peak() -> int:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10

    matrix = make_matrix(extent)
    before = peak()
    with reaxis.Client(address) as client:
        client.permute(matrix)
    return peak() - before - matrix.nbytes


def report(options: argparse.Namespace) -> None:
    matrix = make_matrix(options.extent)

    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server())
        client = stack.enter_context(reaxis.Client(server.address))
        echo_address = stack.enter_context(peer_process(serve_echo))
        channel = grpc.insecure_channel(echo_address, [("grpc.enable_http_proxy", 0)])
        stack.callback(channel.close)
        ways: dict[str, Callable[[], Any]] = {
            "plain grpcio echo": lambda: echo(channel, matrix),
            "reaxis": lambda: client.permute(matrix),
        }
        if importlib.util.find_spec("pyarrow"):
            from bench import flight_peer

            flight = flight_peer.connect(stack.enter_context(peer_process(flight_peer.serve)))
            ways["Arrow Flight with NumPy"] = lambda: flight_peer.transpose(flight, matrix)
        else:
            print("Arrow Flight is skipped: pyarrow is not installed.\n")

        for name, work in ways.items():
            wanted = matrix if "echo" in name else matrix.T
            np.testing.assert_array_equal(work()[::61], wanted[::61])
        times = medians_in_turn(ways, options.rounds)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            added = fresh.submit(added_memory, server.address, options.extent).result()

    print_table(
        [f"float32 [{options.extent},{options.extent}]", "Median", "Times the echo"],
        ([name, duration(t), f"{t / times['plain grpcio echo']:.2f}"] for name, t in times.items()),
    )
    print(f"A call adds {size(added)} beyond its input and output (grpcio {grpc.__version__}).")
