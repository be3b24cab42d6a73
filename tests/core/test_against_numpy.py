"""Seeded random steps, through the Python client and a real server, against NumPy 2 and einops.

Each step is drawn together with NumPy's answer. Floats are computed in float64 and rounded once,
which is the truth for the narrower ones.
"""

import math
import random
import warnings

import numpy as np
import pytest

pytestmark = pytest.mark.conda

INTEGERS = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
FLOATS = ["float16", "float32", "float64"]
SMALL_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
COMPLEX = ["complex64", "complex128"]


@pytest.fixture(scope="module", autouse=True)
def small_floats():
    import ml_dtypes  # noqa: F401 (gives NumPy the names of the small floats)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


class Draw(random.Random):
    def shape(self, least_rank=0):
        extents = [1, 2, 2, 3, 4, 6, 17]
        return tuple(self.choice(extents) for _ in range(self.randint(least_rank, 4)))

    def bits(self, shape, dtype):
        if dtype == np.bool_ or dtype == "bool":
            return self.values(shape, dtype)
        data = self.randbytes(math.prod(shape) * np.dtype(dtype).itemsize)
        return np.frombuffer(data, dtype).reshape(shape)

    def values(self, shape, dtype):
        """With ties and zeros, and in floats now and then a NaN or an infinity."""
        rng = np.random.default_rng(self.getrandbits(32))
        if dtype in INTEGERS:
            return rng.integers(0, 2 if dtype == "bool" else 9, shape).astype(dtype)
        x = np.asarray(rng.normal(0, 2, shape).round(self.choice([0, 9])))
        if self.random() < 0.3:
            x[rng.random(shape) < 0.05] = self.choice([np.nan, np.inf, -np.inf])
        return x.astype(dtype)

    def axes(self, rank, count=None):
        chosen = self.sample(range(rank), self.randint(0, rank) if count is None else count)
        return tuple(axis - self.choice([0, rank]) for axis in chosen)

    def index(self, extent):
        if extent > 0 and self.random() < 0.15:
            return self.randrange(-extent, extent)
        bounds = (self.choice([None, None, self.randint(-extent - 2, extent + 2)]) for _ in "ab")
        return slice(*bounds, self.choice([None, 1, -1, 2, -3]))

    def pattern(self, x, keep=lambda names: names):
        """The two sides of a pattern that splits some axes and regroups all, and its sizes."""
        left, names, sizes = [], [], {}
        for axis, extent in enumerate(x.shape):
            parts = [f"a{axis}"]
            if extent > 0 and self.random() < 0.4:
                parts.append(f"b{axis}")
                sizes[self.choice(parts)] = self.choice([d for d in (1, 2, 3) if extent % d == 0])
            left.append(f"({' '.join(parts)})")
            names += parts
        names = keep(names)
        self.shuffle(names)
        groups = "".join(name + self.choice([" ", ") ("]) for name in names)
        return f"{' '.join(left)} -> ({groups})", sizes


def keywords(sizes):
    return "".join(f", {name}={size}" for name, size in sizes.items())


def draw_layout_step(draw, x, inputs):
    """A step's text and its result. Adds what the step reads to `inputs`."""
    import einops

    def other(shape):
        name = f"t{len(inputs)}"
        inputs[name] = draw.bits(shape, x.dtype)
        return name, inputs[name]

    kinds = ["permute", "moveaxis", "reshape", "slice", "stack", "rearrange", "repeat"]
    kind = draw.choice(kinds + (["swapaxes", "concat", "put"] if x.size > 0 and x.ndim else []))
    axis = draw.randrange(-x.ndim, x.ndim) if x.ndim else 0
    if kind == "permute":
        axes = draw.axes(x.ndim, x.ndim)
        return f"permute({axes})", x.transpose(axes)
    if kind == "swapaxes":
        return f"swapaxes({axis}, 0)", x.swapaxes(axis, 0)
    if kind == "moveaxis":
        source = draw.axes(x.ndim)
        destination = draw.axes(x.ndim, len(source))
        return f"moveaxis({source}, {destination})", np.moveaxis(x, source, destination)
    if kind == "reshape":
        shape = draw.sample([-1, draw.choice([d for d in (1, 2, 3, 4) if x.size % d == 0])], 2)
        return f"reshape({shape})", x.reshape(shape)
    if kind == "slice":
        items = [draw.index(extent) for extent in x.shape[draw.randint(0, x.ndim) :]]
        items.insert(draw.randint(0, len(items)), None)
        words = (f"{i.start}:{i.stop}:{i.step}" if type(i) is slice else str(i) for i in items)
        return f"slice(..., {', '.join(words)})", x[..., *items]
    if kind in ("stack", "concat"):
        name, y = other(x.shape)
        join = np.stack if kind == "stack" else np.concatenate
        return f"{kind}(@{name}, @self, axis={axis})", join([x, y, x], axis)
    if kind == "put":
        index, result = draw.randrange(x.shape[axis]), x.copy()
        name, y = other(x.take(0, axis).shape)
        np.moveaxis(result, axis, 0)[index, ...] = y
        return f"put(@{name}, index={index}, axis={axis})", result
    pattern, sizes = draw.pattern(x, lambda names: names + ["2"] * (kind == "repeat"))
    return f"{kind}('{pattern}'{keywords(sizes)})", getattr(einops, kind)(x, pattern, **sizes)


