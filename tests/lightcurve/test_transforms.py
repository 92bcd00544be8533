import lightkurve
import numpy as np
import pytest

import starbeat as sb

TIME = np.arange(0, 20, 0.01)
NOISE = np.random.default_rng(0).normal(0, 1, len(TIME))
IN_TRANSIT = np.abs(TIME % 3 - 1) < 0.15
CURVE = sb.LightCurve(
    TIME, flux=1000 * (1 + 0.02 * np.sin(TIME / 3)) * (1 - 0.01 * IN_TRANSIT) + NOISE, fluxerr=1
)


def test_fold_agrees_with_lightkurve():
    actual, expected = CURVE.fold(np.e, 1.0), CURVE.to_lightkurve().fold(np.e, 1.0)
    assert isinstance(expected, lightkurve.FoldedLightCurve)
    assert actual.time == pytest.approx(expected.time.value, abs=1e-8)
    assert actual.value == pytest.approx(expected.flux.value)


def test_bins_are_weighted_means_within_one_band():
    curve = sb.LightCurve([0, 0.1, 0.2, 1.5], [10, 13, 20, 11], [1, 2, 1, 1], band=list("ggrg")).bin(1)
    assert curve.value == pytest.approx([10.6, 20, 11])
    assert curve.error == pytest.approx([0.8**0.5, 1, 1])
    assert curve.points_by_band == {"g": 2, "r": 1}


def test_a_masked_transit_keeps_its_depth_when_flattened():
    masked, plain = CURVE.flatten(0.5, mask=IN_TRANSIT), CURVE.flatten(0.5)
    assert np.median(masked.value[IN_TRANSIT]) == pytest.approx(0.99, abs=0.0005)
    assert np.median(plain.value[IN_TRANSIT]) > 0.995
    assert masked.value[~IN_TRANSIT].std() < 0.0012


def test_each_segment_is_normalised_and_difference_fluxes_are_refused():
    curve = sb.LightCurve(TIME, flux=np.where(TIME < 10, 50, 200) + NOISE, fluxerr=1, segment=TIME >= 10)
    assert np.abs(curve.normalise().value - 1).max() < 0.1
    with pytest.raises(sb.UnusableCurve, match="difference"):
        sb.LightCurve(TIME, flux=NOISE, fluxerr=1).normalise()


def test_outliers_go_and_eclipses_can_stay():
    value = 15 + 0.01 * NOISE + np.isin(np.arange(2000), [5, 9]) * np.where(np.arange(2000) == 5, 1, -1)
    curve = sb.LightCurve(TIME, value, 0.01)
    assert set(range(2000)) - set(curve.remove_outliers().row) == {5, 9}
    assert set(range(2000)) - set(curve.remove_outliers(sigma_faint=np.inf, window=1).row) == {9}


def test_selecting_subtracting_and_converting():
    assert CURVE.select_time(2, 3.001).time[[0, -1]] == pytest.approx([2, 3])
    curve = sb.LightCurve(TIME, np.sin(5 * TIME) + 0.01 * NOISE, 0.01, band=np.resize(["g", "r"], 2000))
    for model in (sb.find_period(curve), lambda time: np.sin(5 * time)):
        assert curve.subtract(model).value.std() == pytest.approx(0.01, rel=0.1)
    for table in (curve.to_astropy(), curve.to_pandas()):
        restored = sb.read(table)
        assert (restored.value.tolist(), restored.band_names) == (curve.value.tolist(), ("g", "r"))
    with pytest.raises(sb.InputError, match="positive number of days"):
        curve.bin(0)


@pytest.fixture(scope="module")
def two_band_curve():
    time, band = TIME[::5], np.resize(["g", "r"], 400)
    flux = np.where(band == "g", 1000 + 50 * np.sin(5 * time), 2000 + 30 * np.sin(5 * time)) + NOISE[:400]
    return sb.LightCurve(time, flux=flux, fluxerr=1, band=band)


def test_a_period_result_is_accepted_as_a_period(two_band_curve):
    curve, result = two_band_curve, sb.find_period(two_band_curve)
    np.testing.assert_array_equal(curve.fold(result).time, curve.fold(result.period).time)
    assert sb.fourier_fit(curve, result, refine=False).period == pytest.approx(result.period)
    assert sb.find_period(curve, known=result).period == pytest.approx(result.period)
    assert sb.fit(curve, "periodic", fixed={"period": result}).period == pytest.approx(result.period)
    assert curve.subtract(result).flatten().value.std() == pytest.approx(1, rel=0.15)


def test_a_fit_and_frequencies_can_be_subtracted(two_band_curve):
    modes = sb.frequencies(two_band_curve)
    assert two_band_curve.subtract(modes).value == pytest.approx(modes.residual.value, abs=0.5)
    fit = sb.fit(two_band_curve, "periodic", fixed={"period": 2 * np.pi / 5})
    for curve in (two_band_curve.select_band("g"), two_band_curve.select_band("g").select_time(3, 15)):
        assert np.sqrt(np.mean(curve.subtract(fit).value ** 2)) == pytest.approx(1, rel=0.2)
    with pytest.raises(sb.InputError, match="not fitted to band 'r'"):
        two_band_curve.subtract(fit)
