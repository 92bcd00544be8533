"""Assembling and writing the page."""

import hashlib
import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.catalog.ownership import CURVES, REPORT, is_result
from starbeat.catalog.storage import get_catalog_path, read_metadata
from starbeat.disk import require_new_file, write_atomically
from starbeat.report.charts import compute_charts
from starbeat.report.embeddings import pack_neighbors, read_embeddings
from starbeat.report.id_filter import pack_id_filter
from starbeat.report.packing import pack_column, pack_curves, pack_texts
from starbeat.report.review_order import append_review_rank
from starbeat.report.side_table import pack_side_table, read_side_table
from starbeat.survey import curve_sample
from starbeat.survey.selection import BACKGROUND, assign_groups, rank_rows, read_rows
from starbeat.survey.warning_filter import drop_period_warnings

MAX_ROW_COUNT = 10_000
MAX_PAGE_BYTES = 19_500_000
_SCRIPTS = (
    "data", "format", "canvas", "classes", "charts", "curves", "eclipse", "conditions", "filter",
    "view", "table", "side_table", "panel", "storage", "review", "exchange", "main",
)  # fmt: skip


def _serialize_json(value: Any) -> str:
    """Return JSON with no "<", so that nothing in it can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _list_classes(rows: pa.Table) -> list[str]:
    """Return the classes that the catalogue has a probability for."""
    names = rows.column_names if "class" in rows.column_names else []
    return [name.removeprefix("p_") for name in names if name.startswith("p_") and name != "p_value"]


def _compute_storage_key(metadata: dict[str, Any]) -> str:
    """Return the key of the review in the browser's storage. A rerun and an update both keep it."""
    first_input = metadata.get("first_input", metadata["input"])
    return hashlib.blake2b(f"{metadata['command']} {first_input}".encode(), digest_size=8).hexdigest()


def _get_purities(metadata: dict[str, Any]) -> list[tuple[str, float | None]]:
    sample_classes = metadata.get("whole_sample", {}).get("sample_classes", {})
    return [(name, figures["purity"]) for name, figures in sample_classes.items()]


def _render_page(
    catalog: Path, metadata: dict[str, Any], rows: pa.Table, curves: pa.Table, side_table: pa.Table | None
) -> bytes:
    assets, row_count = files("starbeat.report") / "assets", metadata["summary"]["n_rows"]
    charts, classes = compute_charts(catalog, rows, metadata), _list_classes(rows)
    embeddings = read_embeddings(catalog, metadata, rows)
    rows = append_review_rank(rows, classes, np.asarray(pc.is_in(rows["id"], curves["id"])), embeddings)
    data = charts | {
        "storage_key": _compute_storage_key(metadata),
        "id_filter": pack_id_filter(catalog, row_count) if len(rows) < row_count else None,
        "background": BACKGROUND,
        "command": metadata["command"],
        "user_columns": metadata.get("own_columns", []),
        "flag_descriptions": {name: flag["sentence"] for name, flag in metadata.get("flags", {}).items()},
        "classes": classes,
        "purities": _get_purities(metadata),
        "group": pack_texts(assign_groups(rows).tolist()),
        "columns": [pack_column(rows, field) for field in rows.schema],
        "curves": pack_curves(curves),
        "neighbors": None if embeddings is None else pack_neighbors(embeddings),
        "side_table": None if side_table is None else pack_side_table(side_table, rows["id"]),
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["number"] = lambda value: f"{value:,}" if type(value) is int else value
    page = environment.from_string((assets / "report.html.j2").read_text("utf-8")).render(
        run=metadata,
        warned_count=charts["warned_count"],
        table_row_count=len(rows),
        curve_count=len(curves),
        has_sample_classes="sample_class" in rows.schema.names,
        has_anomaly_scores="anomaly_score" in rows.schema.names,
        has_purities=bool(data["purities"]),
        data=_serialize_json(data),
        style=(assets / "report.css").read_text("utf-8"),
        script="\n".join((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    )
    return page.encode(errors="replace")


def write_report(out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write ``report.html`` beside a catalogue, and return its path.

    ``out`` is the catalogue or a run's output directory, and nothing outside that directory is read. The
    file stays under 20 MB: for a large run the charts count every row, and the table and the light curves
    are a selection, which the page states. A ``report.html`` that starbeat did not write is replaced only
    with ``overwrite``.
    """
    catalog, metadata = get_catalog_path(out), read_metadata(out)
    path = catalog.with_name(REPORT)
    require_new_file(path, overwrite=overwrite or is_result(path), inputs=[catalog])
    rows = read_rows(catalog, rank_rows(catalog, MAX_ROW_COUNT))
    if "warnings" in rows.schema.names:
        index = rows.schema.get_field_index("warnings")
        rows = rows.set_column(index, rows.field(index), drop_period_warnings(rows))
    curves = curve_sample.read_curves(catalog.with_name(CURVES), metadata)
    side_table = read_side_table(catalog, metadata["command"], rows["id"])
    while True:
        page = _render_page(catalog, metadata, rows, curves, side_table)
        if len(page) <= MAX_PAGE_BYTES or len(rows) <= 1:
            break
        rows = rows.slice(0, max(1, int(len(rows) * min(0.75, MAX_PAGE_BYTES / len(page)))))
        curves = curves.slice(0, len(rows))
    with write_atomically(path) as temporary:
        temporary.write_bytes(page)
    return path
