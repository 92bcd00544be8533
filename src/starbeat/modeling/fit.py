"""Fitting one stochastic model to a light curve."""

from collections.abc import Mapping
from typing import Literal

from numpy.typing import ArrayLike

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.modeling.defaults import get_search_peaks, resolve_trend, summarize_period
from starbeat.stochastic.fitting import Fitter, select_bands
from starbeat.stochastic.models import NOISE_SLOTS, convert_amplitudes, get_model
from starbeat.stochastic.problem import Range
from starbeat.stochastic.result import Fit
from starbeat.stochastic.rotation import fit_with_rotation_defaults, has_rotation_term, remove_flares
from starbeat.stochastic.terms import Term


@coerce_arguments
def fit(
    curve: LightCurve,
    model: str | Term = "qpo",
    *,
    harmonics: int | None = None,
    amplitudes: ArrayLike | None = None,
    decay: str = "shared",
    jitter: bool = False,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    min_period: float | None = None,
    max_period: float | None = None,
    trend: str | ArrayLike | None = None,
    segments: str = "offsets",
    error_scale: float | Literal["chi2"] = 1.0,
    error_floor: float = 0.0,
    band: str | None = None,
) -> Fit:
    """Find a model's maximum likelihood. The search is global, deterministic and needs no guess.

    Parameters
    ----------
    model : {"qpo", "drw", "periodic", "harmonic", "periodic_drw", "white"}, or a sum of terms
        A sum is written ``"sho+drw"`` or ``terms.SHO() + terms.DRW()``, and its parameters ``sho_tau``, ...
        The QPO's covariance is ``sigma^2 exp(-|t| / tau) cos(2 pi t / period)`` (Zinn et al. 2017,
        equation 2). The DRW has no cosine, and the periodic model no decay. The harmonic model sums
        QPOs at P, P/2, ... P/K, whose sigmas over the first's are ``ratio_2``, ``ratio_3``, ...
        A ``rotation`` term is fitted near the significant period, with jitter and without flares.
    harmonics : int, default 2
        K of the harmonic model.
    amplitudes : array, optional
        The harmonics' relative amplitudes, if they are given and not fitted. ``sigma`` stays free.
    decay : {"shared", "wandering"}
        Harmonic k decays in tau, as in the paper, or in tau / k^2, as a wandering phase makes it.
    jitter : bool
        Also fit extra white noise. Always done for a curve with no errors.
    fixed : mapping, optional
        Parameters to hold, such as ``{"period": 0.57}``. An infinite ``tau`` is the exact periodic limit.
    bounds : mapping, optional
        (low, high) for any parameter. They are also the limits of the priors in `Fit.sample`.
    min_period, max_period : float, optional
        In days. By default 0.04 d, or the Nyquist limit of a regular cadence, to at least 10,000 d.
    trend : {"cubic", "quadratic", "linear", "constant"} or array, optional
        What is marginalised: a polynomial, or the columns of a matrix with a row for each row given.
        By default a cubic if `find_period` finds a significant period in the curve, and otherwise a constant.
    segments : {"offsets", "polynomials", "none"}
        What each segment of the curve has of its own.
    error_scale, error_floor : float
        Errors become ``sqrt((error_scale e)^2 + error_floor^2)``. With ``error_scale="chi2"`` they
        are scaled so that chi-square per degree of freedom is 1.
    band : str, optional
        By default the best-sampled band. With ``"all"``, the bands share one process, and each has its own
        mean and an amplitude relative to the best-sampled one, named as in ``amplitude_g``.
    """
    if jitter not in (True, False):
        raise InputError(
            f"jitter must be True or False; to hold it at a value, give fixed={{'jitter': {jitter}}}"
        )
    fixed = dict(fixed or {})
    if amplitudes is not None:
        ratios = convert_amplitudes(amplitudes)
        harmonics = len(ratios)
        del ratios["sigma"]
        fixed = ratios | fixed
    selected, bands = select_bands(curve, band)
    covariance = get_model(model, harmonics, decay, bands)
    is_default_search = selected is curve and all(
        item is None for item in (trend, band, min_period, max_period)
    )
    fitter = Fitter(
        selected,
        bands=bands,
        trend=resolve_trend(trend, curve, band),
        segments=segments,
        error_scale=error_scale,
        error_floor=error_floor,
        min_period=min_period,
        max_period=max_period,
        peak_finder=get_search_peaks(curve) if is_default_search else None,
    )
    if not has_rotation_term(covariance) or fixed.keys() >= covariance.slots.keys() - NOISE_SLOTS.keys():
        return fitter.fit(covariance, fixed=fixed, bounds=bounds, jitter=jitter)
    period = summarize_period(curve, band).rotation
    fitter = remove_flares(fitter, period)
    return fit_with_rotation_defaults(fitter, covariance, period, fixed, bounds or {}, jitter)
