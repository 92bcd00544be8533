import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from inputs import make_sine_columns, run_cli, write_csv

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times


@pytest.fixture(autouse=True)
def _use_agg_backend():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def curve():
    return sb.LightCurve(*make_sine_columns().values(), id=r"a $\b$ star")


def get_line_data(ax, label):
    (match,) = [line for line in ax.lines if line.get_label() == label]
    return match.get_data()


def test_magnitudes_run_downwards_and_fluxes_upwards(curve):
    ax = curve.plot()
    assert curve.plot(ax) is ax
    assert ax.yaxis_inverted()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (d)", "Magnitude (mag)")
    ax.figure.canvas.draw()
    ax = sb.LightCurve(curve.time, flux=curve.value, unit="Jy").plot()
    assert not ax.yaxis_inverted()
    assert "(Jy)" in ax.get_ylabel()


def test_a_fit_draws_its_prediction_and_both_folds(curve):
    fit = sb.fit(curve, "qpo")
    model, once, twice, _ = fit.plot()
    time, mean = get_line_data(model, "model")
    prediction = fit.predict(time)
    assert mean == pytest.approx(prediction.mean)
    edge = model.collections[-1].get_paths()[0].vertices[:, 1]
    assert edge.max() == pytest.approx((prediction.mean + prediction.std).max())
    for ax, cycles in ((once, 1), (twice, 2)):
        phase, mag = ax.lines[0].get_data()
        assert ax.yaxis_inverted()
        assert np.corrcoef(mag, np.sin(2 * np.pi * (cycles * phase + curve.time[0] / 0.57)))[0, 1] > 0.95


def test_a_fit_with_a_trend_matrix_and_dropped_rows_is_drawn():
    time, mag, error = make_sine_columns().values()
    mag[3] = np.nan
    fit = sb.fit(sb.LightCurve(time, mag + time / 100, error), "drw", trend=np.vander(time, 2))
    assert np.polyfit(*get_line_data(fit.plot(), "trend"), 1)[0] == pytest.approx(0.01, rel=0.1)


def test_overlapping_segments_are_drawn_on_one_zero_point(curve):
    segment = np.arange(len(curve)) % 2
    ax = sb.fit(
        sb.LightCurve(curve.time, curve.value + 5 * segment, curve.error, segment=segment), "drw"
    ).plot()
    assert np.ptp(ax.lines[0].get_ydata()) < 1.2
    assert np.ptp(get_line_data(ax, "model")[1]) < 1.2


def test_aliases_are_marked_only_where_the_sampling_makes_them(curve):
    time = draw_seasonal_times(np.random.default_rng(0))
    periodogram = sb.periodogram(sb.simulate(time, "periodic", sigma=0.2, period=0.57, error=0.01, seed=0))
    ax = periodogram.plot()
    assert ax.lines[0].get_ydata().max() == periodogram.power.max()
    (daily,) = [lines for lines in ax.collections if lines.get_label() == "daily aliases"]
    for (period, _), _ in daily.get_segments():
        assert periodogram.power[abs(periodogram.frequency - 1 / period) < 1e-3].max() > 0.15
    assert not sb.periodogram(curve).plot().collections


def test_every_other_result_draws_on_its_own_or_on_given_axes(curve):
    period_result = sb.find_period(curve)
    periodicity = sb.periodicity(curve, simulations=20)
    for result in (
        period_result,
        period_result.fourier,
        sb.coherence(curve),
        sb.fit_quasar(curve),
        periodicity,
    ):
        axes = np.ravel(result.plot())
        assert axes[0].yaxis_inverted()
        assert all(ax.get_xlabel() and "(" in ax.get_ylabel() for ax in axes)
        ax = plt.figure().add_subplot()
        assert result.plot(ax) is ax
        assert ax.figure.axes == [ax]
    phase, mag = period_result.plot()[0].lines[-1].get_data()
    assert phase[mag.argmin()] % 1 == pytest.approx(0, abs=0.01) or phase[mag.argmin()] % 1 > 0.99


def test_a_corner_plot_has_the_samples_and_units(curve):
    posterior = sb.fit(curve, "drw").sample(ess=200)
    axes = posterior.plot()
    assert axes.shape == (2, 2)
    assert not axes[0, 1].get_visible()
    assert len(axes[1, 0].lines[0].get_xdata()) == len(posterior.samples["tau"])
    assert {ax.get_xlabel().split()[-1] for ax in axes[1]} == {"(d)", "(mag)"}


def test_matplotlib_waits_for_the_first_plot():
    code = "import sys, starbeat as sb; sb.fit, sb.run; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_command_finds_one_object_and_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    two_objects = {name: np.tile(values, 2) for name, values in make_sine_columns().items()}
    write_csv(tmp_path / "two.csv", {"id": ["../a"] * 120 + ["b"] * 120, "band": ["V"] * 240} | two_objects)
    assert run_cli("plot", "two.csv", "--id", "../a") == 0
    assert (tmp_path / "_a-period.png").read_bytes().startswith(b"\x89PNG")
    assert run_cli("plot", "two.csv", "--id", "b", "--kind", "drw", "--posterior", "-o", "b.pdf") == 0
    assert (tmp_path / "b.pdf").read_bytes().startswith(b"%PDF")
    refusals = {
        "--overwrite": ["--id", "../a"],
        "several objects": [],
        "no object 'c'": ["--id", "c"],
        "must end in": ["--id", "b", "-o", "two.csv"],
        "band 'z'": ["--id", "b", "--band", "z"],
    }
    for expected_message, options in refusals.items():
        assert run_cli("plot", "two.csv", *options) == 2
        assert expected_message in capsys.readouterr().err
