"""Converting files of named tensors by --rule and --rules."""

import json

import numpy as np
import pytest

from client.cli.files import safetensors, split_safetensors
from harness import run_examples

TENSORS = {
    "model.0.qkv": np.arange(12).reshape(6, 2),
    "model.0.gate": np.array([[20, 21]]),
    "model.1.qkv": np.arange(30, 33),
    "model.0.up": np.array([[22, 23]]),
    "model.1.gate": np.array([[24, 25]]),
    "scale": np.array(10),
}
AS_LISTS = {name: array.tolist() for name, array in TENSORS.items()}
SPLIT = "*.qkv -> *.q, *.k, *.v : split(3)"
FUSE = "*.gate, up=*.up -> *.both : concat(@up)"


def options(*rules):
    return [word for rule in rules for word in ("--rule", rule)]


def load(path):
    with np.load(path) as file:
        return {name: file[name].tolist() for name in file.files}


@pytest.fixture(autouse=True)
def source(tmp_path):
    np.savez_compressed(tmp_path / "in.npz", **TENSORS)


@pytest.fixture
def convert(anywhere, tmp_path):
    def run(*words):
        anywhere("convert", "in.npz", *words, "-o", "out.npz")
        return load(tmp_path / "out.npz")

    return run


@pytest.fixture
def made(cli):
    """Gives what the rules make, without what passes through."""

    def run(*words):
        done = cli("convert", "in.npz", *words, "--drop-others", "-o", "made.npz")
        listed = cli("explain", "in.npz", *words, "--drop-others", "--json").stdout.splitlines()
        return {o["name"]: o["shape"] for line in listed for o in json.loads(line)["outputs"]}, done

    return run


def test_split_fuse_and_rename(convert):
    assert list(convert(*options(SPLIT, FUSE, "model.* -> backbone.*")).items()) == [
        ("model.0.q", [[0, 1], [2, 3]]),
        ("model.0.k", [[4, 5], [6, 7]]),
        ("model.0.v", [[8, 9], [10, 11]]),
        ("model.0.both", [[20, 21], [22, 23]]),
        ("model.1.q", [30]),
        ("model.1.k", [31]),
        ("model.1.v", [32]),
        ("backbone.1.gate", [[24, 25]]),
        ("scale", 10),
    ]


def test_an_input_without_a_star_serves_every_use(convert):
    result = convert("--drop-others", *options("*.gate, s=scale -> *.gate : mul(@s)"))
    assert result == {"model.0.gate": [[200, 210]], "model.1.gate": [[240, 250]]}
    result = convert("--drop-others", *options("scale, g=*.gate -> *.sum : add(@g)"))
    assert result == {"model.0.sum": [[30, 31]], "model.1.sum": [[34, 35]]}


def test_names_may_swap_and_outputs_are_not_taken_again(convert):
    result = convert(*options("*.0.gate -> *.0.up", "*.up -> *.gate"))
    assert result == {**AS_LISTS, "model.0.up": [[20, 21]], "model.0.gate": [[22, 23]]}


def test_several_inputs_and_outputs_and_one_from_outside(convert, tmp_path):
    np.save(tmp_path / "k.npy", np.array([1, -1]))
    rule = "g=*.gate, u=*.up -> *.b, *.a : a = @g | mul(@k); @u, @a"
    result = convert("--rule", rule, "--with", "k=k.npy", "--drop-others")
    assert result == {"model.0.b": [[22, 23]], "model.0.a": [[20, -21]]}


def test_rules_see_only_what_is_picked(convert):
    result = convert(*options("model.* -> *"), "--tensor", "*.gate", "--exclude", "*.1.*")
    assert result.keys() ^ TENSORS.keys() == {"model.0.gate", "0.gate"}
    result = convert(*options("* -> *"), "--exclude", "*.qkv", "--drop-others")
    assert result == {name: each for name, each in AS_LISTS.items() if "qkv" not in name}


def test_rules_count_in_the_order_of_the_command_line(made, tmp_path):
    (tmp_path / "rules").write_text("*.gate -> *.second")
    words = ["--rule", "*.0.gate -> first", "--rules", "rules", "--rule", "model.* -> *.third"]
    names = ["first", "model.1.second", "0.qkv.third", "1.qkv.third", "0.up.third"]
    assert list(made(*words)[0]) == names


