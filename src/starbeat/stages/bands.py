"""The ``bands`` stage: each band's mean and shape with errors, in ``bands.parquet``."""

from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import INPUT_UNIT, Column, SideTable
from starbeat.periods.band_shapes import measure_band_shapes
from starbeat.periods.metallicity import RELATIONS, estimate_metallicity
from starbeat.stages.stage import Stage, per_object

_MEASURED_COLUMNS = (
    Column("intensity_mean", "Magnitude of the fit's mean flux; for fluxes, the mean", INPUT_UNIT),
    Column("amplitude", "Peak-to-peak amplitude of the Fourier fit at the catalogue's `period`", INPUT_UNIT),
    Column("r21", "Amplitude of the second harmonic over the first's"),
    Column("phi21", "Phase of the second harmonic, in OGLE's cosine convention", "rad"),
    Column("r31", "Amplitude of the third harmonic over the first's"),
    Column("phi31", "Phase of the third harmonic", "rad"),
)
_SOURCES = ", ".join(f"{band} ({relation.source})" for band, relation in RELATIONS.items())
_TABLE = SideTable(
    "bands",
    (
        Column("band", "The band of this row", type=str),
        Column("n_points", "Usable points in that band", type=int),
        *(
            item
            for column in _MEASURED_COLUMNS
            for item in (column, Column(f"{column.name}_err", "Its standard error", column.unit))
        ),
        Column("feh", f"For the class `rrab`, [Fe/H] in dex from `period` and `phi31` in {_SOURCES}"),
        Column("feh_err", "Its error from `phi31_err`, without the scatter of the relation"),
    ),
)


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    fit = star.period.fourier
    rows = [shape._asdict() for shape in measure_band_shapes(fit)]
    # The relations are for magnitudes, whose harmonics differ from those of the flux.
    if fit.curve.kind == "mag" and RELATIONS.keys() & fit.bands and star.classification.label == "rrab":
        for row in rows:
            row["feh"], row["feh_err"] = estimate_metallicity(
                row["band"], fit.period, row["phi31"], row["phi31_err"]
            )
    return {"bands": rows}


BANDS = Stage("bands", (), measure, needs=("period",), tables=(_TABLE,))
