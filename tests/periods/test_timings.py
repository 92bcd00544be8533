import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from inputs import run_cli
from transits import KEPLER_CADENCE, MINUTE, compute_timing_errors, simulate_transits

import starbeat as sb
from starbeat.periods.timings.ephemeris import OMinusCModel
from starbeat.survey.example import draw_seasonal_times

PERIOD = 0.57


def evaluate_shape(phase):
    return sum(0.3 * 0.5**k * np.cos((k + 1) * 2 * np.pi * phase + 4.25 * k) for k in range(4))


def simulate_pulsator(seed=0, rate=0.0, modulation_depth=0.0, time=None):
    rng = np.random.default_rng(seed)
    time = draw_seasonal_times(rng, 500, 10) if time is None else time
    clock = time - rate * (time - time.mean()) ** 2 / (2 * PERIOD)
    mag = evaluate_shape(clock / PERIOD) * (1 + modulation_depth * np.sin(2 * np.pi * time / 41))
    return sb.LightCurve(time, rng.normal(mag, 0.03), 0.03)


def test_timings_fall_on_the_maxima_within_their_errors():
    phases = np.arange(0, 1, 1e-4)
    results = [sb.timings(simulate_pulsator(seed)) for seed in range(12)]
    phase_errors = np.concatenate(
        [
            (timings.time / PERIOD - phases[evaluate_shape(phases).argmin()] + 0.5) % 1 - 0.5
            for timings in results
        ]
    )
    assert np.abs(phase_errors).max() < 0.02
    assert (
        0.55
        < np.mean(np.concatenate([np.abs(timings.o_minus_c) < timings.time_err for timings in results]))
        < 0.85
    )
    assert not any(timings.is_changing or timings.modulation for timings in results)


def test_the_rate_of_change_is_recovered_with_a_calibrated_error():
    results = [sb.timings(simulate_pulsator(seed, rate=3e-8)) for seed in range(25)]
    pulls = np.array([(timings.period_change - 3e-8) / timings.period_change_err for timings in results])
    assert 0.5 <= np.mean(np.abs(pulls) < 1) <= 0.92
    assert np.mean([timings.is_changing for timings in results]) > 0.8


def test_a_random_walk_in_phase_is_seldom_taken_for_a_change():
    rng, cycle = np.random.default_rng(0), np.arange(-6, 6) * 600.0
    walks = [cycle * PERIOD + rng.normal(0, 0.01, 12).cumsum() + rng.normal(0, 0.001, 12) for _ in range(300)]
    p_values = np.array([OMinusCModel(cycle, time, np.full(12, 0.001)).compute_p_value() for time in walks])
    assert np.mean(p_values < 0.01) < 0.03
    assert np.mean(p_values < 0.3) == pytest.approx(0.3, abs=0.1)


def test_a_modulated_amplitude_is_measured():
    modulation = sb.timings(simulate_pulsator(modulation_depth=0.15)).modulation
    assert (modulation.period, modulation.amplitude) == (
        pytest.approx(41, rel=0.01),
        pytest.approx(0.15, rel=0.15),
    )


def test_a_gap_that_hides_the_count_of_cycles_is_flagged():
    time = np.arange(0, 4, 0.02)
    assert (
        "cycle_count_uncertain"
        in sb.timings(simulate_pulsator(time=np.append(time, time + 900)), period=PERIOD).flags
    )
    assert not sb.timings(simulate_pulsator(time=np.arange(0, 20, 0.02))).flags


def test_a_binary_is_timed_at_minimum_cycle_by_cycle(tmp_path):
    time = np.arange(0, 27, 0.007)
    depth_fraction = (1 - np.abs((time - 0.7 + 1.25) % 2.5 - 1.25) / 0.08).clip(0)
    flux = np.random.default_rng(0).normal(1 - 0.02 * depth_fraction, 0.0004)
    sb.LightCurve(time, flux=flux, fluxerr=0.0004).to_astropy().write(path := tmp_path / "star.ecsv")
    assert run_cli("timings", path, "-o", tmp_path / "out") == 0
    rows = Table.read(tmp_path / "out/timings.parquet")
    assert rows["time"].data == pytest.approx(0.7 + 2.5 * np.arange(11), abs=0.002)
    assert np.diff(rows["cycle"]).tolist() == [1] * 10


def test_noise_is_refused_with_a_reason():
    with pytest.raises(sb.UnusableCurve, match="no significant period"):
        sb.timings(sb.simulate(np.arange(0, 300, 1.3), "white", sigma=0.1, error=0.1, seed=0))


