"""TLS, mutual TLS and the token, from a generated client and from the CLI."""

import os
import shutil
import socket
import threading
import time
import types

import grpc
import numpy as np
import pytest

from harness import BIN_DIR, Server, run, wait_until
from server.calls import SERVING, Remote, assert_fails, assert_refused, request
from server.kserve import infer_request


@pytest.fixture(scope="module")
def identities(tmp_path_factory):
    """Three certificates for 127.0.0.1, each its own root."""
    folder = tmp_path_factory.mktemp("tls")
    made = [
        types.SimpleNamespace(cert=folder / f"{name}.pem", key=folder / f"{name}.key", name=name)
        for name in ["server", "client", "other"]
    ]
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    for one in made:
        subject = ["-subj", f"/CN={one.name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", one.key, "-out", one.cert]
        run(["openssl", "req", "-x509", "-nodes", *curve, *subject, *files])
    return made


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "token"
    path.write_text("\n s3cret \n")
    return path


def trusting(root, own=None):
    pair = [own.key.read_bytes(), own.cert.read_bytes()] if own else []
    return grpc.ssl_channel_credentials(root.cert.read_bytes(), *pair)


def connects(server, credentials):
    with Remote(server, credentials=credentials) as remote:
        try:
            remote.assert_works()
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE
            return False
    return True


def test_the_token_guards_every_call_but_health(serve, token_file):
    remote = serve("--token-file", token_file, token="s3cret")
    assert remote.health() == SERVING
    for method in ["Transform", "TransformStream", "Apply", "Describe", "GetServerInfo"]:
        # Were the message parsed first, the error would be about it.
        assert_fails(remote.raw(method, b"\xff"), "UNAUTHENTICATED", "needs a token")
    for wrong in ["Bearer s3cre", "Bearer s3crett", "Bearer S3CRET", "Bearer ", "Basic s3cret"]:
        replies = remote.transform(request(""), metadata=[("authorization", wrong)])
        assert_fails(replies, "UNAUTHENTICATED")
    remote.assert_works()
    assert "s3cre" not in remote.server.log.lower()


def test_tls(serve, identities):
    own, _, other = identities
    remote = serve("--tls-cert", own.cert, "--tls-key", own.key, credentials=trusting(own))
    assert not connects(remote.server, None)
    assert not connects(remote.server, trusting(other))


def test_mutual_tls(serve, identities):
    own, client, other = identities
    flags = ["--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", client.cert]
    remote = serve(*flags, credentials=trusting(own, client))
    assert not connects(remote.server, trusting(own))
    assert not connects(remote.server, trusting(own, other))


def test_kserve_has_the_same_tls_and_token(serve, identities, token_file):
    own, client, _ = identities
    flags = ["--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", client.cert]
    flags += ["--token-file", token_file, "--kserve-listen", "127.0.0.1:0"]
    remote = serve(*flags, credentials=trusting(own, client), token="s3cret")
    message = infer_request("reaxis", {"x": np.int32([1, 2])}, "reduce(sum)")
    assert remote.infer(message).result()["result"] == 3
    for credentials in [None, trusting(own)]:
        with Remote(remote.server, credentials=credentials, token="s3cret") as stranger:
            assert_refused(stranger.infer(message), "UNAVAILABLE")
    for method in ["ModelInfer", "ModelReady", "ModelMetadata", "ModelConfig", "ServerMetadata"]:
        with pytest.raises(grpc.RpcError, match="needs a token"):
            remote.kserve.ask(method, b"\xff")
    assert remote.kserve.ask("ServerLive") == remote.kserve.ask("ServerReady") == SERVING


def test_a_renewed_certificate_is_picked_up(start_server, identities, tmp_path):
    old, _, new = identities

    def install(identity):
        """As Kubernetes does it: a link to a folder is replaced."""
        folder = tmp_path / identity.name
        folder.mkdir()
        shutil.copy(identity.cert, folder / "cert")
        shutil.copy(identity.key, folder / "key")
        (tmp_path / "next").symlink_to(folder)
        os.replace(tmp_path / "next", tmp_path / "now")

    install(old)
    server = start_server("--tls-cert", tmp_path / "now/cert", "--tls-key", tmp_path / "now/key")
    with Remote(server, credentials=trusting(old)) as connected:
        connected.assert_works()
        install(new)
        wait_until(lambda: connects(server, trusting(new)), "the new certificate")
        connected.assert_works()
    assert not connects(server, trusting(old))


