"""Class proportions estimated from the sample, on a classifier whose probabilities are exact."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inputs import run_cli
from scipy.special import softmax

import starbeat as sb
from starbeat.spectra.variability import is_constant
from starbeat.stages.sample_classes import estimate_sample_classes
from starbeat.stages.stage import CatalogColumns
from starbeat.survey.warning_filter import drop_period_warnings

PRIORS = {"constant": 0.2, "quasar": 0.3, "eclipsing": 0.5}
PROPORTIONS = np.array([0.95, 0.01, 0.04])


def classify_mixture(rng, row_count):
    """Return the true classes, and rows of posteriors under `PRIORS` from unit Gaussian features."""
    codes = rng.choice(3, row_count, p=PROPORTIONS)
    features = 2 * np.eye(3)[codes] + rng.normal(size=(row_count, 3))
    probabilities = softmax(2 * features + np.log([*PRIORS.values()]), axis=1)
    names = np.array([*PRIORS])
    columns = {f"p_{name}": column for name, column in zip(PRIORS, probabilities.T, strict=True)}
    return names[codes], pa.record_batch(
        columns | {"class": names[probabilities.argmax(axis=1)], "flags": [""] * row_count}
    )


def estimate_from_batches(*batches):
    return estimate_sample_classes(CatalogColumns((), lambda: iter(batches)), [*PRIORS], PRIORS)


def test_standard_errors_cover_the_true_proportions():
    rng, pulls = np.random.default_rng(0), []
    for _ in range(30):
        classes = estimate_from_batches(classify_mixture(rng, 10_000)[1]).summary["sample_classes"]
        estimates, errors = np.array(
            [(classes[n]["proportion"], classes[n]["proportion_err"]) for n in PRIORS]
        ).T
        pulls.append((estimates - PROPORTIONS) / errors)
    assert np.std(pulls) == pytest.approx(1, abs=0.25)
    assert np.mean(np.abs(pulls) < 2) > 0.88


def test_the_expected_purity_is_the_true_one_and_the_order_does_not_matter():
    rng = np.random.default_rng(1)
    truth, rows = classify_mixture(rng, 30_000)
    conclusion = estimate_from_batches(rows)
    columns = conclusion.compute_columns(rows)
    assert np.mean(columns["sample_class"] != truth) < np.mean(np.array(rows["class"]) != truth) / 4
    for name, figures in conclusion.summary["sample_classes"].items():
        is_selected = columns["sample_class"] == name
        assert figures["count"] == is_selected.sum()
        assert figures["purity"] == pytest.approx(np.mean(truth[is_selected] == name), abs=0.07)
    shuffled = rows.take(rng.permutation(len(rows)))
    reordered = estimate_from_batches(shuffled[:7], shuffled[7:])
    assert reordered.summary == conclusion.summary
    assert (reordered.compute_columns(rows)["sample_probability"] == columns["sample_probability"]).all()


def test_only_aperiodic_classes_lose_their_period_warnings():
    rows = pa.table(
        {
            "warnings": ["period_no_signal,unreadable_file,period_edge", *["period_aliased"] * 3],
            "sample_class": ["constant", "quasar", "rrab", None],
            "period_significant": [False, True, False, None],
        }
    )
    assert drop_period_warnings(rows).to_pylist() == ["unreadable_file", *["period_aliased"] * 3]


def simulate_noise(rng, snr=0.0, point_count=200, **options):
    time = rng.uniform(0, 500, point_count)
    wave = snr * np.sqrt(2 / point_count) * np.sin(2 * np.pi * time / 10 ** rng.uniform(-1, 1.5))
    return sb.LightCurve(time, 15 + 0.05 * rng.normal(wave), 0.05, **options)


def test_the_first_pass_screens_noise_and_outliers_but_no_faint_period():
    rng = np.random.default_rng(0)
    noise = [simulate_noise(rng) for _ in range(50)]
    assert np.mean([is_constant(curve) for curve in noise]) > 0.9
    outlier = np.eye(200)[100]
    assert np.mean([is_constant(curve.with_values(value=curve.value - outlier)) for curve in noise]) > 0.9
    assert not any(is_constant(simulate_noise(rng, snr=9)) for _ in range(50))


def test_variables_only_keeps_every_row_and_every_variable_s_values(tmp_path, capsys):
    rng = np.random.default_rng(1)
    curves = [
        simulate_noise(rng, snr, count, id=str(id))
        for id, (snr, count) in enumerate([(0, 200), (30, 200), (0, 3), (0, 200)])
    ]
    table = pa.concat_tables(
        pa.table({"id": [c.id] * len(c), "time": c.time, "mag": c.value, "magerr": c.error}) for c in curves
    )
    pq.write_table(table, tmp_path / "in.parquet")
    assert run_cli("run", tmp_path / "in.parquet", "-o", tmp_path / "out", "--variables-only") == 0
    output = capsys.readouterr().out
    assert "Screened out as constant: 2 of 4 rows" in output
    assert "expected purity" in output
    rows, full = (
        pd.read_parquet(tmp_path / "out/catalog.parquet"),
        sb.run(table, tmp_path / "full", report=False),
    )
    screened = rows[rows["flags"] == "screened"]
    assert screened[["id", "status", "class", "sample_class"]].values.tolist() == [
        [id, "ok", "constant", "constant"] for id in "03"
    ]
    assert screened[["period", "drw_tau", "probability"]].isna().all(axis=None)
    assert rows.status[2] == "too_few_points"
    assert (rows.period[1], rows.drw_tau[1], rows.probability[1]) == tuple(
        full["period", "drw_tau", "probability"][1]
    )
    assert "period_no_signal" in ",".join(full["flags"])
    assert "period_no_signal" not in full.meta["summary"]["warnings"]