def test_real_stars(shared):
    miras = sb.read(shared / "hard/simulated/mira_with_falling_period.parquet")
    assert sb.timings(miras[0]).period_change == pytest.approx(-50 / 90 / 365.25, rel=0.1)
    blazhko = sb.timings(sb.read(shared / "hard/real/t_men.txt"))
    assert 1 / blazhko.period + 1 / blazhko.modulation.period == pytest.approx(2.492, abs=0.005)


def test_a_minimum_that_falls_outside_the_data_is_not_timed():
    time = np.arange(0, 27, 0.007)
    primary, secondary = ((1 - np.abs((time - epoch + 2.5) % 5 - 2.5) / 0.08).clip(0) for epoch in (3.2, 0.7))
    flux = np.random.default_rng(0).normal(1 - 0.2 * primary - 0.1 * secondary, 0.002)
    result = sb.timings(sb.LightCurve(time, flux=flux, fluxerr=0.002))
    assert result.time == pytest.approx(3.2 + 5 * np.arange(5), abs=0.002)


def test_transits_with_an_unresolved_ingress_are_timed_within_their_errors():
    scores = []
    for seed in range(4):
        curve, mid_times = simulate_transits(seed, period=2.3371, span=45)
        timings = sb.timings(curve, min_period=2, max_period=3)
        errors = compute_timing_errors(timings, mid_times)
        assert len(timings) >= 18
        assert np.abs(errors).max() < KEPLER_CADENCE / 2
        scores += list(np.abs(errors) / timings.time_err)
    assert 0.6 <= np.mean(np.less(scores, 1)) <= 0.8
    assert max(scores) < 5


def test_transits_too_faint_to_time_singly_are_timed_by_season():
    options = {"period": 0.9137, "duration": 0.07, "cadence": 10 * MINUTE, "span": 27, "snr": 2.5}
    curve, mid_times = simulate_transits(0, **options)
    timings = sb.timings(curve, min_period=0.8, max_period=1)
    assert timings.by == "season"
    assert np.abs(compute_timing_errors(timings, mid_times)).max() < 15 * MINUTE


@pytest.mark.parametrize(("seed", "snr", "exposure"), [(1, 50, 0), (4, 300, KEPLER_CADENCE)])
def test_transit_timing_variations_longer_than_the_ingress_are_measured(seed, snr, exposure):
    options = {"period": 2.3371, "span": 60, "timing_amplitude": 30 * MINUTE}
    curve, mid_times = simulate_transits(seed, snr=snr, exposure=exposure, **options)
    timings = sb.timings(curve, min_period=2, max_period=3)
    errors = np.abs(compute_timing_errors(timings, mid_times))
    assert len(timings) >= np.sum(mid_times < 59.9)
    assert errors.max() < KEPLER_CADENCE / 2
    assert (errors / timings.time_err).max() < 4.5
    assert timings.modulation.period == pytest.approx(20, rel=0.05)
    assert timings.modulation.delay == pytest.approx(30 * MINUTE, rel=0.2)


def test_a_dip_beside_a_transit_that_falls_in_a_gap_is_not_timed():
    curve, mid_times = simulate_transits(0, period=2.3371, cadence=10 * MINUTE, span=27, ingress=20 * MINUTE)
    offset = curve.time - mid_times[4]
    curve = curve.with_values(value=curve.value - 0.005 * (np.abs(offset - 0.15) < 0.05))
    timings = sb.timings(curve.take(np.abs(offset) > 0.08), min_period=2, max_period=3)
    assert np.abs(compute_timing_errors(timings, mid_times)).max() < 10 * MINUTE


@pytest.mark.parametrize("planet_id", ["TIC-231736113", "TIC-124573851", "TIC-27064468"])
def test_no_timing_of_a_tess_planet_lies_outside_its_transit(shared, planet_id):
    photometry, truth = (
        pd.read_parquet(shared / f"data/tess_planets/{name}.parquet", filters=[("id", "=", planet_id)])
        for name in ("photometry", "truth")
    )
    period, epoch, duration_hours = truth[["period", "epoch", "duration_hours"]].iloc[0]
    timings = sb.timings(photometry, min_period=0.9 * period, max_period=1.1 * period)
    offsets = (timings.time - epoch + period / 2) % period - period / 2
    assert np.abs(offsets).max() < duration_hours / 48


def test_a_transit_with_a_given_period_is_timed_at_minimum():
    curve, mid_times = simulate_transits(0, period=2.3371, span=30)
    timings = sb.timings(curve, period=2.3371)
    assert timings.extremum == "minimum"
    assert np.abs(compute_timing_errors(timings, mid_times)).max() < KEPLER_CADENCE / 2
