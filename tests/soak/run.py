"""Soaks a server that has little memory with random calls, faults and reloads.

Every result is checked. At the end the server must have kept within its memory, hold nothing that a
call left behind, and stop cleanly.
"""

import argparse
import collections
import itertools
import os
import secrets
import tempfile
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from harness import SANITIZED, Server, wait_until
from server.calls import MIB, Remote
from soak.caller import CROSSED, KSERVE_MESSAGE, STALL_SECONDS, Caller
from soak.folder import Folder

_CONNECTION_AGE = 20


def _start_server(folder, spill, memory):
    flags = {
        "memory-limit": memory,
        "pipelines": folder.path,
        "spill-dir": spill,
        "kserve-listen": "127.0.0.1:0",
        "kserve-max-message": KSERVE_MESSAGE,
        "metrics-listen": "127.0.0.1:0",
        "queue-timeout": f"{2 * STALL_SECONDS}s",
        "request-timeout": f"{STALL_SECONDS}s",
        "stall-timeout": f"{STALL_SECONDS}s",
        "max-connection-age": f"{_CONNECTION_AGE}s",
    }
    return Server(*(f"--{flag}={value}" for flag, value in flags.items()))


def _run_callers(server, folder, seconds, callers):
    """Gives the number of reloads. The first failure ends the run."""
    over = threading.Event()

    def keep_calling(caller):
        with Remote(server) as remote:
            for number in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
                caller.act(remote, number)

    def keep_reloading():
        with Remote(server) as remote:
            for reloads in itertools.count(1):
                folder.reload(remote)
                if over.wait(0.5):
                    return reloads

    with ThreadPoolExecutor(len(callers) + 1) as pool:
        running = [pool.submit(keep_reloading), *(pool.submit(keep_calling, c) for c in callers)]
        try:
            failed, _ = wait(running, seconds, FIRST_EXCEPTION)
        finally:
            over.set()
    if failed:
        ended = [line for line in server.log.splitlines() if " info " not in line]
        print("The server's last warnings:", *ended[-20:], sep="\n")
    for thread in [*failed, *running]:
        thread.result()
    return running[0].result()


def _assert_nothing_is_left(remote, descriptors, threads):
    server = remote.server
    wait_until(remote.is_idle, "every reservation to be given back")
    # The allowance is for the two tensors of the folder, and a scrape that is still closing.
    wait_until(lambda: remote.descriptors() <= descriptors + 4, "descriptors to be closed")
    # Up to 8 threads of each listener stay to wait for calls, and oneTBB has started its workers.
    most = threads + 20 + os.cpu_count()
    wait_until(lambda: server.status_field("Threads") <= most, "threads to end")
    remote.assert_works()


def soak(seconds, seed, callers=8, memory=32 * MIB):
    """Gives the count of each action and outcome, and the server's peak memory."""
    with tempfile.TemporaryDirectory(prefix="reaxis-soak-", dir="/var/tmp") as scratch:
        folder, spill = Folder(Path(scratch, "pipelines")), Path(scratch, "spill")
        spill.mkdir()
        with _start_server(folder, spill, memory) as server, Remote(server) as remote:
            remote.assert_works()
            before = remote.descriptors(), server.status_field("Threads")
            crowd = [Caller(server, folder, (seed, number)) for number in range(callers)]
            reloads = _run_callers(server, folder, seconds, crowd)
            _assert_nothing_is_left(remote, *before)
            peak = server.peak_memory
        assert not any(spill.iterdir()), "the spill folder is not empty"
    assert SANITIZED or peak <= memory + 128 * MIB, f"the server's peak was {peak >> 20} MiB"
    outcomes = sum((caller.outcomes for caller in crowd), collections.Counter())
    crossed = sum(count for (_, outcome), count in outcomes.items() if outcome == CROSSED)
    ages = callers * (seconds // _CONNECTION_AGE + 1)
    assert crossed <= ages, f"{crossed} calls lost their connections, though only {ages} grew old"
    outcomes["reload", "OK"] = reloads
    return outcomes, peak


def main():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1 << 31))
    parser.add_argument("--callers", type=int, default=8)
    parser.add_argument("--memory-mib", type=int, default=32, help="the server's --memory-limit")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    outcomes, peak = soak(options.seconds, options.seed, options.callers, options.memory_mib * MIB)
    for (what, outcome), count in sorted(outcomes.items()):
        print(f"{count:9}  {what}: {outcome}")
    print(f"peak memory {peak >> 20} MiB, of the {options.memory_mib + 128} that are promised")


if __name__ == "__main__":
    main()
