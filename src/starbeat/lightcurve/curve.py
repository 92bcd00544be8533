"""One object's light curve."""

from collections.abc import Mapping
from typing import Any

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve.cleaning import MAX_POINTS, clean_rows
from starbeat.lightcurve.coercion import Kind, as_positive_days, is_astropy_time
from starbeat.lightcurve.conversions import CurveConversions
from starbeat.lightcurve.curve_data import OBJECT_FIELDS, POINT_FIELDS
from starbeat.lightcurve.transforms import CurveTransforms
from starbeat.plotting import figures


class LightCurve(CurveTransforms, CurveConversions):
    """The usable measurements of one object, sorted by time.

    Rows with a missing, masked or placeholder value (such as 99.99), a bad error or a bad time, and exact
    repeats, are dropped and counted in ``dropped``. A band with no errors at all keeps its rows, with an
    error of 0 and the flag ``no_errors``. A segment without errors, among others that have them, gets an
    estimate (``estimated_errors``), and counts with empty bins get Poisson errors (``counting_errors``).

    Parameters
    ----------
    time : array, Time or Quantity
        In days, unless it carries a unit. Dates become Julian dates.
    mag, magerr : array or Quantity
        Magnitudes and their standard errors. A unit other than mag makes them fluxes, and so do
        values mostly above 50 or below 1e-6.
    flux, fluxerr : array or Quantity
        Fluxes and their standard errors, in place of ``mag`` and ``magerr``.
    band, segment : label or array of labels, optional
        Each point's filter, and the group (sector, camera, survey) that has its own zero point.

    Attributes
    ----------
    time, value, error : ndarray of float64
    band, segment : ndarray of int
        Codes that count from 0 without gaps; ``band_names[band]`` names each point's band.
    row : ndarray of int
        Each point's index among the ``n_rows`` rows that were given.
    time_resolution : float
        The step, in days, to which storage has rounded the times; 0 in double precision.
    meta : dict
        Per-object values, such as ``ra`` and ``dec`` in degrees, ``time_origin`` and ``time_scale``.
    """

    def __init__(
        self,
        time: Any,
        mag: Any = None,
        magerr: Any = None,
        *,
        flux: Any = None,
        fluxerr: Any = None,
        band: Any = None,
        segment: Any = None,
        id: str = "",
        kind: Kind | None = None,
        unit: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        if (mag is None) == (flux is None) or (magerr if mag is None else fluxerr) is not None:
            raise InputError("give either mag and magerr, or flux and fluxerr")
        value, error, kind = (mag, magerr, kind) if flux is None else (flux, fluxerr, "flux")
        cleaned = clean_rows(
            None, 1, time, value, error, band=band, segment=segment, kind=kind, unit=unit, rejected={}
        )
        time_system = {"time_origin": 0.0, "time_scale": time.scale} if is_astropy_time(time) else {}
        self.__dict__.update(
            {name: getattr(cleaned, name) for name in (*POINT_FIELDS, "kind", "unit")},
            **{name: getattr(cleaned, name)[0] for name in OBJECT_FIELDS},
            id=str(id),
            meta=time_system | dict(meta or {}),
        )
        self.require_size_within_limit()

    def plot(self, ax: Any = None, *, period: Any = None) -> Any:
        """Draw the points against time, or folded at ``period`` days, and return the Matplotlib axes."""
        if isinstance(ax, float | int) or hasattr(ax, "period"):
            raise InputError(f"to fold the curve, give period={getattr(ax, 'period', ax)}")
        period = None if period is None else as_positive_days(period, "period")
        return figures.plot_light_curve(self, period=period, ax=ax)

    def __repr__(self) -> str:
        parts = [f"{len(self)} points over {self.span:.6g} d", self.unit_name]
        parts += [f"bands {' '.join(self.band_names)}"] if self.band_names else []
        parts += [f"{count} dropped ({reason})" for reason, count in self.dropped.items()]
        return f"<LightCurve{' ' if self.id else ''}{self.id}: {', '.join([*parts, *self.flags])}>"

    def require_size_within_limit(self) -> None:
        if len(self) > MAX_POINTS:
            message = f"{len(self):,} points is above the limit of {MAX_POINTS:,} a curve; bin or split it"
            raise UnusableCurve("too_many_points", message)
