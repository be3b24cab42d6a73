"""Job 12: a sharded float8 checkpoint, dequantised, split, fused and renamed."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bench.recipes.job import Arrays, FileJob, Peer

_INDEX = "model.safetensors.index.json"
_BLOCK = 128
Shard = tuple[str, dict[str, Any]]


def save_shards(folder: str, shards: Iterable[Shard]) -> None:
    import safetensors.torch

    Path(folder).mkdir()
    index: dict[str, Any] = {"metadata": {"total_size": 0}, "weight_map": {}}
    for file, tensors in shards:
        safetensors.torch.save_file(tensors, Path(folder, file), {"format": "pt"})
        index["weight_map"] |= dict.fromkeys(tensors, file)
        index["metadata"]["total_size"] += sum(tensor.nbytes for tensor in tensors.values())
    Path(folder, _INDEX).write_text(json.dumps(index))


def load_shards(folder: str) -> Iterator[Shard]:
    import safetensors.torch

    for file in sorted(set(json.loads(Path(folder, _INDEX).read_text())["weight_map"].values())):
        yield file, safetensors.torch.load_file(Path(folder, file))


def make_checkpoint(scale: float) -> None:
    """4 GB at full size, with a layer in each shard. The experts end in a ragged block."""
    import torch

    layers = max(2, round(15 * scale))
    width = round(2048 * (15 * scale / layers) ** 0.5)
    generator = torch.Generator().manual_seed(12)
    noise = torch.randn(1_000_003, generator=generator)

    def weights(rows: int, dtype: Any) -> Any:
        block = noise.roll(int(torch.randint(len(noise), (), generator=generator))).to(dtype)
        return block.repeat(rows * width // len(block) + 1)[: rows * width].reshape(rows, width)

    def layer(number: int) -> Shard:
        tensors = {
            "qkv.weight": weights(3 * width, torch.bfloat16),
            "gate.weight": weights(4 * width // 3, torch.bfloat16),
            "up.weight": weights(4 * width // 3, torch.bfloat16),
            "ln.weight": weights(1, torch.bfloat16)[0],
        }
        for expert in range(16):
            weight = weights(10 * width // 3, torch.float8_e4m3fn)
            blocks = [math.ceil(extent / _BLOCK) for extent in weight.shape]
            tensors[f"experts.{expert}.weight"] = weight
            tensors[f"experts.{expert}.weight_scale_inv"] = torch.rand(blocks, generator=generator)
        file = f"model-{number + 1:05}-of-{layers:05}.safetensors"
        return file, {f"layers.{number}.{name}": tensor for name, tensor in tensors.items()}

    save_shards("checkpoint", map(layer, range(layers)))


def checkpoint_in_pytorch(output: str) -> None:
    import torch

    def converted(tensors: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for name, tensor in tensors.items():
            stem, _, kind = name.removesuffix(".weight").rpartition(".")
            if kind == "qkv":
                for letter, part in zip("qkv", tensor.chunk(3), strict=True):
                    yield f"{stem}.{letter}.weight", part.clone()
            elif kind == "gate":
                yield f"{stem}.gate_up.weight", torch.cat([tensor, tensors[f"{stem}.up.weight"]])
            elif kind == "ln":
                yield f"{stem}.norm.weight", tensor
            elif (scale := tensors.get(f"{name}_scale_inv")) is not None:
                rows, columns = tensor.shape
                scale = scale.repeat_interleave(_BLOCK, 1).repeat_interleave(_BLOCK, 0)
                yield name, tensor.float().mul_(scale[:rows, :columns]).bfloat16()

    shards = load_shards("checkpoint")
    save_shards(output, ((file, dict(converted(tensors))) for file, tensors in shards))


def load_bits(folder: str) -> Arrays:
    import torch

    tensors = {name: value for _, shard in load_shards(folder) for name, value in shard.items()}
    assert all(tensor.dtype == torch.bfloat16 for tensor in tensors.values())
    return {name: tensor.view(torch.int16).numpy() for name, tensor in tensors.items()}


CHECKPOINT = FileJob(
    number=12,
    make_inputs=make_checkpoint,
    output="converted",
    load=load_bits,
    peers={"PyTorch": Peer(checkpoint_in_pytorch, ("torch", "safetensors.torch"))},
)
