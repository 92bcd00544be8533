"""Vet Cepheid candidates with the general period search and classifier, in place of visual inspection."""

import numpy as np
from numpy.typing import NDArray

from starbeat.cepheids.funnel import Measurements
from starbeat.errors import UnusableCurve
from starbeat.lightcurve.bands import get_wavelength
from starbeat.numerics.jit import Floats
from starbeat.periods.search import find_periods

_MAX_OPTICAL_MICRONS = 1.0
_PERIOD_TOLERANCE = 0.02


def vet_candidates(
    candidates: Measurements, other_probabilities: Floats, band: str
) -> tuple[NDArray[np.object_], Floats]:
    """Return each candidate's rejection reason (empty if it passes), and each alias's likelier period.

    A star is a binary or a rotator if the general classifier gives that class a higher probability than the
    Cepheid network gives to a Cepheid, which is 1 - ``other_probabilities``.
    """
    reasons, better_periods = np.full(len(candidates.fit), "", object), np.full(len(candidates.fit), np.nan)
    # The general classifier does not know the band, so it takes many infrared Cepheids for rotators.
    is_optical = get_wavelength(band) < _MAX_OPTICAL_MICRONS
    known = np.where(candidates.is_searched, np.array(None), candidates.period).tolist()
    for row, result in enumerate(find_periods([fit.curve for fit in candidates.fit], known=known, modes=1)):
        if isinstance(result, UnusableCurve):
            continue
        # Twice the period is a binary's orbit or an RV Tauri star's cycle, which the class decides between.
        deviations = np.abs(result.period / candidates.period[row] / np.array([1, 2]) - 1)
        if result.significant and deviations.min() > _PERIOD_TOLERANCE:
            reasons[row], better_periods[row] = "alias", result.period
            continue
        probabilities, limit = result.classify().probabilities, 1 - other_probabilities[row]
        if probabilities.get("eclipsing", 0) > limit:
            reasons[row] = "eclipsing_binary"
        elif is_optical and probabilities.get("rotating", 0) > limit:
            reasons[row] = "rotator"
    return reasons, better_periods
