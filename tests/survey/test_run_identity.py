"""A run is identified by its stages' code too, and consists of its side tables as well as its catalogue."""

import shutil
import subprocess
import sys
import types
from functools import cache, partial

import numpy as np
import pyarrow.parquet as pq
import pytest
from inputs import make_sine_columns, make_survey_table, run_cli, write_csv

import starbeat as sb

TABLE = make_survey_table(6)
CURVE = sb.LightCurve(*make_sine_columns().values())


def run_source(source, output_directory, **namespace):
    """Run the function ``f`` of ``source``, compiled as a notebook cell is, as a stage."""
    exec(
        source,
        namespace := {"__name__": "__main__", "np": np, "partial": partial, "cache": cache} | namespace,
    )
    stage = sb.stage(sb.Column("x"), name="mine")(namespace["f"])
    return sb.run(CURVE, output_directory, only=[], stages=[stage], report=False)["x"][0]


@pytest.mark.parametrize(
    "template",
    [
        "f = lambda star: {'x': VALUE}",
        "limit = VALUE\nf = lambda star: {'x': limit}",
        "def f(star, limit=VALUE): return {'x': limit}",
        "f = (lambda limit: lambda star: {'x': limit})(VALUE)",
        "f = partial(lambda limit, star: {'x': limit}, VALUE)",
        "def g(n): return g(n - 1) if n else VALUE\nf = lambda star: {'x': g(2)}",
        "g = cache(lambda: VALUE)\nf = lambda star: {'x': g()}",
        "limits = {'a': {VALUE}}\nf = lambda star: {'x': max(limit for limit in limits['a'])}",
        "limits = np.r_[np.zeros(5000), VALUE, np.zeros(5000)]\nf = lambda star: {'x': limits.sum()}",
        "class F:\n  def __call__(self, star): return {'x': VALUE}\nf = F()",
        "class F:\n  def __call__(self, star): return {'x': self.x}\nf = F(); f.x = VALUE",
        "class F:\n  get = staticmethod(lambda: VALUE)\nf = lambda star: {'x': F.get()}",
        "helpers.limit = VALUE\nf = lambda star: {'x': helpers.limit}",
    ],
)
def test_an_edited_stage_is_another_run(tmp_path, template):
    run = partial(run_source, output_directory=tmp_path, helpers=types.ModuleType("user_helpers"))
    assert run(template.replace("VALUE", "1")) == 1
    modified_time = (tmp_path / "catalog.parquet").stat().st_mtime_ns
    assert run("# A comment\n\n" + template.replace("VALUE", "1")) == 1
    assert (tmp_path / "catalog.parquet").stat().st_mtime_ns == modified_time
    with pytest.raises(sb.InputError, match=r"the stage 'mine'.*--overwrite"):
        run(template.replace("VALUE", "2"))


def test_a_changed_declaration_is_another_run(tmp_path):
    def measure(star):
        return {"x": 1}

    sb.run(CURVE, tmp_path, only=[], stages=[sb.stage(sb.Column("x", "", "d"))(measure)], report=False)
    with pytest.raises(sb.InputError, match="the stage 'measure'"):
        sb.run(CURVE, tmp_path, only=[], stages=[sb.stage(sb.Column("x", "", "h"))(measure)], report=False)


def test_a_stage_that_changes_its_own_state_is_the_same_run(tmp_path):
    ids = []
    stage = sb.stage(sb.Column("x"), name="mine")(lambda star: ids.append(star.curve.id))
    for _ in range(2):
        sb.run(TABLE, tmp_path, only=[], stages=[stage], report=False)
    assert len(ids) == 6


@sb.stage(sb.SideTable("draws", [sb.Column("draw")]))
def draw_numbers(star):
    return {"draws": [{"draw": star.seed("draw") % 1000}]}


@pytest.mark.parametrize("damage", ["deleted", "empty", "from another run"])
def test_a_damaged_side_table_is_restored(tmp_path, damage):
    run = partial(sb.run, TABLE, only=[], stages=[draw_numbers], report=False)
    run(tmp_path / "out")
    expected = pq.read_table(path := tmp_path / "out/draws.parquet")
    path.unlink()
    if damage == "empty":
        path.touch()
    elif damage == "from another run":
        run(tmp_path / "other", seed=1)
        shutil.copy(tmp_path / "other/draws.parquet", path)
    run(tmp_path / "out")
    assert pq.read_table(path).equals(expected)


def test_a_report_refuses_the_side_table_of_another_run(tmp_path):
    for modes in (1, 2):
        sb.run(CURVE, tmp_path / str(modes), command="frequencies", modes=modes, report=False)
    shutil.copy(tmp_path / "2/frequencies.parquet", tmp_path / "1")
    with pytest.raises(sb.InputError, match=r"frequencies\.parquet.*another run"):
        sb.write_report(tmp_path / "1")


@pytest.mark.parametrize(("name", "kept_bytes"), [("0.arrow", 0), ("0.arrow", 900), ("run.json", 0)])
def test_a_truncated_work_file_is_computed_again(tmp_path, monkeypatch, name, kept_bytes):
    def raise_memory_error(*_, **__):
        raise MemoryError

    run = partial(sb.run, TABLE, only=[], stages=[draw_numbers], report=False, chunk_points=50)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(pq, "ParquetWriter", raise_memory_error)
        run(tmp_path / "out")
    (path,) = tmp_path.glob(f"out/.unfinished/*/{name}")
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert run(tmp_path / "out").pformat() == run(tmp_path / "fresh").pformat()


def test_the_summary_says_when_shapes_come_from_several_bands(tmp_path, capsys):
    for band in "gr":
        write_csv(tmp_path / f"in/star_{band}{band}.csv", make_sine_columns() | {"band": [band] * 120})
    assert run_cli("run", tmp_path / "in", "-o", tmp_path / "mixed", "--only", "period", "--no-report") == 0
    assert "come from g 1, r 1" in capsys.readouterr().out
    assert run_cli("run", tmp_path / "in", "-o", tmp_path / "g", "--only", "period", "--band", "g") == 0
    assert "Mixed bands" not in capsys.readouterr().out


def test_a_run_imports_nothing_that_windows_lacks(tmp_path):
    code = """import os, sys
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
del os.getuid
import starbeat as sb
stage = sb.stage(sb.Column("x"), name="mine")(lambda star: {"x": len(star.curve)})
print(sb.run(sb.LightCurve([1, 2, 3], [4, 5, 6]), sys.argv[1], only=[], stages=[stage])["x"][0])"""
    result = subprocess.run(
        [sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=False
    )
    assert result.stdout == "3.0\n", result.stderr
