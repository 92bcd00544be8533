"""A simulated object before any instrument observes it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from starbeat.numerics.jit import Floats
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.random_processes import Process, Rng, draw_log_uniform

type Signal = Callable[[Floats, Floats], Floats]
type SourceGenerator = Callable[[Rng, Cadence], Source]

REFERENCE_WAVELENGTH = 0.6
PHASE_GRID = np.arange(257) / 256


@dataclass(frozen=True)
class Source:
    """A variable, or a constant star.

    Attributes
    ----------
    label : str
        One of ``LABELS``.
    period, second_period : float
        In days, or NaN. ``period`` is the orbit of a binary or planet, the interval between deep minima of an
        RV Tauri star, and the strongest mode of a multimode star.
    amplitude : float
        Peak to peak, in magnitudes near 0.6 micron. It is approximate for stochastic sources.
    evaluate : callable
        Deterministically maps times (days) and as many wavelengths (microns) to magnitude offsets.
    variant : str
        The population within the class, such as ``heartbeat``.
    """

    label: str
    period: float
    second_period: float
    amplitude: float
    evaluate: Signal = field(repr=False)
    variant: str = ""


def build_source(
    evaluate: Signal, amplitude: float, period: float = math.nan, second_period: float = math.nan
) -> Source:
    """Return an unlabelled source; `draw_source` supplies the label and the variant."""
    return Source("", period, second_period, amplitude, evaluate)


def add_sources(primary: Source, secondary: Source, scale: float = 1.0) -> Source:
    """Return ``primary`` plus ``scale`` times ``secondary``, whose period becomes the second period."""
    return replace(
        primary,
        second_period=secondary.period if math.isfinite(secondary.period) else primary.second_period,
        evaluate=lambda time, wavelength: (
            primary.evaluate(time, wavelength) + scale * secondary.evaluate(time, wavelength)
        ),
    )


def apply_color(process: Process, scale: float, exponent: float) -> Signal:
    """Return ``scale`` times ``process``, with an amplitude proportional to wavelength ** -``exponent``."""
    return lambda time, wavelength: scale * process(time) * compute_color_factor(wavelength, exponent)


def compute_color_factor(wavelength: Floats, exponent: float) -> Floats:
    return (REFERENCE_WAVELENGTH / wavelength) ** exponent


def interpolate_phase(phase: Floats, table: Floats) -> Floats:
    """Interpolate ``table``, sampled on ``PHASE_GRID``, at ``phase`` in cycles."""
    return np.interp(phase - np.floor(phase), PHASE_GRID, table)


def wrap_phase(phase: Floats) -> Floats:
    """Wrap ``phase`` to [-0.5, 0.5]."""
    return phase - np.rint(phase)


def convert_to_magnitudes(flux: Floats) -> Floats:
    return -2.5 * np.log10(np.maximum(flux, 1e-6))


def draw_period(rng: Rng, cadence: Cadence, low: float, high: float, min_cycles: float = 2.5) -> float:
    """Draw a log-uniform period, lowering ``high`` towards ``low`` until the span holds ``min_cycles``."""
    return draw_log_uniform(rng, low, max(min(high, cadence.coverage / min_cycles), 1.3 * low))
