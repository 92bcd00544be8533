"""The errors in bands.parquet cover the truth as often as they claim."""

import numpy as np
import pandas as pd
import pytest

import starbeat as sb
from starbeat.periods.band_shapes import measure_band_shapes
from starbeat.periods.metallicity import estimate_metallicity
from starbeat.survey.example import simulate_example_survey

ORDERS = np.arange(1, 7)
PHASES = np.arange(1000) / 1000


def simulate_pulsator(rng, bands, point_count, error):
    """Return a curve whose bands differ in amplitude and a little in shape, its period, and the truths."""
    period, ratio, lag = rng.uniform(0.45, 0.7), rng.uniform(0.4, 0.55), rng.uniform(3.9, 4.5)
    columns, truths = [], []
    for index, band in enumerate(bands):
        band_lag = lag + 0.08 * index
        harmonics = 0.3 * 0.8**index * ratio ** (ORDERS - 1) * np.exp(1j * band_lag * (ORDERS - 1))
        time = rng.uniform(0, 900, point_count)
        cycle, mag = (
            15 + (np.exp(2j * np.pi * np.outer(phase, ORDERS)) @ harmonics).real
            for phase in (PHASES, time / period)
        )
        columns.append((time, rng.normal(mag, error), np.full(point_count, band)))
        mean = -2.5 * np.log10(np.mean(10 ** (-0.4 * cycle)))
        truths.append((mean, np.ptp(cycle), ratio, band_lag, ratio**2, 2 * band_lag % (2 * np.pi)))
    time, mag, band = map(np.concatenate, zip(*columns, strict=True))
    return sb.LightCurve(time, mag, error, band=band), period, truths


@pytest.mark.parametrize(("bands", "point_count", "error"), [("I", 200, 0.05), ("gir", 60, 0.03)])
def test_errors_cover_about_68_percent_of_truths(bands, point_count, error):
    rng, pulls = np.random.default_rng(0), []
    for _ in range(300 // len(bands)):
        curve, period, truths = simulate_pulsator(rng, bands, point_count, error)
        values = np.array([shape[2:] for shape in measure_band_shapes(sb.fourier_fit(curve, period))])
        pulls.extend((values[:, :6] - truths) / values[:, 6:])
    assert np.mean(np.abs(pulls) < 1, axis=0) == pytest.approx([0.7] * 6, abs=0.1)


def test_the_table_agrees_with_the_catalogue_and_gives_rrab_a_metallicity(tmp_path):
    curves = [simulate_example_survey()[id] for id in ("rrab-01", "cepheid-01")]
    catalog = sb.run(curves, tmp_path, only="bands", report=False).to_pandas()
    bands = pd.read_parquet(tmp_path / "bands.parquet")
    names = ["id", "band", "n_points", "intensity_mean", "amplitude", "r21", "phi21", "r31", "phi31"]
    pd.testing.assert_frame_equal(bands[names], catalog[names], check_dtype=False)
    assert bands.feh[0] == pytest.approx(
        -3.142 - 4.902 * catalog.period[0] + 0.824 * (bands.phi31[0] + np.pi)
    )
    assert bands.feh.notna().tolist() == [True, False]


@pytest.mark.parametrize(("band", "phi31"), [("V", 2.0), ("G", 2.15), ("I", 2.6)])
def test_a_typical_halo_star_is_metal_poor_by_every_relation(band, phi31):
    assert estimate_metallicity(band, 0.58, phi31, 0.1)[0] == pytest.approx(-1.45, abs=0.3)
