"""One caller of the soak, who mostly makes good calls and now and then misbehaves."""

import collections
import contextlib
import dataclasses
import time

import grpc
import numpy as np

from server.calls import (
    ENDLESS,
    MIB,
    SERVING,
    Remote,
    announce,
    chunks,
    opening,
    request,
)
from server.kserve import field
from soak import calls
from soak.cases import Case, draw_image, draw_program

STALL_SECONDS = 3
KSERVE_MESSAGE = 8 * MIB
_OVERSIZED = 40 * MIB
# Any call may cross the end of a connection that is past its age. A client would try again.
CROSSED = "UNAVAILABLE"


def _is_busy(error):
    """Without the trailer, gRPC has reset the stream to make room for an oversized message."""
    retryable = dict(error.trailing_metadata() or ()).get("reaxis-retryable")
    return error.code().name == "RESOURCE_EXHAUSTED" and retryable != "false"


class Caller:
    def __init__(self, server, folder, seed):
        self.outcomes = collections.Counter()  # By what was done, and how it ended.
        self._server, self._folder, self._seed = server, folder, seed

    def act(self, remote, number):
        """Does one thing. What it is follows from the seed and the number alone."""
        self._remote, self._case = remote, None
        self._rng = np.random.default_rng([*self._seed, number])
        weights = np.array(list(_HABITS.values()))
        habit = self._rng.choice(list(_HABITS), p=weights / weights.sum())
        try:
            habit(self)
        except Exception as error:
            error.add_note(f"in {habit.__name__}, drawn from {[*self._seed, number]}: {self._case}")
            raise

    @contextlib.contextmanager
    def _counted(self, what, *codes, succeeds=True):
        """The block may end with one of these codes, or with one that invites a retry."""
        codes = (*codes, CROSSED)
        try:
            yield
        except grpc.RpcError as error:
            code = error.code().name
            if code not in codes and not _is_busy(error):
                raise
            self.outcomes[what, code if code in codes else "busy"] += 1
        else:
            assert succeeds, f"{what} succeeded"
            self.outcomes[what, "OK"] += 1

    def _draw(self):
        named = self._rng.random() < 0.2
        self._case = (self._folder.draw_case if named else draw_program)(self._rng)
        return self._case

    def _ways(self, case):
        size = calls.input_bytes(case)
        ways = [calls.by_transform_stream]
        ways += [calls.by_model_infer] * (size < KSERVE_MESSAGE - MIB)
        ways += [calls.by_transform, calls.by_apply] * (size < calls.MOST_INLINE)
        return self._rng.permutation(ways)

    def call(self):
        """The same case by each RPC that can carry it. All must give the same bits."""
        case, earlier = self._draw(), None
        for way in self._ways(case):
            with self._counted(way.__name__.removeprefix("by_")):
                try:
                    results = way(self._remote, case, self._rng)
                except grpc.RpcError as error:
                    # A reply of one message has a limit, and its refusal names the RPC to use.
                    if "; use Transform" not in error.details():
                        raise
                    results = calls.by_transform_stream(self._remote, case, self._rng)
                case.check(results)
                bits = [array.tobytes() for array in results.values()]
                # A pipeline may be reloaded between two calls.
                assert case.pipeline or earlier in (None, bits), "two RPCs disagree"
                earlier = bits

    def describe(self):
        case = self._draw()
        if calls.input_bytes(case) < calls.MOST_INLINE:
            with self._counted("describe"):
                results = calls.by_transform(self._remote, case, self._rng)
                case.check(results)
                specs = {name: (array.dtype, array.shape) for name, array in results.items()}
                assert calls.describe(self._remote, case) == specs

    def ask(self):
        with self._counted("information"):
            info = self._remote.info()
            assert [pipeline.name for pipeline in info.pipelines] == ["lookup", "thumbnail"]
            assert self._remote.health() == SERVING
            for method in ("ServerLive", "ServerReady", "ServerMetadata"):
                assert self._remote.kserve.ask(method)
            for method in ("ModelReady", "ModelMetadata", "ModelConfig"):
                assert self._remote.kserve.ask(method, field(1, "lookup"))

    def cancel(self):
        case = self._draw()
        replies = self._remote.stream(*calls.upload(case, self._rng))
        time.sleep(self._rng.exponential(0.002))
        replies.cancel()
        with self._counted("cancel", "CANCELLED"):
            case.check(calls.collect(replies))

    def run_out_of_time(self):
        with self._counted("deadline", "DEADLINE_EXCEEDED", "CANCELLED", succeeds=False):
            list(self._remote.transform(request(ENDLESS), timeout=self._rng.uniform(0, 0.05)))

    def hang_up(self):
        messages = calls.upload(self._draw(), self._rng)
        with Remote(self._server) as other:
            other.upload(*messages[: self._rng.integers(len(messages) + 1)])
            time.sleep(self._rng.exponential(0.01))
        self.outcomes["hang up", "CANCELLED"] += 1

    def stall_upload(self):
        messages = calls.upload(self._draw(), self._rng)
        call = self._remote.upload(*messages[: self._rng.integers(len(messages))])
        with self._counted("stalled upload", "CANCELLED", succeeds=False):
            list(call.replies)

    def stall_download(self):
        replies = self._remote.transform(request("repeat('i -> i 60000 1000000')"))
        time.sleep(STALL_SECONDS + 1)
        with self._counted("stalled download", "CANCELLED"):
            # On a slow machine the server may not have begun to wait yet.
            for reply, _ in zip(replies, range(50), strict=False):
                assert reply.chunk.data.count(1) == len(reply.chunk.data)
        replies.cancel()

    def oversize(self):
        data = bytes(int(self._rng.integers(KSERVE_MESSAGE + 1, _OVERSIZED)))
        x = np.frombuffer(data, np.uint8)
        with self._counted("oversized", "RESOURCE_EXHAUSTED", succeeds=False):
            if self._rng.integers(3):
                way = self._rng.choice([calls.by_apply, calls.by_model_infer])
                way(self._remote, Case({"": x}, None, "max()"), self._rng)
            else:
                list(self._remote.stream(opening("max()", announce(x.size)), *chunks(data, x.size)))

    def garble_program(self):
        """What is left may still be a program, and may ask for more than the limits allow."""
        case = draw_program(self._rng)
        self._case = dataclasses.replace(
            case, chain=self._garbled(case.chain.encode(), 32, 127).decode()
        )
        if calls.input_bytes(case) < calls.MOST_INLINE:
            with self._counted("garbled program", "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"):
                calls.by_apply(self._remote, self._case, self._rng)

    def garble_image(self):
        self._case = Case({"": self._garbled(draw_image(self._rng), 0, 256)}, None, "max()")
        with self._counted("garbled image", "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"):
            self._ways(self._case)[0](self._remote, self._case, self._rng)

    def _garbled(self, data, low, high):
        """With a few bytes replaced by some from that range, or with its end cut off."""
        values = np.frombuffer(data + b" ", np.uint8).copy()
        if self._rng.random() < 0.3:
            return values[: 1 + self._rng.integers(len(values))].tobytes()
        # Headers come first, so the places lean toward the start.
        places = (len(values) * self._rng.random(self._rng.integers(1, 4)) ** 3).astype(int)
        values[places] = self._rng.integers(low, high, len(places))
        return values.tobytes()


# How often a caller does each.
_HABITS = {
    Caller.call: 600,
    Caller.describe: 60,
    Caller.ask: 40,
    Caller.cancel: 80,
    Caller.run_out_of_time: 20,
    Caller.hang_up: 30,
    Caller.stall_upload: 2,
    Caller.stall_download: 2,
    Caller.oversize: 12,
    Caller.garble_program: 75,
    Caller.garble_image: 75,
}
