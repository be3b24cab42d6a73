"""The Kubernetes manifest gives the server the time and the disk that it needs."""

import re

from harness import BIN_DIR, ROOT, run

MANIFEST = (ROOT / "deploy/kubernetes/base/deployment.yaml").read_text()


def number(pattern, text=MANIFEST):
    return int(re.search(pattern, text)[1])


def test_the_grace_period_covers_the_pause_and_the_drain():
    pause = number(r'preStop:\s+exec:\s+command: \[sleep, "(\d+)"\]')
    flags = run([BIN_DIR / "reaxis-server", "--help"]).stdout
    drain = number(r"--drain-timeout \D*(\d+)s", flags)
    assert pause >= 5
    assert number(r"terminationGracePeriodSeconds: (\d+)") > pause + drain + 3


def test_the_server_itself_keeps_spill_within_the_requested_disk():
    spill = number(r"REAXIS_SPILL_LIMIT\s+value: (\d+)GiB")
    assert spill < number(r"(?s)requests:.*?ephemeral-storage: (\d+)Gi")
