"""Pictures for the tests of images. PNG is made by hand, so that those need no library."""

import io
import struct
import zlib

import numpy as np


def photo(height, width, seed=0, channels=3):
    """Smooth shapes under noise, so that every frequency of a JPEG takes part."""
    random = np.random.default_rng(seed)
    y, x = np.ogrid[:height, :width]
    waves = [np.sin(x / a) * np.cos(y / b) for a, b in random.uniform(1, 20, (channels, 2))]
    pixels = 128 + 90 * np.stack(waves, -1) + random.normal(0, 15, (height, width, channels))
    return pixels.clip(0, 255).astype(np.uint8)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_with(width, height, data, depth=8, colour=0, interlace=0, extra=b""):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace)
    body = chunk(b"IHDR", header) + extra + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + body


def png(pixels, extra=b""):
    height, width, channels = np.atleast_3d(pixels).shape
    rows = pixels.astype(pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    data = zlib.compress(np.pad(rows, [(0, 0), (1, 0)]).tobytes(), 1)
    colour = [0, 4, 2, 6][channels - 1]
    return png_with(width, height, data, 8 * pixels.itemsize, colour, extra=extra)


def jpeg(pixels, mode=None, **options):
    from PIL import Image

    buffer = io.BytesIO()
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(buffer, "JPEG", **options)
    return buffer.getvalue()


def as_pillow_reads(content):
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    return np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)
