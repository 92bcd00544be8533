"""A table of simulated light curves, as ``starbeat simulate`` writes it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from starbeat.errors import InputError
from starbeat.lightcurve import MAX_POINTS, LightCurve
from starbeat.readers.inputs import read_curves
from starbeat.readers.options import ReadOptions
from starbeat.simulation.curves import simulate
from starbeat.simulation.populations import CLASS_NAMES
from starbeat.survey.example import draw_seasonal_times

_DEFAULT_ERROR = 0.02
_MAX_YEARS = 1000
WRITERS = {".csv": csv.write_csv, ".parquet": parquet.write_table}


def _read_templates(source: str) -> list[LightCurve]:
    curves = [curve.select_band() for curve in read_curves(source, ReadOptions()) if len(curve)]
    if not curves:
        raise InputError(f"{source} has no usable points to take times from")
    return curves


def simulate_table(
    model: str,
    options: Mapping[str, Any],
    count: int | None,
    seed: int,
    cadence: str | tuple[int, int],
    error: float | None,
) -> pa.Table:
    """Simulate ``count`` curves. ``cadence`` is an input whose times are reused, or (points, years)."""
    templates, tables = _read_templates(cadence) if isinstance(cadence, str) else [], []
    count = count or len(templates) or 1
    points_per_curve = (
        np.mean([len(curve) for curve in templates]) if isinstance(cadence, str) else cadence[0]
    )
    if count * points_per_curve > MAX_POINTS or (not isinstance(cadence, str) and cadence[1] > _MAX_YEARS):
        raise InputError(
            f"--count times --points must be at most {MAX_POINTS:,}, and --years at most {_MAX_YEARS:,}; "
            f"got count={count} and cadence={cadence!r}"
        )
    for index in range(count):
        rng, errors = (
            np.random.default_rng([seed, index]),
            np.array(_DEFAULT_ERROR if error is None else error),
        )
        if isinstance(cadence, str):
            template = templates[index % len(templates)]
            time = template.time
            if model in CLASS_NAMES:
                options = {**options, "band": template.band_names[0]}
            if error is None and template.kind == "mag" and template.error.all():
                errors = template.error
        else:
            time = draw_seasonal_times(rng, *cadence)
        curve = simulate(time, model, seed=rng, error=errors, **options)
        columns = {
            "id": pa.repeat(f"{model}-{index + 1}", len(curve)),
            "time": curve.time,
            "mag": curve.value,
        }
        if errors.any():
            columns["magerr"] = curve.error
        for name, value in curve.meta.items():
            columns[name] = pa.array(np.full(len(curve), value), from_pandas=True)
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)
