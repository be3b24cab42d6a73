"""The Node package, installed from `npm pack`. tests/client/test_policy.py has its retries."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, examples, run, run_node, wait_until

pytestmark = pytest.mark.slow

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def node(node_project, tmp_path):
    """Runs code that has `Client`, and gives the JSON of the expression that follows it."""

    def evaluate(code, expression, **options):
        printing = f"console.log(JSON.stringify({expression}));"
        script = f"import {{ Client }} from 'reaxis';\n{code}\n{printing}"
        return json.loads(run_node(node_project, script, cwd=tmp_path, **options).stdout)

    return evaluate


@pytest.fixture
def pipelines(start_server, tmp_path):
    """A server that holds a pipeline for images, and the tensor that it reads."""
    folder = tmp_path / "pipelines"
    folder.mkdir()
    (folder / "features.chain").write_text("reduce(max, axes=[0,1]) | mul(@weights)")
    np.save(folder / "weights.npy", np.float32([1, 2, 3]))
    return start_server("--pipelines", folder)


def assert_passes(project, name, env):
    for script in Path(__file__).parent.glob("*.mjs"):
        shutil.copy(script, project)
    finished = run(["node", f"{name}.test.mjs"], cwd=project, env=env, expect=None)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize("name", ["tensors", "calls"])
def test_a_client(node_project, server, name):
    assert_passes(node_project, name, {"REAXIS_SERVER": server.address})


@pytest.mark.usefixtures("node_core")
@pytest.mark.parametrize("name", ["tensors", "engine"])
def test_an_engine(node_project, name):
    files = {"PIPELINES": str(ROOT / "pipelines"), "PHOTO": str(ROOT / "samples/photo.jpg")}
    assert_passes(node_project, name, files)


@pytest.mark.usefixtures("node_core")
def test_an_engine_uses_its_own_libraries_and_lets_the_process_exit(node):
    code = """
        import { readFileSync } from 'node:fs';
        import { Engine } from 'reaxis';
        new Engine().apply(new Float32Array(1e6), "repeat('a -> 100000000 a') | reduce(logsumexp)");
        setTimeout(() => process.exit(), 50);"""
    mapped = node(code, "readFileSync('/proc/self/maps', 'utf8').match(/\\S*libtbb\\S*/g)")
    assert all("/node_modules/reaxis-core/lib/" in path for path in mapped)


@pytest.mark.usefixtures("node_core")
def test_the_core_takes_nothing_from_node_but_its_api(node_project, tmp_path):
    script = "import { Engine } from 'reaxis'; new Engine();"
    run_node(
        node_project, script, env={"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": f"{tmp_path}/ld"}
    )
    bindings = "".join(file.read_text() for file in tmp_path.iterdir())
    node = r"(?:\S*/)?(?:lib)?node(?:\.so\S*)?"
    taken = re.findall(rf"reaxis-core\S* \S+ to {node} \S+ normal symbol `(\w+)'", bindings)
    assert "napi_create_promise" in taken
    assert [name for name in taken if not name.startswith("napi_")] == []


def test_without_the_core_an_engine_says_how_to_get_it(node_project, tmp_path):
    shutil.copytree(node_project, tmp_path / "bare", ignore=shutil.ignore_patterns("reaxis-core"))
    script = "import { Engine } from 'reaxis'; new Engine();"
    assert "./dev pack" in run_node(tmp_path / "bare", script, expect=1).stderr


def test_the_version_is_the_servers(node_project, client):
    package = json.loads((node_project / "node_modules/reaxis/package.json").read_text())
    assert package["version"] == client.server_info().version


def test_lock_files_name_no_registry():
    for folder in ("client/node", "bench/node"):
        assert '"resolved"' not in (ROOT / folder / "package-lock.json").read_text()


def test_types_serve_a_strict_compiler(node_project):
    (node_project / "typed.ts").write_text("""
        import { Client, Engine, ReaxisError, type Tensor } from 'reaxis';
        const { result } = await new Client().apply(Buffer.of(), 'rgb()', { timeoutMs: 1 });
        const again: Tensor = (await new Engine().run('name', result)).result;
        if (again.dtype === 'int64') again.data satisfies BigInt64Array;
        new ReaxisError().retryable satisfies boolean;
        // @ts-expect-error
        new Client().apply([1, 2], '');
    """)
    compiler = node_project.with_name("tools") / "node_modules/typescript/bin/tsc"
    flags = ["--strict", "--noEmit", "--module", "nodenext", "--types", "node"]
    finished = run(["node", compiler, *flags, "typed.ts"], cwd=node_project, expect=None)
    assert finished.returncode == 0, finished.stdout


@pytest.mark.conda
@pytest.mark.parametrize("side", [20, 900], ids=["inline", "streamed"])
def test_images_and_pipelines(node, pipelines, tmp_path, side):
    from PIL import Image

    pixels = np.random.default_rng(0).integers(0, [200, 100, 50], (side, side + 1, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "x.png")
    code = f"""
        import {{ readFileSync, writeFileSync }} from 'node:fs';
        const client = new Client('{pipelines.address}');
        const file = readFileSync('x.png');
        const inputs = {{ y: {{ image: Uint8Array.from(file).buffer }} }};
        writeFileSync('both', (await client.apply(file, 'concat(@y)', {{ inputs }})).result.data);
        const {{ result }} = await client.run('features', file);
        const described = await client.describe(file, {{ pipeline: 'features' }});
        const info = await client.serverInfo();"""
    features, outputs, info = node(code, "[[...result.data], described.outputs, info]")
    assert (tmp_path / "both").read_bytes() == 2 * pixels.tobytes()
    assert features == (pixels.max((0, 1)) * [1, 2, 3]).tolist()
    assert outputs == {"result": {"dtype": "float32", "shape": [3]}}
    assert list(info["pipelines"]) == ["features"]
    resident = {"dtype": "float32", "shape": [3], "inMemory": True}
    assert info["residentTensors"] == {"weights": resident}


@pytest.mark.parametrize("page", ["docs/node.md", "docs/clients.md", "client/node/README.md"])
def test_manual(node_project, start_server, tmp_path, page, request):
    server = start_server("--pipelines", ROOT / "pipelines")
    for folder in ("pipelines", "samples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    recording = np.arange(30000 * 64).astype(np.int16).reshape(-1, 64)
    recording.tofile(tmp_path / "recording.bin")
    blocks = examples(page, {"localhost:50051": server.address})
    script = "".join(block.code for block in blocks if block.language == "js")
    assert "client.apply" in script
    if "Engine" in script:
        request.getfixturevalue("node_core")
    run_node(node_project, script, cwd=tmp_path)
    if "channels.bin" in script:
        assert (tmp_path / "channels.bin").read_bytes() == recording.T.tobytes()


def test_the_log_shows_the_rpc_the_request_id_and_the_trace(node, start_server):
    server = start_server()
    code = f"""
        const client = new Client('{server.address}');
        const metadata = {{ traceparent: '00-{TRACE}-00f067aa0ba902b7-01' }};
        await client.apply(new Uint8Array(9), '', {{ requestId: 'id-small', metadata }});
        await client.apply(new Uint8Array(2e6), '', {{ requestId: 'id-large' }});
        for (const requestId of ['grows-1', 'grows-2']) {{
          await client.apply(new Uint8Array(9), "repeat('a -> 1000000 a')", {{ requestId }});
        }}"""
    node(code, "null")
    server.stop()

    def lines(request_id):
        return [line for line in server.log.splitlines() if request_id in line]

    (small,), (large,) = lines("id-small"), lines("id-large")
    assert "Apply" in small and TRACE in small
    assert "TransformStream" in large
    assert (len(lines("grows-1")), len(lines("grows-2"))) == (2, 1)


def test_mutual_tls_and_a_token(node, start_server, tmp_path):
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert"]
    run(["openssl", *request.split(), *files], cwd=tmp_path)
    (tmp_path / "token").write_text("secret\n")
    flags = {"tls-cert": "cert", "tls-key": "key", "tls-client-ca": "cert", "token-file": "token"}
    words = [f"--{flag}={tmp_path / file}" for flag, file in flags.items()]
    server, impostor = start_server(*words), start_server(*words, listen="127.0.0.2:0")
    code = f"""
        const outcome = ({{ at = '{server.address}', ...options }}) =>
          new Client(at, {{ ...options, retries: 0 }})
          .apply(Int8Array.of(7), '').then(({{ result }}) => result.data[0], (error) => error.name);
        const tls = {{ tlsCa: 'cert', tlsCert: 'cert', tlsKey: 'key' }};
        const settings = [
          {{ ...tls, tokenFile: 'token' }}, {{ ...tls, token: 'secret' }},
          {{ ...tls, token: 'no' }}, {{ ...tls, token: 'secret', at: '{impostor.address}' }},
          {{ tlsCa: 'cert' }}, {{ ...tls, tlsCa: undefined }}, {{}}];"""
    outcomes = node(code, "await Promise.all(settings.map(outcome))")
    assert outcomes == [7, 7, "UnauthenticatedError", *["UnavailableError"] * 4]


def test_a_unix_socket_and_loopback_bypass_a_proxy(node, server, start_server, tmp_path):
    local = start_server(listen=f"unix:{tmp_path}/socket")
    code = f"""
        const addresses = ['{local.address}', '{server.address}'];
        const calls = addresses.map((one) => new Client(one, {{ retries: 0 }}).serverInfo());"""
    # The server is no HTTP proxy, so a call that went through it as one would fail.
    proxy = {"http_proxy": f"http://{server.address}", "no_proxy": ""}
    assert node(code, "(await Promise.all(calls)).length", env=proxy) == 2


@pytest.mark.parametrize("rewinds", [True, False])
def test_a_crash_in_mid_call_is_retried_unless_a_stream_has_moved(
    node, start_server, tmp_path, rewinds
):
    address = f"unix:{tmp_path}/socket"
    first = start_server(listen=address)
    # The event loop stands still from some way into the upload until the server has been replaced.
    code = f"""
        import {{ existsSync, writeFileSync }} from 'node:fs';
        import {{ Readable }} from 'node:stream';
        const client = new Client('{address}');
        const values = new Int32Array(2e7).map((_, at) => at);
        const data = {json.dumps(rewinds)} ? values : Readable.from([values]);
        const call = client.apply({{ data, dtype: 'int32', shape: [2e7] }}, 'slice(::-1)').then(
          ({{ result }}) => result.data.every((value, at) => value === 2e7 - 1 - at),
          (error) => error.name);
        while (!{json.dumps(rewinds)} && !data.readableDidRead) await client.serverInfo();
        await client.serverInfo();
        writeFileSync('started', '');
        const idle = new Int32Array(new SharedArrayBuffer(4));
        while (!existsSync('replaced')) Atomics.wait(idle, 0, 0, 5);"""
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(node, code, "await call")
        wait_until(lambda: (tmp_path / "started").exists() or outcome.done(), "the upload")
        first.kill()
        start_server(listen=address)
        (tmp_path / "replaced").touch()
        assert outcome.result() == (True if rewinds else "UnavailableError")
