"""Conversion of a light curve to the objects of Astropy, pandas and Lightkurve."""

from typing import Any

import numpy as np

from starbeat.errors import InputError
from starbeat.lightcurve.coercion import MAGNITUDES_PER_E_FOLD
from starbeat.lightcurve.curve_data import CurveData
from starbeat.lightcurve.times import MJD_ORIGIN

_TIME_FORMATS_BY_ORIGIN = {MJD_ORIGIN: "mjd", 2457000.0: "btjd", 2454833.0: "bkjd"}


class CurveConversions(CurveData):
    """The conversions of `LightCurve`."""

    def to_astropy(self) -> Any:
        """Return a table with units: time, mag and magerr or flux and fluxerr, and any band and segment."""
        from astropy.table import Table

        table = Table({"time": self.time, self.kind: self.value}, meta={"id": self.id, **self.meta})
        if self.error.any():
            table[f"{self.kind}err"] = self.error
        for name in table.colnames:
            table[name].unit = "d" if name == "time" else self.unit
        if any(self.band_names):
            table["band"] = np.array(self.band_names)[self.band]
        if self.n_segments > 1:
            table["segment"] = self.segment
        return table

    def to_pandas(self) -> Any:
        """Return a data frame with the columns of `to_astropy`, and the time system in ``attrs``."""
        frame = self.to_astropy().to_pandas()
        frame.attrs = {key: self.meta[key] for key in ("time_origin", "time_scale") if key in self.meta}
        return frame

    def to_lightkurve(self) -> Any:
        """Return a one-band curve as a Lightkurve curve. Magnitudes become relative fluxes.

        Its ``time`` holds the true dates if `time_origin` is known, and otherwise the same numbers as "jd".
        """
        import lightkurve
        from astropy.time import Time

        if len(self.band_names) > 1:
            raise InputError(f"Lightkurve takes one band; use select_band to choose from {self.band_names}")
        flux, error = self.value, self.error
        if self.kind == "mag":
            flux = 10 ** (-0.4 * (self.value - np.median(self.value)))
            error = flux * self.error / MAGNITUDES_PER_E_FOLD
        origin = self.time_origin or 0.0
        time = Time(origin, self.time, format="jd", scale=self.meta.get("time_scale", "tdb"))
        time.format = _TIME_FORMATS_BY_ORIGIN.get(origin, "jd")
        unit = self.unit if self.kind == "flux" else None
        return lightkurve.LightCurve(time=time, flux=flux, flux_err=error, flux_unit=unit, label=self.id)
