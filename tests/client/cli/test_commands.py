"""Each command and option, in the CLI's process and through a server."""

import io
import json
import re
import shutil
import socket

import numpy as np
import pytest

from client.cli.files import npy, safetensors
from harness import ROOT, require, run, run_examples
from harness.arrays import assert_same

X = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
COMMANDS = "permute reduce rearrange apply stack concat convert info explain status completion"


@pytest.fixture(autouse=True)
def x_npy(tmp_path):
    np.save(tmp_path / "x.npy", X)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["permute", "--axes", "2,0,1"], X.transpose(2, 0, 1)),
        (["permute", "--axes", "-1,0,1"], X.transpose(2, 0, 1)),
        (["permute", "--axes=(2, 0, 1)", "--inverse"], X.transpose(1, 2, 0)),
        (["permute"], X.T),
        (["reduce", "--op", "mean"], np.array(X.mean())),
        (["reduce", "--op", "max", "--axes", "-1,0", "--keepdims"], X.max((2, 0), keepdims=True)),
        (["reduce", "--op", "min", "--axes", ""], X),
        (["reduce", "--op", "var", "--axis", "0", "--ddof", "1"], X.var(0, ddof=1)),
        (
            ["rearrange", "a b (c d) -> d a b c", "--size", "d=2"],
            X.reshape(2, 3, 2, 2).transpose(3, 0, 1, 2),
        ),
        (["apply", "slice(1, ::-1) | cast(float32)"], X[1, ::-1].astype("f4")),
        (["apply", "concat(@y, axis=2)", "--with", "y=x.npy"], np.concatenate([X, X], 2)),
        (["stack", "x.npy", "x.npy", "--axis", "-1"], np.stack([X, X, X], -1)),
        (["stack"], X[None]),
        (["concat", "x.npy"], np.concatenate([X, X])),
        (["convert"], X),
    ],
)
def test_command(anywhere, tmp_path, words, expected):
    done = anywhere(words[0], "x.npy", *words[1:], "-o", "y.npy")
    assert (done.stdout, done.stderr) == ("", "")
    assert_same(np.load(tmp_path / "y.npy"), expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command is needed"),
        ("permut x.npy", "did you mean 'permute'"),
        ("--quiet permute x.npy", "go after the command"),
        ("permute", "too few arguments"),
        ("permute x.npy --axes 2 0 1", "unexpected argument '0'"),
        ("permute x.npy --axs 2,0,1", "did you mean '--axes'"),
        ("permute x.npy --axes", "--axes"),
        ("permute x.npy --axes 0,1,2 --axes 2,1,0", "--axes"),
        ("permute x.npy --axes 2,,1", "--axes: '2,,1' is not a list of integers"),
        ("permute x.npy --axes 0,1,3", "valid are -3 to 2$"),
        ("permute x.npy --dtype >i2 --byte-order little", "contradicts --dtype"),
        ("permute missing.npy", "missing.npy: No such file"),
        ("permute x.npy -o y.gif", "or pass --to"),
        ("permute x.npy -o nowhere/y.npy", "nowhere/y.npy: No such file"),
        ("permute x.npy -o y.npy --json", "--json contradicts"),
        ("permute x.npy -o y.csv", r"end the chain with reshape\(-1,2\)"),
        ("permute x.npy --tensor a", "without a name"),
        ("permute x.npy --threads 0", "--threads: '0' is not a count"),
        ("permute x.npy --memory-limit lots", "--memory-limit: 'lots' is not a size"),
        ("permute x.npy --spill-dir nowhere", "--spill-dir: 'nowhere' is not a folder"),
        ("permute x.npy --tls", "need --server"),
        ("convert x.npy --dtype float32", r"cast\(float32\)"),
        ("convert x.npy --dtype flaot32", "did you mean 'float32'"),
        ("reduce x.npy", "needs --op"),
        ("reduce x.npy --op maen", "did you mean 'mean'"),
        ("reduce x.npy --op max,argmax -o y.npy", "write npz or safetensors"),
        ("apply x.npy permute() --with y", "NAME=FILE"),
        ("stack - -", "standard input can be only one"),
        ("status", "needs --server"),
        ("completion fish", "bash and zsh"),
    ],
)
def test_bad_usage(cli, tmp_path, line, message):
    done = cli(*line.split(), stdin=npy(X), expect=2)
    assert re.search(message, done.stderr), done.stderr
    assert done.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("permute(0,1,3)", "axis 3 is out of range for shape [2,3,4]"),
        ("cast(float32) | permte()", "did you mean 'permute'"),
        ("concat(@y)", "unknown input 'y'"),
    ],
)
def test_bad_chain(anywhere, chain, message):
    for command in ("apply", "explain"):
        done = anywhere(command, "x.npy", chain, "-o", "-", expect=2)
        assert message in done.stderr
        assert done.output == b""


