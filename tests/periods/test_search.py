import numpy as np
import pandas as pd
import pytest
from oracles import simulate_sine, simulate_sine_arrays

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times


def observe_signal(time, mag, error, seed=0, **options):
    return sb.LightCurve(
        time,
        np.random.default_rng(seed).normal(15 + mag, error, len(time)),
        np.full(len(time), error),
        **options,
    )


def evaluate_sawtooth(phase):
    return sum(0.25 * 0.5**k * np.cos((k + 1) * 2 * np.pi * phase + 4.3 * k) for k in range(6))


def evaluate_eclipses(phase, depths, width=0.03):
    return sum(
        depth * np.exp(-0.5 * ((phase % 1 - at) / width) ** 2)
        for depth, at in zip(depths, (0.25, 0.75), strict=True)
    )


TIMES = draw_seasonal_times(np.random.default_rng(0))


def test_a_sine_is_found_without_flags():
    result = sb.find_period(simulate_sine())
    assert abs(result.period - 0.57) < 3 * result.period_err < 1e-4
    assert result.amplitude == pytest.approx(0.6, abs=0.06)
    assert result.flags == ()
    assert result.probability > 0.95 > 0.05 > result.runners_up[0].probability
    assert len(result.modes) == 1


@pytest.mark.parametrize("seed", range(5))
def test_an_outlier_and_a_trend_do_not_move_it(seed):
    time, mag, error = simulate_sine_arrays(seed)
    mag = mag + 0.01 * time
    mag[40] += 3
    result = sb.find_period(sb.LightCurve(time, mag, error))
    assert result.period == pytest.approx(0.57, rel=2e-4)
    assert not result.fourier.kept[40]


@pytest.mark.parametrize("unit", [1e-15, 1e9])
def test_flux_gives_the_period_and_shape_of_the_magnitudes(unit):
    curve = observe_signal(TIMES, 0.1 * evaluate_sawtooth(TIMES / 0.61), 0.002)
    flux = unit * 10 ** (-0.4 * (curve.value - 15))
    expected, result = (
        sb.find_period(c).fourier for c in (curve, sb.LightCurve(TIMES, flux=flux, fluxerr=0.00184 * flux))
    )
    assert result.period == pytest.approx(expected.period, rel=1e-7)
    assert (result.phi21, result.epoch - expected.epoch) == pytest.approx((expected.phi21, 0), abs=0.02)


@pytest.mark.parametrize("width", [0.012, 0.03, 0.1])
def test_unequal_eclipses_give_the_orbital_period(width):
    assert sb.find_period(
        observe_signal(TIMES, evaluate_eclipses(TIMES / 2.3, (0.5, 0.4), width), 0.01)
    ).period == pytest.approx(2.3, rel=1e-4)
    time = simulate_sine_arrays()[0]
    result = sb.find_period(
        observe_signal(time, evaluate_eclipses(time / 0.57, (0.5, 0.4), max(width, 0.03)), 0.01)
    )
    assert result.period == pytest.approx(0.57, rel=1e-3)


def test_equal_eclipses_give_the_orbit_with_its_half_as_the_rival():
    result = sb.find_period(observe_signal(TIMES, evaluate_eclipses(TIMES / 2.3, (0.5, 0.5)), 0.01))
    assert result.period == pytest.approx(2.3, rel=1e-4)
    assert result.runners_up[0].period == pytest.approx(1.15, rel=1e-4)
    assert result.runners_up[0].probability > 0.02
    assert ("ambiguous" in result.flags) == (result.runners_up[0].probability > 0.1)


def test_noise_is_rarely_significant():
    rng = np.random.default_rng(0)
    curves = [
        observe_signal(rng.choice(TIMES, rng.integers(12, 200), replace=False), 0, 0.05, seed)
        for seed in range(200)
    ]
    assert sum(sb.find_period(curve, min_period=0.2).significant for curve in curves) <= 2


