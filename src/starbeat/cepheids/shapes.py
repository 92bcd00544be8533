"""The classes of the Cepheid network, and its inputs. The mean magnitude is never an input."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from starbeat.cepheids.funnel import Measurements
from starbeat.learning.network import Architecture
from starbeat.numerics.jit import Floats
from starbeat.numerics.records import ByRow
from starbeat.periods.fourier import FourierFit
from starbeat.readers.names import to_key

CLASSES = ("classical", "type2", "other")
CLASSICAL, TYPE2, OTHER, OVERTONE = range(4)
"""A network may have a fourth output for first overtones, which the catalogue counts as `OTHER`."""
PHASE_COUNT, FEATURE_COUNT = 38, 27
_LABEL_PATTERNS = {
    CLASSICAL: r"classical(cepheid)?|cepheidf|(d?cep|deltacep)f?|cepheid",
    TYPE2: r"type(2|ii)(cepheid)?|t2c(ep)?(blher|p?wvir|rvtau)?|blher|p?wvir|rvtau|cw[ab]?|rv[ab]?",
    OVERTONE: r"(cepheid|first)?overtone|d?cep(1o|s)",
}


def parse_label(label: str) -> int:
    """Return the class index of a catalogue's label; `OTHER` if no pattern matches."""
    return next((i for i, pattern in _LABEL_PATTERNS.items() if re.fullmatch(pattern, to_key(label))), OTHER)


def _extract_features(fit: FourierFit, score: float) -> list[float]:
    """Return `FEATURE_COUNT` unscaled features. Stored models read a prefix, so new ones must be appended."""
    curve, kept_count = fit.curve, int(fit.kept.sum())
    weights = fit.kept / (curve.error**2 + fit.scatter**2 + 1e-12)
    weights /= weights.sum()
    amplitude, error = fit.amplitude + 1e-6, np.sqrt(weights @ curve.error**2)
    scatter = fit.scatter * np.sqrt(kept_count / max(kept_count - 2 * fit.harmonics - 1, 2))
    # Without quoted errors, all of the scatter counts as noise.
    excess_scatter = np.sqrt(max(scatter**2 - error**2, 0)) * (error > 0)
    residuals = fit.residual / (fit.scatter + 1e-6)
    clipped_residuals = residuals.clip(-3, 3)
    first_harmonic = fit.bands[fit.band].coefficients[0]
    cycles = (curve.time - fit.epoch) / fit.period + np.angle(first_harmonic) / (2 * np.pi)
    phasors = np.exp(2j * np.pi * cycles)
    alternation = sum(2 * abs(weights * residuals @ np.exp(1j * np.pi * k * cycles)) ** 2 for k in (1, 3))
    # Residuals project on changes of the first harmonic's phase and amplitude, and of the mean.
    drifts = clipped_residuals * np.array([phasors.imag, phasors.real, np.ones(len(curve))])
    products, is_near = drifts[:, 1:] * drifts[:, :-1], np.diff(cycles) < 3
    season = ((curve.time - curve.time[0]) * 5.999 / curve.span).astype(int)
    seasonal_drifts = [np.sum(np.bincount(season, drift) ** 2) / (drift @ drift + 1e-9) for drift in drifts]
    harmonics = np.append(fit.aligned, np.zeros(4))[1:5]
    return [
        *np.log([fit.period, amplitude, np.hypot(scatter / amplitude, 0.02)]),
        np.log(np.hypot(scatter / amplitude / np.sqrt(kept_count), 0.003)),
        *np.log([np.hypot(excess_scatter, 0.005), alternation + 0.03]),
        np.arcsinh(min(max(score, -10), 15) / 4),
        min(fit.phase_coverage, 0.95),
        1 - kept_count / len(curve),
        *products @ is_near / (is_near.sum() + 10),
        *np.log(np.add(seasonal_drifts, 0.5)),
        *np.arcsinh(4 * np.concatenate([harmonics.real, harmonics.imag])),
        np.log(abs(first_harmonic) + 1e-3),
        np.log(scatter / np.hypot(error or scatter, 0.003) + 0.1),
        weights @ (clipped_residuals**2 * phasors.real),
        weights @ (clipped_residuals**2 * (phasors**2).real),
    ]


@dataclass(frozen=True, eq=False)
class Shapes(ByRow):
    """For each fitted curve, one standardised ``cycle`` at `PHASE_COUNT` phases, and scalar ``features``."""

    cycle: Floats
    features: Floats

    @classmethod
    def from_measurements(cls, fitted: Measurements) -> Self:
        features = list(map(_extract_features, fitted.fit, fitted.score, strict=True))
        cycles = [fit.shape(PHASE_COUNT) for fit in fitted.fit]
        return cls(np.reshape(cycles, (-1, PHASE_COUNT)), np.reshape(features, (-1, FEATURE_COUNT)))

    def to_inputs(self, architecture: Architecture, arrays: Mapping[str, Any]) -> tuple[Any, Any]:
        """Return the network's sequence and features. Later channels repeat the leading features."""
        features = self.features[:, : len(arrays["centre"])]
        features = ((features - arrays["centre"]) / arrays["spread"]).clip(-6, 6)
        constants = features[:, None, : max(architecture.channels - 1, 0)].repeat(PHASE_COUNT, axis=1)
        return np.dstack([self.cycle, constants]), features[:, : architecture.features]
