"""Draws photo.jpg, a sunset behind hills, with NumPy and Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 480, 640


def main() -> None:
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:HEIGHT, :WIDTH][..., None] / HEIGHT
    pixels = np.array([40, 70, 150]) + np.minimum(y / 0.6, 1) * np.array([215, 100, -60])
    from_sun = np.hypot(x - 0.85, y - 0.42)
    pixels += np.minimum(1, np.exp((0.06 - from_sun) * 14)) * (np.array([255, 245, 200]) - pixels)
    # Ever finer rings around the sun show how a resize treats detail.
    pixels += 45 * np.cos(1500 * from_sun**2) * np.clip(4 - 12 * from_sun, 0, 1)
    for level, colour in [(0.55, [150, 95, 110]), (0.68, [85, 65, 100]), (0.82, [30, 40, 60])]:
        ridge = level + sum(0.1 / k * np.sin(k * x + rng.uniform(0, 7)) for k in (3, 7, 17, 41, 97))
        pixels += np.clip((y - ridge) * HEIGHT, 0, 1) * (np.array(colour) - pixels)
    image = Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))
    image.save(Path(__file__).with_name("photo.jpg"), quality=90)


if __name__ == "__main__":
    main()
