"""Mistakes that users make get the right answer, or an error that says what to do."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.time import Time

import starbeat as sb
from starbeat.readers.known import read_periods
from starbeat.readers.labels import read_labels

TIME = np.sort(np.random.default_rng(0).uniform(0, 900, 120))
CURVE = sb.simulate(TIME, "qpo", sigma=0.2, tau=300, period=3.1, error=0.02, mean=15, seed=0, id="a")
BATCH = sb.LightCurves.from_curves([CURVE, CURVE])
ONE_CURVE = [
    sb.find_period,
    sb.fit,
    sb.coherence,
    sb.periodicity,
    sb.fit_quasar,
    sb.classify,
    sb.paper_selection,
]


def write_table(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    return tmp_path / "table.csv"


@pytest.mark.parametrize("function", ONE_CURVE)
def test_a_batch_is_rejected_where_one_curve_is_required(function):
    with pytest.raises(sb.InputError, match=r"not a batch of 2.*sb\.run"):
        function(BATCH)
    with pytest.raises(sb.InputError, match="no such file"):
        function("star.dat")


def test_quantities_keep_their_units():
    lnl = sb.Likelihood(CURVE, "qpo")
    assert lnl(sigma=200 * u.mmag, tau=1 * u.yr, period=3) == pytest.approx(
        lnl(sigma=0.2, tau=365.25, period=3)
    )
    fake = sb.simulate(TIME, "drw", sigma=0.2, tau=48 * u.h, error=20 * u.mmag, seed=0)
    assert np.allclose(fake.value, sb.simulate(TIME, "drw", sigma=0.2, tau=2, error=0.02, seed=0).value)
    fit = sb.fit(CURVE, fixed={"period": 72 * u.h}, bounds={"tau": (1 * u.d, 1 * u.yr)})
    assert (fit.period, fit.bounds["tau"][1]) == pytest.approx((3, 365.25))
    assert sb.fourier_fit(CURVE, 72 * u.h, refine=False).period == pytest.approx(3)
    assert sb.run(CURVE, only="period", min_period=12 * u.h).meta["settings"]["min_period"] == 0.5
    with pytest.raises(sb.InputError, match="unit like d"):
        sb.find_period(CURVE, min_period=1 * u.m)


def test_predictions_need_the_same_origin_of_time():
    with pytest.raises(sb.InputError, match="same origin"):
        sb.fit(CURVE).predict(TIME + 2_450_000)
    fit = sb.fit(sb.LightCurve(TIME, CURVE.value, CURVE.error, meta={"time_origin": 2_450_000}))
    assert np.allclose(fit.predict(Time(TIME + 2_450_000, format="jd")).mean, fit.predict(TIME).mean)


def test_fluxes_given_as_magnitudes_are_fluxes():
    assert [sb.LightCurve(TIME, CURVE.value * scale).kind for scale in (1e-15, 1, 1e4)] == [
        "flux",
        "mag",
        "flux",
    ]
    assert sb.LightCurve(TIME, np.where(TIME < 600, 99.99, CURVE.value)).kind == "mag"


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: sb.preference(sb.fit(CURVE), sb.fit(CURVE, trend="linear")), "same points and trend"),
        (lambda: sb.preference(sb.fit(CURVE), sb.fit(CURVE.take(slice(60)))), "same points and trend"),
        (lambda: sb.fit(CURVE, jitter=0.05), "fixed="),
        (lambda: sb.fit(CURVE, bounds={"tau": 5}), "low, high"),
        (lambda: sb.simulate(TIME, "drw", sigma=1, tau=3, period=3, seed=0), "its parameters are"),
        (lambda: sb.run(CURVE, simulations=10), "is for periodicity"),
        (lambda: sb.run(CURVE, only="period", posterior=True), "add that to --only"),
        (lambda: sb.run(CURVE, periods={"a": 3.1}), "a file's name"),
        (lambda: sb.run(CURVE, workers=1.5), "whole number"),
        (lambda: sb.train(CURVE, {"a": "mine", "b": "Mine"}), "only in case"),
        (lambda: sb.train(CURVE, {"b": "rrab"}), "such as 'a'.*such as 'b'"),
        (lambda: sb.cepheid_distances(5.3, 13), "give j or h"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*no usable curve")
def test_the_error_message_gives_the_remedy(mistake, advice):
    with pytest.raises(sb.InputError, match=advice):
        mistake()


def test_fixed_parameters_have_units_and_are_spelt_right(tmp_path):
    row = sb.run(CURVE, only="models", fix=write_table(tmp_path, "id,qpo_period (h),drw_tau\na,60,-99\n"))[0]
    assert (row["qpo_period"], row["status"]) == (2.5, "ok")
    with pytest.raises(sb.InputError, match=r"'drw_tua' is no parameter.*drw_tau"):
        sb.run(CURVE, only="models", fix=write_table(tmp_path, "id,qpo_tau,drw_tua\na,1,2\n"))
    with pytest.warns(UserWarning, match="no object has an id"):
        sb.run(CURVE, only="period", periods=write_table(tmp_path, "id,period\nb,2\n"))


def test_side_tables_accept_missing_values_units_and_commented_headers(tmp_path):
    assert read_periods(write_table(tmp_path, "id,period\na,N/A\nb,2.5\n")) == {"b": 2.5}
    assert read_periods(write_table(tmp_path, "id,period\n,h\nb,12\n")) == {"b": 0.5}
    assert read_labels(write_table(tmp_path, "# id class\na rrab\nb mira\n")) == {"a": "rrab", "b": "mira"}


def test_an_unwritable_path_is_refused_before_the_work(tmp_path):
    with pytest.raises(sb.InputError, match=r"must be a directory.*-o"):
        sb.run(CURVE, write_table(tmp_path, "") / "out")


def test_a_survey_s_difference_fluxes_are_known_as_such_even_if_all_positive():
    outburst = 500 * np.exp(-TIME / 400) + np.random.default_rng(0).normal(0, 2, len(TIME))
    table = {"jd": TIME + 2_458_000, "forcediffimflux": outburst, "forcediffimfluxunc": 2.0, "zpdiff": 26.0}
    row = sb.run(pd.DataFrame(table))[0]
    assert "difference_flux" in row["flags"].split(",")
    assert not row["period_significant"]


def test_periodicity_runs_from_python_with_a_trend():
    catalog = sb.run(CURVE, command="periodicity", trend="linear", min_period=1, simulations=20)
    assert catalog["period"][0] == pytest.approx(3.1, rel=0.01)
    assert catalog["q_value"][0] < 0.05
