"""Names of starbeat's output files, and their recognition by contents, which protects a user's own."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from starbeat.catalog.storage import FILE_NAME, METADATA_KEY

REPORT = "report.html"
CURVES = ".report-curves"
UPDATE_INDEX = ".update-index"
LABELS = "behind_bulge.csv"
EMBEDDINGS = "embeddings.parquet"
INJECTIONS = "injections.parquet"
COMPLETENESS_TABLES = (INJECTIONS, "completeness.parquet", "confusion.parquet")
COMPLETENESS_FIGURES = ("completeness.pdf", "completeness.png")
_RUN_KEYS = ("command", "stages", "stage_digests", "settings", "reading", "input", "code")


def read_stamp(path: Path) -> dict[str, Any]:
    """Return the metadata that starbeat wrote in the table at `path`; it is empty for any other file."""
    try:
        schema = pa.ipc.open_file(str(path)).schema if path.name == CURVES else pq.read_schema(path)
        return dict(json.loads(schema.metadata[METADATA_KEY]))
    except OSError, ValueError, KeyError, TypeError:
        return {}


def is_result(path: Path) -> bool:
    """Return whether `path` is a run's catalogue, side table, curve sample or report."""
    if path.name != REPORT or not path.is_file():
        return "input" in read_stamp(path)
    with path.open("rb") as page:
        head = page.read(1024)
    return b"<title>starbeat " in head and b"default-src 'none'" in head


def is_from_run(path: Path, metadata: dict[str, Any]) -> bool:
    """Return whether the table at `path` is from the same run as the catalogue that has `metadata`."""
    stamp = read_stamp(path)
    return bool(stamp) and all(stamp.get(key) == metadata.get(key) for key in _RUN_KEYS)


def list_output_names(directory: Path) -> set[str]:
    """Return the names of the files that a run or a completeness test wrote in `directory`."""
    stamp, names = read_stamp(directory / FILE_NAME), set[str]()
    if "input" in stamp:
        names = {FILE_NAME, REPORT, *stamp.get("tables", ())}
        names |= {LABELS} if stamp.get("settings", {}).get("reddening_map") else set()
    if read_stamp(directory / INJECTIONS):
        names.update(COMPLETENESS_TABLES, COMPLETENESS_FIGURES)
    return names
