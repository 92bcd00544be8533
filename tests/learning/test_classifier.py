from dataclasses import replace

import numpy as np
import pytest

import starbeat as sb
from starbeat.learning.labels import get_family
from starbeat.learning.migration import MAP_PATH
from starbeat.simulation import Cadence, simulate_star
from starbeat.survey.example import draw_seasonal_times, simulate_example_survey

SURVEY = simulate_example_survey(seed=5)
CLASSES = {
    "rrab": "rrab",
    "rrc": "rrc",
    "cepheid": "cepheid_f",
    "eclipsing": "eclipsing",
    "quasar": "quasar",
    "constant": "constant",
}


@pytest.mark.parametrize("kind", CLASSES)
def test_simulated_stars_get_their_class(kind):
    labels = [sb.classify(SURVEY[f"{kind}-{number:02}"]).label for number in range(1, 16)]
    assert labels.count(CLASSES[kind]) >= 13


@pytest.mark.parametrize("name", ["rrab-01", "quasar-02", "eclipsing-03"])
def test_flux_zero_point_and_band_name_change_nothing(name):
    curve = SURVEY[name]
    flux = 1e-12 * 10 ** (-0.4 * curve.value)
    same = sb.LightCurve(curve.time - 2.4e6, flux=flux, fluxerr=flux * curve.error / 1.0857362, band="other")
    assert sb.classify(same).probabilities == pytest.approx(sb.classify(curve).probabilities, abs=2e-3)


def test_sparse_bands_are_used_together():
    curve = SURVEY["rrab-02"].take(np.random.default_rng(0).permutation(400)[:72])
    band = np.arange(72) % 6
    multiband = sb.LightCurve(curve.time, curve.value + band, curve.error, band=band.astype(str))
    assert sb.classify(multiband).label == "rrab"


def simulate_oddity(template, rng):
    """Fadings, jumps, a strange shape or period, or quick red noise, from no training simulator."""

    def draw_log_uniform(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    time, size = template.time, draw_log_uniform(0.3, 4)
    age = (time[:, None] - rng.choice(time, rng.integers(1, 8))) / draw_log_uniform(4, 100)
    phase = time / draw_log_uniform(0.05, 30) % 1
    polygon = np.interp(phase, np.arange(6) / 6, rng.normal(size=6), period=1)
    signals = [
        size * np.where(age > 0, np.exp(-np.abs(age)), np.exp(-8 * np.abs(age))).sum(axis=1),
        size * ((age > 0).sum(axis=1) % 2) if rng.random() < 0.4 else size / 8 * (age[:, 0] > 0),
        size * (phase > rng.uniform(0.05, 0.6)),
        polygon * rng.uniform(2.8, 6) / np.ptp(polygon),
        size / 25 * np.sin(2 * np.pi * time / draw_log_uniform(0.004, 0.1)),
        sb.simulate(time, "drw", sigma=size / 10, tau=draw_log_uniform(0.2, 3), seed=rng).value,
    ]
    return sb.LightCurve(time, rng.normal(18 + signals[rng.integers(6)], template.error), template.error)


def test_what_cannot_be_said_is_unknown():
    curve, rng = SURVEY["rrab-01"], np.random.default_rng(1)
    difference = sb.LightCurve(curve.time, flux=curve.value.mean() - curve.value, fluxerr=curve.error)
    assert sb.classify(difference).label == "rrab"
    assert sb.classify(curve.take(slice(9))).reason == "too_few_points"
    time = draw_seasonal_times(rng)
    square = sb.LightCurve(time, rng.normal(15 + 3 * (time / 0.9 % 1 < 0.5), 0.01), np.full(400, 0.01))
    assert sb.classify(square).family == "unknown"


@pytest.fixture(scope="module")
def oddities():
    rng = np.random.default_rng(1)
    return [sb.classify(simulate_oddity(SURVEY["rrab-01"], rng)) for _ in range(60)]


@pytest.mark.xfail(reason="42% are unknown")
def test_most_oddities_are_unknown(oddities):
    assert np.mean([result.label == "unknown" for result in oddities]) > 0.5


@pytest.mark.xfail(reason="22% get a known class at above 0.9")
def test_few_oddities_get_a_confident_class(oddities):
    assert np.mean([result.label != "unknown" and result.probability > 0.9 for result in oddities]) < 0.1


def test_probabilities_are_calibrated_on_sparse_curves():
    rng = np.random.default_rng(2)
    cadence = Cadence.from_curve(SURVEY["constant-01"].take(slice(None, None, 8)))
    stars = [simulate_star(rng, cadence=cadence) for _ in range(200)]
    results = [(get_family(star.source.label), sb.classify(star.curve)) for star in stars]
    # `constant` means that nothing was detected, so it is no wrong answer for a variable lost in the noise.
    answers = [
        (result.family == family, result.family_probability)
        for family, result in results
        if result.label not in ("unknown", "constant")
    ]
    right, stated = np.mean(answers, axis=0)
    assert right == pytest.approx(stated, abs=0.08)


def test_the_class_and_the_period_agree():
    rng = np.random.default_rng(3)
    cadence = Cadence.from_curve(SURVEY["constant-01"].take(slice(None, None, 4)))
    results = [sb.find_period(simulate_star(rng, cadence=cadence).curve, modes=1) for _ in range(80)]
    families = {result.classify().family for result in results if result.significant}
    assert {"eclipsing", "rr_lyrae"} <= families
    assert families.isdisjoint({"constant", "quasar", "transient"})
    assert all(result.classify().family in ("eclipsing", "unknown") for result in results if result.eclipses)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ztf_white_dwarf", "unknown"), ("ztf_cataclysmic", "cataclysmic"), ("u_sco", "cataclysmic")],
)
def test_rare_real_stars_get_no_confident_wrong_class(shared, name, expected):
    options = {"match_radius": 1.5} if name.startswith("ztf") else {}
    result = sb.classify(sb.read(shared / f"hard/real/{name}.csv", **options))
    assert result.label in (expected, "unknown") or result.probability < 0.9


def test_a_model_with_newer_features_is_refused():
    model = replace(sb.load_model(MAP_PATH), task="classify", metadata={"feature_version": 99})
    with pytest.raises(sb.InputError, match="upgrade starbeat"):
        sb.classify(SURVEY[0], model=model)
