"""The six jobs of docs/recipes.md: their inputs, and how each is done without reaxis.

Every function works on the files of the current folder, under the names that the page uses.
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import examples

Arrays = dict[str, NDArray[Any]]


def _noise(path: str, count: int, seed: int = 0) -> None:
    # A block of prime length, repeated, is quick to write and still shows a misplaced element.
    block = np.random.default_rng(seed).bytes(min(count, 8_388_593))
    with open(path, "wb") as file:
        for start in range(0, count, len(block)):
            file.write(block[: count - start])


def make_frame(_max_bytes: float) -> None:
    np.save("frame.npy", np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8))


def frame_in_numpy(frame: NDArray[Any]) -> Arrays:
    mean, std = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
    pixels = (frame[..., ::-1].astype(np.float32) - mean) / std
    return {"result": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])}


def make_detections(_max_bytes: float) -> None:
    np.save("detections.npy", np.random.default_rng(0).random((1, 84, 8400), np.float32))


def detections_in_numpy(detections: NDArray[Any]) -> Arrays:
    scores = detections[0, 4:]
    return {"max": scores.max(0), "argmax": scores.argmax(0)}


def make_tokens(_max_bytes: float) -> None:
    rng = np.random.default_rng(0)
    np.save("tokens.npy", rng.standard_normal((16, 128, 384), np.float32))
    np.save("mask.npy", (np.arange(128) < rng.integers(8, 129, (16, 1))).astype(np.int64))


def tokens_in_numpy(tokens: NDArray[Any], mask: NDArray[Any]) -> Arrays:
    weights = mask[..., None].astype(np.float32)
    means = (tokens * weights).sum(1) / weights.sum(1)
    units = means / np.linalg.norm(means, axis=-1, keepdims=True)
    return {"result": units @ units.T}


def make_electrodes(max_bytes: float) -> None:
    samples = min(250_000_000, round(max_bytes / (64 * 2)))
    for channel in range(64):
        _noise(f"ch{channel:02}.dat", 2 * samples, channel)


def interleave_in_numpy() -> None:
    channels = [np.memmap(path, "<i2", "r") for path in sorted(Path().glob("ch*.dat"))]
    out = np.memmap("recording.bin", "<i2", "w+", shape=(len(channels[0]), 64))
    # In blocks that stay in cache. A whole column at a time is many times slower.
    for start in range(0, len(out), 1 << 14):
        block = slice(start, start + (1 << 14))
        out[block] = np.stack([channel[block] for channel in channels]).T
    out.flush()


def make_cube(max_bytes: float) -> None:
    line_bytes = 2 * 256**3
    _noise("scan.raw", line_bytes * int(np.clip(max_bytes // line_bytes, 2, 256)))


def cube_in_numpy() -> None:
    moved = np.memmap("scan.raw", ">u2", "r").reshape(-1, 256, 256, 256).transpose(2, 3, 0, 1)
    out = np.lib.format.open_memmap("images.npy", "w+", "<u2", moved.shape)
    # In tiles that stay in cache. One assignment of the whole takes minutes.
    for i, j in np.ndindex(out.shape[0], out.shape[2]):
        out[i, :, j] = moved[i, :, j]
    out.flush()


def make_checkpoint(max_bytes: float) -> None:
    import safetensors.torch
    import torch

    def weights(*shape: int) -> Any:
        block = torch.randn(1_000_003, generator=torch.Generator().manual_seed(len(shape)))
        count = int(np.prod(shape))
        return block.bfloat16().repeat(count // len(block) + 1)[:count].reshape(shape)

    experts = int(np.clip(max_bytes // (2 * (2 * 5760 + 2048) * 2880), 1, 32))
    tensors = {"embedding.weight": weights(2048 * experts, 2880)}
    for layer in range(2):
        tensors[f"layers.{layer}.experts.gate_up_proj"] = weights(experts, 2880, 5760)
        tensors[f"layers.{layer}.experts.gate_up_proj_bias"] = weights(experts, 5760)
    safetensors.torch.save_file(tensors, "model.safetensors", {"format": "pt"})


def checkpoint_in_pytorch() -> None:
    import safetensors.torch

    with safetensors.safe_open("model.safetensors", "pt") as file:
        metadata = file.metadata()
    tensors = safetensors.torch.load_file("model.safetensors")
    for name in tensors:
        if name.endswith("_proj"):
            tensors[name] = tensors[name].permute(0, 2, 1).contiguous()
    safetensors.torch.save_file(tensors, "converted.safetensors", metadata)


@dataclasses.dataclass(frozen=True)
class Job:
    make_inputs: Callable[[float], None]  # Of at most about that many bytes, where it is large.
    output: str
    # A job is a function either of the arrays in some npy files, or of the folder.
    peer: Callable[..., Arrays | None]
    arrays: tuple[str, ...] = ()

    def run_peer(self) -> None:
        """From file to file, and synced as reaxis syncs."""
        if results := self.peer(*map(np.load, self.arrays)):
            if len(results) == 1:
                np.save(self.output, results["result"])
            else:
                np.savez(self.output, **results)  # type: ignore[arg-type]
        with open(self.output, "rb") as file:
            os.fsync(file.fileno())

    def command(self) -> str:
        """As the page has it."""
        blocks = [block.code for block in examples("docs/recipes.md") if block.language == "sh"]
        (code,) = (code for code in blocks if f"-o {self.output}" in code)
        return code

    def load_output(self) -> Arrays:
        if self.output.endswith(".safetensors"):
            import safetensors.torch
            import torch

            tensors = safetensors.torch.load_file(self.output)
            return {name: tensor.view(torch.int16).numpy() for name, tensor in tensors.items()}
        if self.output.endswith(".npz"):
            with np.load(self.output) as archive:
                return dict(archive)
        if self.output.endswith(".npy"):
            return {"result": np.load(self.output, mmap_mode="r")}
        return {"result": np.memmap(self.output, "<i2", "r")}


JOBS = {
    "frames": Job(make_frame, "input.npy", frame_in_numpy, ("frame.npy",)),
    "detector": Job(make_detections, "best.npz", detections_in_numpy, ("detections.npy",)),
    "embeddings": Job(make_tokens, "cosines.npy", tokens_in_numpy, ("tokens.npy", "mask.npy")),
    "electrodes": Job(make_electrodes, "recording.bin", interleave_in_numpy),
    "microscopy": Job(make_cube, "images.npy", cube_in_numpy),
    "checkpoint": Job(make_checkpoint, "converted.safetensors", checkpoint_in_pytorch),
}


def assert_agree(actual: Arrays, wanted: Arrays) -> None:
    assert actual.keys() == wanted.keys()
    for name, array in actual.items():
        assert (array.dtype, array.shape) == (wanted[name].dtype, wanted[name].shape), name
        if array.dtype.kind == "f":  # NumPy rounds after every step, and reaxis once.
            np.testing.assert_allclose(array, wanted[name], atol=1e-6, err_msg=name)
        else:
            assert np.array_equal(array, wanted[name]), name