def test_skip_nan(cli):
    assert cli("reduce", "-", "--op", "sum", "--skip-nan", stdin=b"[1,NaN,2]").stdout == "3.0\n"


def test_json(anywhere):
    done = anywhere("reduce", "x.npy", "--op", "max,argmax", "--axes", "1,2", "--json")
    assert json.loads(done.stdout) == {
        "max": {"dtype": "int32", "shape": [2], "data": [11, 23]},
        "argmax": {"dtype": "int64", "shape": [2], "data": [11, 11]},
    }
    for array, data in [
        (np.array([2**64 - 1], "u8"), [2**64 - 1]),
        (np.array([np.nan, np.inf, -np.inf, 0.5], "f4"), ["NaN", "Infinity", "-Infinity", 0.5]),
        (np.array(True), True),
        (np.zeros((2, 0, 3)), [[], []]),
    ]:
        printed = json.loads(anywhere("convert", "-", "--json", stdin=npy(array)).stdout)
        assert printed == {"dtype": array.dtype.name, "shape": list(array.shape), "data": data}


def test_pipes_at_both_ends(anywhere):
    x = np.arange(700 * 900, dtype="f4").reshape(700, 900)
    done = anywhere("permute", "-", "-o", "-", stdin=npy(x))
    assert_same(np.load(io.BytesIO(done.output)), x.T)
    assert "cut short" in anywhere("permute", "-", stdin=npy(x)[:-1], expect=2).stderr
    assert "goes on past" in anywhere("permute", "-", stdin=npy(x) + b"!", expect=2).stderr


def test_output_may_name_the_input(anywhere, tmp_path):
    anywhere("permute", "x.npy", "-o", "x.npy")
    assert_same(np.load(tmp_path / "x.npy"), X.T)


def test_with_picks_a_tensor(anywhere, tmp_path):
    np.savez(tmp_path / "a#b.npz", order=np.array([2, 0, 1]), other=X)
    anywhere("apply", "x.npy", "permute(@p)", "--with", "p=a#b.npz#order", "-o", "y.npy")
    assert_same(np.load(tmp_path / "y.npy"), X.transpose(2, 0, 1))
    done = anywhere("apply", "x.npy", "permute(@p)", "--with", "p=a#b.npz", expect=2)
    assert "#TENSOR with one of order, other" in done.stderr


def test_a_piped_input_serves_every_tensor(anywhere, tmp_path):
    x = np.arange(50_000)
    np.savez(tmp_path / "two.npz", a=x, b=-x)
    done = anywhere("apply", "two.npz", "compare(dot, @y)", "--with", "y=-", "--json", stdin=npy(x))
    assert [each["data"] for each in json.loads(done.stdout).values()] == [x @ x, -x @ x]


def test_a_thousand_files_on_few_descriptors(anywhere, tmp_path):
    x = np.arange(7000, dtype="i2").reshape(1000, 7)
    for i, row in enumerate(x):
        row.tofile(tmp_path / f"{i:04}.dat")
    script = "ulimit -n 128; reaxis stack *.dat --dtype int16 --shape -1 --axis 1 -o y.npy"
    run(["bash", "-c", script], **anywhere.keywords)
    assert_same(np.load(tmp_path / "y.npy"), x.T)
    x[0, :5].tofile(tmp_path / "0500.dat")
    done = run(["bash", "-c", script], **anywhere.keywords, expect=2)
    assert "0500.dat is int16 [5], and 0000.dat is int16 [7]" in done.stderr


def test_explain(anywhere):
    chain = "slice(1) | cast(float32) | permute()"
    text = anywhere("explain", "x.npy", chain).stdout
    assert "int32 [3,4]" in text and "float32 [4,3]" in text
    facts = json.loads(anywhere("explain", "x.npy", chain, "--json").stdout)
    assert facts["outputs"] == [{"name": "result", "dtype": "float32", "shape": [4, 3]}]
    assert (facts["passes"], facts["spill_bytes"]) == (1, 0)


