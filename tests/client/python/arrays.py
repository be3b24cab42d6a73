"""Arrays for the tests of the Python client."""

import numpy as np

# Of float32, past the size that travels inline and past one message.
LARGE = (1100, 1001)


def numbers(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)


class Sliced:
    """Has only a shape, a dtype and slicing. It notes each slice, and first calls `on_slice`."""

    def __init__(self, array, chunks=None, on_slice=lambda count: None):
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, chunks
        self.array, self.on_slice, self.slices = array, on_slice, []

    def __getitem__(self, index):
        self._note(index)
        return self.array[index].copy()

    def __setitem__(self, index, values):
        self._note(index)
        self.array[index] = values

    def _note(self, index):
        self.slices.append(index)
        self.on_slice(len(self.slices))
