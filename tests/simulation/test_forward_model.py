import math

import numpy as np
import pytest
from scipy.signal import welch

from starbeat import LightCurve
from starbeat.errors import InputError
from starbeat.simulation import (
    LABELS,
    SURVEYS,
    Cadence,
    draw_cadence,
    draw_source,
    inject_source,
    observe,
    simulate_star,
)
from starbeat.simulation.binaries import compute_overlap
from starbeat.simulation.examples import SCENARIOS, simulate_scenario
from starbeat.simulation.populations import CLASSES
from starbeat.simulation.random_processes import draw_red_noise


def assert_valid(curve):
    """Validation must leave the curve unchanged, although the instrument skips it."""
    checked = LightCurve(
        curve.time, curve.value, curve.error, band=np.array(curve.band_names)[curve.band], kind=curve.kind
    )
    assert len(checked) == len(curve) >= 8
    assert checked.band_names == curve.band_names
    assert np.array_equal(checked.time, curve.time)
    assert checked.band.dtype == curve.band.dtype and checked.segment.dtype == curve.segment.dtype


def test_every_class_is_observable_on_every_survey():
    rng = np.random.default_rng(0)
    for survey in SURVEYS:
        cadence = draw_cadence(rng, survey)
        for label in LABELS:
            assert_valid(observe(draw_source(label, rng, cadence), cadence, rng))


def test_every_scenario_gives_its_class():
    rng = np.random.default_rng(1)
    for scenario in SCENARIOS.values():
        star = simulate_scenario(rng, scenario)
        assert star.source.label == scenario.label
        assert_valid(star.curve)


def test_every_variant_is_a_function_of_time():
    rng = np.random.default_rng(2)
    cadence = draw_cadence(rng, "ztf")
    for label, source_class in CLASSES.items():
        for variant in source_class.variants:
            source = draw_source(label, rng, cadence, variant=variant)
            whole = source.evaluate(cadence.time, cadence.wavelength)
            assert source.evaluate(cadence.time[5:9], cadence.wavelength[5:9]) == pytest.approx(whole[5:9])


def test_the_seed_determines_the_example():
    first, second = (simulate_star(np.random.default_rng(3)) for _ in range(2))
    assert np.array_equal(first.curve.value, second.curve.value)


@pytest.mark.parametrize("label", ["rrab", "rrc", "cepheid_f", "contact", "ellipsoidal"])
def test_period_and_amplitude_describe_the_signal(label):
    rng, wavelength = np.random.default_rng(4), np.full(200, 0.6)
    for _ in range(10):
        source = draw_source(label, rng)
        time = 59_000 + source.period * np.arange(200) / 200
        cycle = source.evaluate(time, wavelength)
        assert np.ptp(cycle) == pytest.approx(source.amplitude, rel=0.25)
        assert (
            np.abs(source.evaluate(time + source.period, wavelength) - cycle).max() < 0.1 * source.amplitude
        )


def test_a_cepheid_is_weaker_and_later_in_the_infrared():
    source = draw_source("cepheid_f", np.random.default_rng(5))
    time = 59_000 + source.period * np.arange(200) / 200
    visual, infrared = (np.fft.rfft(source.evaluate(time, np.full(200, micron)))[1] for micron in (0.55, 2.2))
    assert 0.2 < abs(infrared / visual) < 0.5
    assert 0.1 < np.angle(visual / infrared) / math.tau < 0.3


@pytest.mark.parametrize("slope", [2, 3])
def test_red_noise_has_the_requested_spectrum(slope):
    values = draw_red_noise(np.random.default_rng(6), 100, slope)(np.arange(60_000.0))
    frequency, power = welch(values, nperseg=4096)
    is_used = (frequency > 0.005) & (frequency < 0.1)
    assert np.polyfit(np.log(frequency[is_used]), np.log(power[is_used]), 1)[0] == pytest.approx(
        -slope, abs=0.15
    )
    assert values.std() == pytest.approx(1, abs=0.12)


def test_overlap_matches_pixel_counting():
    x, y = np.mgrid[-0.4:0.4:300j, -0.4:0.4:300j]
    separations, is_inside = np.array([0, 0.7, 1.0, 1.3, 1.5]), np.hypot(x, y) < 0.4
    expected = [(np.hypot(x - separation, y)[is_inside] < 1).mean() for separation in separations]
    assert compute_overlap(separations, 0.4) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("kind", ["mag", "flux"])
def test_injection_keeps_the_hosts_noise(kind):
    rng = np.random.default_rng(7)
    time, noise = 58_000 + np.sort(rng.uniform(0, 900, 300)), rng.standard_normal(300)
    host = LightCurve(time, 17 + 0.02 * noise, 0.02, kind=kind)
    source = draw_source("rrab", rng, Cadence.from_curve(host))
    injected = inject_source(source, host, rng).in_magnitudes()
    residual = injected.value - source.evaluate(time, np.full(300, 0.62))
    normalized = (residual - np.median(residual)) / injected.error
    assert normalized * (1 if kind == "mag" else -1) == pytest.approx(noise - np.median(noise), abs=0.1)


def test_unknown_names_are_reported():
    rng = np.random.default_rng(8)
    with pytest.raises(InputError, match="got 'rr'"):
        draw_source("rr", rng)
    with pytest.raises(InputError, match="got 'lsst'"):
        draw_cadence(rng, "lsst")
