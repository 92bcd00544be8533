import numpy as np
import pandas as pd
import pytest
from oracles import build_polynomial, compute_dense_lnl, simulate_sine, simulate_sine_arrays

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times

TIMES = draw_seasonal_times(np.random.default_rng(0), 300)
TRUTHS = [
    ("white", {"sigma": 0.1}),
    ("drw", {"sigma": 0.2, "tau": 40}),
    ("qpo", {"sigma": 0.2, "tau": 60, "period": 0.61}),
    ("qpo", {"sigma": 0.2, "tau": 300, "period": 210}),
    ("periodic", {"sigma": 0.2, "period": 0.0713}),
    ("periodic_drw", {"sigma": 0.1, "period": 31.7, "drw_sigma": 0.1, "drw_tau": 100}),
    ("harmonic", {"sigma": 0.2, "tau": 900, "period": 4.1, "ratio_2": 1.5}),
]


@pytest.mark.parametrize("jitter", [False, True])
@pytest.mark.parametrize(("model", "truth"), TRUTHS)
def test_the_fit_is_at_least_as_likely_as_the_truth(model, truth, jitter):
    truth = truth | ({"jitter": 0.05} if jitter and model != "white" else {})
    for seed in range(4):
        curve = sb.simulate(TIMES, model, error=0.02, seed=seed, **truth)
        fit = sb.fit(curve, model, jitter=jitter, trend="cubic")
        assert fit.lnl >= sb.Likelihood(curve, model, trend="cubic")(**truth)
        assert fit.lnl == pytest.approx(
            compute_dense_lnl(curve, model, build_polynomial(curve, 3), **fit.parameters), abs=1e-5
        )
        assert set(fit.free) == set(truth)


def test_reaches_the_exhaustive_maximum_on_real_stars(shared):
    reference = pd.read_csv(shared / "data/max_likelihood.csv").iloc[::5]
    misses = 0
    for dataset, rows in reference.groupby("dataset"):
        table = pd.read_parquet(
            shared / "data" / dataset / "photometry.parquet", filters=[("id", "in", list(rows.id))]
        )
        for row in rows.itertuples():
            points = table[(table.id == row.id) & (table.band == row.band)]
            curve = sb.LightCurve(points.time, points.mag, points.magerr)
            for model in ("drw", "qpo", "periodic"):
                misses += (
                    sb.fit(curve, model, trend="cubic", min_period=0.1, max_period=1e4).lnl
                    < getattr(row, f"{model}_lnl") - 0.5
                )
    assert misses <= 1


@pytest.mark.parametrize(("star", "published"), [("RRLYR-00001", 38.62), ("LPV-00082", 5.18)])
def test_coherence_ratios_of_the_paper(shared, star, published):
    filters = [("id", "==", f"OGLE-LMC-{star}"), ("band", "==", "I")]
    points = pd.read_parquet(shared / "data/ogle3_lmc/photometry.parquet", filters=filters)
    fit = sb.fit(sb.LightCurve(points.time, points.mag, points.magerr), "qpo")
    assert fit.tau / fit.period == pytest.approx(published, rel=0.15)


@pytest.mark.parametrize(("shift", "unit"), [(2_458_000, 1), (0, 1e-15), (0, 1e9)])
def test_order_origin_and_unit_do_not_matter(shift, unit):
    curve = sb.simulate(
        simulate_sine_arrays()[0], "qpo", sigma=0.2, tau=30, period=0.57, error=0.05, mean=15, seed=0
    )
    order = np.random.default_rng(0).permutation(len(curve))
    moved = sb.LightCurve(
        curve.time[order] + shift, flux=curve.value[order] * unit, fluxerr=curve.error * unit
    )
    fit, expected = sb.fit(moved), sb.fit(curve)
    assert (fit.period, fit.tau, fit.sigma / unit) == pytest.approx(
        (expected.period, expected.tau, expected.sigma), rel=1e-3
    )


