"""Times the image steps in one process, beside Pillow, OpenCV and PyTorch. Figures are medians.

The first table has the goals. The second draws ordinary resizes from a seed.
"""

import argparse
import re
import statistics

# It comes first, for it sets up OpenMP before PyTorch is loaded.
from bench import kernels  # isort: skip

import cv2
import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate

import reaxis
from bench import peers
from bench.recipes import vision
from bench.timing import duration, print_table

# How many times as fast as each peer reaxis should be.
JOBS = [
    ("Photo to classifier input", vision.PHOTO, {"Pillow and NumPy": 2, "torchvision": 1}),
    ("Frame to detector input", vision.FRAME, {"OpenCV": 1.5}),
    ("Detector output to boxes", vision.BOXES, {"torchvision": 1}),
    ("Logits to a mask", vision.MASK, {"PyTorch": 3}),
]
SIZES = [(224, 224), (256, 341), (360, 640), (512, 512), (720, 1280), (1080, 1920), (3000, 4000)]


def medians(ways, rounds=5):
    """Each way runs a few times in a row, so that it finds its threads awake as it would in use."""
    times = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            way()
            times[name] += kernels.times_of(way)
    return {name: statistics.median(each) for name, each in times.items()}


def resizes(engine, x, size, method, like):
    """The ways to resize packed pixels: ours, the library's that it is like, and PyTorch's."""
    chain = f"resize({list(size)}, method={method}, like={like})"
    ways = {"reaxis": lambda: engine.apply(x, chain)}
    if like == "opencv":
        flag = getattr(cv2, f"INTER_{method.upper()}")
        ways["OpenCV"] = lambda: cv2.resize(x, size[::-1], interpolation=flag)
    elif x.dtype == np.uint8:
        image = Image.fromarray(x.squeeze())
        ways["Pillow"] = lambda: image.resize(size[::-1], Image.Resampling[f"BI{method.upper()}"])
    batch = torch.from_numpy(x).permute(2, 0, 1)[None]
    options = {"mode": f"bi{method}", "antialias": like == "pillow"}
    return ways | {"PyTorch": lambda: interpolate(batch, size, **options)}


def goal_rows(title, ways, goals):
    seconds = medians(ways)
    for peer, goal in goals.items():
        speed = seconds[peer] / seconds["reaxis"]
        times = duration(seconds["reaxis"]), peer, duration(seconds[peer])
        yield [title, *times, f"{speed:.2f}", f"{goal:g}{', missed' * (speed < goal)}"]


def goals(engine, wanted):
    title = "uint8 1080p to 224x224, cubic"
    if re.search(wanted, title):
        ways = resizes(engine, vision.scene(), (224, 224), "cubic", "pillow")
        np.testing.assert_array_equal(ways["reaxis"](), ways["Pillow"]())
        yield from goal_rows(title, ways, {"Pillow": 4, "PyTorch": 1})
    for title, job, job_goals in JOBS:
        if not re.search(wanted, title):
            continue
        inputs, chain = job.inputs(1), job.chain
        (x,) = inputs.values()
        ways = {name: lambda peer=peer, x=x: peer(x) for name, peer in job.peers.items()}
        ways["reaxis"] = lambda x=x, chain=chain: engine.apply(x, chain)
        results = ways["reaxis"]()
        job.assert_right(results if isinstance(results, dict) else {"result": results}, inputs)
        yield from goal_rows(title, ways, job_goals)


def drawn(engine, seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        before, after = (SIZES[i] for i in rng.permutation(len(SIZES))[:2])
        dtype, channels = rng.choice(["uint8", "uint8", "float32"]), rng.choice([1, 3, 3])
        method, like = rng.choice(["linear", "cubic"]), rng.choice(["pillow", "opencv"])
        x = rng.integers(0, 256, (*before, channels), np.uint8).astype(dtype)
        seconds = medians(resizes(engine, x, after, method, like), rounds=1)
        ours = seconds.pop("reaxis")
        speeds = ", ".join(f"{name} {theirs / ours:.2f}" for name, theirs in seconds.items())
        yield [f"{dtype} {list(x.shape)} to {list(after)}", method, like, duration(ours), speeds]


def main():
    parser = argparse.ArgumentParser(prog="./dev bench images", description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the goals' titles")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--drawn", type=int, default=12, help="the number of drawn resizes")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    peers.use_threads(options.threads)
    cv2.setNumThreads(options.threads)
    with reaxis.Engine(options.threads) as engine:
        headings = ["Work", "reaxis", "Peer", "Its time", "Speed", "Goal"]
        print_table(headings, goals(engine, options.filter))
        headings = ["Resize", "Method", "Like", "reaxis", "Speed beside"]
        print_table(headings, drawn(engine, options.seed, options.drawn))


if __name__ == "__main__":
    main()
