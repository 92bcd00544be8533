"""A user's own stages: their columns, flags and tables, and their failures."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from inputs import make_sine_columns, make_survey_table

import starbeat as sb

CURVES = [sb.LightCurve(*make_sine_columns(seed).values(), id=id) for seed, id in enumerate("abc")]


@sb.stage(sb.Column("cycles", "Periods in the span"))
def count_cycles(star):
    return {"cycles": np.ptp(star.curve.time) / star.period.period}


@sb.stage(
    sb.Column("n_bright", "Points brighter than 14.7", type=int),
    sb.SideTable("bright", [sb.Column("time", "When", "d"), sb.Column("value", "How bright", "{input}")]),
    sb.Flag("never_bright", "It never gets bright; look elsewhere.", is_warning=True),
)
def list_bright_points(star):
    points = star.curve.take(star.curve.value < 14.7)
    rows = [{"time": time, "value": value} for time, value in zip(points.time, points.value, strict=True)]
    return {"n_bright": len(rows), "bright": rows, "flags": [] if rows else ["never_bright"]}


def test_the_columns_join_the_usual_ones_and_reach_the_export_and_the_report(tmp_path):
    catalog = sb.run(CURVES, tmp_path, stages=[count_cycles])
    assert list(catalog["cycles"]) == [
        curve.span / p for curve, p in zip(CURVES, catalog["period"], strict=True)
    ]
    assert "class" in catalog.colnames
    sb.export(tmp_path, tmp_path / "all.ecsv")
    for name in ("all.ecsv", "report.html"):
        assert "Periods in the span" in (tmp_path / name).read_text()
    assert count_cycles(sb.analyse(CURVES[0]))["cycles"] == catalog["cycles"][0]


def test_side_tables_and_flags(tmp_path):
    frame = make_survey_table().to_pandas()
    catalog = sb.run(frame, tmp_path, only=[], stages=[list_bright_points], chunk_points=100, report=False)
    expected = frame[frame.mag < 14.7].sort_values(["id", "time"])
    table = pd.read_parquet(tmp_path / "bright.parquet")
    assert table[["id", "time", "value"]].values.tolist() == expected[["id", "time", "mag"]].values.tolist()
    assert sb.open_catalog(tmp_path / "bright.parquet")["value"].unit == "mag"
    assert catalog.meta["tables"] == {"bright.parquet": len(expected)}
    assert list(catalog["warnings"]) == ["" if n else "never_bright" for n in catalog["n_bright"]]
    assert catalog.meta["flags"]["never_bright"]["count"] == 40 - expected.id.nunique() > 0


@pytest.mark.parametrize(
    ("get_invalid_value", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: 5, "must return a dict"),
        (lambda: {"y": 1}, "declares only x"),
        (lambda: {"x": "high"}, "high"),
        (lambda: {"x": [1, 2]}, "takes one value"),
        (lambda: {"x": 3 * u.m}, "not convertible"),
    ],
)
def test_a_failure_nulls_only_its_own_columns_and_says_why(get_invalid_value, message):
    user_stage = sb.stage(sb.Column("x", "", "d"), name="mine")(
        lambda star: get_invalid_value() if star.curve.id == "b" else {"x": 12 * u.h}
    )
    rows = sb.run(CURVES, only="period", stages=[user_stage, count_cycles]).to_pandas()
    assert (list(rows.status), list(rows.x.fillna(-1))) == (["ok"] * 3, [0.5, -1, 0.5])
    assert rows[["period", "cycles"]].notna().all(axis=None)
    assert "mine_failed" in rows["flags"][1]
    assert rows.message[1].startswith("mine: ")
    assert message in rows.message[1]


def test_a_failed_result_nulls_the_stages_that_need_it(monkeypatch):
    monkeypatch.setattr("starbeat.analysis.measure_coherence", lambda *_, **__: 1 / 0)
    (row,) = sb.run(CURVES[0]).to_pandas().to_dict("records")
    assert [pd.isna(row[name]) for name in ("period", "qpo_tau", "coherence", "quasar_tau")] == [0, 0, 1, 0]
    assert "coherence: ZeroDivisionError" in row["message"]


def test_mistakes_in_a_declaration_are_refused_at_once():
    with pytest.raises(sb.InputError, match="called 'period'"):
        sb.run(CURVES, stages=[sb.stage(sb.Column("period"))(lambda star: {})])
    with pytest.raises(sb.InputError, match=r"@sb\.stage"):
        sb.run(CURVES, stages=[lambda star: {}])
    with pytest.raises(sb.InputError, match="declare what"):
        sb.stage(lambda star: {})
