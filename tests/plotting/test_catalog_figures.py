import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inputs import run_cli

import starbeat as sb
from starbeat.catalog import figures
from starbeat.catalog.storage import add_stamp


@pytest.fixture
def run_directory(tmp_path):
    plt.switch_backend("agg")
    rows = [("rrab", 0.5, 0.8, True, "mag")] * 300 + [
        ("mira", 300.0, 4.0, True, "mag"),
        ("mira", 200.0, 900.0, True, "uJy"),
        ("constant", 1.0, 0.01, False, "mag"),
        (None, None, None, None, None),
    ]
    names = ("class", "period", "amplitude", "period_significant", "unit")
    table = pa.table(dict(zip(names, zip(*rows, strict=True), strict=True)))
    pq.write_table(table.cast(add_stamp(table.schema, {"input": ""})), tmp_path / "catalog.parquet")
    yield tmp_path
    plt.close("all")


def test_significant_periods_in_one_unit_are_drawn_and_common_classes_are_sampled(run_directory, monkeypatch):
    monkeypatch.setattr(figures, "MAX_ROWS_PER_CLASS", 100)
    (ax,) = sb.plot_catalog(run_directory)
    points = {line.get_label(): np.array(line.get_xydata()) for line in ax.get_legend_handles_labels()[0]}
    assert list(points) == ["rrab", "mira"]
    assert points["mira"].tolist() == [[300, 4]]
    assert len(points["rrab"]) == pytest.approx(100, abs=30)


def test_the_command_writes_a_figure_or_names_the_missing_columns(run_directory, capsys):
    out = run_directory / "figure.pdf"
    assert run_cli("plot", run_directory, "-o", out) == 0
    assert out.read_bytes().startswith(b"%PDF")
    for options, message in (
        (["-o", out], "--overwrite"),
        (["--kind", "quasar-plane"], "quasar_tau"),
        (["--kind", "quasar-plain"], "period-coherence"),
    ):
        assert run_cli("plot", run_directory, *options) == 2
        assert message in capsys.readouterr().err