def test_info(cli, tmp_path):
    assert cli("info", "x.npy").stdout == "int32  [2,3,4]  96 B\n"
    tensors = {"w\x1b[2J": ("BF16", [2, 1], b"abcd"), "q": ("F4", [2], b"e")}
    (tmp_path / "m").write_bytes(safetensors(tensors, {"note": "\x07"}))
    assert cli("info", "m").stdout.splitlines() == [
        r"w\x1b[2J  bfloat16  [2,1]  4 B",
        "q         F4        [2]    1 B  unreadable: its dtype, F4, is not one that we know",
        "2 tensors, 5 B",
        r"metadata note: \x07",
    ]
    assert json.loads(cli("info", "m", "--tensor", "w*", "--json").stdout) == {
        "format": "safetensors",
        "tensors": [{"name": "w\x1b[2J", "dtype": "bfloat16", "shape": [2, 1], "bytes": 4}],
        "metadata": {"note": "\x07"},
    }


def test_status(cli, server):
    assert cli("status", "--server", server.address).stdout.startswith("serving\n")
    facts = json.loads(cli("status", "--json", env={"REAXIS_SERVER": server.address}).stdout)
    assert cli("--version").stdout == f"reaxis {facts['version']}\n"


@pytest.mark.parametrize("listens", [False, True])
def test_a_server_that_is_absent_or_silent(cli, tmp_path, listens):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        remote = ["--server", f"127.0.0.1:{ours.getsockname()[1]}", "--timeout", "300ms"]
        assert cli("status", *remote, expect=1).stdout == ""
        assert cli("permute", "x.npy", *remote, "-o", "y.npy", expect=1).stderr
        assert not (tmp_path / "y.npy").exists()
        cli("permute", "x.npy", "--server", "", env={"REAXIS_SERVER": remote[1]})


def test_tls_and_token(cli, start_server, tmp_path):
    require(shutil.which("openssl"), "openssl")
    cert, key, token = (tmp_path / name for name in ("cert.pem", "key.pem", "token"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert])
    token.write_text(" secret\n")
    identity = ["--tls-cert", cert, "--tls-key", key]
    secure = start_server(*identity, "--tls-client-ca", cert, "--token-file", token)
    call = ["reduce", "x.npy", "--op", "sum", "--server", secure.address, "--tls-ca", cert]
    assert cli(*call, *identity, "--token-file", token).stdout == "276\n"
    assert "--token-file" in cli(*call, *identity, expect=1).stderr
    cli(*call, "--token-file", token, "--timeout", "1", expect=1)
    assert cli("status", *call[4:], *identity).stdout == "serving\n"


def test_each_help_ends_with_an_example_that_runs(cli, server, tmp_path):
    shutil.copy(ROOT / "samples" / "image.npy", tmp_path)
    for name in ("left.dat", "right.dat"):
        (tmp_path / name).write_bytes(bytes(8))
    for name in ("monday.csv", "tuesday.csv"):
        (tmp_path / name).write_text("1.5,2.5\n")
    (tmp_path / "model.safetensors").write_bytes(safetensors({"a.weight": ("U8", [1], b"a")}))
    assert re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE) == COMMANDS.split()
    for command in COMMANDS.split():
        *_, title, example = cli(command, "--help").stdout.splitlines()
        assert (title, example.split()[:2]) == ("Example:", ["reaxis", command])
        run(["bash", "-c", example.replace("localhost:50051", server.address)], cwd=tmp_path)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("re", "reduce rearrange"),
        ("reduce x.npy --kee", "--keepdims --keep-empty-rows"),
        ("reduce x.npy --op arg", "argmin argmax"),
        ("convert x.npy --dtype bf", "bfloat16"),
        ("convert x", ""),
    ],
)
def test_bash_completion(line, offered):
    script = f"""source <(reaxis completion bash)
        COMP_WORDS=(reaxis {line}) COMP_CWORD={len(line.split())}
        _reaxis; echo "${{COMPREPLY[*]}}" """
    assert run(["bash", "-c", script]).stdout.strip() == offered


