"""The inputs of the stored chains, as bits that depend on no library's random numbers."""

import hashlib
import math
from typing import NamedTuple

import numpy as np


class Float(NamedTuple):
    width: int
    fraction_bits: int
    has_infinity: bool = True

    @property
    def sign(self):
        return 1 << 8 * self.width - 1

    @property
    def one(self):
        return (self.sign >> 1) - (1 << self.fraction_bits)

    @property
    def highest(self):
        """The greatest magnitude that is not a NaN."""
        return self.sign - (1 << self.fraction_bits if self.has_infinity else 2)


FLOATS = {
    "float8_e4m3fn": Float(1, 3, has_infinity=False),
    "float8_e5m2": Float(1, 2),
    "float16": Float(2, 10),
    "bfloat16": Float(2, 7),
    "float32": Float(4, 23),
    "float64": Float(8, 52),
}
PARTS = {"complex64": "float32", "complex128": "float64"}
INTEGERS = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
REALS = [*INTEGERS, *FLOATS]
ALL = [*REALS, *PARTS]


def width(dtype):
    return FLOATS[dtype].width if dtype in FLOATS else np.dtype(dtype).itemsize


def hard(dtype, draw, count):
    """Every value of a narrow dtype. Of a wide one, any bits, and ties with their neighbours."""
    if width(dtype) <= 2:
        return np.arange(count, dtype=np.uint64) * 40503
    bits = draw("bits")
    if form := FLOATS.get(dtype):
        exponents = draw("exponents") % 100 << form.fraction_bits
        moderate = bits & form.sign + (1 << form.fraction_bits) - 1
        moderate += exponents + (form.one - (30 << form.fraction_bits))
        cut = draw("cut") % (form.fraction_bits + 1)
    else:
        moderate, cut = bits >> draw("exponents") % 64, draw("cut") % (8 * width(dtype))
    near_ties = (moderate >> cut << cut) + draw("nudge") % 3 - 1
    values = np.where(draw("which") % 4 == 0, bits, near_ties)
    if form:
        edges = [0, 1, form.one, form.highest - 1, form.highest, form.highest + 1]
        edges += [edge + form.sign for edge in edges]
        values[: len(edges)] = np.array(edges[:count], np.uint64)
    return values


def positive(dtype, draw, count):
    """Terms of one sign, for which the error bounds are stated: floats in [1,4), and 0 to 9."""
    if form := FLOATS.get(dtype):
        return draw("bits") % (2 << form.fraction_bits) + form.one
    return draw("bits") % 10


def signed(dtype, draw, count):
    """Both signs, zeros and ties, in so few digits that sums are exact."""
    if form := FLOATS.get(dtype):
        values = (draw("bits") % 8 << form.fraction_bits - 2) + form.one
        return np.where(draw("zero") % 5 == 0, 0, values) + draw("sign") % 2 * form.sign
    return draw("bits") % 10 - (0 if dtype.startswith("u") else 4)


def special(dtype, draw, count):
    """Positive values, with now and then a NaN or an infinity."""
    values = positive(dtype, draw, count)
    if form := FLOATS.get(dtype):
        values[1::7] = form.sign - 1
        values[4::11] = form.highest if form.has_infinity else 0
    return values


def elements(kind, dtype, count, seed):
    """The little-endian bytes of `count` elements, of one of the four kinds above."""
    if dtype in PARTS:
        return elements(kind, PARTS[dtype], 2 * count, seed)

    def draw(purpose):
        return np.frombuffer(
            hashlib.shake_128(f"{seed} {purpose}".encode()).digest(8 * count), "<u8"
        )

    values = draw("bits") % 2 if dtype == "bool" else kind(dtype, draw, count)
    return values.astype(f"<u{width(dtype)}").tobytes()


def named_tensors(kind, dtype, shape):
    """The dtype, shape and bytes of the first input, and of those that a chain may name."""

    def tensor(seed, extents, of=dtype):
        return of, extents, elements(kind, of, math.prod(extents), seed)

    return {
        "": tensor("x", shape),
        "y": tensor("y", shape),
        "odd name": tensor("odd", shape),
        "first": tensor("first", shape[1:]),
        "last": tensor("last", shape[:-1]),
        "row": tensor("row", shape[-1:]),
        "rows": tensor("rows", (2, shape[-1])),
        "halves": tensor("halves", shape, "float16"),
        "shorts": tensor("shorts", shape, "int16"),
        "mask": tensor("mask", shape, "bool"),
        "lead": ("uint8", shape[:1], bytes(i % 2 * 7 for i in range(shape[0]))),
        "order": ("int32", (3,), np.array([2, 0, -2], "<i4").tobytes()),
    }
