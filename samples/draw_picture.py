"""Draws picture.jpg: hills under a sun, whose ever finer rings show how a resize treats detail."""

from pathlib import Path

import numpy as np
from PIL import Image

y, x = np.mgrid[:540, :960].astype(np.float32)
height = (y / 540)[..., None]
pixels = (1 - height) * [40, 90, 170] + height * [250, 200, 150]

radius = np.hypot(x - 520, y - 220)
rings = (0.5 + 0.5 * np.cos(radius**2 / 160))[radius < 190, None]
pixels[radius < 190] = rings * [255, 235, 130] + (1 - rings) * [190, 60, 20]

for level, period, colour in [(400, 130, [70, 120, 90]), (460, 85, [30, 75, 60])]:
    pixels[y > level + 30 * np.sin(x / period)] = colour

Image.fromarray(pixels.astype(np.uint8)).save(Path(__file__).with_name("picture.jpg"), quality=88)
