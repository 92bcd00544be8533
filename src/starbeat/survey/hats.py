"""starbeat inside LSDB: a nested catalogue in, a lazy catalogue of results out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.errors import InputError
from starbeat.options import split_list, split_options
from starbeat.readers.containers.memory import from_memory
from starbeat.readers.dialects.recognition import find_layout
from starbeat.readers.objects.assemble import assemble_curves
from starbeat.readers.objects.extract import extract_rows
from starbeat.readers.objects.ids import get_object_ids
from starbeat.readers.objects.origin import Origin
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.options import ReadOptions
from starbeat.settings import Settings
from starbeat.stages import select_stages
from starbeat.stages.stage import Stage
from starbeat.survey.job import Job
from starbeat.survey.measure import Monitor, measure_curves

_PARTITION = Origin("the catalogue", "row")


def map_catalog(
    catalog: Any,
    *,
    command: str = "run",
    only: str | Iterable[str] | None = None,
    stages: Iterable[Stage] = (),
    **options: Any,
) -> Any:
    """Measure an LSDB catalogue with nested light curves, lazily.

    Parameters
    ----------
    catalog : lsdb.Catalog
    command, only, stages
        The command whose stages to run, a subset of those stages, and further stages of your own.
    **options
        As for `run`, apart from those that say where to compute: LSDB decides that.

    Returns
    -------
    lsdb.Catalog
        With the same partitions and positions. Columns that need the whole sample stay null.
    """
    settings, reading = split_options(options, Settings, ReadOptions)
    if reading.match_radius:
        raise InputError("match_radius cannot see across partitions; cross-match in LSDB first")
    if not hasattr(catalog, "hc_structure"):
        raise InputError("map_catalog takes what lsdb.open_catalog returns; give a path to sb.run")
    info = catalog.hc_structure.catalog_info
    carried = list(dict.fromkeys([info.ra_column, info.dec_column, *split_list(reading.carry)]))
    if missing := [name for name in carried if name not in catalog.columns]:
        raise InputError(f"the catalogue has no column {missing[0]!r}; it has {', '.join(catalog.columns)}")
    job = Job(select_stages(command, only, stages), settings, tuple(carried))
    job.check(command)
    arguments = (job, replace(reading, carry=None))
    return catalog.map_partitions(
        _measure_partition, *arguments, meta=_measure_partition(catalog.meta, *arguments)
    )


def _measure_partition(frame: Any, job: Job, reading: ReadOptions) -> Any:
    import pandas as pd

    table = from_memory(frame)
    layout = find_layout(table, "", reading)
    if not layout.is_nested:
        raise InputError("the catalogue has no nested light curves; nest its sources first, with join_nested")
    results, rows = pa.schema(job.row_type).empty_table(), np.zeros(0, np.int64)
    if len(frame):
        curves = assemble_curves(extract_rows(table, layout, _PARTITION), ReadStatistics())
        results = pa.table(measure_curves(job, curves, Monitor())[0])
        rows = pc.index_in(results["id"], get_object_ids(table, layout, _PARTITION)).to_numpy()
    carried = frame.iloc[rows][list(job.carried)].rename(columns=job.carried_as)
    measured = results.drop_columns(["ra", "dec"]).to_pandas(types_mapper=pd.ArrowDtype)
    return carried.assign(**{name: column.array for name, column in measured.items()})
