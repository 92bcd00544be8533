"""The default trend is a constant unless the curve has a significant period."""

import numpy as np
import pytest
from oracles import simulate_sine

import starbeat as sb

TIME = np.sort(np.random.default_rng(0).uniform(0, 3000, 120))


def simulate_walk(seed):
    return sb.simulate(TIME, "drw", sigma=0.2, tau=300, error=0.02, mean=19, seed=seed, id="walk")


def test_the_default_fit_of_a_random_walk_recovers_tau():
    curves = [simulate_walk(seed) for seed in range(16)]
    tau = [sb.fit(curve, "drw").tau for curve in curves]
    assert tau == [sb.fit(curve, "drw", trend="constant").tau for curve in curves]
    assert np.median(tau) == pytest.approx(300, rel=0.35)
    assert max(tau) < 3000


@pytest.mark.parametrize(("curve", "trend"), [(simulate_walk(0), "constant"), (simulate_sine(), "cubic")])
def test_every_entry_point_uses_the_same_trend(curve, trend):
    expected = sb.fit(curve, "drw", trend=trend)
    (row,) = sb.run(curve, only="models", errors_as_given=True)
    assert (row["trend"], row["drw_lnl"]) == (trend, pytest.approx(expected.lnl))
    assert sb.Likelihood(curve, "drw")(**expected.parameters) == pytest.approx(expected.lnl)
    star = sb.analyse(curve)
    fits = [sb.fit(curve, "qpo", min_period=5), sb.coherence(curve).fit, star.periodic, star.coherence.fit]
    assert {len(fit.trend.coefficients) for fit in fits} == {len(expected.trend.coefficients)}


def test_the_trend_option_overrides_the_default():
    (row,) = sb.run(simulate_walk(0), only="models", trend="cubic", errors_as_given=True)
    expected = sb.fit(simulate_walk(0), "drw", trend="cubic")
    assert (row["trend"], row["drw_lnl"]) == ("cubic", pytest.approx(expected.lnl))
