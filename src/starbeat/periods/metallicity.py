"""The iron abundance of an RRab star from its period and phi31."""

import math
from typing import NamedTuple


class MetallicityRelation(NamedTuple):
    """``[Fe/H] = intercept + period_slope P + phase_slope phi31``: P in days, phi31 of a sine series."""

    intercept: float
    period_slope: float
    phase_slope: float
    source: str


RELATIONS = {
    "V": MetallicityRelation(-1.22 + 7.60 * 0.58 - 1.42 * 5.25, -7.60, 1.42, "Mullen et al. 2021"),
    "I": MetallicityRelation(-3.142, -4.902, 0.824, "Smolec 2005"),
    "G": MetallicityRelation(-6.93, -6.04, 1.65, "arXiv:2605.13811"),
}


def estimate_metallicity(band: str, period: float, phi31: float, phi31_err: float) -> tuple[float, float]:
    """Return [Fe/H] and its error from ``phi31_err`` alone, or NaNs if ``band`` has no relation.

    ``phi31`` is that of a cosine series, from 0 to 2 pi.
    """
    if (relation := RELATIONS.get(band)) is None:
        return math.nan, math.nan
    # RRab stars have 4 to 7.5 rad in the sine series, so the shifted phase is not wrapped.
    metallicity = (
        relation.intercept + relation.period_slope * period + relation.phase_slope * (phi31 + math.pi)
    )
    return metallicity, relation.phase_slope * phi31_err
