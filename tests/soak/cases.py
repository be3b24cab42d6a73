"""Whole calls drawn at random, each with the check of its results."""

import dataclasses
import functools
import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from soak import steps


@dataclasses.dataclass(frozen=True)
class Case:
    inputs: dict  # Arrays, or the bytes of image files. The first has the name "".
    check: Callable  # Takes the results by name.
    chain: str = ""
    pipeline: str = ""

    def __str__(self):
        inputs = {
            name: f"an image of {len(x)} bytes" if isinstance(x, bytes) else f"{x.dtype}{x.shape}"
            for name, x in self.inputs.items()
        }
        return f"{self.pipeline or self.chain!r} on {inputs}"


def assert_results(wanted, results, tolerance=0):
    assert list(results) == list(wanted), list(results)
    for name, array in wanted.items():
        result = results[name]
        assert (result.dtype, result.shape) == (array.dtype, array.shape), name
        if not np.array_equal(result, array):
            assert tolerance, f"{name} differs first at {np.argwhere(result != array)[0]}"
            np.testing.assert_allclose(result, array, tolerance, 1e-30, err_msg=name)


def draw_array(rng):
    """Most are small, some need several messages, and a few are larger than the server's memory."""
    most = rng.choice([3e3, 1e5, 2e6, 1e7], p=[0.5, 0.4, 0.085, 0.015])
    exponents = rng.dirichlet(np.ones(rng.integers(1, 5)))
    shape = [max(1, round(extent)) for extent in (most * rng.uniform(0.1, 1)) ** exponents]
    return rng.integers(0, 256, shape, np.uint8).astype(rng.choice(steps.DTYPES))


def draw_image(rng):
    """A JPEG or PNG file, in grey or in colour."""
    shape = [*rng.integers(1, rng.choice([40, 300, 1500], p=[0.4, 0.5, 0.1]), 2)]
    image = Image.fromarray(rng.integers(0, 256, shape + [3] * rng.integers(2), np.uint8))
    file = io.BytesIO()
    if rng.integers(2):
        image.save(file, "PNG", compress_level=1)
    else:
        # A progressive file is decoded whole, so a small server refuses a large one.
        progressive = max(shape) < 300 and rng.random() < 0.3
        image.save(file, "JPEG", subsampling=int(rng.integers(3)), progressive=progressive)
    return file.getvalue()


def draw_program(rng):
    if rng.random() < 0.25:
        file = draw_image(rng)
        draft, wishes = steps.Draft(rng, {"": file}, steps.decoded(file)), [steps.resize]
    else:
        x = draw_array(rng)
        draft, wishes = steps.Draft(rng, {"": x}, x), []
    wishes += [draft.pick(steps.STEPS) for _ in range(draft.below(6))]
    rng.shuffle(wishes)

    statements, texts, wanted = [], [], {}
    for step in wishes:
        if drawn := step(draft):
            texts.append(drawn[0])
            draft.x = drawn[1]
            if rng.random() < 0.2:
                name = f"value{len(statements)}"
                statements.append(f"{name} = {' | '.join(texts)}")
                texts, wanted[name] = [f"@{name}"], draft.x

    last, tolerance = draft.pick(steps.LAST_STEPS), 0
    if rng.random() < 0.3 and (drawn := last(draft)):
        statements.append(" | ".join([*texts, drawn[0]]))
        wanted, tolerance = drawn[1], 0 if last is steps.topk else 1e-5
    elif statements:
        wanted["last"] = draft.x
        statements += [f"last = {' | '.join(texts)}", ", ".join(f"@{name}" for name in wanted)]
    else:
        statements, wanted = [" | ".join(texts)], {"result": draft.x}
    check = functools.partial(assert_results, wanted, tolerance=tolerance)
    return Case(draft.inputs, check, chain="; ".join(statements))
