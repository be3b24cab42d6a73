"""Job 9: a stack from a microscope, flat-fielded, projected and stretched to 8 bits."""

from __future__ import annotations

import numpy as np

from bench.recipes.job import Arrays, FileJob, Peer


def make_stack(scale: float) -> None:
    import tifffile

    rng, pages = np.random.default_rng(9), max(8, round(200 * scale))
    side = round(2048 * (200 * scale / pages) ** 0.5)
    np.save("dark.npy", rng.uniform(90, 110, (side, side)).astype(np.float32))
    np.save("gain.npy", rng.uniform(0.8, 1.2, (side, side)).astype(np.float32))
    # Each page is another stretch of the same noise, which is much quicker than drawing it anew.
    noise = (200 + rng.exponential(500, side * side + 1009 * pages)).astype(np.uint16)
    frames = (noise[1009 * page :][: side * side].reshape(side, side) for page in range(pages))
    tifffile.imwrite("stack.tif", frames, shape=(pages, side, side), dtype=np.uint16)


def contrast_in_numpy(output: str) -> None:
    import tifffile

    dark, gain = np.load("dark.npy"), np.load("gain.npy")
    flat = np.full_like(dark, -np.inf)
    with tifffile.TiffFile("stack.tif") as file:
        for page in file.pages:
            np.maximum(flat, (page.asarray() - dark) / gain, out=flat)
    low, high = np.quantile(flat.astype(np.float64), [0.01, 0.998]).astype(np.float32)
    stretched = np.rint(255 * (flat - low) / (high - low))
    tifffile.imwrite(output, stretched.clip(0, 255).astype(np.uint8))


def load_tiff(path: str) -> Arrays:
    import tifffile

    return {"result": tifffile.imread(path)}


CONTRAST = FileJob(
    number=9,
    make_inputs=make_stack,
    output="contrast.tif",
    load=load_tiff,
    peers={"tifffile and NumPy": Peer(contrast_in_numpy, ("tifffile",))},
)
