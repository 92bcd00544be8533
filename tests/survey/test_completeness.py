import numpy as np
import pyarrow.parquet as pq
import pytest
from inputs import run_cli, write_csv
from scipy.stats import binomtest, norm

import starbeat as sb
from starbeat.readers.options import ReadOptions
from starbeat.survey.injection import InjectedInput
from starbeat.survey.recovery import compute_wilson_interval, match_periods


def build_hosts(errors):
    """Return the columns of constant stars, one for each of ``errors``, a magnitude apart."""
    rng, host = np.random.default_rng(0), np.repeat(np.arange(len(errors)), 100)
    error = np.array(errors)[host]
    return {
        "id": [f"host-{index}" for index in host],
        "mjd": 58_000 + rng.uniform(0, 300, len(host)),
        "mag": 15 + host + rng.normal(0, error),
        "magerr": error,
    }


def test_quiet_hosts_are_complete_and_noisy_ones_are_not(tmp_path, capsys):
    write_csv(tmp_path / "hosts.csv", build_hosts([0.02, 3.0]))
    out, arguments = tmp_path / "out", ("--class", "rrab", "--count", 12, "--no-report", "--workers", 1)
    assert run_cli("completeness", tmp_path, "-o", out, *arguments) == 0
    injections = pq.read_table(out / "injections.parquet").to_pandas()
    assert injections.host_id.value_counts().to_dict() == {"host-0": 6, "host-1": 6}
    quiet = injections[injections.host_id == "host-0"]
    assert quiet.mean_mag.to_numpy() == pytest.approx(15, abs=0.01)
    assert quiet.period.to_numpy() == pytest.approx(quiet.injected_period.to_numpy(), rel=1e-3)
    assert injections.recovered.sum() == quiet.recovered.sum() >= 5
    assert f"rrab: {quiet.recovered.sum()} of 12 recovered" in capsys.readouterr().out

    bins = pq.read_table(out / "completeness.parquet").to_pandas().groupby("quantity")
    assert bins.n_injected.sum().tolist() == [12] * 4
    assert bins.n_recovered.sum().tolist() == [quiet.recovered.sum()] * 4
    confusion = pq.read_table(out / "confusion.parquet").to_pandas()
    assert confusion.groupby("quantity")["count"].sum().tolist() == [12] * 4
    assert (out / "completeness.pdf").read_bytes().startswith(b"%PDF")

    # The results lie inside the input directory, and are not taken for input.
    assert sb.inspect(tmp_path)["n_skipped"] == 0
    assert run_cli("completeness", tmp_path, "-o", out, "--class", "rrc", "--count", 12) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_injections_do_not_depend_on_the_partition():
    def read_injections(chunk_points):
        survey = InjectedInput(build_hosts([0.02] * 5), ReadOptions(), ["rrc", "quasar"], 3, seed=0)
        parts = survey.plan(lambda _: chunk_points).parts
        return len(parts), {curve.id: curve.value.tolist() for part in parts for curve in part.read().curves}

    (item, whole), (several, split) = read_injections(10_000), read_injections(150)
    assert item == 1 < several
    assert len(whole) == 6 and whole == split


def test_an_aperiodic_class_needs_no_period():
    injections = sb.completeness(build_hosts([0.02]), class_="constant", count=1, workers=1)
    assert injections["period_recovered"].mask.all()
    assert injections["recovered"].tolist() == [True]
    assert injections.meta["completeness"]["completeness"][0] == 1


def test_invalid_options_and_foreign_files_are_refused(tmp_path):
    hosts = build_hosts([0.02])
    for options, message in (
        ({"class_": "rr"}, "got 'rr'"),
        ({"count": 0}, "count"),
        ({"jitter": True}, "jitter"),
    ):
        with pytest.raises(sb.InputError, match=message):
            sb.completeness(hosts, **options)
    (tmp_path / "completeness.pdf").write_text("a user's file")
    with pytest.raises(sb.InputError, match="--overwrite"):
        sb.completeness(hosts, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["completeness.pdf"]


@pytest.mark.parametrize("success_count", [0, 3, 20])
def test_the_interval_matches_scipy(success_count):
    expected = binomtest(success_count, 20).proportion_ci(2 * norm.cdf(1) - 1, method="wilson")
    assert compute_wilson_interval(success_count, 20) == pytest.approx(tuple(expected))


def test_aliases_and_harmonics_are_not_recovered_periods():
    true_period, classes = np.array([0.6, 0.6, 0.6, 300]), np.array(["rrab"] * 3 + ["mira"])
    period = np.array([0.60001, 1 / (1 / 0.6 + 1 / 365), 0.3, 310])
    assert match_periods(period, true_period, np.full(4, 2000.0), classes).tolist() == [
        True,
        False,
        False,
        True,
    ]
