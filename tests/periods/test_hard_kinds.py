"""Kinds of star that mislead period finders. Each file has ten stars, of which nine must be right."""

import numpy as np
import pandas as pd
import pytest

import starbeat as sb
from starbeat.flags import lookup
from starbeat.survey.example import draw_seasonal_times

KINDS = [
    "aavso_observers", "above_nyquist", "correlated_noise", "double_mode_cepheid", "dwarf_nova_orbit",
    "eccentric_binary", "elapsed_seconds", "flaring_rotator", "heartbeat", "limits_with_tiny_errors",
    "mira_below_the_limit", "mira_with_falling_period", "mjd_under_hjd", "momentum_dumps", "moonlight",
    "multimode_delta_scuti", "nightly_zero_points", "one_night", "opposite_spots", "plain_transit",
    "poisson_counts", "red_noise", "rotator_two_years_apart", "rr_lyrae_five_nights", "rv_tauri",
    "saturated_cepheid", "scattered_light", "shifting_transits", "six_bands", "template_steps",
    "thruster_sawtooth", "transit_on_spotted_star", "two_planets", "under_an_hour", "understated_errors",
    "weekly_bins", "young_star_transit",
]  # fmt: skip
TWO_PERIODS_IN_ANY_ORDER = ("two_planets", "young_star_transit", "double_mode_cepheid")
ARTEFACTS = ("scattered_light", "momentum_dumps", "thruster_sawtooth")


def is_right(kind, curve, period, other_period):
    result = sb.find_period(curve)
    periods = [mode.period for mode in result.modes]

    def is_near(measured, expected, tolerance=0.01):
        return abs(measured / expected - 1) < max(tolerance, 0.15 * expected / curve.span)

    if kind in ARTEFACTS:
        return not result.significant or any(lookup(f"period_{flag}").is_warning for flag in result.flags)
    if np.isnan(period):
        return not result.significant and (kind != "template_steps" or result.classify().label == "constant")
    if kind in TWO_PERIODS_IN_ANY_ORDER:
        has_both = all(
            any(is_near(measured, expected) for measured in periods) for expected in (period, other_period)
        )
        return result.significant and has_both
    expected = other_period if kind == "elapsed_seconds" else period
    further_checks = {
        "transit_on_spotted_star": len(periods) == 2 and is_near(periods[-1], other_period, 0.05),
        "correlated_noise": len(periods) == 1,
        "one_night": "aliased" not in result.flags,
        "mira_with_falling_period": result.amplitude == pytest.approx(4.8, rel=0.2),
        "mjd_under_hjd": result.amplitude == pytest.approx(0.9, rel=0.15),
        "poisson_counts": result.amplitude == pytest.approx(0.6, rel=0.3),
    }
    tolerance = 0.09 if kind == "mira_with_falling_period" else 0.01
    return (
        result.significant and is_near(result.period, expected, tolerance) and further_checks.get(kind, True)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_kinds(shared, kind, request):
    if kind == "multimode_delta_scuti":
        request.applymarker(pytest.mark.xfail(reason="2 of 10 right periods are not significant"))
    truth = pd.read_csv(shared / "hard/simulated/truth.csv").set_index("id")
    curves = sb.read(shared / f"hard/simulated/{kind}.parquet")
    assert sum(is_right(kind, curve, *truth.loc[curve.id]) for curve in curves) >= 9


def test_a_multimode_star_gets_its_strongest_mode(shared):
    results = [
        sb.find_period(curve, modes=1)
        for curve in sb.read(shared / "hard/simulated/multimode_delta_scuti.parquet")
    ]
    assert [1 / result.period for result in results] == pytest.approx([8.6] * 10, rel=0.002)
    assert {result.classify().label for result in results} == {"delta_scuti"}


def test_every_kind_is_tested(shared):
    assert sorted(path.stem for path in (shared / "hard/simulated").glob("*.parquet")) == sorted(KINDS)


@pytest.mark.parametrize(
    ("pattern", "period", "tolerance"),
    [
        ("ogle_microlensing.dat", None, 0), ("u_sco.csv", None, 0), ("zw229.fits", None, 0),
        ("j0113.dat", 14.2769, 1e-3), ("hd23642.dat", 2.46113, 1e-3), ("kplr010666592-*", 2.204735, 1e-3),
        ("chi_cyg.csv", 408, 0.02), ("t_men.txt", 0.40984, 1e-3), ("kic11754974.parquet", 1 / 16.3447, 1e-4),
        ("kplr009726699-*", 0.5926, 1e-3), ("kplr010002792-*", 1.16, 0.01), ("k2_25.csv", 3.485, 1e-3),
        ("tu_cas.csv", 2.139, 1e-3), ("ztf_638s.csv", 638 / 86400, 2e-3),
    ],
)  # fmt: skip
def test_real_stars(shared, pattern, period, tolerance):
    paths = sorted((shared / "hard/real").glob(pattern))
    options = {"match_radius": 1.5} if pattern.startswith("ztf") else {}
    result = sb.find_period(sb.read(paths, **options), modes=1)
    assert result.significant == (period is not None)
    assert period is None or result.period == pytest.approx(period, rel=tolerance)


def test_two_planets_are_found_in_turn():
    time, rng = np.arange(0, 54, 0.01), np.random.default_rng(0)
    dips = 0.004 * (time % 3.3 < 0.1) + 0.003 * ((time + 1) % 7.9 < 0.15)
    curve = sb.LightCurve(time, flux=rng.normal(1 - dips + 0.003 * np.sin(time / 2), 0.001), fluxerr=0.001)
    result = sb.box_search(curve, planets=3)
    assert [planet.period for planet in (result, *result.further)] == pytest.approx([3.3, 7.9], rel=0.002)
    assert (result.depth, result.duration) == pytest.approx((0.004, 0.1), rel=0.3)


def test_a_planet_is_not_followed_by_signals_at_the_noise_level(shared):
    curve = sb.read(sorted((shared / "hard/real").glob("kplr010666592-*")))
    result = sb.box_search(curve, planets=3)
    assert result.period == pytest.approx(2.204735, rel=1e-3)
    assert result.further == ()


def test_probabilities_of_faint_signals_are_calibrated():
    rng, rows = np.random.default_rng(0), []
    for _ in range(150):
        time, period = draw_seasonal_times(rng, 50, 3), np.exp(rng.uniform(np.log(0.3), np.log(30)))
        mag = rng.uniform(0, 0.2) * np.sin(2 * np.pi * time / period)
        result = sb.find_period(sb.LightCurve(time, rng.normal(mag, 0.08), 0.08), modes=1)
        rows.append((result.probability, abs(result.period / period - 1) < 0.01))
    probability, right = np.array(rows).T
    assert probability.mean() == pytest.approx(right.mean(), abs=0.1)
    assert right[probability > 0.9].mean() > 0.9
