"""Expressions against NumPy 2 itself, which reads the same text: dtypes and bits must agree."""

import itertools
import random
import re

import numpy as np
import pytest

pytestmark = pytest.mark.conda

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES = ["bool", *INTEGERS, "float32", "float64"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "&", "|", "^"]
EXACT = {"abs": 1, "sign": 1, "sqrt": 1, "floor": 1, "ceil": 1, "round": 1, "isnan": 1}
EXACT |= {"isfinite": 1, "add": 2, "subtract": 2, "multiply": 2, "divide": 2, "where": 3}
APPROXIMATE = ["exp", "log", "log1p", "log2", "log10", "sin", "cos", "tanh"]
NUMBERS = ["0", "1", "2", "7", "-3", "200", "70000", "2**63", "0.1", "-2.5", "1e30", "True"]


def values(rng, dtype, shape):
    """Small values, so that there are ties and zeros, and the extremes of the dtype."""
    if dtype == "bool":
        return rng.integers(0, 2, shape).astype(bool)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        special = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max], dtype)
        plain = rng.integers(max(limits.min, -9), 10, shape).astype(dtype)
    else:
        limits = np.finfo(dtype)
        special = np.array([0, -0.0, 0.5, 2.5, np.inf, -np.inf, np.nan, limits.max, limits.tiny])
        plain = rng.normal(0, 4, shape)
    return np.where(rng.random(shape) < 0.3, rng.choice(special, shape), plain).astype(dtype)


def in_numpy(text, tensors):
    with np.errstate(all="ignore"):
        return np.asarray(eval(text.replace("@", ""), vars(np) | tensors))


def in_reaxis(client, text, tensors):
    others = {name: tensor for name, tensor in tensors.items() if name != "x"}
    return client.apply(tensors["x"], f"map({text})", others)


def assert_same_bits(result, wanted, text):
    np.testing.assert_array_equal(result, wanted, err_msg=text, strict=True)
    if wanted.dtype.kind == "f":
        numbers = ~np.isnan(wanted)
        assert (np.signbit(result) == np.signbit(wanted))[numbers].all(), text


def check(client, text, tensors):
    """Returns whether NumPy takes the expression. If it does not, neither may we."""
    where = f"{text} on { ({name: str(each.dtype) for name, each in tensors.items()}) }"
    try:
        wanted = in_numpy(text, tensors)
    except (TypeError, OverflowError, ValueError):
        with pytest.raises(ValueError, match=r"step 1 \(map\): .* \(column \d+\)"):
            in_reaxis(client, text, tensors)
            pytest.fail(f"NumPy refuses {where}")
        return False
    assert_same_bits(in_reaxis(client, text, tensors), wanted, where)
    return True


@pytest.mark.parametrize("operator", OPERATORS)
def test_each_operator_on_each_pair_of_dtypes_and_on_numbers(client, operator):
    rng = np.random.default_rng(1)
    for first, second in itertools.product([*DTYPES, "float16"], DTYPES):
        tensors = {"x": values(rng, first, (19, 1)), "y": values(rng, second, 23)}
        check(client, f"x {operator} @y", tensors)
    for dtype, number in itertools.product(DTYPES, NUMBERS):
        if (dtype, number) == ("bool", "2**63"):
            continue  # NumPy has no rule for an integer beyond int64 that meets no other.
        tensors = {"x": values(rng, dtype, 40)}
        check(client, f"x {operator} {number}", tensors)
        check(client, f"{number} {operator} x", tensors)


def draw_expression(choose, depth):
    """Parentheses are left out at random, so that precedence is tried too."""
    if depth == 0:
        return choose.choice(["x", "x", "@a", "@b", "@c", "x[::-1]", "@a[..., :1]", "@b[None, 0]"])
    operand = draw_expression(choose, choose.randrange(depth))
    kind = choose.random()
    if kind < 0.1:
        return f"{choose.choice('-+~')}{operand}"
    if kind < 0.15:
        return f"(({operand}) * 1) ** 2"
    others = [
        choose.choice(NUMBERS[:4] + NUMBERS[8:11])
        if choose.random() < 0.3
        else draw_expression(choose, depth - 1)
        for _ in range(2)
    ]
    if kind < 0.4:
        name, arity = choose.choice(list(EXACT.items()))
        # Narrow integers would give float16, which NumPy rounds after each operation.
        operand = f"({operand}) * @wide" if name in ("sqrt", "round") else operand
        return f"{name}({', '.join([operand, *others][:arity])})"
    operator = choose.choice(OPERATORS[:6] * 2 + OPERATORS)
    left, right = choose.sample([operand, others[0]], 2)
    bare = operator in OPERATORS[:6] and choose.random() < 0.5
    return f"{left} {operator} {right}" if bare else f"({left} {operator} {right})"


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions(client, seed):
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    taken = 0
    for _ in range(300):
        shapes = {"x": (3, 5, 17), "a": (5, 17), "b": (3, 1, 17), "c": ()}
        kinds = choose.choices(DTYPES + ["float32"] * 5, k=2)
        tensors = {name: values(rng, choose.choice(kinds), shape) for name, shape in shapes.items()}
        taken += check(client, draw_expression(choose, 3), tensors | {"wide": np.ones(1, "int16")})
    assert taken > 150


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_with_exact_results(client, dtype):
    rng = np.random.default_rng(2)
    tensors = {"x": values(rng, dtype, 200), "y": values(rng, "int8", 200)}
    texts = [f"{name}(x)" for name, arity in EXACT.items() if arity == 1]
    texts += ["minimum(x, 3)", "maximum(x, 0.5)", "clip(x, 1, 5)", "clip(x, -0.5, None)"]
    texts += ["clip(x, max=True)", "clip(x, -1000, 1000)", "where(@y, x, 1)", "where(x, 1, 0.5)"]
    texts += ["-x", "+x", "~x", "x ** 1", "x / sqrt(2)", "x * 2 ** -0.5", "x + x.shape[0] // 2"]
    if dtype != "bool":
        texts += ["x ** 2", "x ** -1", "pow(x, 0)", "abs(x) ** 0.5", "round(@y * 3.17, 1)"]
    if dtype in INTEGERS:
        texts += ["x ** 5", "x ** (x % 7)", "round(x % 100, -1)", "round(x, decimals=2)"]
    for text in texts:
        check(client, text, tensors)


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32", "float64"])
def test_other_functions_are_within_four_ulp(client, dtype):
    rng = np.random.default_rng(3)
    x = np.concatenate([values(rng, dtype, 5000), (rng.normal(0, 30, 5000)).astype(dtype)])
    texts = {f"{name}(x)": f"{name}(x)" for name in APPROXIMATE}
    texts |= {"sigmoid(x)": "1 / (1 + exp(-x))", "abs(x * 1.0) ** 1.25": "abs(x) ** 1.25"}
    for text, exact_text in texts.items():
        result = in_reaxis(client, text, {"x": x})
        assert result.dtype == in_numpy(text.replace("sigmoid", "exp"), {"x": x}).dtype, text
        with np.errstate(all="ignore"):
            wanted = in_numpy(exact_text, {"x": x.astype(np.longdouble)}).astype(result.dtype)
            close = abs(result - wanted) <= 4 * np.spacing(abs(wanted))
        right = close | (result == wanted) | (np.isnan(result) & np.isnan(wanted))
        assert right.all(), (text, x[~right][:5], result[~right][:5], wanted[~right][:5])