@pytest.mark.parametrize("page", ["docs/cli.md", "docs/formats.md", "docs/variables.md"])
def test_manual(page, server, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    run_examples(page, tmp_path, replace={"localhost:50051": server.address})


def test_the_manual_names_every_option(cli):
    manual = (ROOT / "docs" / "cli.md").read_text()
    helps = "".join(cli(command, "--help").stdout for command in COMMANDS.split())
    assert set(re.findall(r"--[a-z-]+", helps)) <= set(re.findall(r"--[a-z-]+", manual))


@pytest.fixture
def arrays(tmp_path):
    for name in ("x", "ch1", "ch2", "ch10"):
        np.save(tmp_path / f"{name}.npy", np.arange(6, dtype="f4").reshape(2, 3))
    np.save(tmp_path / "m.npy", [False, True])
    (tmp_path / "x.bin").write_bytes(bytes(24))
    (tmp_path / "m.bin").write_bytes(bytes(2))


@pytest.mark.parametrize(
    "command",
    ["convert x.npy --rename a", "reduce x.npy --op mad", "unstack x.npy", "convert x.npy --top 3"],
)
def test_what_means_something_else_is_not_suggested(cli, command):
    assert "did you mean" not in cli(*command.split(), expect=2).stderr


def test_any_command_names_its_result(cli, tmp_path):
    cli("apply", "x.npy", "permute()", "--name", "planes", "-o", "y.npz")
    cli("reduce", "y.npz", "--op", "min,max", "--name", "ends", "-o", "z.npz")
    assert list(np.load(tmp_path / "y.npz")) == ["planes"]
    assert list(np.load(tmp_path / "z.npz")) == ["ends.min", "ends.max"]
    assert "--tensor" in cli("convert", "z.npz", "--name", "a", expect=2).stderr


def test_a_run_that_is_refused_leaves_no_header_in_a_pipe(cli):
    assert cli("permute", "x.npy", "--server", "unix:absent", "-o", "-", expect=1).output == b""


def test_reduce_takes_a_mask(cli, arrays):
    assert cli("reduce", "x.npy", "--op", "sum", "--mask", "m.npy").stdout == "12.0\n"


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("stack ch1.npy ch10.npy ch2.npy", "ch10.npy is joined before ch2.npy"),
        ("stack ch1.npy ch2.npy ch10.npy", ""),
        ("stack ch10.npy ch2.npy ch1.npy", ""),
        ("convert x.npy --dtype f4 --byte-order big", "read its npy header as data"),
        ("convert x.npy --dtype f4 --offset 128", ""),
        ("convert x.npy --memory-limit 256", "256 bytes"),
        ("apply x.npy reduce(mean,mask=@me) --with m=m.npy --with me=m.npy", "does not use @m\n"),
        ("apply x.npy reduce(sum,mask=@mask) --with mask=m.npy", ""),
    ],
)
def test_what_is_seldom_meant_gets_a_note(cli, arrays, command, note):
    said = cli(*command.split()).stderr
    assert note in said
    assert bool(said) == bool(note)


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("convert x.npy --columns 1:", "slice("),
        ("reduce x.npy --op max --op argmax", "with commas"),
        ("apply x.bin reduce(sum,mask=@m) --dtype f4 --shape 2,3 --with m=m.bin", "npy first"),
        ("transpose x.npy", "PyTorch's is apply IN 'swapaxes(0,1)'"),
        ("reshape x.npy", "apply IN 'reshape(...)'"),
        ("reduce x.npy --op nanmean", "--skip-nan"),
        ("mean x.npy", "--op mean"),
        ("stats x.npy", "--op min,max,mean,std"),
        ("reduce x.npy --op sum --dim 0", "did you mean '--axes'"),
        ("convert x.npy --skiprows 1", "did you mean '--skip-rows'"),
        ("convert x.npy --skip-nan", "it is an option of reduce"),
        ("convert x.npy --rows 3", "see reaxis convert --help"),
        ("apply x.npy reduce(sum,mask=@m)", "--with NAME=FILE"),
        ("apply x.npy reduce(max,argmax)", "[max,argmax]"),
        ("apply x.npy rearrange(a->a)", "in quotes"),
        ("apply x.npy normalize(mean=1)", "affine"),
        ("apply x.npy flip(1)", "slice(..., ::-1)"),
        ("apply x.npy concat(@self,axis=None)", "reshape(-1)"),
        ("apply x.npy compare(dot,@m,1,all_pairs=true) --with m=m.npy", "@m: axis 1"),
    ],
)
def test_a_near_miss_gets_advice(cli, arrays, command, advice):
    assert advice in cli(*command.split(), expect=2).stderr
