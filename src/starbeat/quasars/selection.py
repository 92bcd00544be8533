"""The selection of quasars of Zinn et al. (2017).

The region in ``cut.json`` is our box around quasars from MACHO (Geha et al. 2003) and SDSS (MacLeod et al.
2012).
"""

import json
import math
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.modeling.fit import fit
from starbeat.numerics.jit import Floats
from starbeat.stochastic.result import NOISE_THRESHOLD, Fit


@cache
def _load_default_region() -> dict[str, Any]:
    return json.loads(files("starbeat.quasars").joinpath("cut.json").read_text())


def convert_sigma_hat_to_magnitudes(walk: Fit) -> float:
    if walk.curve.kind == "mag":
        return walk.sigma_hat
    level = walk.curve.value.mean()
    has_level = not walk.curve.is_difference and level > walk.curve.value.std()
    return MAGNITUDES_PER_E_FOLD * walk.sigma_hat / level if has_level else math.nan


def _is_inside_polygon(polygon: Floats, point: Floats) -> bool:
    (x, y), (next_x, next_y) = (polygon - point).T, np.roll(polygon - point, -1, axis=0).T
    turning = np.arctan2(x * next_y - y * next_x, x * next_x + y * next_y).sum()
    return bool(abs(turning) > math.pi)


def compute_paper_aic(result: Fit) -> float:
    """Return the AIC from equation 3 as printed. It depends on the basis, which scales time to [-1, 1]."""
    mixing = result.problem.observations.mixing
    return float(result.aic - np.linalg.slogdet(mixing @ mixing.T)[1] + len(mixing) * math.log(math.tau))


@coerce_arguments
def paper_selection(curve: LightCurve, *, region: ArrayLike | None = None, band: str | None = None) -> bool:
    """The selection of Zinn et al. (2017): inside a region, not white noise, and a DRW by the AIC.

    As in the paper, the DRW has an offset for each segment and the QPO a cubic for each. Those two
    likelihoods are not strictly comparable; `Quasar.candidate` is the better choice.

    Parameters
    ----------
    region : array, optional
        A polygon's corners as rows of (tau in days, sigma-hat in mag / sqrt(yr)), joined in log-log. The
        default is our own box around the quasars we fitted, not the region of Kozłowski et al. (2010).
    """
    corners = np.asarray(_load_default_region()["region"] if region is None else region, dtype=float)
    if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3 or not (corners > 0).all():
        raise InputError(f"region needs 3 or more rows of positive (tau, sigma_hat); got {region!r:.60}")
    walk = fit(curve, "drw", trend="constant", band=band)
    log_parameters = np.log([walk.tau, convert_sigma_hat_to_magnitudes(walk)])
    if walk.lnl < walk.white_lnl + NOISE_THRESHOLD or not _is_inside_polygon(np.log(corners), log_parameters):
        return False
    return compute_paper_aic(walk) < compute_paper_aic(
        fit(curve, "qpo", trend="cubic", segments="polynomials", min_period=0.1, band=band)
    )