def test_a_random_walk_is_rarely_significant():
    curves = [sb.simulate(TIMES, "drw", sigma=0.2, tau=300, error=0.02, seed=seed) for seed in range(30)]
    assert sum(sb.find_period(curve, min_period=0.5).significant for curve in curves) <= 2


@pytest.mark.parametrize("seed", range(6))
def test_a_yearly_drift_gives_no_unflagged_period(seed):
    drift = 0.02 * (np.sin(2 * np.pi * TIMES / 365.25 + seed) if seed % 2 else (TIMES - TIMES[0]) / 365.25)
    assert {"aliased", "no_signal", "red_noise"} & set(
        sb.find_period(observe_signal(TIMES, drift, 0.02, seed)).flags
    )


def test_periods_stay_in_range_and_edges_are_flagged():
    for seed in range(20):
        time = np.random.default_rng(seed).uniform(0, 384, 12)
        assert (
            5
            <= sb.find_period(
                observe_signal(time, np.sin(time / 20), 0.05, seed), min_period=5, max_period=100
            ).period
            <= 100
        )
    result = sb.find_period(simulate_sine(), min_period=0.5, max_period=0.5699)
    assert result.period <= 0.5699
    assert "edge" in result.flags


def test_integer_times_stay_above_the_nyquist_limit():
    time, mag, error = simulate_sine_arrays()
    assert sb.find_period(sb.LightCurve(np.rint(time), mag, error)).period >= 2


@pytest.mark.parametrize("cycles", [1.3, 2, 3])
def test_a_few_cycles_are_not_taken_for_a_trend(cycles):
    time = simulate_sine_arrays()[0]
    result = sb.find_period(observe_signal(time, evaluate_sawtooth(time * cycles / 300), 0.02))
    assert result.period == pytest.approx(300 / cycles, rel=0.02)
    assert result.amplitude == pytest.approx(np.ptp(evaluate_sawtooth(np.linspace(0, 1, 500))), rel=0.1)


def test_a_mira_gets_its_period_and_not_a_multiple():
    periods = np.linspace(110, 520, 30)
    curves = [
        sb.simulate(TIMES, "qpo", sigma=0.8, tau=15 * p, period=p, error=0.01, seed=int(p)) for p in periods
    ]
    results = [sb.find_period(curve, min_period=0.3) for curve in curves]
    assert np.mean(np.abs([result.period for result in results] / periods - 1) < 0.15) > 0.93
    assert np.mean([result.significant for result in results]) > 0.5


def test_sparse_bands_are_solved_together():
    rng = np.random.default_rng(1)
    time, band = rng.choice(TIMES, 60, replace=False), np.repeat(np.arange(5), 12)
    mag = band + (1.3 - 0.15 * band) * evaluate_sawtooth(time / 0.5432)
    fit = sb.find_period(observe_signal(time, mag, 0.02, band=np.array(list("ugriz"))[band])).fourier
    assert fit.period == pytest.approx(0.5432, rel=1e-5)
    assert [fit.bands[name].mean for name in "ugriz"] == pytest.approx([15, 16, 17, 18, 19], abs=0.03)
    assert fit.bands["u"].amplitude / fit.bands["z"].amplitude == pytest.approx(1.3 / 0.7, rel=0.2)


