from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import simulate_sine
from scipy import stats

import starbeat as sb


def obvious(curve):
    n, value = len(curve), curve.value
    pulls = (value - np.average(value, weights=curve.error**-2)) / curve.error
    delta = pulls * np.sqrt(n / (n - 1))
    products = delta[1:] * delta[:-1]
    return (
        (pulls**2).sum() / (n - 1),
        stats.iqr(value),
        np.mean(np.diff(value) ** 2) / value.var(ddof=1),
        np.mean(np.sign(products) * np.sqrt(np.abs(products))),
        np.abs(delta).mean() / np.sqrt(np.mean(delta**2)),
    )


def test_single_curves_and_batches_match_the_definitions():
    curves = [
        simulate_sine(1, 30),
        sb.LightCurve([], [], []),
        simulate_sine(2, 9),
        sb.LightCurve([1], [2], [3]),
    ]
    curves[0] = curves[0].with_values(error=np.linspace(0.01, 0.1, 30))
    batch = np.array(astuple(sb.variability_indices(sb.LightCurves.from_curves(curves)))).T
    for index in (0, 2):
        assert_allclose(batch[index], obvious(curves[index]))
        assert astuple(sb.variability_indices(curves[index])) == tuple(batch[index])
    assert np.isnan(batch[[1, 3]]).all()


def test_noise_with_a_jump_between_segments():
    rng, segment = np.random.default_rng(0), np.arange(20_000) // 10_000
    curve = sb.LightCurve(np.arange(20_000), rng.normal(segment, 0.1), np.full(20_000, 0.1), segment=segment)
    assert astuple(sb.variability_indices(curve)) == pytest.approx((1, 0.135, 2, 0, 0.798), abs=0.03)
