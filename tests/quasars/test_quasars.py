import numpy as np
import pandas as pd
import pytest

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times, simulate_example_survey

TIMES = draw_seasonal_times(np.random.default_rng(0), 200)


def simulate_quasar(seed, error=0.02):
    return sb.simulate(TIMES, "drw", sigma=0.15, tau=300, error=error, mean=19, seed=seed)


def test_a_clean_curve_gets_the_plain_fit():
    assert sb.fit_quasar(simulate_quasar(0)).tau == sb.fit(simulate_quasar(0), "drw", trend="constant").tau


def test_outliers_and_understated_errors_are_undone():
    clean = simulate_quasar(1, 0.04)
    jumps = np.where(np.arange(200) % 40 == 7, 1.5, 0)
    dirty = clean.with_values(value=clean.value + jumps, error=clean.error / 2)
    result, expected = sb.fit_quasar(dirty), sb.fit_quasar(clean)
    assert not np.isin(dirty.time[jumps > 0], result.fit.curve.time).any()
    assert result.n_outliers <= 6
    assert result.error_scale == pytest.approx(2, rel=0.2)
    assert result.sigma_hat == pytest.approx(expected.sigma_hat, rel=0.2)
    assert sb.fit_quasar(dirty, robust=False).sigma_hat > 3 * expected.sigma_hat


def test_missing_errors_are_fitted():
    assert sb.fit_quasar(sb.LightCurve(TIMES, simulate_quasar(2).value)).tau == pytest.approx(
        sb.fit_quasar(simulate_quasar(2)).tau, rel=0.3
    )


def test_the_rest_frame():
    result = sb.fit_quasar(simulate_quasar(0), redshift=3)
    assert (result.tau_rest, result.sigma_hat_rest) == pytest.approx((result.tau / 4, 2 * result.sigma_hat))
    assert np.isnan(sb.fit_quasar(simulate_quasar(0)).tau_rest)


def test_only_quasars_are_candidates():
    chosen = [curve.id for curve in simulate_example_survey() if sb.fit_quasar(curve).candidate]
    assert len(chosen) >= 12
    assert all(name.startswith("quasar") for name in chosen)


def test_fluxes_are_judged_as_magnitudes_and_differences_get_a_score():
    flux = 10 ** (-0.4 * simulate_quasar(0).value)
    assert sb.fit_quasar(sb.LightCurve(TIMES, flux=flux, fluxerr=0.0184 * flux)).score == pytest.approx(
        sb.fit_quasar(simulate_quasar(0)).score, abs=1
    )
    walk, wave = (
        sb.fit_quasar(sb.LightCurve(TIMES, flux=values - values.mean(), fluxerr=0.0184 * flux)).score
        for values in (flux, flux.mean() * (1 + 0.2 * np.sin(11 * TIMES)))
    )
    assert wave < -5 and walk > 0


def test_the_papers_selection_needs_the_region_and_the_preference():
    everywhere, elsewhere = [[1e-3, 1e-5], [1e9, 1e-5], [1e9, 1e3], [1e-3, 1e3]], [[1, 1], [5, 1], [5, 9]]
    walks = [simulate_quasar(seed) for seed in range(12)]
    assert any(sb.paper_selection(curve) for curve in walks)
    assert not any(sb.paper_selection(curve, region=elsewhere) for curve in walks)
    mira = sb.simulate(TIMES, "qpo", sigma=0.3, tau=2000, period=300, error=0.02, seed=0)
    assert not sb.paper_selection(mira, region=everywhere)


def test_matches_macleods_fits(shared):
    truth = pd.read_parquet(shared / "data/s82_qso/truth.parquet")
    truth = truth.query(
        "drw_g_npts >= 40 and drw_g_edge == 0 "
        "and drw_g_Plike - drw_g_Pnoise > 2 and drw_g_Plike - drw_g_Pinf > 0.05"
    )[:60]
    filters = [("id", "in", list(truth.id)), ("band", "==", "g")]
    stars = pd.read_parquet(shared / "data/s82_qso/photometry.parquet", filters=filters).set_index("id")
    fits = [
        sb.fit_quasar(sb.LightCurve(*stars.loc[name, ["time", "mag", "magerr"]].to_numpy().T), robust=False)
        for name in truth.id
    ]
    gaps = np.log10([[fit.tau, fit.sigma_hat] for fit in fits]) - truth[["drw_g_log_tau", "drw_g_log_sigma"]]
    assert (gaps.abs().median() < 0.02).all()
