"""A transformation of templates from the I band to Ks, which does not depend on the class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import least_squares

from starbeat.numerics.jit import Floats
from starbeat.periods.series import Complexes, align_harmonics
from starbeat.training.cepheids.templates import Template

# In inverse wavelength, Ks is 1.23 times as far from I as H is. The second number is the scatter among stars.
_EXTRAPOLATION = (1.25, 0.2)
_AMPLITUDE_SCATTER = 0.15


def _compute_predictors(template: Template) -> Floats:
    first, second = align_harmonics(template.harmonics[:2])
    asymmetry = min(max(second.imag / (first.real + 1e-9), -0.5), 0.2)
    x = np.log10(min(max(template.period, 3), 25)) - 1
    return np.array([1, x, x**2, np.log(min(max(template.amplitude, 0.1), 0.9)), asymmetry])


@dataclass(frozen=True, eq=False)
class KsTransform:
    """Damps and delays the harmonics by amounts that depend on the period, then rescales the amplitude.

    ``shape`` has the complex logarithm of the H band's ``R exp(i phi)`` over the I band's for harmonics 2 and
    3: its value at 10 d and its slope in log10 P. ``amplitude`` predicts the log of the amplitude ratio.
    """

    shape: Complexes
    amplitude: Floats

    @classmethod
    def fit(
        cls, shapes: list[tuple[float, Complexes, Complexes]], pairs: list[tuple[Template, float]]
    ) -> Self:
        """Fit to mean ``shapes`` (period, I and H harmonics) and ``pairs`` (I template, Ks amplitude)."""
        periods, optical, infrared = map(np.array, zip(*shapes, strict=True))
        ratio = align_harmonics(infrared) / align_harmonics(optical)
        ratio = ratio[:, 1:3] / ratio[:, :1]
        change = np.log(np.abs(ratio)) + 1j * ((np.angle(ratio) + 1) % (2 * np.pi) - 1)
        shape = np.linalg.lstsq(np.vander(np.log10(periods) - 1, 2, increasing=True), change)[0]
        design = np.array([_compute_predictors(template) for template, _ in pairs])
        log_ratios = np.log([amplitude / template.amplitude for template, amplitude in pairs])
        return cls(
            shape,
            least_squares(lambda p: design @ p - log_ratios, np.zeros(5), loss="soft_l1", f_scale=0.1).x,
        )

    def __call__(self, template: Template, rng: np.random.Generator) -> Template:
        predictors = _compute_predictors(template)
        second, third = predictors[:2] @ self.shape
        higher = third + np.arange(len(template.harmonics) - 2) * (1j * (third - second).imag - 0.15)
        harmonics = template.harmonics * np.exp(np.append([0, second], higher) * rng.normal(*_EXTRAPOLATION))
        harmonics *= template.amplitude / replace(template, harmonics=harmonics).amplitude
        ratio = np.exp(rng.normal(predictors @ self.amplitude, _AMPLITUDE_SCATTER))
        return replace(template, harmonics=harmonics).scale_amplitude(float(ratio))
