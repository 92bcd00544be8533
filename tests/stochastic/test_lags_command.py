import numpy as np
import pandas as pd
import pytest
from inputs import run_cli

import starbeat as sb


def test_the_command_gives_each_band_its_lag_behind_the_reference(tmp_path):
    rng = np.random.default_rng(0)
    time, band = np.sort(rng.uniform(0, 600, 500)), rng.integers(3, size=500)
    shifted = time - np.array([0, 6, -9])[band]
    walk = sb.simulate(np.sort(shifted), "drw", sigma=0.2, tau=80, seed=rng).value
    mag = rng.normal(np.interp(shifted, np.sort(shifted), walk) + band, 0.01)
    curve = sb.LightCurve(time, mag, 0.01, band=np.array(list("gri"))[band])
    curve.to_astropy().write(path := tmp_path / "agn.ecsv")
    assert run_cli("lags", path, "--band", "g", "-o", tmp_path / "out") == 0
    rows = pd.read_parquet(tmp_path / "out/lags.parquet")
    assert dict(zip(rows["band"], rows["lag"], strict=True)) == pytest.approx(
        {"g": 0, "r": 6, "i": -9}, abs=1
    )
    assert ((rows["lag_low"] <= rows["lag"]) & (rows["lag"] <= rows["lag_high"])).all()


@pytest.fixture
def two_band_file(tmp_path):
    rng = np.random.default_rng(1)
    time, is_late = np.sort(rng.uniform(0, 300, 160)), rng.random(160) < 0.5
    emitted = time - 5 * is_late
    walk = sb.simulate(emitted, "drw", sigma=0.2, tau=80, seed=rng)
    mag = rng.normal(walk.in_input_order(walk.value), 0.01)
    sb.LightCurve(time, mag, 0.01, band=np.where(is_late, "i", "g")).to_astropy().write(tmp_path / "agn.ecsv")
    return tmp_path / "agn.ecsv"


def test_band_all_takes_each_band_as_the_reference(two_band_file, tmp_path):
    assert run_cli("lags", two_band_file, "--band", "all", "-o", tmp_path / "out") == 0
    rows = pd.read_parquet(tmp_path / "out/lags.parquet")
    lags = {(row.reference_band, row.band): row.lag for row in rows.itertuples()}
    assert lags == pytest.approx({("g", "g"): 0, ("g", "i"): 5, ("i", "g"): -5, ("i", "i"): 0}, abs=1)


@pytest.mark.parametrize("option", ["min_period", "max_period"])
def test_period_limits_are_refused(option, two_band_file, tmp_path):
    assert run_cli("lags", two_band_file, f"--{option.replace('_', '-')}", "3", "-o", tmp_path / "out") == 2
    with pytest.raises(sb.InputError, match="not lags"):
        sb.run(two_band_file, command="lags", **{option: 3})
