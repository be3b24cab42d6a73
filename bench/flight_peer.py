"""Arrow Flight with a NumPy transpose: the remote transpose that one builds without reaxis.

Prints the seconds of each call, one a line.
"""

from __future__ import annotations

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import flight

from bench.timing import peer_process, seconds

Matrix = NDArray[np.float32]

_SCHEMA = pa.schema([("values", pa.float32())])
_BATCH_ELEMENTS = 1 << 18


def _send(writer: Any, matrix: Matrix) -> None:
    """Batches of 1 MiB, which borrow the matrix's memory."""
    values = pa.array(matrix.reshape(-1))
    writer.begin(_SCHEMA)
    for start in range(0, len(values), _BATCH_ELEMENTS):
        writer.write_batch(pa.record_batch([values.slice(start, _BATCH_ELEMENTS)], schema=_SCHEMA))


def _receive(reader: Any, shape: tuple[int, ...]) -> Matrix:
    matrix = np.empty(shape, np.float32)
    rest = matrix.reshape(-1)
    for message in reader:
        values = message.data.column(0).to_numpy()
        rest[: len(values)] = values
        rest = rest[len(values) :]
    return matrix


class _Transposer(flight.FlightServerBase):  # type: ignore[misc]
    def do_exchange(self, _context: Any, descriptor: Any, reader: Any, writer: Any) -> None:
        _send(writer, np.ascontiguousarray(_receive(reader, json.loads(descriptor.command)).T))


def serve(parent: Connection) -> None:
    with _Transposer("grpc://127.0.0.1:0") as server:
        parent.send(server.port)
        parent.poll(None)


def connect(address: str) -> Any:
    return flight.connect(f"grpc://{address}", generic_options=[("grpc.enable_http_proxy", 0)])


def transpose(client: Any, matrix: Matrix) -> Matrix:
    writer, reader = client.do_exchange(
        flight.FlightDescriptor.for_command(json.dumps(matrix.shape))
    )
    with writer:
        _send(writer, matrix)
        writer.done_writing()
        return _receive(reader, matrix.shape[::-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bytes", type=int, help="the size of the float32 matrix")
    parser.add_argument("callers", type=int, help="threads that call at once")
    parser.add_argument("calls", type=int, help="timed calls of each, after one to warm up")
    options = parser.parse_args()
    elements = options.bytes // 4
    rows = 1 << (elements.bit_length() - 1) // 2
    matrix = np.arange(elements - elements % rows, dtype=np.float32).reshape(rows, -1)

    with peer_process(serve) as address, ThreadPoolExecutor(options.callers) as pool:
        clients = [connect(address) for _ in range(options.callers)]

        def warm_up(client: Any) -> None:
            np.testing.assert_array_equal(transpose(client, matrix)[:, -1], matrix[-1])

        def timed_calls(client: Any) -> list[float]:
            return [seconds(lambda: transpose(client, matrix)) for _ in range(options.calls)]

        list(pool.map(warm_up, clients))
        for times in pool.map(timed_calls, clients):
            print(*times, sep="\n")


if __name__ == "__main__":
    main()
