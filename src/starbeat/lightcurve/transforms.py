"""Folding, binning, detrending and other transforms that return a new light curve."""

import math
from typing import Any, Self

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD, Floats, Integers, Mask, as_positive_days
from starbeat.lightcurve.curve_data import CurveData


class CurveTransforms(CurveData):
    """The transforms of `LightCurve`. Each band and segment is processed separately."""

    def _split_by_band_and_segment(self) -> list[Integers]:
        group = self.band.astype(np.int64) * self.n_segments + self.segment
        order = group.argsort(kind="stable")
        return np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(order) else []

    def _normalise_by(self, baseline: Floats) -> Self:
        if self.kind == "mag":
            return self.with_values(value=self.value - baseline)
        if self.is_difference or (baseline <= 0).any():
            message = "difference fluxes cannot be divided by their median; add the reference flux to them"
            raise UnusableCurve("difference_flux", message)
        return self._replace(value=self.value / baseline, error=self.error / baseline, unit=None)

    def _compute_running_median(self, window: float, is_used: Mask) -> Floats:
        # Imported here so that reading files does not import Numba.
        from starbeat.numerics.running import compute_running_median

        median = np.empty(len(self))
        for indices in self._split_by_band_and_segment():
            used = indices[is_used[indices]] if is_used[indices].any() else indices
            median[indices] = compute_running_median(
                self.time[used], self.value[used], window, self.time[indices]
            )
        return median

    def in_magnitudes(self) -> Self:
        """Convert fluxes to magnitudes with an arbitrary zero point, dropping those that are not positive."""
        if self.kind == "mag":
            return self
        if self.is_difference:
            message = "difference fluxes have no amplitude in magnitudes; add the reference flux to them"
            raise UnusableCurve("difference_flux", message)
        curve = self.take(self.value > 0)
        value, error = MAGNITUDES_PER_E_FOLD * np.array([-np.log(curve.value), curve.error / curve.value])
        return curve._replace(value=value, error=error, kind="mag", unit="mag")

    def fold(self, period: Any, epoch: Any = None) -> Self:
        """Return a copy whose ``time`` is days from the nearest `epoch`, from -period/2 to period/2.

        `period` is in days, a quantity or a `PeriodResult`. `epoch` is a number or an Astropy `Time`.
        """
        days = as_positive_days(period, "period")
        origin = self.time[:1].sum() if epoch is None else self.convert_times(epoch)
        folded = self._with_times((self.time - origin + days / 2) % days - days / 2)
        return folded._replace(meta={key: item for key, item in self.meta.items() if key != "time_origin"})

    def bin(self, width: float) -> Self:
        """Return the weighted mean in each bin of `width` days. Missing errors come from the scatter."""
        width = as_positive_days(width, "width")
        keys = np.array([self.band, self.segment, np.floor((self.time - self.time[:1]) / width)])
        _, first_indices, bin_indices = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        bin_indices, bin_count = bin_indices.ravel(), len(first_indices)
        weight = self.error**-2 if self.error.all() else np.ones(len(self))
        bin_weight = np.bincount(bin_indices, weight)
        time, value = (
            np.bincount(bin_indices, weight * array) / bin_weight for array in (self.time, self.value)
        )
        variance = np.sum((self.value - value[bin_indices]) ** 2) / max(len(self) - bin_count, 1)
        error = np.sqrt((1 if self.error.all() else variance) / bin_weight)
        return self._replace(
            value=value,
            error=error,
            band=self.band[first_indices],
            segment=self.segment[first_indices],
            row=np.arange(bin_count),
            n_rows=bin_count,
            flags=self._remove_flag("no_errors") if error.all() else self.flags,
        )._with_times(time)

    def normalise(self) -> Self:
        """Divide fluxes by their median, or subtract the median from magnitudes."""
        median = np.empty(len(self))
        for indices in self._split_by_band_and_segment():
            median[indices] = np.median(self.value[indices])
        return self._normalise_by(median)

    def flatten(self, window: float = 1.0, mask: Any = None) -> Self:
        """Divide fluxes by a running median over `window` days.

        From magnitudes, difference fluxes and the residuals of `subtract`, the median is subtracted. Points
        where `mask` is true, such as those of ``box_search(curve).mask()``, are kept but are excluded from
        the median.
        """
        is_used = np.ones(len(self), bool) if mask is None else ~np.asarray(mask, bool)
        if is_used.shape != self.time.shape:
            raise InputError(f"mask needs one entry for each of the {len(self)} points; got {is_used.size}")
        median = self._compute_running_median(as_positive_days(window, "window"), is_used)
        return (
            self.with_values(value=self.value - median) if self.is_difference else self._normalise_by(median)
        )

    def remove_outliers(
        self, sigma: float = 5.0, *, sigma_faint: float | None = None, window: float | None = None
    ) -> Self:
        """Drop the points that are more than `sigma` robust deviations from the median.

        ``sigma_faint=math.inf`` keeps eclipses. With `window`, the median runs over that many days.
        """
        from astropy.stats import sigma_clip

        if not sigma > 0 or not (sigma_faint is None or sigma_faint > 0):
            raise InputError(f"sigma and sigma_faint must be positive; got {sigma} and {sigma_faint}")
        is_kept = np.ones(len(self), bool)
        median = (
            0 if window is None else self._compute_running_median(as_positive_days(window, "window"), is_kept)
        )
        faintness = (self.value - median) * (1 if self.kind == "mag" else -1)
        for indices in self._split_by_band_and_segment():
            clipped = sigma_clip(
                faintness[indices], sigma, sigma_upper=sigma_faint, stdfunc="mad_std", maxiters=1
            )
            is_kept[indices] = ~np.ma.getmaskarray(clipped)
        return self.take(is_kept)

    def select_time(self, start: Any = None, end: Any = None) -> Self:
        """Return the points from `start` to `end` inclusive. Each is a number or an Astropy `Time`."""
        start = -math.inf if start is None else self.convert_times(start)
        end = math.inf if end is None else self.convert_times(end)
        return self.take((self.time >= start) & (self.time <= end))

    def subtract(self, model: Any) -> Self:
        """Return a copy with `model` subtracted from the values.

        `model` is an array, a function of time, or a result of `find_period`, `fourier_fit`, `fit` or
        `frequencies`. Frequencies have no constant term, so subtracting them keeps the mean.
        """
        model = getattr(model, "fourier", model)
        if hasattr(model, "curve") and callable(model):
            values = self._evaluate_result(model)
        else:
            try:
                values = np.asarray(model(self.time) if callable(model) else model, float)
            except TypeError, ValueError:
                raise InputError(
                    f"model must be an array, a function or a fitted result; got {type(model).__name__}"
                ) from None
        if values.shape not in ((), self.time.shape) or not np.isfinite(values).all():
            raise InputError(f"model needs a finite value for each of the {len(self)} points")
        return self.with_values(value=self.value - values)

    def _evaluate_result(self, result: Any) -> Floats:
        """Evaluate a `FourierFit`, `Fit` or `Frequencies` at this curve's points, one band at a time."""
        fitted_curve, values = result.curve, np.empty(len(self))
        for code, band in enumerate(self.band_names):
            if band not in fitted_curve.band_names:
                raise InputError(
                    f"model was not fitted to band {band!r}; use select_band, or fit with band='all'"
                )
            time = self.time[self.band == code]
            values[self.band == code] = result(time, band)
        return values
