import numpy as np
import pandas as pd
import pytest
from inputs import run_cli
from scipy.optimize import curve_fit

import starbeat as sb

TIME = np.sort(np.random.default_rng(0).uniform(0, 30, 1500))
WAVES = [(8.6, 0.05, 1.0), (11.13, 0.03, 2.0), (19.73, 0.01, 3.0), (17.2, 0.006, 4.0), (2.53, 0.004, 5.0)]


def sum_sines(time, *parameters):
    return sum(a * np.sin(2 * np.pi * f * time + phase) for f, a, phase in np.reshape(parameters, (-1, 3)))


def simulate_star(seed=0, waves=WAVES):
    middle = (TIME[0] + TIME[-1]) / 2
    return sb.LightCurve(
        TIME, np.random.default_rng(seed).normal(12 + sum_sines(TIME - middle, *waves), 0.005), 0.005
    )


def test_the_table_is_the_joint_least_squares_fit():
    table = sb.frequencies(curve := simulate_star())
    expected, covariance = curve_fit(
        lambda t, level, *parameters: level + sum_sines(t, *parameters),
        TIME - table.epoch,
        curve.value,
        [12, *np.ravel(WAVES)],
    )
    errors = np.sqrt(covariance.diagonal())[1:].reshape(-1, 3)
    for k, name in enumerate(("frequency", "amplitude", "phase")):
        assert (np.abs(table.column(name) - expected[1 + k :: 3]) < 0.3 * errors[:, k]).all()
        assert table.column(f"{name}_err") == pytest.approx(errors[:, k], rel=0.35)
    assert [mode.combination for mode in table] == [None, None, "f1+f2", "2f1", "f2-f1"]
    assert table.residual.value.std() == pytest.approx(0.005, rel=0.06)
    _, before, after = table.spectra
    assert (before.max(), after.max() < 0.001) == (pytest.approx(0.05, rel=0.1), True)


def test_fluxes_keep_their_own_sign_of_phase():
    table = sb.frequencies(sb.LightCurve(TIME, flux=100 * simulate_star().value, fluxerr=0.5))
    assert (table[0].amplitude, table[0].phase) == pytest.approx((5, 1), rel=0.03)


def test_a_close_pair_is_marked():
    table = sb.frequencies(simulate_star(waves=[(8.6, 0.05, 1), (8.64, 0.03, 2), (13, 0.02, 0)]))
    assert [mode.unresolved for mode in table] == [True, True, False]


@pytest.mark.parametrize("model", ["drw", "matern32"])
def test_red_noise_has_no_modes(model):
    curves = [sb.simulate(TIME, model, sigma=0.05, tau=1, error=0.003, seed=seed) for seed in range(20)]
    assert sum(len(sb.frequencies(curve)) > 0 for curve in curves) <= 1


def test_the_command_writes_the_same_table(tmp_path):
    simulate_star().to_astropy().write(path := tmp_path / "star.ecsv")
    assert run_cli("frequencies", path, "-o", tmp_path / "out", "--modes", 3) == 0
    rows = pd.read_parquet(tmp_path / "out/frequencies.parquet")
    assert rows["frequency"].to_numpy() == pytest.approx(sb.frequencies(simulate_star(), modes=3).frequency)
    assert sb.open_catalog(tmp_path / "out")["flags"][0] == "frequencies_at_limit"


def test_segment_offsets_are_fitted_together_with_the_waves():
    segment = np.arange(len(TIME)) // 15
    curve = simulate_star()
    offsets = np.random.default_rng(1).normal(0, 0.3, segment.max() + 1)[segment]
    table = sb.frequencies(sb.LightCurve(TIME, curve.value + offsets, 0.005, segment=segment), modes=2)
    angles = 2 * np.pi * np.outer(TIME, table.frequency)
    design = np.hstack([np.cos(angles), np.sin(angles), np.eye(segment.max() + 1)[segment]])
    coefficients = np.linalg.lstsq(design, curve.value + offsets)[0]
    assert table.frequency == pytest.approx([8.6, 11.13], abs=0.002)
    assert table.amplitude == pytest.approx(np.hypot(coefficients[:2], coefficients[2:4]), rel=0.005)