def test_output_in_place_to_other_formats_and_to_a_pipe(anywhere, tmp_path):
    words = ["convert", "in.npz", *options("model.1.qkv -> a, b : split(sizes=[1,2])")]
    printed = json.loads(anywhere(*words, "--json").stdout)
    assert (printed["a"]["data"], printed["b"]["data"], len(printed)) == ([30], [31, 32], 7)
    piped = split_safetensors(anywhere(*words, "--to", "safetensors", "-o", "-").output)[0]
    assert piped["b"] == ("I64", [2], np.array([31, 32]).tobytes())
    anywhere(*words, "-o", "in.npz")
    assert load(tmp_path / "in.npz") == {name: each["data"] for name, each in printed.items()}


@pytest.mark.parametrize("extension", ["zarr", "h5"])
def test_the_arrays_of_a_group(anywhere, tmp_path, extension):
    old, new = f"old.{extension}", f"new.{extension}"
    anywhere("convert", "in.npz", "-o", old)
    anywhere("convert", old, *options("*.up -> up/*", "scale -> twice : mul(2)"), "-o", new)
    anywhere("convert", new, "-o", "out.npz")
    kept = {name: each for name, each in AS_LISTS.items() if name not in ("model.0.up", "scale")}
    assert load(tmp_path / "out.npz") == {**kept, "up/model.0": [[22, 23]], "twice": 20}


def test_a_dtype_that_no_chain_takes_is_renamed_and_passed_on(cli, tmp_path):
    odd = ("F8_E8M0", [3], b"abc")
    (tmp_path / "odd.safetensors").write_bytes(safetensors({"k:0": odd, "s*": odd, "z": odd}))
    rules = options("'k:0' -> \"k 0\"", r"'s\*' -> t")
    assert "makes k 0  F8_E8M0 [3]" in cli("explain", "odd.safetensors", *rules).stdout
    cli("convert", "odd.safetensors", *rules, "-o", "new.safetensors")
    written = split_safetensors((tmp_path / "new.safetensors").read_bytes())[0]
    assert written == {"k 0": odd, "t": odd, "z": odd}
    error = cli("convert", "odd.safetensors", *options("z -> z : abs()"), expect=2).stderr
    assert "F8_E8M0" in error
    reserved = [*options("z -> __metadata__"), "-o", "new.safetensors"]
    assert "reserves the name" in cli("convert", "odd.safetensors", *reserved, expect=2).stderr


