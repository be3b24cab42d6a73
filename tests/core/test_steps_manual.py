"""The examples of docs/steps.md and docs/accuracy.md, and the table from other libraries."""

import re

import numpy as np
import pytest

import reaxis
from harness import ROOT, run_examples

pytestmark = pytest.mark.conda


@pytest.mark.parametrize("page", ["docs/steps.md", "docs/accuracy.md"])
def test_examples(page, server, tmp_path):
    names = run_examples(page, tmp_path, replace={"localhost:50051": server.address})
    names["client"].close()


def translations():
    section = (ROOT / "docs/steps.md").read_text().split("\n## From NumPy")[1]
    for line in re.findall(r"^\| `.*", section, re.MULTILINE):
        cells = re.split(r"(?<!\\)\|", line)[1:4]
        yield [cell.strip(" `").replace("\\|", "|") for cell in cells]


def test_each_translation_gives_what_the_other_library_gives(server):
    import einops
    import torch

    rng = np.random.default_rng(0)
    shapes = {"x": (2, 4, 6, 8), "y": (2, 4, 6, 8), "a": (5, 7), "b": (9, 7)}
    arrays = {name: rng.normal(0, 4, shape).astype(np.float32) for name, shape in shapes.items()}
    in_numpy = {"np": np, "einops": einops, **arrays}
    in_torch = {"torch": torch, "F": torch.nn.functional}
    in_torch |= {name: torch.from_numpy(array) for name, array in arrays.items()}

    rows = list(translations())
    assert len(rows) >= 30
    with reaxis.Client(server.address) as client:
        for chain, numpy_code, torch_code in rows:
            first = arrays["a" if "@b" in chain else "x"]
            result = client.apply(first, chain, {"y": arrays["y"], "b": arrays["b"]})
            for code, names in ((numpy_code, in_numpy), (torch_code, in_torch)):
                if code:
                    wanted = np.asarray(eval(code, names))
                    np.testing.assert_allclose(
                        result, wanted, rtol=1e-5, atol=1e-4, err_msg=code, strict=True
                    )


def test_the_translations_differ_where_the_page_says(server):
    import torch
    from torch.nn import functional

    page = (ROOT / "docs/steps.md").read_text()
    with reaxis.Client(server.address) as client:
        odd = np.arange(35, dtype=np.float32).reshape(1, 1, 5, 7)
        pool = "reduce(max, 'b c (h 2) (w 2) -> b c h w')"
        with pytest.raises(ValueError, match="multiple of 2"):
            client.apply(odd, pool)
        cut = re.search(r"cut it off first\s+with `(.*?)`", page)[1]
        pooled = functional.max_pool2d(torch.from_numpy(odd), 2)
        np.testing.assert_array_equal(client.apply(odd, f"{cut} | {pool}"), pooled)

        assert "of a zero vector is 0. Here it is NaN" in page
        assert functional.cosine_similarity(torch.zeros(3), torch.zeros(3), 0) == 0
        assert np.isnan(client.apply(np.zeros(3), "compare(cosine_similarity, @self)"))

        assert "Cast to a float8 saturates" in page
        large = np.float32([1e6])
        assert np.isnan(client.apply(large, "cast(float8_e4m3fn) | cast(float32)"))
        assert np.isinf(client.apply(large, "cast(float8_e5m2) | cast(float32)"))
