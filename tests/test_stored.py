"""Everything that the releases of format versions 1 and 2 stored still opens."""

import csv
import shutil

import astropy.table
import numpy as np
import pyarrow.parquet as pq
import pytest
from reports import read_report_data

import starbeat as sb


@pytest.mark.parametrize("name", ["1/run", "2/run", "2/frequencies", "2/timings"])
def test_a_finished_run_exports_and_reports(shared, tmp_path, name):
    shutil.copytree(shared / "stored" / name, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    tmp_path.chmod(0o700)
    stored = pq.read_table(tmp_path / "catalog.parquet")
    for path in [tmp_path / f"all.{suffix}" for suffix in ("csv", "ecsv", "fits", "vot")]:
        sb.export(tmp_path, path)
        exported = astropy.table.Table.read(path)
        assert (exported.colnames, len(exported)) == (stored.column_names, len(stored))
        np.testing.assert_allclose(np.ma.filled(exported["period"], np.nan), stored["period"])
    report = sb.write_report(tmp_path)
    assert all(id in report.read_text() for id in stored["id"].to_pylist())
    assert read_report_data(report)["curves"]
    for table_name, row_count in sb.open_catalog(tmp_path).meta["tables"].items():
        assert len(sb.open_catalog(tmp_path / table_name)) == row_count > 0
        assert read_report_data(report)["side_table"]


@pytest.mark.parametrize(
    ("name", "command"),
    [("1/classifier", sb.run), ("1/cepheids", sb.find_cepheids), ("2/classifier", sb.run)],
)
def test_a_users_model_gives_its_recorded_classes(shared, name, command):
    directory = shared / "stored"
    options = {"only": "classify"} if command is sb.run else {}
    catalog = command(directory / "1/photometry.parquet", model=directory / f"{name}.npz", **options)
    classes = dict(zip(catalog["id"], np.ma.filled(catalog["class"], ""), strict=True))
    with (directory / f"{name}_answers.csv").open() as file:
        assert np.mean([classes[row["id"]] == row["class"] for row in csv.DictReader(file)]) >= 0.9
