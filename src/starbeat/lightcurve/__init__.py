"""The validated light curve, and a ragged batch of them. Other packages do not validate them again."""

from starbeat.lightcurve.batch import LightCurves
from starbeat.lightcurve.cleaning import MAX_POINTS
from starbeat.lightcurve.coercion import UNKNOWN_BAND, Kind, Labels, as_days
from starbeat.lightcurve.curve import LightCurve

__all__ = ["MAX_POINTS", "UNKNOWN_BAND", "Kind", "Labels", "LightCurve", "LightCurves", "as_days"]