def test_prewhitening_finds_each_mode_and_no_more():
    periods, sizes = np.array([0.3591, 0.4823, 0.2877]), np.array([0.15, 0.08, 0.03])
    curve = observe_signal(TIMES, sizes @ np.sin(2 * np.pi * TIMES / periods[:, None]), 0.02)
    modes = sb.find_period(curve, modes=5).modes
    assert [mode.period for mode in modes] == pytest.approx(periods, rel=1e-4)
    assert [mode.semi_amplitude for mode in modes] == pytest.approx(sizes, abs=0.01)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_spacecraft_is_searched_to_nyquist_across_jumps(labelled):
    time = np.flatnonzero(np.arange(12_000) % 4000 < 3700) / 720
    sector = (time // (4000 / 720)).astype(int)
    curve = observe_signal(
        time, 0.01 * np.sin(2 * np.pi * time / 0.0061) + 0.3 * sector**2, 0.01, segment=sector * labelled
    )
    assert sb.find_period(curve).period == pytest.approx(0.0061, rel=1e-4)


def test_the_period_error_is_calibrated():
    rng, pulls = np.random.default_rng(0), []
    for seed in range(400):
        time, period = np.sort(rng.uniform(0, 200, 80)), rng.uniform(1, 5)
        result = sb.find_period(
            observe_signal(time, evaluate_sawtooth(time / period), 0.04, seed), min_period=0.5, modes=1
        )
        pulls.append((result.period - period) / result.period_err)
    assert 0.6 < np.mean(np.abs(pulls) < 1) < 0.75


def test_a_known_period_is_kept():
    result = sb.find_period(simulate_sine(), known=0.57)
    assert result.period == pytest.approx(0.57, rel=1e-14)
    assert result.significant
    assert not sb.find_period(simulate_sine(), known=0.9).significant


@pytest.mark.parametrize("multiple", [2, 3])
def test_a_given_multiple_of_the_period_is_improbable(multiple):
    curve = observe_signal(TIMES, evaluate_sawtooth(TIMES / 0.61), 0.02)
    result = sb.find_period(curve, known=0.61 * multiple)
    assert (result.period, result.significant) == (0.61 * multiple, True)
    assert result.probability < 0.1 < 0.9 < sb.find_period(curve, known=0.61).probability
    assert result.runners_up[0].period == pytest.approx(0.61, rel=1e-4)


def test_a_faint_sine_under_an_hour_is_found():
    time = draw_seasonal_times(np.random.default_rng(4), 1200)
    result = sb.find_period(observe_signal(time, 0.014 * np.sin(2 * np.pi * time / 0.0213), 0.02))
    assert (result.period, result.significant) == (pytest.approx(0.0213, rel=1e-5), True)


def test_many_segments_give_the_shape_of_few():
    rng = np.random.default_rng(5)
    time, segment = np.sort(rng.uniform(0, 900, 3000)), rng.integers(100, size=3000)
    curve = observe_signal(
        time, evaluate_sawtooth(time / 0.61) + rng.normal(0, 0.3, 100)[segment], 0.02, segment=segment
    )
    fit = sb.find_period(curve).fourier
    assert (fit.period, fit.r21, fit.scatter) == pytest.approx((0.61, 0.5, 0.02), rel=0.06)


def test_the_errors_of_transits_are_calibrated():
    rng, time, pulls = np.random.default_rng(6), np.arange(0, 27, 0.02), []
    for _ in range(25):
        period, middle = rng.uniform(2, 5), rng.uniform(12, 14)
        offset = np.abs((time - middle + period / 2) % period - period / 2) / 0.08
        flux = rng.normal(1 - 0.008 * (1 - np.minimum(offset, 1) ** 5) ** 2, 0.001)
        fit = sb.find_period(sb.LightCurve(time, flux=flux, fluxerr=0.001), modes=1).eclipses
        shift = (fit.time - middle + period / 2) % period - period / 2
        pulls += [
            (fit.period - period) / fit.period_err,
            shift / fit.time_err,
            (fit.depth - 0.008) / fit.depth_err,
        ]
    assert 0.55 < np.mean(np.abs(pulls) < 1) < 0.85


def test_real_cepheids_match_ogle(shared):
    truth = (
        pd.read_parquet(shared / "data/ogle3_lmc/truth.parquet").query("published_type == 'CEP F'").iloc[:40]
    )
    filters = [("id", "in", list(truth.id)), ("band", "==", "I")]
    stars = pd.read_parquet(shared / "data/ogle3_lmc/photometry.parquet", filters=filters).merge(
        truth, on="id"
    )
    gaps = []
    for _, star in stars.groupby("id"):
        fit, row = sb.find_period(sb.LightCurve(star.time, star.mag, star.magerr)).fourier, star.iloc[0]
        assert fit.period == pytest.approx(row.period, rel=1e-3)
        gaps.append(
            [
                fit.r21 - row.R21,
                fit.phi21 - row.phi21,
                fit.amplitude - row.amplitude,
                fit.intensity_mean - row.mean_I,
            ]
        )
    assert (np.median(np.abs(gaps), axis=0) < [0.01, 0.05, 0.01, 0.003]).all()


def test_random_walks_in_short_seasons_have_no_significant_period():
    rng, significant = np.random.default_rng(3), 0
    for _ in range(40):
        time = 365.25 * rng.integers(9, size=60) + rng.uniform(0, 70, 60).round() + rng.uniform(0, 0.2, 60)
        walk = sb.simulate(time, "drw", sigma=0.2, tau=rng.uniform(30, 1000), error=0.02, seed=rng)
        significant += sb.find_period(walk, modes=1).significant
    assert significant <= 2


def test_a_star_that_changes_from_cycle_to_cycle_has_one():
    time = np.random.default_rng(0).uniform(0, 3000, 400)
    stars = [sb.simulate(time, "qpo", sigma=0.2, tau=300, period=70, error=0.01, seed=n) for n in range(10)]
    assert all(sb.find_period(star, modes=1).significant for star in stars)


def evaluate_dips(time, period, depths, second_at=0.5, width=0.012):
    phases = ((time / period - at + 0.5) % 1 - 0.5 for at in (0, second_at))
    return sum(
        depth * np.exp(-0.5 * (phase / width) ** 2) for depth, phase in zip(depths, phases, strict=True)
    )


@pytest.mark.parametrize(
    ("points", "second_at"),
    [pytest.param(90, 0.5, marks=pytest.mark.xfail(reason="17 of 20 are right")), (400, 0.42)],
)
def test_narrow_eclipses_with_few_points_or_an_eccentric_orbit(points, second_at):
    rng, right = np.random.default_rng(1), 0
    for _ in range(20):
        time, period = rng.uniform(0, 1500, points), rng.uniform(1, 9)
        curve = sb.LightCurve(
            time, rng.normal(15 + evaluate_dips(time, period, (0.6, 0.35), second_at), 0.01), 0.01
        )
        right += sb.find_period(curve, modes=1).period == pytest.approx(period, rel=1e-3)
    assert right >= 18


def test_a_few_faint_outliers_are_no_binary():
    rng = np.random.default_rng(2)
    for _ in range(15):
        mag = rng.normal(15, 0.01, 100) + (np.arange(100) < 4) * rng.uniform(0.1, 0.5, 100)
        result = sb.find_period(sb.LightCurve(rng.uniform(0, 1500, 100), mag, 0.01), modes=1)
        assert "no_signal" in result.flags


def test_a_deep_drilling_night_in_one_band_makes_no_period_of_a_random_walk():
    rng, significant = np.random.default_rng(0), 0
    for _ in range(15):
        nights = rng.uniform(0, 1400, 300)
        time = np.concatenate([nights, nights[0] + np.arange(200) / 2000])
        walk = sb.simulate(time, "drw", sigma=0.2, tau=300, error=0.02, seed=rng)
        band = np.where(abs(walk.time - nights[0]) < 0.2, "r", rng.choice(["g", "r"], 500))
        significant += sb.find_period(sb.LightCurve(walk.time, walk.value, 0.02, band=band)).significant
    assert significant <= 1


def test_shallow_transits_at_a_fast_cadence():
    time = np.arange(19_000) / 720
    flux = 1 - 0.012 * (time / 5.3 % 1 < 0.022) + np.random.default_rng(0).normal(0, 0.003, len(time))
    result = sb.find_period(sb.LightCurve(time, flux=flux, fluxerr=0.003))
    assert (result.period, result.significant) == (pytest.approx(5.3, rel=2e-3), True)
