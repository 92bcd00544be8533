"""``--update`` measures only new and changed objects, and gives the tables of a fresh run."""

import itertools
import os
import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from inputs import CHEAP, make_survey_table, write_csv
from reports import read_report_data

import starbeat as sb
from starbeat.catalog.ownership import CURVES
from starbeat.catalog.storage import read_metadata
from starbeat.stages import COMMANDS
from starbeat.stages.stage import WholeSampleResult, WholeSampleStep
from starbeat.survey import update
from starbeat.survey.curve_sample import read_curves

OLD = make_survey_table(30).to_pandas().assign(field=1)
CHANGED_IDS = {"00003", "00011", "00012", "00020", "new"}


def build_next_night():
    """Remove an object, add one, and change four: by a point, a value, an error and a carried column."""
    table = OLD.query("id != '00007'").copy()
    table.loc[table.id == "00011", "mag"] += 0.001
    table.loc[table.id == "00012", "magerr"] *= 2
    table.loc[table.id == "00020", "field"] = 2
    additions = OLD.query("id == '00003'")[:1].assign(time=901.0), OLD.query("id == '00007'").assign(id="new")
    return pd.concat([table, *additions]).sort_values("id", ascending=False, kind="stable")


NEW = build_next_night()


@sb.stage(sb.SideTable("bright", [sb.Column("time")]))
def list_bright_points(star):
    return {"bright": [{"time": time} for time in star.curve.time[star.curve.value < 14.7]]}


def subtract_median(catalog, settings):
    return WholeSampleResult({"mean": catalog["mean"] - np.nanmedian(catalog["mean"])})


@pytest.fixture(autouse=True)
def measured_ids(monkeypatch):
    """The ids that the run measures. Its whole-sample step overwrites a measured column."""
    ids = []

    def measure(batch):
        ids.extend(star.given.id for star in batch)
        return CHEAP[0].measure(batch)

    stage = replace(CHEAP[0], measure=measure, whole_sample=WholeSampleStep(("mean",), subtract_median))
    monkeypatch.setitem(COMMANDS, "run", (stage,))
    monkeypatch.setattr(update, "_BATCH_ROWS", 7)
    return ids


def run(source, output_directory, **options):
    options = {"report": False, "chunk_points": 400} | options
    return sb.run(source, output_directory, stages=[list_bright_points], carry="field", **options)


def read_tables(directory):
    tables = [pq.read_table(directory / name) for name in ("catalog.parquet", "bright.parquet")]
    return [*tables, read_curves(directory / CURVES, read_metadata(directory))]


@pytest.mark.parametrize("band", [None, "all"])
def test_an_update_equals_a_fresh_run(tmp_path, measured_ids, band):
    run(OLD, tmp_path / "out", band=band, update=True, report=True)
    review_key = read_report_data(tmp_path / "out/report.html")["storage_key"]
    with pytest.raises(sb.InputError, match="--update to measure only what changed"):
        run(NEW, tmp_path / "out", band=band)
    measured_ids.clear()
    summary = run(NEW, tmp_path / "out", band=band, update=True, report=True).meta["summary"]
    assert set(measured_ids) == CHANGED_IDS
    assert summary["n_reused"] == summary["n_rows"] - len(measured_ids)
    assert read_report_data(tmp_path / "out/report.html")["storage_key"] == review_key
    run(NEW, tmp_path / "fresh", band=band)
    assert read_tables(tmp_path / "out") == read_tables(tmp_path / "fresh")


def test_known_periods_count_for_each_object_and_other_options_for_the_run(tmp_path, measured_ids):
    periods = write_csv(tmp_path / "periods.csv", {"id": ["00001", "00002"], "period": [1, 2]})
    run(OLD, tmp_path / "out", periods=periods)
    write_csv(periods, {"id": ["00001", "00002"], "period": [1, 3]})
    measured_ids.clear()
    assert run(OLD, tmp_path / "out", periods=periods, update=True)["given"][1:3].tolist() == [1, 3]
    assert measured_ids == ["00002"]
    with pytest.raises(sb.InputError, match=r"differs: --seed\)"):
        run(NEW, tmp_path / "out", periods=periods, update=True, seed=1)


@pytest.mark.parametrize("name", ["bright.parquet", ".update-index"])
def test_an_update_of_an_incomplete_run_measures_everything(tmp_path, name):
    run(OLD, tmp_path)
    (tmp_path / name).unlink()
    assert run(NEW, tmp_path, update=True).meta["summary"]["n_reused"] == 0


def test_an_interruption_at_any_rename_leaves_a_whole_catalogue(tmp_path, monkeypatch):
    run(OLD, tmp_path / "old")
    run(NEW, tmp_path / "new")
    old_tables, new_tables = read_tables(tmp_path / "old"), read_tables(tmp_path / "new")
    replace_file = os.replace
    for allowed_count in itertools.count():
        counter = itertools.count()

        def replace_until_interrupted(*paths, counter=counter, allowed_count=allowed_count):
            if next(counter) >= allowed_count:
                raise KeyboardInterrupt
            replace_file(*paths)

        directory = shutil.copytree(tmp_path / "old", tmp_path / str(allowed_count))
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(os, "replace", replace_until_interrupted)
            run(NEW, directory, update=True, chunk_points=10_000)
            break
        assert pq.read_table(directory / "catalog.parquet") == old_tables[0]
        assert run(NEW, directory, update=True).meta["summary"]["n_reused"] == 25
        assert read_tables(directory) == new_tables
    assert allowed_count > 8
