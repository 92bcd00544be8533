"""Reddening, extinction and distance from a Cepheid's period and mean infrared magnitudes."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from starbeat.cepheids.relations import COLOURS, TYPES, Relations, load_relations
from starbeat.errors import InputError
from starbeat.numerics.jit import Floats

RelationsSource = str | os.PathLike[str] | Relations | None
_MIN_STARS_FOR_RATIO = 10


@dataclass(frozen=True, eq=False, repr=False)
class Distances:
    """An entry a star, NaN without a colour or a period. Distances are in kpc, the rest in magnitudes.

    ``a_ks_own_err`` leaves out the extinction law's error, which all stars share.
    """

    e_jk: Floats
    e_jk_err: Floats
    e_hk: Floats
    e_hk_err: Floats
    a_ks: Floats
    a_ks_err: Floats
    a_ks_own_err: Floats
    distance: Floats
    distance_err: Floats

    def __repr__(self) -> str:
        if self.distance.size != 1:
            return f"<Distances of {self.distance.size:,} stars, {np.isfinite(self.distance).sum():,} known>"
        return (
            f"<Distances: {self.distance.item():.3f} +- {self.distance_err.item():.3f} kpc, "
            f"A_Ks = {self.a_ks.item():.3f} +- {self.a_ks_err.item():.3f} mag>"
        )


def to_valid_floats(values: Any, unit: str = "mag") -> Floats:
    """Convert ``values`` to floats in ``unit``, with NaN for masked cells and placeholders such as 99.99."""
    values = getattr(values, "period", values) if unit == "d" else values
    factor = values.unit.to(unit) if getattr(values, "unit", None) else 1
    numbers = np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values, float)) * factor
    return np.where(np.abs(numbers) < 50 if unit == "mag" else numbers > 0, numbers, np.nan)


def cepheid_distances(
    period: ArrayLike,
    ks: ArrayLike,
    *,
    j: ArrayLike | None = None,
    h: ArrayLike | None = None,
    ks_err: ArrayLike = 0.0,
    j_err: ArrayLike = 0.0,
    h_err: ArrayLike = 0.0,
    kind: str = "classical",
    relations: RelationsSource = None,
) -> Distances:
    """Return distances, with the extinction from each star's own J - Ks and H - Ks, whichever it has.

    Parameters
    ----------
    period
        Of the fundamental mode, in days.
    ks, j, h
        Intensity means. A missing error counts as zero.
    kind : {"classical", "type2"}
    relations
        A TOML file of relations to use in place of the shipped ones.
    """
    if kind not in TYPES:
        raise InputError(f"kind must be {' or '.join(TYPES)}, not {kind!r}")
    if j is None and h is None:
        raise InputError("the extinction needs a colour: give j or h as well")
    relations, given = load_relations(relations), (np.nan if mean is None else mean for mean in (ks, j, h))
    days, ks, j, h = np.broadcast_arrays(to_valid_floats(period, "d"), *map(to_valid_floats, given))
    ks_err, j_err, h_err = (np.nan_to_num(to_valid_floats(error)) for error in (ks_err, j_err, h_err))
    excesses, estimates = [], []
    for colour, mean, error in zip(COLOURS.values(), (j, h), (j_err, h_err), strict=True):
        law, scatter = relations["extinction", colour], relations[kind, colour]["scatter"]
        excess = mean - ks - relations.evaluate(kind, colour, days)
        excess_err = np.sqrt(error**2 + ks_err**2 + scatter**2) + 0 * excess
        excesses += [excess, excess_err]
        ratio = law["ratio"]
        # Ks enters twice: in the apparent modulus, and through the colour.
        in_modulus = np.sqrt(((1 + ratio) * ks_err) ** 2 + ratio**2 * (error**2 + scatter**2)) + 0 * excess
        estimates.append([ratio * excess, ratio * excess_err, law["error"] * np.abs(excess), in_modulus])
    # The two colours' errors are correlated, so they are averaged and not added in quadrature.
    stacked = np.array(estimates)
    weight = np.nan_to_num(1 / (stacked[:, 1:2] ** 2 + stacked[:, 2:3] ** 2 + 1e-12))
    with np.errstate(invalid="ignore"):
        a_ks, star_err, law_err, in_modulus = (weight * np.nan_to_num(stacked)).sum(0) / weight.sum(0)
    distance = 10 ** ((ks - a_ks - relations.evaluate(kind, "ks", days)) / 5 - 2)
    modulus_err = np.sqrt(in_modulus**2 + law_err**2 + relations[kind, "ks"]["scatter"] ** 2)
    extinction = [a_ks, np.hypot(star_err, law_err), star_err]
    return Distances(*(*excesses, *extinction, distance, distance * modulus_err * np.log(10) / 5))


@dataclass(frozen=True)
class ExtinctionRatio:
    """A_Ks over the colour excess, with the common distance in kpc and the number of stars kept."""

    ratio: float
    ratio_err: float
    distance: float
    n_stars: int


def fit_extinction_ratio(
    period: ArrayLike,
    ks: ArrayLike,
    other: ArrayLike,
    *,
    band: str = "j",
    ks_err: ArrayLike = 0.0,
    other_err: ArrayLike = 0.0,
    relations: RelationsSource = None,
) -> ExtinctionRatio:
    """Fit the slope of apparent modulus against colour excess, for type II Cepheids at one distance.

    ``other`` is the mean in ``band``, "j" or "h". The noise in the colours, which would flatten the slope,
    is corrected for, and foreground and background stars are clipped.
    """
    if band not in COLOURS:
        raise InputError(f"band must be {' or '.join(COLOURS)}, not {band!r}")
    relations, colour = load_relations(relations), COLOURS[band]
    days, ks = to_valid_floats(period, "d"), to_valid_floats(ks)
    x = to_valid_floats(other) - ks - relations.evaluate("type2", colour, days)
    y = ks - relations.evaluate("type2", "ks", days)
    variances = (np.nan_to_num(to_valid_floats(error)) ** 2 + 0 * x for error in (ks_err, other_err))
    x, y, ks_variance, other_variance = (values[np.isfinite(x + y)] for values in (x, y, *variances))
    noise = ks_variance + other_variance + relations["type2", colour]["scatter"] ** 2
    if len(x) < _MIN_STARS_FOR_RATIO or x.var() < 3 * noise.mean():
        raise InputError(
            f"the extinction ratio needs {_MIN_STARS_FOR_RATIO} or more type II Cepheids with colours, and a "
            f"wide range of reddening; there are {len(x)}"
        )
    is_red = x > np.median(x)
    ratio = (np.median(y[is_red]) - np.median(y[~is_red])) / (np.median(x[is_red]) - np.median(x[~is_red]))
    for _ in range(10):
        deviation = np.abs(y - ratio * x - np.median(y - ratio * x))
        is_inlier = deviation <= 3 * 1.4826 * np.median(deviation)
        dx, dy = x[is_inlier] - x[is_inlier].mean(), y[is_inlier] - y[is_inlier].mean()
        sum_of_squares = dx @ dx - noise[is_inlier].sum()
        ratio = (dx @ dy + ks_variance[is_inlier].sum()) / sum_of_squares
    # The factor 1.08 corrects for the scatter that 3-sigma clipping removes.
    error = 1.08 * np.sqrt(np.sum((dx * (dy - ratio * dx)) ** 2) * len(dx) / (len(dx) - 4)) / sum_of_squares
    modulus = np.mean(y[is_inlier] - ratio * x[is_inlier])
    return ExtinctionRatio(float(ratio), float(error), float(10 ** (modulus / 5 - 2)), int(is_inlier.sum()))
