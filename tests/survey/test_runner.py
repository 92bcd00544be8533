"""The runner's results: the same however the work is cut, and never mixed with another run's."""

import errno
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from inputs import CHEAP, make_sine_columns, make_survey_table, write_csv

from starbeat import InputError, LightCurve
from starbeat.catalog.storage import read_arrow, read_metadata
from starbeat.lightcurve import curve as curve_module
from starbeat.options import split_options
from starbeat.readers.containers import parquet
from starbeat.readers.inputs import Input, read
from starbeat.readers.options import ReadOptions
from starbeat.readers.planning import inplace, staging
from starbeat.settings import Execution, Settings
from starbeat.stages.stage import Stage, filter_stages
from starbeat.survey import runner
from starbeat.survey.output_directory import OutputDirectory

TABLE = make_survey_table()


def run(source, out, stages=CHEAP, progress=None, **options):
    settings, reading, execution = split_options(options, Settings, ReadOptions, Execution)
    runner.run_stages(
        source, out, stages, settings=settings, reading=reading, execution=execution, progress=progress
    )
    return read_arrow(out)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return run(TABLE, tmp_path_factory.mktemp("expected"), workers=1, chunk_points=10**6)


def write_grouped(directory):
    pq.write_table(TABLE, directory / "a.parquet", row_group_size=101)


def write_shuffled(directory):
    pq.write_table(
        TABLE.take(np.random.default_rng(1).permutation(len(TABLE))),
        directory / "a.parquet",
        row_group_size=101,
    )


def write_shards_that_split_an_object(directory):
    for number, start in enumerate(range(0, len(TABLE), 500)):
        pq.write_table(TABLE[start : start + 500], directory / f"part-{number}.parquet")


def write_nested(directory):
    lists = TABLE.group_by("id", use_threads=False).aggregate(
        [(name, "list") for name in TABLE.column_names[1:]]
    )
    pq.write_table(lists.rename_columns(TABLE.column_names), directory / "a.parquet", row_group_size=7)


def write_large_csv(directory):
    pyarrow.csv.write_csv(TABLE.sort_by("time"), directory / "a.csv")


def write_small_files(directory):
    for (id, band), rows in TABLE.to_pandas().groupby(["id", "band"]):
        (directory / band).mkdir(exist_ok=True)
        rows[["time", "mag", "magerr"]].to_csv(
            directory / band / f"{id}.dat", sep=" ", header=False, index=False
        )


@pytest.mark.parametrize(("workers", "chunk_points"), [(1, 1), (2, 170), (2, None)])
@pytest.mark.parametrize(
    ("write", "kind"),
    [
        (write_grouped, inplace.ParquetPartition),
        (write_nested, inplace.ParquetPartition),
        (write_small_files, inplace.FilesPartition),
        (write_shuffled, staging.StagedPartition),
        (write_shards_that_split_an_object, staging.StagedPartition),
        (write_large_csv, staging.StagedPartition),
    ],
)
def test_values_do_not_depend_on_form_order_chunks_or_threads(
    tmp_path, monkeypatch, expected, write, kind, workers, chunk_points
):
    monkeypatch.setattr(staging, "BLOCK_ROWS", 300)
    monkeypatch.setattr(parquet, "BLOCK_POINTS", 333)
    write(tmp_path)
    assert {type(part) for part in Input(tmp_path, ReadOptions()).plan(lambda _: 100).parts} == {kind}
    catalog = run(tmp_path, tmp_path / "out", workers=workers, chunk_points=chunk_points)
    assert catalog.sort_by("id").equals(expected)


def test_the_catalogue(tmp_path, expected):
    catalog = run(read(TABLE), tmp_path, seed=3)
    frame = pd.read_parquet(tmp_path / "catalog.parquet")
    assert list(frame.id) == [f"{n:05}" for n in range(40)]
    assert list(frame["rank"]) == list(frame["mean"].rank(method="min") - 1)
    assert frame.given.isna().all()
    assert catalog["mean"] == expected["mean"]
    assert len({*frame.draw, *expected["draw"].to_pylist()}) == 80
    metadata = read_metadata(tmp_path)
    assert (metadata["units"]["mean"], metadata["settings"]["seed"]) == ("mag", 3)
    assert (metadata["format_version"], metadata["whole_sample"]) == (3, {"measured": 40})
    assert {path.name for path in tmp_path.iterdir()} - {".lock"} == {
        ".report-curves",
        ".update-index",
        "catalog.parquet",
    }


def test_one_bad_object_has_its_own_status(tmp_path, monkeypatch):
    curves = [LightCurve(*make_sine_columns().values(), id=id) for id in ("refused", "fine", "broken")]
    curves += [
        LightCurve([1.0], [np.nan], id="empty"),
        LightCurve(*make_sine_columns(size=200).values(), id="huge"),
    ]
    monkeypatch.setattr(curve_module, "MAX_POINTS", 150)
    catalog = run(curves, tmp_path).to_pydict()
    assert catalog["status"] == ["too_few_points", "ok", "error", "no_data", "too_many_points"]
    assert [mean is not None for mean in catalog["mean"]] == [False, True, False, False, False]
    assert catalog["rank"] == [None, 0, None, None, None]
    assert (catalog["message"][2], catalog["dropped"][3]) == ("ZeroDivisionError: oops", "missing_value=1")


