"""Rules on sharded checkpoints that safetensors wrote, against what PyTorch computes."""

import json

import pytest

from harness import SANITIZED

pytestmark = pytest.mark.conda

INDEX = "model.safetensors.index.json"
DEQUANTISE = """\
*.weight, s=*.weight_scale_inv -> *.weight :
  scale = @s | repeat('a b -> (a 128) (b 128)') | slice(:@input.shape[0], :@input.shape[1]);
  cast(float32) | mul(@scale) | cast(bfloat16)
"""
LAYOUT = """\
*.qkv.weight -> *.q.weight, *.k.weight, *.v.weight : split(3)
*.gate.weight, up=*.up.weight -> *.gate_up.weight : concat(@up)
model.* -> backbone.*
"""


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def quantised(torch, name, rows, columns, scale_dtype="float32"):
    """A weight of every finite float8 code with its scales, and the weight that they stand for."""
    codes = torch.randint(0, 256, (rows, columns), dtype=torch.uint8)
    weight = torch.where(codes % 128 == 127, 0, codes).view(torch.float8_e4m3fn)
    scales = torch.rand(-(-rows // 128), -(-columns // 128)).to(getattr(torch, scale_dtype))
    spread = scales.repeat_interleave(128, 0).repeat_interleave(128, 1)[:rows, :columns]
    stored = {f"{name}.weight": weight, f"{name}.weight_scale_inv": scales}
    return stored, {f"{name}.weight": (weight.float() * spread).bfloat16()}


def save(folder, tensors, shards):
    """Deals the tensors out in turn, so that the inputs of a rule lie in different shards."""
    from safetensors.torch import save_file

    folder.mkdir()
    places = {name: f"part-{i % shards}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(places.values()):
        held = {name: tensors[name] for name in tensors if places[name] == shard}
        save_file(held, folder / shard, {"format": "pt"})
    (folder / INDEX).write_text(json.dumps({"metadata": {"total_size": 1}, "weight_map": places}))


def check(torch, folder, expected):
    from safetensors.torch import load_file

    index = json.loads((folder / INDEX).read_text())
    shards = {path.name: load_file(path) for path in folder.glob("*.safetensors")}
    held = sorted((name, shard) for shard, tensors in shards.items() for name in tensors)
    assert held == sorted(index["weight_map"].items())
    assert index["weight_map"].keys() == expected.keys()
    assert index["metadata"]["total_size"] == sum(each.nbytes for each in expected.values())
    for name, shard in held:
        actual, wanted = shards[shard][name], expected[name]
        assert actual.dtype == wanted.dtype, name
        assert torch.equal(actual.view(torch.uint8), wanted.view(torch.uint8)), name


@pytest.mark.parametrize("limit", ["256MiB", "200KiB"])
def test_a_checkpoint_goes_to_another_layout(torch, anywhere, tmp_path, limit):
    stored, expected = {}, {}
    shapes = [(256, 384), (300, 256), (256, 300), (577, 333), (129, 129), (5, 700), (700, 1)]
    for number, shape in enumerate([*shapes, (400, 200, "bfloat16"), (0, 130)]):
        weight, result = quantised(torch, f"model.{number}.down", *shape)
        stored |= weight
        expected |= result
    for layer in ("model.0", "model.1"):
        qkv, gate, up = (torch.randn(rows, 33).bfloat16() for rows in (99, 7, 7))
        stored |= {f"{layer}.qkv.weight": qkv, f"{layer}.gate.weight": gate}
        stored |= {f"{layer}.up.weight": up}
        expected |= {f"{layer}.{p}.weight": x for p, x in zip("qkv", qkv.chunk(3), strict=True)}
        expected |= {f"{layer}.gate_up.weight": torch.cat([gate, up])}
    norm, steps = torch.randn(33).half(), torch.arange(3)
    save(tmp_path / "old", stored | {"model.norm.weight": norm, "steps": steps}, shards=3)
    (tmp_path / "rules").write_text(DEQUANTISE + LAYOUT)
    anywhere("convert", "old", "--rules", "rules", "-o", "new", "--memory-limit", limit)
    check(torch, tmp_path / "new", expected | {"backbone.norm.weight": norm, "steps": steps})


@pytest.mark.parametrize("shape", [(4096, 4096), (4000, 4096), (4096, 4000), (4000, 4000)])
def test_scales_are_not_written_out(torch, cli, tmp_path, shape):
    stored, expected = quantised(torch, "w", *shape)
    save(tmp_path / "old", stored, shards=2)
    words = ["old", "--rule", DEQUANTISE, "--memory-limit", "8MiB", "-o", "new"]
    cost = json.loads(cli("explain", *words, "--json").stdout)
    assert cost["spill_bytes"] == 0 and cost["bytes_moved"] < 3.2 * shape[0] * shape[1]
    peak = cli("convert", *words, measure_memory=True).peak_memory
    assert SANITIZED or peak < (8 + 128) << 20
    check(torch, tmp_path / "new", expected)