FILE = """\
# Attention; it's "fused" -> split.
  *.qkv -> *.q, *.k,
      *.v :   # (three parts
    whole = rearrange('... -> ...');

    @whole | split(
      3)
*.gate,
  up=*.up
  -> *.both \\
  : concat(@up)
  | permute();
scale -> 'a#b' # The end."""


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n\r\n",
        FILE.replace("\n", "\r").encode(),
        FILE.replace("\n", " \t\r\n").encode("utf-16"),
        FILE.replace("-> *", "->\xa0*").encode(),
    ],
    ids=["plain", "notepad", "cr", "powershell", "web"],
)
def test_a_file_as_people_type_it(made, tmp_path, content):
    (tmp_path / "rules").write_bytes(content)
    shapes, done = made("--rules", "rules")
    parts = {f"model.{n}.{p}": shape for n, shape in enumerate([[2, 2], [1]]) for p in "qkv"}
    assert shapes == {**parts, "model.0.both": [2, 2], "a#b": []} and done.stderr == ""
    assert load(tmp_path / "made.npz")["model.0.both"] == [[20, 22], [21, 23]]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            [SPLIT, "*.qvk -> a"],
            "rule 2 '*.qvk -> a' takes nothing: no tensor of the input matches",
        ),
        (["*.qkv, b=*.bias -> * : add(@b)"], "'model.0.qkv' has no 'model.0.bias' beside it"),
        (["model.* -> *", SPLIT], "takes nothing: 'model.0.qkv' goes to rule 1"),
        (["*.*.qkv -> *"], "each * stands for the same text, so 'model.0.qkv' does not match"),
        (["*.qkv -> w"], "named 'w': one that rule 1 '*.qkv -> w' makes of 'model.0.qkv', and"),
        (["*.up -> scale"], "makes of 'model.0.up', and one that no rule takes"),
        (["scale* -> *"], "a tensor would have no name"),
        (["*.qkv -> *.a, *.b : split(2)"], "*.b': in.npz: tensor 'model.1.qkv': step 1 (split)"),
        (["*.qkv -> *.a, *.b : split(3)"], "'model.0.qkv': the rule names 2 outputs for 3 results"),
        (["scale -> a, b"], "the rule names 2 outputs for 1 result"),
        (["scale -> a : add(@b)"], "rule 1 'scale -> a': in.npz: tensor 'scale': step 1 (add)"),
        (["scale -> a : spilt(3)"], "did you mean 'split'? (column 14)"),
        (["*.gate, *.up -> * : concat(@up)"], "needs a name for the chain, as in b=*.up"),
        (["scale -> *.a"], "has a *, and no input has one"),
        (["scale => a"], "expected ',' or '->' but found '=> a'"),
        (["scale ->"], "expected the name of an output but found the end; to drop tensors"),
        (["scale : abs()"], "to keep a name, repeat it"),
        (["scale -> a :"], "no chain follows"),
        (["scale -> a | abs()"], "expected ',', or ':' and a chain,"),
        (["kernel:0 -> a"], "a name with ':' in it needs quotes"),
        (["'scale -> a"], "no closing quote"),
        (["# scale -> a"], "holds no rule"),
        (["model.1.gat -> a"], "it has names such as 'model.1.gate'"),
        (["in.npz"], "for a file of them, write --rules"),
    ],
)
@pytest.mark.parametrize("command", ["convert", "explain"])
def test_mistakes(cli, tmp_path, command, rules, message):
    assert message in cli(command, "in.npz", *options(*rules), "-o", "o.npz", expect=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.npz"]


def test_an_error_points_into_the_file(anywhere, tmp_path):
    (tmp_path / "rules").write_text("# One\nscale -> s\n\n*.up -> * :\n  abs() |\n  permute(0,5)\n")
    for command in ("convert", "explain"):
        error = anywhere(command, "in.npz", "--rules", "rules", expect=2).stderr
        assert "rule 2 '*.up -> *' (rules, line 4): in.npz: tensor 'model.0.up': step 2" in error
        assert error.endswith("(line 6, column 3)\n")


def test_options_that_do_not_go_with_rules(cli, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(3))
    for words, message in [
        (["convert", "x.npy"], "without a name"),
        (["convert", "in.npz", "--rules", "a -> b"], "for a rule itself, write --rule"),
        (["convert", "in.npz", "--name", "n"], "--name does not go with rules"),
        (["explain", "in.npz", "abs()"], "--rule gives the chain"),
        (["apply", "in.npz", "abs()"], "it is an option of convert, explain"),
    ]:
        assert message in cli(*words, "--rule", "* -> a*", expect=2).stderr


def test_notes_on_what_may_not_be_meant(made, tmp_path):
    assert "does not use @up" in made("--rule", "*.gate, up=*.up -> *.both")[1].stderr
    np.savez(tmp_path / "in.npz", **{"0.e0": np.ones(1), "0.e1": np.ones(1)})
    shapes, done = made("--rule", "*.e* -> *")
    assert list(shapes) == ["0"] and "so '0.e1' does not match" in done.stderr


def test_explain_lists_what_each_rule_takes_and_makes(anywhere):
    lines = anywhere("explain", "in.npz", *options(FUSE, "scale -> s"), "--json").stdout
    listed = [
        (each["rule"], *([t["name"] for t in each[side]] for side in ("inputs", "outputs")))
        for each in map(json.loads, lines.splitlines())
    ]
    assert listed == [
        (1, ["model.0.gate", "model.0.up"], ["model.0.both"]),
        (2, ["scale"], ["s"]),
        *((None, [name], [name]) for name in ("model.0.qkv", "model.1.qkv", "model.1.gate")),
    ]


def test_the_manual(tmp_path):
    run_examples("docs/rules.md", tmp_path)