def test_layout_chains_keep_every_bit(client):
    for seed in range(400):
        draw = Draw(seed)
        x = wanted = draw.bits(
            draw.shape(), draw.choice(INTEGERS + FLOATS + SMALL_FLOATS + COMPLEX)
        )
        steps, inputs = [], {}
        for _ in range(draw.randint(1, 4)):
            text, wanted = draw_layout_step(draw, wanted, inputs)
            steps.append(text)
        chain = " | ".join(steps)
        result = client.apply(x, chain, inputs)
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape), (chain, x.shape)
        assert result.tobytes() == wanted.tobytes(), (chain, x.shape)


def check(client, chain, x, exact, **inputs):
    """The result must be `exact`, rounded to x's dtype where both are floats."""
    exact = np.asarray(exact)
    result = client.apply(x, chain, inputs)
    account = f"{chain} on {x.dtype} {x.shape}"
    if exact.dtype != np.float64:
        np.testing.assert_array_equal(result, exact, account, strict=True)
        return
    dtype = np.float64 if x.dtype.name in INTEGERS else x.dtype
    assert (result.dtype, result.shape) == (dtype, exact.shape), account
    # NumPy's own float64 answer may be this far off, which can tip the rounding.
    slack = np.where(np.isfinite(exact), 1e-12 * (1 + abs(exact)), 0)
    lowest, highest = (np.asarray(exact + s).astype(dtype).astype(float) for s in (-slack, slack))
    got = result.astype(float)
    right = (lowest <= got) & (got <= highest) | np.isnan(got) & np.isnan(lowest + highest)
    assert right.all(), f"{account}: {got[~right]} instead of {exact[~right]}"


def widened(x):
    return x if x.dtype.name in INTEGERS else x.astype(np.float64)


def flat_arg(function):
    def over(x, axis, keepdims):
        folded = sorted(a % x.ndim for a in axis)
        kept = [a for a in range(x.ndim) if a not in folded]
        rows = x.transpose(kept + folded).reshape(*(x.shape[a] for a in kept), -1)
        return np.expand_dims(function(rows, -1), folded if keepdims else ())

    return over


def on_floats(function):
    return lambda x, **options: function(x.astype(np.float64), **options)


REDUCTIONS = {
    **{op: getattr(np, op) for op in ("sum", "mean", "min", "max", "var", "std", "any", "all")},
    "prod": np.prod,
    "count_nonzero": lambda x, **options: np.sum(x != 0, **options),
    "argmin": flat_arg(np.argmin),
    "argmax": flat_arg(np.argmax),
    "l1": on_floats(lambda x, **options: np.sum(abs(x), **options)),
    "l2": on_floats(lambda x, **options: np.sqrt(np.sum(x * x, **options))),
    "linf": on_floats(lambda x, **options: np.max(abs(x), **options)),
    "logsumexp": on_floats(lambda x, **options: np.log(np.sum(np.exp(x), **options))),
}


def draw_real(draw, least_rank=0):
    # ml_dtypes rounds a float64 by way of float32, so it is no judge of its own dtypes here.
    return draw.values(draw.shape(least_rank), draw.choice(INTEGERS + 3 * FLOATS))


@pytest.mark.parametrize("op", REDUCTIONS)
def test_reductions(client, op):
    for seed in range(40):
        draw = Draw(f"{op}{seed}")
        x = draw_real(draw)
        if op == "prod" and x.size > 200:
            continue  # NumPy's running product would overflow or vanish on the way.
        axes, keepdims = draw.axes(x.ndim), draw.random() < 0.3
        exact = REDUCTIONS[op](widened(x), axis=axes, keepdims=keepdims)
        check(client, f"reduce({op}, axes={axes}, keepdims={keepdims})", x, exact)


def test_options_of_reductions(client):
    import einops

    for seed in range(100):
        draw = Draw(seed)
        x = draw.values(draw.shape(1), draw.choice(FLOATS))
        wide, axes = widened(x), draw.axes(x.ndim)
        op = draw.choice(["sum", "mean", "max", "min"])
        exact = getattr(np, f"nan{op}")(wide, axes)
        check(client, f"reduce({op}, {axes}, skip_nan=true)", x, exact)

        m = draw.values(x.shape[: draw.randint(0, x.ndim)], "bool")
        where = m.reshape(m.shape + (1,) * (x.ndim - m.ndim))
        op = draw.choice(["sum", "mean", "std"])
        exact = getattr(np, op)(wide, axes, where=where)
        check(client, f"reduce({op}, {axes}, mask=@m)", x, exact, m=m)

        check(client, f"reduce(var, {axes}, ddof=1)", x, wide.var(axes, ddof=1))

        pattern, sizes = draw.pattern(x, lambda names: names[::2])
        op = draw.choice(["sum", "mean", "max"])
        exact = einops.reduce(wide, pattern, op, **sizes)
        check(client, f"reduce({op}, '{pattern}'{keywords(sizes)})", x, exact)


