import base64
import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inputs import make_sine_columns, make_survey_table, run_cli, write_csv
from reports import create_curves, read_report_data, write_test_report

import starbeat as sb
from starbeat.catalog.ownership import CURVES
from starbeat.report import page
from starbeat.report.review_order import rank_for_labelling
from starbeat.settings import Execution
from starbeat.survey import curve_sample
from starbeat.survey.selection import rank_rows


def unpack_array(column):
    return np.frombuffer(base64.b64decode(column["data"]), column["type"])


def test_the_command_writes_a_report_which_is_rebuilt_without_the_input(tmp_path):
    source = tmp_path / "survey.parquet"
    pq.write_table(make_survey_table(8), source)
    assert run_cli("run", source, "-o", tmp_path / "a", "--only", "period") == 0
    assert run_cli("run", source, "-o", tmp_path / "b", "--only", "period", "--no-report") == 0
    assert not (tmp_path / "b/report.html").exists()
    source.unlink()
    moved = shutil.move(tmp_path / "b", tmp_path / "moved")
    assert run_cli("report", moved) == 0
    assert (moved / "report.html").read_bytes() == (tmp_path / "a/report.html").read_bytes()
    assert len(read_report_data(moved / "report.html")["curves"]["objects"]) == 8
    assert str(tmp_path) not in (moved / "report.html").read_text()
    assert run_cli("report", tmp_path) == run_cli("report", tmp_path / "absent") == 2


def test_python_writes_it_unless_asked_not_to(tmp_path):
    source = write_csv(tmp_path / "star.csv", make_sine_columns())
    sb.run(source, tmp_path / "out", only="period", report=False)
    assert not (tmp_path / "out/report.html").exists()
    sb.run(source, tmp_path / "out", only="period")
    assert read_report_data(tmp_path / "out/report.html")["groups"] == [["has a period", 1]]


def test_the_selection_is_bounded_and_does_not_depend_on_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(curve_sample, "MAX_POINTS", 1000)
    monkeypatch.setattr(curve_sample, "MAX_POINTS_PER_CURVE", 100)
    source = create_curves([f"s{n}" for n in range(60)])
    first, second = (
        write_test_report(tmp_path / str(size), source, execution=Execution(chunk_points=size, workers=2))
        for size in (300, 10_000)
    )
    assert first.read_bytes() == second.read_bytes()
    stored = read_report_data(first)["curves"]
    assert len(stored["objects"]) == 10
    assert len(unpack_array(stored["time"])) == 1000


def test_kept_curves_are_checked(tmp_path):
    report = write_test_report(tmp_path / "a", create_curves("ab"))
    write_test_report(tmp_path / "b", create_curves("abc"))
    path = shutil.copy(tmp_path / "b" / CURVES, tmp_path / "a" / CURVES)
    assert "No light curves were found" in sb.write_report(tmp_path / "a").read_text()
    path.write_bytes(path.read_bytes().replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(sb.InputError, match="upgrade starbeat"):
        sb.write_report(tmp_path / "a")
    path.write_bytes(b"torn")
    with pytest.raises(sb.InputError, match="damaged"):
        sb.write_report(tmp_path / "a")
    assert report.exists()


def write_large_catalog(out, size):
    """Write a catalogue of ``size`` rows, in which the class "rare" has five."""
    write_test_report(out, create_curves("abc"))
    table = pq.read_table(out / "catalog.parquet").take(np.arange(size) % 3)
    classes = np.where(np.arange(size) % (size // 5) == 7, "rare", table["class"].to_pylist())
    for name, values in (("id", np.arange(size).astype(str)), ("class", classes)):
        table = table.set_column(table.schema.get_field_index(name), table.field(name), pa.array(values))
    metadata = json.loads(table.schema.metadata[b"starbeat"])
    metadata["summary"]["n_rows"] = size
    pq.write_table(table.replace_schema_metadata({"starbeat": json.dumps(metadata)}), out / "catalog.parquet")
    return classes


def test_a_large_catalogue_is_counted_whole_and_shown_in_part(tmp_path, monkeypatch):
    classes = write_large_catalog(tmp_path, 70_000)
    names, counts = np.unique(classes[rank_rows(tmp_path / "catalog.parquet", 215)], return_counts=True)
    assert dict(zip(names, counts, strict=True)) == {"rare": 5, "rrab": 100, "rrc": 100, "constant": 10}
    monkeypatch.setattr(page, "MAX_PAGE_BYTES", 1_200_000)
    report = sb.write_report(tmp_path)
    data = read_report_data(report)
    assert report.stat().st_size <= 1_200_000
    assert 100 < len(unpack_array(data["group"])) < page.MAX_ROW_COUNT
    assert dict(data["groups"]) == dict(zip(*np.unique(classes, return_counts=True), strict=True))
    assert {unpack_array(plane["density"]).sum() for plane in data["planes"]} == {70_000}
    assert sum(sum(counts) for _, counts in data["preferences"][0]["counts"]) == 70_000


def test_the_galactic_centre_is_at_the_origin(tmp_path):
    (plane,) = [
        p
        for p in read_report_data(write_test_report(tmp_path, create_curves("a")))["planes"]
        if "Galactic" in p["title"]
    ]
    assert [unpack_array(plane[axis]["positions"])[0] for axis in "xy"] == pytest.approx([0, 0], abs=0.001)


def test_a_thinned_curve_keeps_the_points_near_its_transits(tmp_path, monkeypatch):
    monkeypatch.setattr(curve_sample, "MAX_POINTS_PER_CURVE", 400)
    curve = create_curves("a", size=4000)[0]
    row = {"period": 10.0, "primary_time": 3.0, "eclipse_duration": 0.1}
    write_test_report(tmp_path, [curve], lambda _: row)
    stored = pa.ipc.open_file(tmp_path / CURVES).read_all()["time"][0].as_py()
    assert len(stored) == 400
    assert set(curve.time[np.abs((curve.time + 2) % 10 - 5) < 0.2]) <= set(stored)


def test_the_most_anomalous_rows_are_in_a_selection(tmp_path):
    scores = np.random.default_rng(0).permutation(5000) / 5000
    table = pa.table({"status": ["ok"] * 5000, "class": ["rrab"] * 5000, "anomaly_score": scores})
    pq.write_table(table, tmp_path / "catalog.parquet")
    assert set(np.argsort(-scores)[:10]) <= set(rank_rows(tmp_path / "catalog.parquet", 20))


def test_the_review_order_takes_uncertain_objects_from_each_cluster_in_turn():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4), 50)
    features = 10 * np.eye(4)[cluster] + rng.normal(0, 0.1, (200, 4))
    uncertainty = np.array([0.6, 0.4, 0.3, 0.001])[cluster]
    order = rank_for_labelling(uncertainty, features)
    assert sorted(order) == list(range(200))
    assert cluster[order[:3]].tolist() == [0, 1, 2]
    assert np.mean(cluster[order[:100]] == 3) < 0.05
