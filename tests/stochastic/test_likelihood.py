import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import (
    build_polynomial,
    compute_celerite_lnl,
    compute_dense_lnl,
    simulate_sine,
    simulate_sine_arrays,
)

import starbeat as sb

TOLERANCE = {"abs": 1e-6, "rel": 1e-9}
TRENDS = ["constant", "linear", "quadratic", "cubic", "offsets", "polynomials", "matrix"]
PARAMETERS = {
    "white": ["sigma"],
    "drw": ["sigma", "tau"],
    "qpo": ["sigma", "tau", "period"],
    "periodic": ["sigma", "period"],
    "periodic_drw": ["sigma", "period", "drw_sigma", "drw_tau"],
    "harmonic": ["sigma", "tau", "period"],
}
DECADES = {"sigma": (-4, 0.3), "tau": (-2, 5), "period": (-1.4, 4), "jitter": (-3, -1)}


def draw_random_curve(rng):
    points = rng.integers(30, 90)
    time = rng.uniform(0, 10 ** rng.uniform(1, 3.5), points)
    time[:2], time[3] = time[2], time[4] + 1e-9
    error = rng.uniform(0.01, 0.1, points)
    return sb.LightCurve(time, rng.normal(15, 0.2, points), error, segment=np.arange(points) % 2)


def build_trend_case(curve, name, rng):
    """The options that ask for a trend, and its matrix."""
    member = np.eye(2)[curve.segment]
    if name == "offsets":
        return {"trend": "cubic"}, np.column_stack([member, build_polynomial(curve, 3)[:, 1:]])
    if name == "polynomials":
        return {"segments": name, "trend": "cubic"}, np.column_stack(
            [build_polynomial(curve, 3) * m[:, None] for m in member.T]
        )
    if name == "matrix":
        matrix = np.column_stack([np.ones(curve.n_rows), rng.normal(size=curve.n_rows)])
        return {"trend": matrix}, matrix[curve.row]
    return {"trend": name, "segments": "none"}, build_polynomial(curve, TRENDS.index(name))


@pytest.mark.parametrize(("model", "trend"), list(itertools.product(PARAMETERS, TRENDS)))
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6))
def test_matches_a_dense_solve_and_celerite2(model, trend, seed):
    rng = np.random.default_rng(seed)
    curve = draw_random_curve(rng)
    options, matrix = build_trend_case(curve, trend, rng)
    names = PARAMETERS[model] + ["jitter"] * rng.integers(2)
    p = {name: 10 ** rng.uniform(*DECADES[name.removeprefix("drw_")]) for name in names}
    decay = rng.choice(["shared", "wandering"])
    if model == "harmonic":
        options["harmonics"] = int(rng.integers(1, 8))
        p |= {f"ratio_{k + 1}": rng.uniform(0.01, 2) for k in range(1, options["harmonics"])}
        p["tau"] = rng.choice([p["tau"], np.inf], p=[0.8, 0.2])
    lnl = sb.Likelihood(curve, model, decay=decay, **options)(**p)
    assert lnl == pytest.approx(compute_dense_lnl(curve, model, matrix, decay=decay, **p), **TOLERANCE)
    assert lnl == pytest.approx(compute_celerite_lnl(curve, model, matrix, decay=decay, **p), **TOLERANCE)


def test_exact_at_every_corner_of_the_bounds():
    curve = simulate_sine()
    lnl = sb.Likelihood(curve, "qpo", trend="cubic")
    for sigma, tau, period in itertools.product([1e-4, 10], [0.01, 1e5, np.inf], [0.04, 1e4]):
        p = {"sigma": sigma, "tau": tau, "period": period}
        assert lnl(**p) == pytest.approx(
            compute_dense_lnl(curve, "qpo", build_polynomial(curve, 3), **p), **TOLERANCE
        )


def test_exact_for_a_million_points():
    p = {"sigma": 0.01, "tau": 30, "period": 0.7}
    curve = sb.simulate(np.arange(10**6) / 720, "qpo", error=1e-3, seed=0, **p)
    expected = compute_celerite_lnl(curve, "qpo", build_polynomial(curve, 3), **p)
    assert sb.Likelihood(curve, "qpo", trend="cubic")(**p) == pytest.approx(expected, rel=1e-9)


def test_parameter_sets_broadcast_and_lanes_do_not_mix():
    lnl = sb.Likelihood(simulate_sine(), "qpo", trend="cubic")
    tau, period = np.geomspace(1, 1e4, 7), np.array([0.57, 3.0, 40.0])
    expected = [[lnl(sigma=0.2, tau=t, period=p) for t in tau] for p in period]
    assert (lnl(sigma=0.2, tau=tau, period=period[:, None]) == expected).all()


def test_invalid_parameters_give_minus_infinity():
    lnl = sb.Likelihood(simulate_sine(), "qpo", trend="cubic")
    values = lnl(sigma=[-1, np.nan, 0.1, 0.1, 0.1], tau=[1, 1, -1, 1, 1], period=[1, 1, 1, 0, 1])
    assert np.isneginf(values).tolist() == [True, True, True, True, False]
    with pytest.raises(sb.InputError, match="needs tau"):
        lnl(sigma=1, period=1)


@pytest.mark.parametrize("unit", [1e-15, 1e9])
def test_the_unit_only_shifts_it(unit):
    time, mag, error = simulate_sine_arrays()
    lnl = sb.Likelihood(sb.LightCurve(time, flux=mag * unit, fluxerr=error * unit), "drw", trend="cubic")(
        sigma=0.2 * unit, tau=3
    )
    assert_allclose(
        lnl + 116 * np.log(unit),
        sb.Likelihood(simulate_sine(), "drw", trend="cubic")(sigma=0.2, tau=3),
        atol=1e-8,
    )


def test_errors_are_rescaled_by_gamma_and_epsilon():
    time, mag, error = simulate_sine_arrays()
    rescaled = sb.Likelihood(sb.LightCurve(time, mag, np.hypot(1.2 * error, 0.03)), "drw", trend="cubic")
    lnl = sb.Likelihood(simulate_sine(), "drw", trend="cubic", error_scale=1.2, error_floor=0.03)
    assert lnl(sigma=0.1, tau=2) == pytest.approx(rescaled(sigma=0.1, tau=2), abs=1e-9)
