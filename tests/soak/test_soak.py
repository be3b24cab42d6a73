"""A moment of the soak, which `./dev soak` runs for as long as it is told."""

import pytest


@pytest.mark.conda
@pytest.mark.slow
def test_a_short_soak():
    from soak.run import soak

    outcomes, _ = soak(seconds=2, seed=1, callers=4)
    assert outcomes["transform_stream", "OK"] > 0
