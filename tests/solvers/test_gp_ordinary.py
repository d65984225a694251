"""On everyday data, the default is never much worse than a plain GP."""

from itertools import product

import pytest

from benchmarks.ordinary_cases import NOISES, SHAPES, against_plain_gp

# Every shape and every noise in the quick run, and all their pairs in the slow one.
QUICK = set(
    zip(SHAPES, ["even", "Poisson", "rounded", "proportional", "lognormal", "Poisson"], strict=True)
)
CASES = [
    pytest.param(*case, marks=() if case in QUICK else pytest.mark.slow)
    for case in product(SHAPES, NOISES)
]


@pytest.mark.parametrize(("shape", "noise"), CASES)
def test_the_error_is_near_a_plain_gp_s_good_data_is_kept_and_errors_are_found(shape, noise):
    result = against_plain_gp(shape, noise)
    assert not result.has_failed, result
