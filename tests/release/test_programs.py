"""The programs keep the release's commands, flags and exit codes, and open the files it wrote."""

import json
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness import BIN_DIR, run, run_examples

# A function that bash finds before the program.
WITHOUT_MESSAGES = """() {
  local messages code=0
  { messages=$(command reaxis "$@" 2>&1 >&3) || code=$?; } 3>&1
  ((code == 0)) || echo "exit $code $messages" >&2
  return $code
}"""

REMOTE = "--json -q --quiet --server --tls --tls-ca --tls-cert --tls-key --token-file --timeout"
READING = f"""{REMOTE} --from --tensor --dtype --shape --byte-order --offset --header --no-header
    --delimiter --decimal --columns --keep-empty-rows --threads --memory-limit --spill-dir
    --spill-limit"""
RUNNING = f"{READING} -o --output --drop-others --to"
OPTIONS = {
    "permute": f"{RUNNING} --axes --inverse",
    "reduce": f"{RUNNING} --op --axes --axis --keepdims --skip-nan --mask --ddof",
    "rearrange": f"{RUNNING} --size",
    "apply": f"{RUNNING} --with",
    "explain": f"{RUNNING} --with",
    "stack": f"{RUNNING} --axis --name",
    "concat": f"{RUNNING} --axis --name",
    "convert": RUNNING,
    "info": READING,
    "status": REMOTE,
}


@pytest.fixture
def files(tmp_path):
    return shutil.copytree(Path(__file__).with_name("files"), tmp_path, dirs_exist_ok=True)


def test_commands(files, server):
    env = {"BASH_FUNC_reaxis%%": WITHOUT_MESSAGES, "ADDRESS": server.address}
    run_examples("tests/release/commands.md", files, env=env)


@pytest.mark.parametrize("command", OPTIONS)
def test_each_command_has_its_options(cli, command):
    listed = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", cli(command, "--help").stdout)
    assert set(OPTIONS[command].split()) <= set(listed)


def test_json_reports_have_their_fields(cli, files):
    info = json.loads(cli("info", "sharded", "--json").stdout)
    assert info["format"] == "safetensors"
    assert info["metadata"] == {"format": "pt"}
    tensor = {"name": "a", "dtype": "bfloat16", "shape": [2, 2], "bytes": 8}
    assert tensor.items() <= info["tensors"][0].items()

    plan = json.loads(cli("explain", "matrix.npy", "permute()", "--json").stdout)
    assert {"name": "result", "dtype": "int16", "shape": [3, 2]}.items() <= plan["outputs"][
        0
    ].items()
    costs = {"passes", "bytes_moved", "memory_bytes", "spill_bytes", "work"}
    assert {"name", "plan", *costs} <= plan.keys()


@pytest.mark.parametrize("given_as", ["flags", "variables"])
def test_a_server_with_every_flag(start_server, cli, tmp_path, given_as):
    cert, key, token = (tmp_path / name for name in ("cert", "key", "token"))
    token.write_text("s3cret\n")
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    subject = ["-subj", "/CN=release", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(["openssl", "req", "-x509", "-nodes", *curve, *subject, "-keyout", key, "-out", cert])
    settings = {
        "metrics-listen": "127.0.0.1:0",
        "threads": 3,
        "memory-limit": "256MiB",
        "spill-dir": tmp_path,
        "spill-limit": "2GB",
        "max-output": "1G",
        "max-work": "1e9",
        "max-calls": 5,
        "receive-window": "512KiB",
        "queue-timeout": "500ms",
        "request-timeout": 60,
        "stall-timeout": "1m",
        "drain-timeout": "30s",
        "max-connection-age": "1h",
        "tls-cert": cert,
        "tls-key": key,
        "tls-client-ca": cert,
        "token-file": token,
        "log-format": "json",
        "log-level": "warning",
    }
    if given_as == "flags":
        server = start_server(*(f"--{name}={value}" for name, value in settings.items()))
    else:
        env = {f"REAXIS_{name.upper().replace('-', '_')}": str(v) for name, v in settings.items()}
        server = start_server(listen=None, env={"REAXIS_LISTEN": "127.0.0.1:0", **env})

    tls = ["--tls", "--tls-ca", cert, "--tls-cert", cert, "--tls-key", key]
    call = ["--server", server.address, "--timeout", "2m", *tls, "--json"]
    status = json.loads(cli("status", *call, "--token-file", token).stdout)
    limits = {"memory_limit": 2**28, "spill_limit": 2 * 10**9, "max_output": 2**30}
    wanted = {"serving": True, "threads": 3, "max_work": 10**9, "max_calls": 5, **limits}
    assert wanted.items() <= status.items()
    assert {"version", "instruction_set"} <= status.keys()
    assert "token" in cli("convert", "-", *call, stdin=b"[1]", expect=1).stderr
    assert re.fullmatch(r"listening on 127.0.0.1:\d+\nmetrics on 127.0.0.1:\d+\n", server.stdout)


def test_the_servers_exit_codes():
    program = BIN_DIR / "reaxis-server"
    assert run([program, "--version"]).stdout.startswith("reaxis-server ")
    run([program, "--listen", "127.0.0.1:0", "--threads", "0"], expect=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run([program, "--listen", f"127.0.0.1:{taken.getsockname()[1]}"], expect=1)
