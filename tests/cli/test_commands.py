import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inputs import make_sine_columns, make_survey_table, run_cli, write_csv, write_dat

BAD_FILES = {
    "empty.dat": b"",
    "binary.dat": bytes(range(256)) * 9,
    "cut.csv": b"time,mag,magerr\n1.5,15.0,0.1\n2.5,15.1,0.1\n3.5,1",
    "cut.parquet": b"PAR1\x15\x04\x15",
    "cut.fits": b"SIMPLE  =                    T",
    "torn.dat.gz": b"\x1f\x8b\x08\0\0\0\0\0\0\3" + b"\xff" * 20,
    "stars.csv": b"name,ra,dec,period,vmag\na,1.0,2.0,0.5,15\nb,1.5,2.5,0.6,16\n",
}


@pytest.mark.parametrize("name", [*BAD_FILES, "absent.dat"])
def test_a_bad_file_is_named_and_leaves_nothing_behind(tmp_path, capsys, name):
    if name in BAD_FILES:
        (tmp_path / name).write_bytes(BAD_FILES[name])
    for command in (["inspect"], ["run", "-o", tmp_path / "out"]):
        assert run_cli(*command, tmp_path / name) == 2
        assert name in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_bad_files_among_many_are_reported_and_the_rest_are_run(tmp_path, capsys):
    for name, content in BAD_FILES.items():
        (tmp_path / name).write_bytes(content)
    write_dat(tmp_path / "good.dat", make_sine_columns())
    assert run_cli("run", tmp_path, "-o", tmp_path / "out", "--only", "period") == 0
    errors = capsys.readouterr().err
    assert all(name in errors for name in BAD_FILES)
    catalog = pd.read_parquet(tmp_path / "out/catalog.parquet").set_index("id")
    assert catalog.status.to_dict() == {"good": "ok"} | dict.fromkeys(
        ["empty", "binary", "torn", "cut.csv", "cut.fits", "cut.parquet"], "unreadable"
    )
    assert catalog.period["good"] == pytest.approx(0.57, abs=1e-3)


def test_an_empty_partition_changes_nothing(tmp_path, capsys):
    for number, table in enumerate((make_survey_table(3), make_survey_table(3)[:0], pa.table({}))):
        pq.write_table(table, tmp_path / f"part-{number}.parquet")
    assert run_cli("inspect", tmp_path) == 0
    assert "3, of which 3 with usable points" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-period", 2, "--max-period", 1], "min_period"),
        (["--only", "periods"], "no stage 'periods'"),
        (["--workers", 0], "workers"),
        (["--trend", "quartic"], "cubic"),
        (["--periods", "absent.csv"], "absent.csv"),
        (["--time-column", "hjd"], "time, mag, magerr"),
        (["--match-radius", 1], "needs positions"),
        (["--example"], "either"),
    ],
)
def test_unusable_options(tmp_path, capsys, options, message):
    assert (
        run_cli("run", write_csv(tmp_path / "a.csv", make_sine_columns()), "-o", tmp_path / "out", *options)
        == 2
    )
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("run --help", "numpy numba pyarrow"),
        (
            "run a.csv -o out --only period",
            "astropy pandas matplotlib scipy.stats scipy.optimize scipy.spatial scipy.ndimage",
        ),
    ],
)
def test_slow_imports_stay_out_of_the_quick_paths(tmp_path, monkeypatch, arguments, unwanted):
    write_csv(tmp_path / "a.csv", make_sine_columns())
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    command = [sys.executable, "-X", "importtime", "-m", "starbeat", *arguments.split()]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert [name for name in unwanted.split() if f" {name}." in imports] == []