def test_bands(tmp_path, expected):
    band_rows = run(TABLE, tmp_path / "all", band="all").to_pandas()
    assert list(band_rows.band) == ["g", "r"] * 40
    main_bands = [(curve.id, *curve.select_band().band_names) for curve in read(TABLE)]
    assert expected["band"].to_pylist() == [band for _, band in main_bands]
    assert expected["mean"].to_pylist() == list(band_rows.set_index(["id", "band"])["mean"][main_bands])
    assert run(TABLE, tmp_path / "r", band="r")["mean"].to_pylist() == list(band_rows["mean"][1::2])
    with pytest.raises(InputError, match="bands are g, r"):
        run(TABLE, tmp_path / "V", band="V")
    assert not (tmp_path / "V").exists()


def test_known_values_and_carried_columns(tmp_path):
    periods = write_csv(tmp_path / "periods.csv", {"ID": ["00001", "00002", "1"], "Period (h)": [12, -99, 5]})
    owner = TABLE["id"].cast(pa.int64())
    pyarrow.csv.write_csv(
        TABLE.append_column("mean", owner).append_column("tile", TABLE["id"]), tmp_path / "in.csv"
    )
    catalog = run(
        tmp_path / "in.csv", tmp_path / "out", periods=periods, carry=["mean", "tile"], chunk_points=99
    )
    assert catalog["given"].to_pylist()[:3] == [None, 0.5, None]
    assert (catalog["input_mean"].to_pylist(), catalog["tile"]) == (list(range(40)), catalog["id"])
    with pytest.raises(InputError, match=r"periods\.csv.*qpo_period"):
        run(TABLE, tmp_path / "fix", fix=periods)


def test_magnitudes_and_fluxes_share_a_run_but_not_a_unit(tmp_path):
    time, value, _ = make_sine_columns().values()
    catalog = run([{"time": time, "mag": value}, {"time": time, "flux (mJy)": value}], tmp_path)
    assert catalog["unit"].to_pylist() == ["mag", "mJy"]
    assert "mean" not in read_metadata(tmp_path)["units"]


def test_only_brings_what_a_stage_needs():
    stages = [
        Stage(name, (), None, needs) for name, needs in {"a": (), "b": ("a",), "c": (), "d": ("b",)}.items()
    ]
    assert [stage.name for stage in filter_stages(stages, "d")] == ["a", "b", "d"]
    with pytest.raises(InputError, match="a, b, c, d"):
        filter_stages(stages, "e")


class CountingProgress(runner.Progress):
    def start(self, n_objects, n_done_before):
        self.before, self.measured = n_done_before, 0

    def advance(self, n_objects):
        self.measured += n_objects


def run_until_disk_is_full(source, out, monkeypatch, **options):
    """Fill the disk at the fourth chunk."""
    save = OutputDirectory.save_chunk

    def save_or_fail(directory, number, chunk):
        if len(directory.list_chunks()) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(directory, number, chunk)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(OutputDirectory, "save_chunk", save_or_fail)
        run(source, out, chunk_points=150, **options)


@pytest.mark.parametrize("write", [write_grouped, write_shuffled])
def test_a_rerun_does_only_what_is_left(tmp_path, monkeypatch, expected, write):
    write(tmp_path)
    out = tmp_path / "out"
    run_until_disk_is_full(tmp_path, out, monkeypatch)
    with pytest.raises(InputError, match="no finished catalogue"):
        read_metadata(out)
    assert (
        run(tmp_path, out, progress=(progress := CountingProgress()), workers=1)
        .sort_by("id")
        .equals(expected)
    )
    assert progress.before + progress.measured == 40 > progress.measured
    written = (out / "catalog.parquet").stat().st_mtime_ns
    run(tmp_path, out)
    assert (out / "catalog.parquet").stat().st_mtime_ns == written


@pytest.mark.parametrize("is_finished", [True, False])
def test_other_results_are_neither_mixed_in_nor_overwritten(tmp_path, monkeypatch, is_finished):
    write_grouped(tmp_path)
    source, out = tmp_path / "a.parquet", tmp_path / "out"
    periods = write_csv(tmp_path / "periods.csv", {"id": ["00001"], "period": [1]})
    if is_finished:
        run(source, out, periods=periods)
    else:
        run_until_disk_is_full(source, out, monkeypatch, periods=periods)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=r"differs: --seed\).*--overwrite"):
        run(source, out, periods=periods, seed=1)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="code or model"):
        patch.setattr(runner, "compute_code_digest", lambda: "other")
        run(source, out, periods=periods)
    write_csv(periods, {"id": ["00001"], "period": [2]})
    write_shuffled(tmp_path)
    with pytest.raises(InputError, match="the input, --periods"):
        run(source, out, periods=periods)
    with pytest.raises(InputError, match="no object has the band"):
        run(source, out, band="V", overwrite=True)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert run(source, out, seed=1, overwrite=True).equals(run(source, tmp_path / "fresh", seed=1))
    assert not (out / ".unfinished").exists()


def test_a_foreign_or_newer_catalogue_is_left_alone(tmp_path):
    for metadata, message in (
        (None, "exists; choose another"),
        ({"starbeat": json.dumps({"format_version": 4, "input": ""})}, "upgrade"),
    ):
        pq.write_table(TABLE.replace_schema_metadata(metadata), tmp_path / "catalog.parquet")
        with pytest.raises(InputError, match=message):
            run(TABLE, tmp_path)


def test_two_runs_cannot_write_one_directory(tmp_path):
    with OutputDirectory(tmp_path, {}, [], []).lock(), pytest.raises(InputError, match="another run"):
        run(TABLE, tmp_path, overwrite=True)
