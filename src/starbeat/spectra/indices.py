"""Variability indices, for one curve or a whole batch at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.lightcurve.arguments import as_curves
from starbeat.numerics.jit import Floats, Ints
from starbeat.spectra.groups import center_groups


@dataclass(frozen=True)
class Indices:
    """Numbers for one curve, arrays for a batch. NaN with under two points, or where errors are lacking.

    Attributes
    ----------
    chi2_dof
        Reduced chi-square about the weighted mean.
    iqr
        The interquartile range, in the curve's unit.
    von_neumann
        The mean square step between neighbours over the variance: near 2 for noise, less if smooth.
    stetson_j, stetson_k
        Stetson (1996), with neighbours in time as the pairs. Noise gives about 0 and 0.798.
    """

    chi2_dof: Any
    iqr: Any
    von_neumann: Any
    stetson_j: Any
    stetson_k: Any


def _compute_indices(value: Floats, error: Floats, segment: Ints, owner: Ints, count: int) -> list[Floats]:
    def sum_by_object(terms: Floats, object_index: Ints = owner) -> Any:
        return np.bincount(object_index, terms, count)

    n = np.bincount(owner, minlength=count)
    segments = np.zeros(count, np.int64)
    np.maximum.at(segments, owner, segment + 1)
    group = (segments.cumsum() - segments)[owner] + segment
    weight = np.where(error > 0, error, 1.0) ** -2
    deviation = center_groups(value, weight, group)
    pulls = np.where(error > 0, deviation / error, np.nan) * np.sqrt(n / (n - segments))[owner]
    paired = owner[1:] == owner[:-1]
    products, steps = (pulls[1:] * pulls[:-1])[paired], np.diff(deviation)[paired]
    ordered = np.append(deviation[np.lexsort((deviation, owner))], np.nan)
    lower, upper = (
        np.interp(n.cumsum() - n + q * (n - 1), np.arange(len(ordered)), ordered) for q in (0.25, 0.75)
    )
    variance = (sum_by_object(deviation**2) - sum_by_object(deviation) ** 2 / n) / (n - 1)
    indices = [
        sum_by_object(pulls**2) / n,
        upper - lower,
        sum_by_object(steps**2, owner[1:][paired]) / (n - 1) / variance,
        sum_by_object(np.sign(products) * np.sqrt(np.abs(products)), owner[1:][paired]) / (n - 1),
        sum_by_object(np.abs(pulls)) / np.sqrt(n * sum_by_object(pulls**2)),
    ]
    return [np.where(n > segments, index, np.nan) for index in indices]


def variability_indices(curves: LightCurve | LightCurves, *, band: str | None = None) -> Indices:
    """The indices of one band, by default the best-sampled, with each segment's own mean taken out."""
    curves = as_curves(curves).select_band(band)
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(curves, LightCurves):
            return Indices(
                *_compute_indices(
                    curves.value, curves.error, curves.segment, curves.object_indices, len(curves)
                )
            )
        owner = np.zeros(len(curves), np.int64)
        return Indices(
            *(
                float(index[0])
                for index in _compute_indices(curves.value, curves.error, curves.segment, owner, 1)
            )
        )