def test_any_parameter_can_be_fixed():
    curve = simulate_sine()
    free = sb.fit(curve, "qpo")
    for name, value in {"sigma": 0.5, "tau": 20.0, "period": 0.5703, "jitter": 0.02}.items():
        fit = sb.fit(curve, "qpo", fixed={name: value})
        assert fit.parameters[name] == value
        assert name not in fit.free
        assert fit.period == pytest.approx(0.57, rel=2e-3)
    assert sb.fit(curve, "qpo", fixed=free.parameters).lnl == pytest.approx(free.lnl, abs=1e-8)
    assert sb.fit(curve, "qpo", fixed={"tau": np.inf}).lnl == pytest.approx(sb.fit(curve, "periodic").lnl)


def test_given_amplitudes_keep_their_proportions():
    fit = sb.fit(simulate_sine(), "harmonic", amplitudes=[4, 2, 1])
    assert fit.amplitudes / fit.amplitudes[-1] == pytest.approx([4, 2, 1])
    assert set(fit.free) == {"sigma", "tau", "period"}


def test_errors_can_be_scaled_to_unit_chi_square():
    time, mag, error = simulate_sine_arrays()
    fit = sb.fit(sb.LightCurve(time, mag, error / 3), "periodic", error_scale="chi2")
    assert fit.chi2_dof == pytest.approx(1, abs=1e-3)
    assert fit.parameters["error_scale"] == pytest.approx(3, rel=0.15)


def test_missing_errors_are_fitted():
    time, mag, _ = simulate_sine_arrays()
    for model in ("qpo", "periodic"):
        fit = sb.fit(sb.LightCurve(time, mag), model)
        assert fit.period == pytest.approx(0.57, rel=1e-3)
        assert fit.jitter == pytest.approx(0.05, rel=0.25)


@pytest.mark.parametrize(("slope", "trend"), [(0, "cubic"), (0.01, "cubic"), (0.01, "constant")])
def test_noise_and_ramps_leave_tau_unconstrained(slope, trend):
    time, _, error = simulate_sine_arrays()
    mag = 15 + slope * time + np.random.default_rng(1).normal(0, error)
    assert "tau_unconstrained" in sb.fit(sb.LightCurve(time, mag, error), "drw", trend=trend).flags


def test_flags_on_oscillations():
    good = sb.fit(sb.simulate(TIMES, "qpo", sigma=0.2, tau=100, period=7, error=0.02, seed=0))
    assert good.flags == ()
    walk = sb.simulate(TIMES, "drw", sigma=0.2, tau=1, error=0.02, seed=0)
    assert {"incoherent", "below_cadence"} <= set(sb.fit(walk, min_period=10).flags)
    assert "period_at_bound" in sb.fit(simulate_sine(), min_period=0.5701, max_period=0.58).flags


def test_information_criteria_and_preference():
    qpo, drw = sb.fit(simulate_sine(), "qpo"), sb.fit(simulate_sine(), "drw")
    assert (qpo.aic, qpo.bic) == pytest.approx((6 - 2 * qpo.lnl, 3 * np.log(120) - 2 * qpo.lnl))
    assert sb.preference(qpo, drw) == pytest.approx(np.arcsinh((2 - 2 * (qpo.lnl - drw.lnl)) / 4))
    assert "period = 0.57" in repr(qpo) or "period = 0.5699" in repr(qpo)


@pytest.mark.parametrize(
    ("points", "status"),
    [(0, "no_data"), (1, "too_few_points"), (5, "too_few_points"), (50, "constant_values")],
)
def test_curves_with_nothing_to_fit(points, status):
    with pytest.raises(sb.UnusableCurve) as raised:
        sb.fit(sb.LightCurve(np.arange(points), np.full(points, 15.0), np.full(points, 0.1)))
    assert raised.value.status == status


def test_times_rounded_by_single_precision():
    time, mag, error = simulate_sine_arrays()
    assert sb.fit(sb.LightCurve(np.float32(time + 58_000), mag, error)).period == pytest.approx(
        0.57, rel=1e-3
    )
    with pytest.raises(sb.InputError, match="precision"):
        sb.fit(sb.LightCurve(np.float32(time + 2_458_000), mag, error))
