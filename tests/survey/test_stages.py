import numpy as np
import pandas as pd
import pytest
from inputs import make_sine_columns, run_cli, write_csv
from scipy.stats import false_discovery_control

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times, simulate_example_survey

FEW = simulate_example_survey().take(slice(None, None, 5))


@pytest.fixture(scope="module")
def catalog():
    return sb.run(FEW).to_pandas().set_index("id")


def test_the_catalogue_holds_what_the_library_returns(catalog):
    for curve in (FEW["rrab-01"], FEW["quasar-06"], FEW["mira-11"]):
        row, qpo = catalog.loc[curve.id], sb.fit(curve, "qpo")
        assert (row.qpo_tau, row.qpo_lnl, row.qpo_bic) == (qpo.tau, qpo.lnl, qpo.bic)
        assert row.qpo_vs_drw == sb.preference(qpo, sb.fit(curve, "drw"))
        assert row.period == sb.find_period(curve).period
        assert row.coherence == sb.coherence(curve).coherence
        assert row.quasar_tau == sb.fit_quasar(curve).tau
        assert row.probability == pytest.approx(sb.classify(curve).probability, abs=1e-6)


def test_the_example_is_recognised(catalog):
    kind = catalog.index.str[:-3]
    assert catalog.is_periodic[kind.isin(["rrab", "rrc", "cepheid", "eclipsing"])].all()
    assert (catalog.is_noise == (kind == "constant")).all()
    families = {"rrab": "rr_lyrae", "rrc": "rr_lyrae", "mira": "lpv"}
    assert np.mean(catalog.family == [families.get(name, name) for name in kind]) > 0.9
    assert catalog.filter(regex="^p_").sum(axis=1).to_numpy() == pytest.approx(1)


def test_one_stage_alone_gives_the_same_values(catalog):
    alone = sb.run(FEW, only="models").to_pandas().set_index("id").filter(regex="^(drw|qpo|periodic)_")
    pd.testing.assert_frame_equal(alone, catalog[alone.columns], check_exact=True)


def test_values_fixed_for_each_object(tmp_path):
    fix = write_csv(
        tmp_path / "fix.csv", {"id": ["rrc-01", "quasar-01"], "drw_tau": [7, ""], "redshift": ["", 1]}
    )
    periods = write_csv(tmp_path / "periods.csv", {"id": ["rrc-01"], "period": [0.3]})
    rows = sb.run([FEW["rrc-01"], FEW["quasar-01"]], fix=fix, periods=periods).to_pandas().set_index("id")
    assert rows.loc[
        "rrc-01", ["drw_tau", "qpo_period", "periodic_period", "period"]
    ].tolist() == pytest.approx([7, 0.3, 0.3, 0.3])
    assert rows.drw_tau["quasar-01"] != 7
    assert rows.quasar_tau_rest["quasar-01"] == rows.quasar_tau["quasar-01"] / 2


def test_posterior_columns_record_their_priors():
    (row,) = sb.run(FEW["quasar-01"], only="models", posterior=True, bounds="drw_tau=5:2000")
    assert (row["drw_tau_prior_low"], row["drw_tau_prior_high"]) == pytest.approx((5, 2000))
    assert 5 < row["drw_tau_low"] < row["drw_tau_median"] < row["drw_tau_high"] < 2000
    assert row["drw_converged"]
    with pytest.raises(sb.InputError, match="NAME=LOW:HIGH"):
        sb.run(FEW, bounds="drw_tau=5")


def test_bands_too_sparse_alone_still_give_a_period():
    rng = np.random.default_rng(0)
    time, band = draw_seasonal_times(rng, 42, 2), np.resize(list("ugrizy"), 42)
    curve = sb.LightCurve(time, rng.normal(15 + 0.3 * np.sin(time / 0.9), 0.01), np.full(42, 0.01), band=band)
    (row,) = sb.run(curve)
    assert (row["status"], row["period"]) == ("ok", pytest.approx(1.8 * np.pi, rel=1e-3))
    assert "band_too_sparse" in row["flags"]
    assert row["probability"] > 0


def test_simulate_then_test_for_periods(tmp_path):
    drawn, walk = tmp_path / "drawn.parquet", ["--drw-sigma", 0.1, "--drw-tau", 200, "--points", 80]
    assert (
        run_cli("simulate", "periodic_drw", "--sigma", 0.2, "--period", 47, *walk, "--count", 4, "-o", drawn)
        == 0
    )
    assert run_cli("periodicity", drawn, "--simulations", 49, "-o", tmp_path / "out") == 0
    result = pd.read_parquet(tmp_path / "out/catalog.parquet")
    assert result.period.median() == pytest.approx(47, rel=0.01)
    assert result.p_value.min() == 1 / 50
    assert result.q_value.tolist() == pytest.approx(false_discovery_control(result.p_value))


def test_simulate_copies_a_cadence_and_keeps_existing_files(tmp_path, capsys):
    like, out = write_csv(tmp_path / "like.csv", make_sine_columns()), tmp_path / "out.csv"
    arguments = ["simulate", "drw", "--sigma", 0.1, "--like", like, "-o", out]
    assert run_cli(*arguments) == 2
    assert "needs tau" in capsys.readouterr().err
    assert run_cli(*arguments, "--tau", 5) == 0
    assert (sb.read(out).time == make_sine_columns()["time"]).all()
    assert run_cli(*arguments, "--tau", 9) == 2


def test_rounded_magnitudes_and_a_constant_band_lose_no_period():
    rng = np.random.default_rng(0)
    time = rng.uniform(0, 1400, 400)
    algol = (10 + 0.5 * np.clip(1 - abs(time / 2.345 % 1 - 0.5) / 0.05, 0, 1)).round(1)
    band = np.where(np.arange(400) < 250, "g", "r")
    one_band = np.where(band == "g", 15, rng.normal(15 + 0.3 * np.sin(time / 2.345 * 2 * np.pi), 0.02))
    curves = [
        sb.LightCurve(time, algol, 0.05, id="a"),
        sb.LightCurve(time, one_band, 0.02, band=band, id="b"),
        sb.LightCurve(
            time, (algol + 0.2 * (abs((time / 2.345 + 0.5) % 1 - 0.5) < 0.03)).round(1), 0.05, id="c"
        ),
    ]
    catalog = sb.run(curves)
    assert list(catalog["status"]) == ["ok", "ok", "ok"]
    assert np.allclose(catalog["period"][1:], 2.345, rtol=1e-3)
    # One eclipse a cycle cannot be told from twins at twice the period, and the probabilities must say so.
    assert sorted(catalog["period", "runner_up_1"][0]) == pytest.approx([2.345, 4.69], rel=1e-3)
    probabilities = list(catalog["period_probability", "runner_up_1_probability"][0])
    assert min(probabilities) > 0.1 and sum(probabilities) > 0.8