def cosine(x, y, axes):
    return (x * y).sum(axes) / np.sqrt((x * x).sum(axes) * (y * y).sum(axes))


COMPARISONS = {
    "cosine_similarity": cosine,
    "cosine_distance": lambda x, y, axes: 1 - cosine(x, y, axes),
    "euclidean": lambda x, y, axes: np.sqrt(((x - y) ** 2).sum(axes)),
    "manhattan": lambda x, y, axes: abs(x - y).sum(axes),
    "hamming": lambda x, y, axes: (x != y).mean(axes),
    "jaccard": lambda x, y, axes: 1 - np.minimum(x, y).sum(axes) / np.maximum(x, y).sum(axes),
}


@pytest.mark.parametrize("op", COMPARISONS)
def test_comparisons(client, op):
    for seed in range(30):
        draw = Draw(f"{op}{seed}")
        x = draw_real(draw, least_rank=1)
        y = draw.values(x.shape[draw.randint(0, x.ndim) :], x.dtype.name)
        if op == "jaccard":
            x, y = abs(x), abs(y)
        axes = draw.axes(x.ndim)
        exact = COMPARISONS[op](*np.broadcast_arrays(x.astype(float), y.astype(float)), axes)
        check(client, f"compare({op}, @y, {axes})", x, exact, y=y)

        y = abs(draw.values((11, x.shape[-1]), x.dtype.name))
        pairs = np.broadcast_arrays(x.astype(float)[..., None, :], y.astype(float))
        exact = COMPARISONS[op](*pairs, -1)
        check(client, f"compare({op}, @y, -1, all_pairs=true)", x, exact, y=y)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64"])
def test_bit_hamming(client, dtype):
    rng = np.random.default_rng(0)
    x, y = (rng.integers(0, 256, (rows, 24), np.uint8) for rows in (5, 300))
    counts = np.unpackbits(x[:, None] ^ y, axis=-1).sum(-1, dtype=np.int64)
    x, y = x.view(dtype), y.view(dtype)
    check(client, "compare(bit_hamming, @y, [1])", x, counts.diagonal(), y=y[:5])
    check(client, "compare(bit_hamming, @y, [1], all_pairs=true)", x, counts, y=y)


def test_tensordot(client):
    for seed in range(60):
        draw = Draw(seed)
        x = draw.values(draw.shape(1), draw.choice(["int64", "uint64", *FLOATS]))
        axes = draw.axes(x.ndim)
        y = draw.values((*(x.shape[a] for a in axes), draw.choice([1, 3, 20])), x.dtype.name)
        order = draw.sample(range(y.ndim), y.ndim)
        y, others = y.transpose(order), [order.index(i) for i in range(len(axes))]
        exact = np.tensordot(widened(x), widened(y), (axes, others))
        check(client, f"compare(dot, @y, {axes}, other_axes={others}, all_pairs=1)", x, exact, y=y)


def test_affine_and_normalize(client):
    for seed in range(60):
        draw = Draw(seed)
        x = draw.values(draw.shape(1), draw.choice(FLOATS))
        wide, axes = widened(x), draw.axes(x.ndim)
        a, b = [draw.uniform(1, 3) for _ in range(x.shape[-1])], draw.uniform(-9, 9)
        for chain, exact in (
            (f"affine(scale={a}, offset={b})", wide * a + b),
            (f"affine(mean={b}, std={a})", (wide - b) / a),
        ):
            np.testing.assert_array_equal(client.apply(x, chain), exact.astype(x.dtype), chain)
        norm = np.sqrt((wide * wide).sum(axes, keepdims=True))
        check(client, f"normalize({axes})", x, wide / np.where(norm == 0, 1, norm))


@pytest.mark.parametrize("source", FLOATS + SMALL_FLOATS)
def test_casts_between_floats(client, source):
    x = Draw(source).bits((100_000,), source)
    if source in ("float32", "float64"):
        # Into the range of the narrow floats, with few enough digits to give ties.
        digits = np.random.default_rng(0).integers(-4096, 4096, x.shape)
        x = np.concatenate([x, np.ldexp(digits, np.arange(x.size) % 48 - 36).astype(source)])
    for target in FLOATS + ([] if source == "float64" else SMALL_FLOATS):
        result, wanted = client.apply(x, f"cast({target})"), x.astype(np.float64).astype(target)
        assert result.dtype == wanted.dtype
        is_nan = np.isnan(wanted)
        assert np.array_equal(np.isnan(result), is_nan), target
        assert result[~is_nan].tobytes() == wanted[~is_nan].tobytes(), target