@pytest.mark.parametrize("emptied", ["cert", "key"])
def test_a_renewal_that_is_half_done_changes_nothing(start_server, identities, tmp_path, emptied):
    old, _, new = identities
    cert, key = shutil.copy(old.cert, tmp_path / "cert"), shutil.copy(old.key, tmp_path / "key")
    server = start_server("--tls-cert", cert, "--tls-key", key)
    (tmp_path / emptied).write_text("")
    wait_until(lambda: f"--tls-{emptied}: cannot use" in server.log, "a warning")
    time.sleep(1.2)  # gRPC has then read its files again.
    assert connects(server, trusting(old))
    shutil.copy(new.cert, cert)
    shutil.copy(new.key, key)
    wait_until(lambda: connects(server, trusting(new)), "the new certificate")


def test_a_key_from_a_pipe_does_not_hold_up_other_renewals(start_server, identities, tmp_path):
    own, old, new = identities
    key, roots = tmp_path / "key", shutil.copy(old.cert, tmp_path / "roots")
    os.mkfifo(key)
    threading.Thread(target=key.write_bytes, args=[own.key.read_bytes()], daemon=True).start()
    server = start_server("--tls-cert", own.cert, "--tls-key", key, "--tls-client-ca", roots)
    shutil.copy(new.cert, roots)
    wait_until(lambda: connects(server, trusting(own, new)), "the new roots")
    assert not connects(server, trusting(own, old))


def test_unusable_tls_files_stop_the_start(identities):
    own, _, other = identities
    good = {"--tls-cert": own.cert, "--tls-key": own.key, "--tls-client-ca": own.cert}
    for flag, bad in zip(good, [own.key, other.key, own.key], strict=True):
        flags = [f"{name}={path}" for name, path in {**good, flag: bad}.items()]
        finished = run([BIN_DIR / "reaxis-server", "--listen", "127.0.0.1:0", *flags], expect=2)
        assert f"{flag}: cannot use {bad}" in finished.stderr


def test_listening_beyond_loopback_warns_of_a_token_in_clear(token_file):
    # The warnings come before the listening, which fails on a port that is taken. So this test
    # opens nothing to the network.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [BIN_DIR / "reaxis-server", "--listen", f"0.0.0.0:{taken.getsockname()[1]}"]
        assert "in clear" in run([*command, "--token-file", token_file], expect=1).stderr
        assert "in clear" not in run(command, expect=1).stderr
    with Server("--token-file", token_file) as local:
        assert "beyond loopback" not in local.log


def test_our_client_speaks_all_three(start_server, cli, identities, token_file, tmp_path):
    own, client, other = identities
    flags = ["--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", client.cert]
    server = start_server(*flags, "--token-file", token_file)
    x = np.arange(3_000_000, dtype=np.int16).reshape(1000, 3000)
    np.save(tmp_path / "x.npy", x)
    command = ["apply", "x.npy", "permute()", "-o", "y.npy", "--server", server.address]
    identity = ["--tls-cert", client.cert, "--tls-key", client.key]

    assert "token" in cli(*command, "--tls-ca", own.cert, *identity, expect=None).stderr
    command += ["--token-file", token_file]
    cli(*command, "--tls-ca", other.cert, *identity, "--timeout", "1s", expect=1)
    assert not (tmp_path / "y.npy").exists()
    cli(*command, "--tls-ca", own.cert, *identity)
    assert np.array_equal(np.load(tmp_path / "y.npy"), x.T)


def test_our_client_bypasses_a_proxy_for_loopback(server, cli):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        env = dict.fromkeys(["grpc_proxy", "https_proxy", "http_proxy"], proxy)
        for host in ["127.0.0.1", "localhost"]:
            address = server.address.replace("127.0.0.1", host)
            cli("status", "--server", address, env={**env, "no_proxy": "", "no_grpc_proxy": ""})
