"""No command harms a user's files, and a fault of the machine costs no result."""

import errno
import gzip
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import astropy.table
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import votable
from inputs import CHEAP, make_sine_columns, make_survey_table, run_cli, write_csv

import starbeat as sb
from starbeat.readers.objects import limit
from starbeat.readers.planning import inplace, staging
from starbeat.stages import COMMANDS

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def cheap(monkeypatch):
    monkeypatch.setitem(COMMANDS, "run", CHEAP)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize("seed", range(12))
def test_no_command_alters_an_input_or_unasked_a_users_file(tmp_path, cheap, seed):
    rng, directories = np.random.default_rng(seed), [tmp_path / "a", tmp_path / "b"]
    names = [
        "catalog.parquet",
        "catalog.csv",
        "report.html",
        "behind_bulge.csv",
        "x.csv",
        "x.png",
        "x.parquet",
    ]
    for directory in directories:
        write_csv(directory / "star.csv", make_sine_columns())
        for name in rng.choice(names, 3):
            if name.endswith("parquet"):
                pq.write_table(make_survey_table(3), directory / name)
            else:
                write_csv(directory / name, make_sine_columns())
    user_files = read_files(tmp_path)
    for _ in range(10):
        source, directory = rng.choice([*user_files, *directories]), rng.choice(directories)
        target, overwrite = directory / rng.choice(names), ["--overwrite"] * rng.integers(2)
        arguments, reads = [
            (["run", source, "-o", directory], source),
            (["run", source, "-o", directory], source),
            (["report", directory], None),
            (["export", directory, "-o", target], None),
            (["simulate", "white", "--sigma", 1, "--like", source, "-o", target], source),
            (["plot", source, "--kind", "curve", "-o", target], source),
        ][rng.integers(6)]
        assert run_cli(*arguments, *overwrite) in (0, 2)
        current_files = read_files(tmp_path)
        for path in [path for path in user_files if current_files.get(path) != user_files[path]]:
            is_read = path == reads or (path.parent == reads and path.suffix in (".csv", ".parquet"))
            assert overwrite and not is_read, arguments
            del user_files[path]


def test_a_run_refuses_to_replace_its_input_or_a_users_report(tmp_path, cheap, capsys):
    pq.write_table(make_survey_table(3), tmp_path / "catalog.parquet")
    assert run_cli("run", tmp_path / "catalog.parquet", "-o", tmp_path, "--overwrite") == 2
    assert "is an input" in capsys.readouterr().err
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    assert run_cli("run", tmp_path / "catalog.parquet", "-o", tmp_path / "out") == 2
    assert run_cli("run", tmp_path / "catalog.parquet", "-o", tmp_path / "out", "--no-report") == 0
    assert run_cli("report", tmp_path / "out") == 2
    assert (tmp_path / "out/report.html").read_text() == "mine"


def test_curves_inside_out_and_one_called_catalog_are_read(tmp_path, cheap):
    for name in ("catalog.csv", "out/catalog.txt", "out/inside.csv"):
        write_csv(tmp_path / name, make_sine_columns())
    for _ in range(2):
        assert len(sb.run(tmp_path, tmp_path / "out")) == 3


@pytest.mark.parametrize("name", ["nohup.out", "progress.txt", "star.csv"])
def test_a_growing_log_is_no_change_of_input_and_older_results_outlive_a_failed_run(tmp_path, cheap, name):
    write_csv(tmp_path / "data/star.csv", make_sine_columns())
    with (growing := tmp_path / "data" / name).open("a") as file:
        file.write("\n")
    sb.run(tmp_path / "data", tmp_path / "out")
    before = read_files(tmp_path / "out")

    @sb.stage(sb.Column("nothing"))
    def append_to_file(star):
        with growing.open("a") as file:
            file.write("# 1 of 1 objects\n")

    if name == "star.csv":
        with pytest.raises(sb.InputError, match=r"star\.csv changed"):
            sb.run(tmp_path / "data", tmp_path / "out", stages=[append_to_file], overwrite=True)
        assert read_files(tmp_path / "out") == before
    else:
        assert (
            "nothing"
            in sb.run(tmp_path / "data", tmp_path / "out", stages=[append_to_file], overwrite=True).columns
        )


