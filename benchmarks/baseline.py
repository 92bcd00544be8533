"""The usual classifier: light-curve's features, a nifty-ls period and four harmonics, in a random forest."""

import light_curve as lc
import numpy as np
from peers import nifty
from sklearn.ensemble import RandomForestClassifier

# Every feature of the package that ignores the mean magnitude and needs no model of a transient.
EXTRACTOR = lc.Extractor(
    lc.Amplitude(),
    lc.AndersonDarlingNormal(),
    lc.BeyondNStd(1),
    lc.BeyondNStd(2),
    lc.Cusum(),
    lc.Eta(),
    lc.EtaE(),
    lc.InterPercentileRange(0.1),
    lc.InterPercentileRange(0.25),
    lc.Kurtosis(),
    lc.LinearFit(),
    lc.LinearTrend(),
    lc.MagnitudePercentageRatio(0.4, 0.05),
    lc.MagnitudePercentageRatio(0.2, 0.1),
    lc.MaximumSlope(),
    lc.MedianAbsoluteDeviation(),
    lc.MedianBufferRangePercentage(0.1),
    lc.PercentAmplitude(),
    lc.ReducedChi2(),
    lc.Skew(),
    lc.StandardDeviation(),
    lc.StetsonK(),
)


def baseline_features(curve):
    curve = curve.select_band()
    spectrum = nifty(curve, 1 / curve.span, 25)
    power = np.nan_to_num(spectrum.power, posinf=0)
    frequency = spectrum.freq()[power.argmax()]
    waves = np.exp(2j * np.pi * frequency * np.outer(curve.time - curve.time[0], np.arange(1, 5)))
    design = np.column_stack([waves.real, -waves.imag, np.ones(len(curve))])
    solution = np.linalg.lstsq(design / curve.error[:, None], curve.value / curve.error)[0]
    harmonics = solution[:4] + 1j * solution[4:8]
    phases = np.angle(harmonics[1:]) - np.arange(2, 5) * np.angle(harmonics[0])
    fourier = [*abs(harmonics), *abs(harmonics[1:] / harmonics[0]), *np.cos(phases), *np.sin(phases)]
    general = EXTRACTOR(curve.time, curve.value, curve.error, sorted=True, check=False, fill_value=0)
    left = np.std(curve.value - design @ solution) / np.std(curve.value)
    return np.nan_to_num([*general, -np.log10(frequency), power.max(), left, *fourier]).clip(-1e30, 1e30)


def forest(features, labels):
    return RandomForestClassifier(500, class_weight="balanced", random_state=0).fit(features, labels)
