"""Connections to the servers, and the order in which a call tries them."""

from __future__ import annotations

import dataclasses
import functools
import ipaddress
import json
import os
import random
import threading
import time
import weakref
from collections import deque

import grpc

from reaxis.v1 import tensor_service_pb2 as pb
from reaxis.v1 import tensor_service_pb2_grpc

_SERVICE = pb.DESCRIPTOR.services_by_name["TensorService"].full_name
# How long a replica that failed is tried last.
_PENALTY_SECONDS = 2.0

_CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    # A name with several addresses is a pool too. No health checks are asked for. They carry no
    # token, so a gateway may refuse them, and behind a gateway they speak for only one replica.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # gRPC's own retries would keep a copy of the upload.
    ("grpc.enable_retries", 0),
    # Left to probe the link, gRPC lets hundreds of MiB queue up ahead of a slow `out`.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 8 << 20),
    ("grpc.http2.max_frame_size", 4 << 20),
    # Finds a restarted server within the retries, whatever other clients have seen of it.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),
    # Despite its name, the time allowed for one attempt to connect.
    ("grpc.min_reconnect_backoff_ms", 5000),
    # Finds a server that vanished without closing the connection.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Spares a small call the start of a thread.
    ("SingleThreadedUnaryStream", 1),
]


@dataclasses.dataclass(frozen=True)
class Endpoints:
    """Where the servers are, and the PEM texts to reach them with."""

    addresses: tuple[str, ...] | None  # None leaves it to the environment of the calling process.
    tls: bool
    ca: bytes | None
    certificate: bytes | None
    key: bytes | None = dataclasses.field(repr=False)


def split_addresses(text: str) -> tuple[str, ...]:
    # gRPC's own lists and paths may hold commas.
    if text.startswith(("ipv4:", "ipv6:", "unix:")) and ",unix:" not in text:
        return (text,)
    return tuple(address.strip() for address in text.split(","))


def is_loopback(address: str) -> bool:
    if address.startswith("dns:"):
        address = address.removeprefix("dns:").rpartition("/")[2]
    address = address.removeprefix("ipv4:").removeprefix("ipv6:").lower()
    host = address[1:].partition("]")[0] if address.startswith("[") else address.partition(":")[0]
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host in ("unix", "unix-abstract") or host.rstrip(".").split(".")[-1] == "localhost"
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_unspecified


class Replica:
    """One address. Its three calls that compute take and give encoded messages."""

    def __init__(self, address: str, endpoints: Endpoints) -> None:
        self.address = address
        self.failed_at = -_PENALTY_SECONDS
        # gRPC would send even loopback through an http_proxy of the environment.
        options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(not is_loopback(address)))]
        if endpoints.tls:
            tls = grpc.ssl_channel_credentials(endpoints.ca, endpoints.key, endpoints.certificate)
            self.channel = grpc.secure_channel(address, tls, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.stub = tensor_service_pb2_grpc.TensorServiceStub(self.channel)  # type: ignore[no-untyped-call]
        # A unary call is a stream of one reply, which as such needs no thread to be cancelled.
        self.apply = self.channel.unary_stream(f"/{_SERVICE}/Apply")
        self.has_apply = True
        # The requests whose results it has found too large for Apply, by their hashes.
        self.too_large: deque[int] = deque(maxlen=256)
        self.transform = self.channel.unary_stream(f"/{_SERVICE}/Transform")
        self.transform_stream = self.channel.stream_stream(f"/{_SERVICE}/TransformStream")


class Replicas:
    """Connects on first use. Safe across threads."""

    _connected: weakref.WeakSet[Replicas] = weakref.WeakSet()
    # Set in the child of a fork. There a call would hang past its timeout, even on a new channel,
    # and one on an inherited channel would also break the parent's.
    _inherited = False

    def __init__(self, endpoints: Endpoints) -> None:
        self._endpoints = endpoints
        self._lock = threading.Lock()
        self._replicas: list[Replica] = []
        self._closed = False
        self._turn = 0

    def in_order(self) -> list[Replica]:
        """All replicas, in round robin, with those that failed lately last."""
        if self._inherited:
            raise RuntimeError(
                "this process was forked while a client was connected, which gRPC does not "
                "survive: start it with multiprocessing's 'spawn', or fork before the first call"
            )
        with self._lock:
            if self._closed:
                raise RuntimeError("the client is closed")
            if not self._replicas:
                addresses = self._endpoints.addresses or split_addresses(
                    os.environ.get("REAXIS_SERVER") or "localhost:50051"
                )
                self._replicas = [Replica(address, self._endpoints) for address in addresses]
                self._connected.add(self)
                # Processes that start together should not all call the first one.
                self._turn = random.SystemRandom().randrange(len(addresses))
            self._turn += 1
            turn = self._turn
        recent = time.monotonic() - _PENALTY_SECONDS
        well = [replica for replica in self._replicas if replica.failed_at <= recent]
        turn %= len(well) or 1
        return well[turn:] + well[:turn] + [r for r in self._replicas if r not in well]

    def close(self) -> None:
        if self._inherited:
            return
        with self._lock:
            self._closed = True
        for replica in self._replicas:
            replica.channel.close()
        self._connected.discard(self)

    @classmethod
    def note_fork(cls) -> None:
        cls._inherited |= bool(cls._connected)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Replicas.note_fork)


@functools.lru_cache(maxsize=16)
def shared_replicas(endpoints: Endpoints) -> Replicas:
    """For unpickled clients: a worker gets one with every task, and should connect only once."""
    return Replicas(endpoints)
