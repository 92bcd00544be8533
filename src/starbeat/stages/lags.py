"""The stage of ``starbeat lags``."""

import math
from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import Column, SideTable
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.bands import match_band
from starbeat.settings import ALL_BANDS, Settings
from starbeat.stages.stage import Stage, per_object

_MIN_OVERLAP = 0.3
_COLUMNS = (
    Column("n_lags", "How many bands were compared with `band`", type=int),
    Column("longest_lag", "The lag that is furthest from zero", "d"),
    Column("tau", "The damping time of the shared random walk", "d"),
    Column("smoothing_width", "With --smoothing, the time over which the other bands are smoothed", "d"),
)
_TABLE = SideTable(
    "lags",
    (
        Column("band", "The band that lags", type=str),
        Column("reference_band", "The band that it is compared with", type=str),
        Column("lag", "Days behind the reference band", "d"),
        Column("lag_low", "The lower end of its 68% interval", "d"),
        Column("lag_high", "The upper end", "d"),
        Column("probability", "The chance that this solution is the right one"),
        Column("rival_lag", "The likeliest other solution", "d"),
        Column("rival_probability", "Its chance"),
        Column(
            "overlap", "The share of this band's points that, once shifted, have the reference's close by"
        ),
    ),
)


def _choose_reference_band(curve: LightCurve, settings: Settings) -> str:
    """With ``--band all``, the runner takes each band as the reference in turn."""
    if settings.band == ALL_BANDS:
        return ALL_BANDS
    band = settings.band and (match_band(settings.band, curve.band_names) or settings.band)
    return curve.select_band(band).band_names[0]


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result, rows = star.lags, []
    for band, lag in result.bands.items():
        rival, chance = lag.rivals[0] if lag.rivals else (math.nan, math.nan)
        values = (
            band,
            result.reference,
            lag.lag,
            lag.low,
            lag.high,
            lag.probability,
            rival,
            chance,
            lag.overlap,
        )
        rows.append(dict(zip((column.name for column in _TABLE.columns), values, strict=True)))
    flags = {
        "lags_ambiguous": any(lag.probability < 0.9 for lag in result.bands.values()),
        "lags_in_a_gap": any(lag.overlap < _MIN_OVERLAP for lag in result.bands.values()),
    }
    return {
        "n_lags": len(rows) - 1,
        "longest_lag": max((lag.lag for lag in result.bands.values()), key=abs),
        "tau": result.fit.tau,
        "smoothing_width": result.width or None,
        "lags": rows,
        "flags": [name for name, applies in flags.items() if applies],
    }


LAGS = Stage("lags", _COLUMNS, measure, tables=(_TABLE,), choose_band=_choose_reference_band)
