"""The library and the catalogue read the same analysis, so they agree under every option."""

import numpy as np
import pandas as pd
import pytest
from inputs import write_csv

import starbeat as sb
from starbeat import analysis
from starbeat.survey.example import simulate_example_survey

RRAB = simulate_example_survey()["rrab-01"].select_band().take(slice(0, 150))
LATE = RRAB.time > np.median(RRAB.time)
STEPPED = sb.LightCurve(RRAB.time, RRAB.value + 0.3 * LATE, RRAB.error, segment=LATE, id="star")
FLUX = 10 ** (-0.4 * (STEPPED.value - 20))
IN_FLUX = sb.LightCurve(RRAB.time, flux=FLUX, fluxerr=FLUX * RRAB.error / 1.0857, segment=LATE, id="star")
DATA_OPTIONS = [{"min_period": 2}, {"max_period": 0.3}, {"segments": "none"}, {"error_floor": 0.3}]
MODEL_OPTIONS = [
    {"jitter": True},
    {"trend": "constant"},
    {"segments": "polynomials"},
    {"fit_error_scale": True},
    {"errors_as_given": True},
    {"bounds": {"drw_tau": np.array([5.0, 6.0]), "qpo_period": (np.float64(3), np.float32(4))}},
]


def compute_probabilities(curve, **options):
    (row,) = sb.run(curve, **options)
    result = sb.classify(curve, **options)
    assert row["class"] == result.label
    assert {name: row[f"p_{name}"] for name in result.probabilities} == result.probabilities
    return result.probabilities


@pytest.mark.parametrize("curve", [STEPPED, IN_FLUX], ids=["mag", "flux"])
def test_the_class_follows_options_about_the_data_and_no_others(curve, tmp_path):
    default = compute_probabilities(curve)
    for options in MODEL_OPTIONS:
        assert compute_probabilities(curve, **options) == default, options
    fix = write_csv(tmp_path / "fix.csv", {"id": ["star"], "qpo_period": [40], "drw_tau": [900]})
    assert compute_probabilities(curve, fix=fix) == default
    periods = write_csv(tmp_path / "periods.csv", {"id": ["star"], "period": [40]})
    for options in [*DATA_OPTIONS, {"error_scale": 5}, {"periods": periods}]:
        assert (
            compute_probabilities(curve, **options)
            == compute_probabilities(curve, **options, jitter=True)
            != default
        ), options


def test_no_segments_is_the_same_as_a_curve_without_any():
    plain = sb.LightCurve(STEPPED.time, STEPPED.value, STEPPED.error)
    assert sb.classify(STEPPED, segments="none") == sb.classify(plain)


def test_each_result_and_each_failure_is_computed_once(monkeypatch):
    calls, find_periods = [], analysis.find_periods
    monkeypatch.setattr(analysis, "find_periods", lambda *a, **k: calls.append(1) or find_periods(*a, **k))
    star = sb.analyse(RRAB, jitter=True)
    assert star.classification.label == "rrab"
    assert star.coherence.period == pytest.approx(star.period.period, rel=1e-3)
    short = sb.analyse(RRAB.take(slice(0, 3)))
    for name in ("period", "coherence"):
        with pytest.raises(sb.UnusableCurve, match="too few"):
            getattr(short, name)
    assert len(calls) == 2


def test_a_batch_gives_each_object_its_own_results_and_isolates_a_failure(monkeypatch):
    def raise_for_one_object(curves, **options):
        if any(curve.id == "broken" for curve in curves):
            raise ZeroDivisionError
        batch_sizes.append(len(curves))
        return find_periods(curves, **options)

    batch_sizes, find_periods = [], analysis.find_periods
    monkeypatch.setattr(analysis, "find_periods", raise_for_one_object)
    curves = [simulate_example_survey()[id] for id in ("rrc-01", "quasar-01", "eclipsing-01")]
    together = sb.run(curves, only="classify", workers=1, chunk_points=10**6).to_pandas()
    assert batch_sizes == [3]
    broken = sb.LightCurve(RRAB.time, RRAB.value, RRAB.error, band="I", id="broken")
    alone = sb.run([broken, *curves[::-1]], only="classify", workers=1, chunk_points=10**6).to_pandas()
    assert list(alone.status) == ["error", "ok", "ok", "ok"]
    pd.testing.assert_frame_equal(
        alone[:0:-1].reset_index(drop=True), together, check_exact=True, check_dtype=False
    )