@pytest.mark.parametrize("fault", [MemoryError(), OSError(errno.EIO, "Input/output error")])
def test_a_system_error_exits_1_and_is_retried(tmp_path, monkeypatch, fault):
    def raise_fault(*_, **__):
        raise fault

    command = (
        "run",
        write_csv(tmp_path / "star.csv", make_sine_columns()),
        "-o",
        tmp_path / "out",
        "--only",
        "period",
    )
    for target in ("starbeat.analysis.find_periods", "starbeat.readers.objects.sources.extract_rows"):
        with monkeypatch.context() as patch:
            patch.setattr(target, raise_fault)
            assert run_cli(*command) == 1
    assert run_cli(*command) == 0
    assert sb.open_catalog(tmp_path / "out")["period"][0] == pytest.approx(0.57, rel=1e-3)


INDICES = "import starbeat as sb; print(sb.variability_indices(sb.LightCurve([1, 2, 3], [1, 2, 3], 1)).iqr)"


def test_a_damaged_cache_is_compiled_again(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for pattern in ("*.nbc", "*.nbi", "none"):
        assert run_python(INDICES, env=environment).stdout == "1.0\n"
        for path in tmp_path.rglob(pattern):
            path.write_bytes(path.read_bytes()[:100])


def test_it_runs_where_neither_the_install_nor_the_home_can_be_written(tmp_path):
    shutil.copytree(
        Path(sb.__file__).parent, tmp_path / "starbeat", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in (tmp_path / "starbeat").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    environment = {"HOME": "/dev/null", "PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    assert run_python(INDICES, env=environment).stdout == "1.0\n"
    assert any(tmp_path.glob("starbeat-kernels-*/*/*.nbi"))


def test_results_work_in_another_process(tmp_path):
    star = sb.analyse(make_sine_columns())
    likelihood = sb.Likelihood(star.curve, "drw")
    results = [star.period, star.coherence, star.quasar, star.classification, star.drw.sample(), star]
    (tmp_path / "all").write_bytes(pickle.dumps([star.qpo, likelihood, *results, sb.periodogram(star.curve)]))
    code = """import pickle, sys
fit, likelihood, *others = pickle.load(open(sys.argv[1], "rb"))
assert all(map(repr, others)) and fit.sample(ess=50).ess > 1 and others[2].fit.predict()
print(likelihood(sigma=0.2, tau=3))"""
    assert float(run_python(code, tmp_path / "all").stdout) == likelihood(sigma=0.2, tau=3)


@pytest.mark.parametrize("start", ["", "star,"])
def test_forty_million_rows_of_one_object_are_refused_unread(tmp_path, start):
    rows = gzip.compress("".join(f"{start}{n}.5,15.1,0.1\n" for n in range(100_000)).encode())
    (tmp_path / "big.csv.gz").write_bytes(
        gzip.compress(b"id,"[: 3 * bool(start)] + b"time,mag,magerr\n") + rows * 400
    )
    with pytest.raises(sb.InputError, match="20,000,000 rows"):
        sb.read(tmp_path / "big.csv.gz")


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_an_object_past_the_limit_leaves_the_others_measured(tmp_path, cheap, monkeypatch, is_shuffled):
    for module in (limit, inplace, staging):
        monkeypatch.setattr(module, "MAX_POINTS", 100)
    table = make_survey_table(5)
    table = pa.concat_tables([table[:200].set_column(0, "id", pa.repeat("long", len(table[:200]))), table])
    pq.write_table(table.take(np.argsort(table["time"])) if is_shuffled else table, tmp_path / "a.parquet")
    catalog = sb.run(tmp_path / "a.parquet")
    assert sorted(catalog["status"]) == ["ok"] * 5 + ["too_many_points"]
    assert catalog["id"][catalog["status"] != "ok"] == "long"


def test_excessive_options_are_refused():
    with pytest.raises(sb.InputError, match="1 to 32"):
        sb.fit(make_sine_columns(), "harmonic", harmonics=1000)
    with pytest.raises(sb.InputError, match="1 to 200"):
        sb.fourier_fit(make_sine_columns(), 0.57, orders=(100_000, 100_000))


def test_any_text_exports(tmp_path, cheap):
    table = make_survey_table(2)
    table = table.append_column("couleur \xe9t\xe9", pa.repeat("a\x07b\xe9", len(table)))
    sb.run(table, tmp_path, carry="couleur \xe9t\xe9")
    for name in ("a.fits", "a.vot"):
        sb.export(tmp_path, tmp_path / name)
    assert astropy.table.Table.read(tmp_path / "a.fits")["couleur \\xe9t\\xe9"][0] == "a\\x07b\\xe9"
    assert votable.parse_single_table(tmp_path / "a.vot").to_table().columns[-1][0] == "a\\x07b\xe9"
