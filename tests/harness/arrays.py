"""Compares arrays exactly."""

from typing import Any


def assert_same(actual: Any, expected: Any) -> None:
    """Equal in dtype, shape and bits."""
    kinds = [(array.dtype, array.shape) for array in (actual, expected)]
    assert kinds[0] == kinds[1], f"{kinds[0]} is not {kinds[1]}"
    assert actual.tobytes() == expected.tobytes(), f"{actual}\nis not\n{expected}"
