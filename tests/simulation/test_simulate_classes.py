import numpy as np
import pyarrow.parquet as pq
import pytest
from inputs import run_cli

import starbeat as sb
from starbeat.learning.classifier import load_classifier

TIME = np.sort(np.random.default_rng(0).uniform(0, 900, 200))


def test_every_class_of_the_classifier_can_be_simulated():
    for name in (*load_classifier(None).classes, "eclipsing"):
        curve = sb.simulate(TIME, name, seed=0, mean=15)
        assert len(curve) == len(TIME)
        assert (np.ptp(curve.value) > 0) == (name != "constant")


def test_period_amplitude_and_noise_are_as_requested():
    options = {"period": 0.55, "amplitude": 0.8, "seed": 1, "mean": 16}
    exact, noisy = (sb.simulate(TIME, "rrab", error=error, **options) for error in (0, 0.02))
    folded = exact.value[np.argsort(TIME % 0.55)]
    assert np.ptp(folded) == pytest.approx(0.8, rel=0.1)
    assert np.median(np.abs(np.diff(folded))) < 0.01
    assert (noisy.value - exact.value).std() == pytest.approx(0.02, rel=0.15)
    assert noisy.meta == {"true_class": "rrab", "true_period": 0.55, "true_amplitude": 0.8}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("rr_lyra", {}, "or give a class: .*rrab"),
        ("rrab", {"tau": 3}, "no parameter 'tau'"),
        ("rrab", {"period": -1}, "got -1"),
        ("quasar", {"period": 3}, "only for a periodic class"),
        ("constant", {"amplitude": 1}, "only for a variable class"),
        ("drw", {"band": "g"}, "only with a class"),
    ],
)
def test_invalid_arguments_are_named(name, options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.simulate(TIME, name, **options)


def test_the_command_writes_the_truth_beside_readable_curves(tmp_path):
    path = tmp_path / "stars.parquet"
    assert run_cli("simulate", "contact", "--count", 3, "--points", 50, "-o", path) == 0
    assert sb.read(path).lengths.tolist() == [50] * 3
    assert len(pq.read_table(path)["true_period"].unique()) == 3