def test_a_list_promotes_like_a_number(client):
    x = np.arange(6).reshape(2, 3)
    for dtype, text, wanted in [
        ("float32", "x * [0.1, 2, 3]", np.float32(x) * np.float32([0.1, 2, 3])),
        ("float32", "x * (1 / [3, 7])[:, None]", np.float32(x) * np.float32([[1 / 3], [1 / 7]])),
        ("uint8", "x * [0.1, 2, 3]", x * np.float64([0.1, 2, 3])),
        ("uint8", "x - [[1], [200]]", np.uint8(x) - np.uint8([[1], [200]])),
        ("uint8", "x < [-1, 2, 300]", x < [-1, 2, 300]),
        ("bool", "x & [True, False, True]", (x != 0) & [True, False, True]),
        ("int8", "[[1], [2]] * [1.5, 2]", np.float64([[1.5, 2], [3, 4]])),
    ]:
        assert_same_bits(in_reaxis(client, text, {"x": x.astype(dtype)}), wanted, text)


def test_narrow_floats_are_rounded_once_at_the_end_of_the_step(client):
    x = np.random.default_rng(4).normal(0, 300, (40, 50)).astype(np.float16)
    for text in [
        "x * x / 1000 + 0.1",
        "where(x > 0.3, x * 0.7, -x)[::2] * 3",
        "max(x * x, 1) / 99",
    ]:
        wanted = in_numpy(text, {"x": x.astype(np.float32)}).astype(np.float16)
        assert_same_bits(in_reaxis(client, text, {"x": x}), wanted, text)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "float64"])
def test_reductions_are_functions_and_steps(client, dtype):
    x = np.random.default_rng(5).uniform(1, 9, (4, 5, 6)).astype(dtype)
    texts = [
        "x - mean(x)",
        "x / sum(x, axis=1, keepdims=True)",
        "(x - mean(x, -1, keepdims=True)) / sqrt(var(x, -1, keepdims=True) + 1e-5)",
        "std(x, axis=(0, 2), ddof=1)[:, None] + max(x, 0) - min(x)",
        "argmax(x * 2, axis=2) + count_nonzero(x > 5, axis=2) + any(x > 8, 2) + all(x, axis=2)",
        "prod(x[:2], 0) + sum(x, 0, dtype=float64)",
    ]
    for text in texts:
        result, wanted = in_reaxis(client, text, {"x": x}), in_numpy(text, {"x": x})
        np.testing.assert_allclose(result, wanted, rtol=1e-5, atol=1e-5, err_msg=text, strict=True)
    assert_same_bits(client.apply(x, "max(axis=1)"), x.max(1), "a step")
    masked = client.apply(x, "map(max(x, axis=1, mask=x < 5) * 0 + sum(x * 0 + 1, 1, mask=x < 5))")
    np.testing.assert_array_equal(np.nan_to_num(masked), (x < 5).sum(1))


def test_each_function_is_a_step(client):
    x = np.linspace(0.5, 3, 6, dtype=np.float32)
    steps = [f"{name}()" for name in [*APPROXIMATE, "sigmoid", "absolute"]]
    steps += [f"{name}({', '.join(['2'] * (arity - 1))})" for name, arity in EXACT.items()]
    steps += [f"{name}(1.5)" for name in ["sub", "mul", "div", "pow", "power", "true_divide"]]
    for step in [*steps, "minimum(1)", "maximum(x[::-1])", "clip(1, 2)", "clip(max=1)"]:
        text = re.sub(r"\(", "(x, ", step, count=1)
        assert_same_bits(client.apply(x, step), in_reaxis(client, text, {"x": x}), step)
