from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearwood.kernels.budget import plain_budget
from nearwood.table.moments import column_deviations, column_extremes, column_means


def moments(*parts):
    """The same from NumPy as from the kernels."""

    def over_parts(function):
        return [function(np.array(part, float).reshape(-1, 1)) for part in parts]

    found = set()
    for budget in (0, float("inf")):
        with patch.object(plain_budget, "terms", budget):
            extremes = column_extremes(over_parts)
            means = column_means(over_parts, extremes)
            found.add((means.item(), column_deviations(over_parts, extremes, means).item()))
    assert len(found) == 1
    return found.pop()


@given(st.lists(st.floats(-1e300, 1e300) | st.just(float("nan")), min_size=1, max_size=30), st.randoms())
def test_order_and_partitioning_change_no_bit(values, random):
    shuffled, cut = random.sample(values, len(values)), random.randrange(len(values))
    assert moments(values) == moments(shuffled[:cut], [], shuffled[cut:])


@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (1.7e9, 1), (0, 1e-305), (1e200, 1e199)])
def test_moments_are_accurate(offset, spread):
    values = offset + spread * np.random.default_rng(0).normal(size=2000)
    mean = sum(map(Fraction, values)) / 2000
    variance = sum((Fraction(value) - mean) ** 2 for value in values) / 2000 / Fraction(spread) ** 2
    found = moments([*values, np.nan])
    assert found == pytest.approx((float(mean), float(variance) ** 0.5 * spread), rel=1e-13, abs=0)


def test_a_constant_column_and_an_empty_one():
    assert moments([0.1] * 3) == (0.1, 0)
    assert moments([np.nan]) == (0, 0)
