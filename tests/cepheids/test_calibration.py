import numpy as np
import pandas as pd
import pytest
from inputs import run_cli
from pawprints import compute_offset_errors, simulate_pawprints

import starbeat as sb


@pytest.fixture(scope="module")
def field():
    detections, reference, offsets = simulate_pawprints(pawprints=8)
    return detections.drop(columns=["star", "true"]), reference, offsets, detections


@pytest.mark.parametrize("hidden", [0, 1])
def test_zero_points_are_recovered_with_calibrated_errors(hidden):
    detections, reference, offsets = simulate_pawprints(pawprints=4, hidden=hidden, seed=1)
    zero_points = sb.calibrate(detections.drop(columns="star"), reference=reference).zero_points
    errors = compute_offset_errors(zero_points, offsets)
    assert np.sqrt(np.mean(errors**2)) < 0.005
    assert 0.7 < np.sqrt(np.mean((errors / zero_points["offset_err"].to_numpy()) ** 2)) < 1.4


def test_detections_become_light_curves(field, tmp_path, capsys):
    detections, reference, _, truth = field
    (tmp_path / "in").mkdir()
    for number, rows in detections.assign(id=np.arange(len(detections))).groupby("pawprint"):
        rows.drop(columns="pawprint").to_csv(tmp_path / f"in/{number}.csv", index=False)
    reference.to_parquet(tmp_path / "2mass.parquet")
    command = (
        "calibrate",
        tmp_path / "in",
        "--reference",
        tmp_path / "2mass.parquet",
        "-o",
        tmp_path / "out",
    )
    assert run_cli(*command) == 0
    assert "rejected as blends" in capsys.readouterr().out
    photometry = pd.read_parquet(tmp_path / "out/photometry.parquet")
    assert (photometry.groupby(truth.star).id.nunique() == 1).mean() > 0.998
    assert np.std((photometry.mag - truth.true) / truth.magerr) < 1.1
    curves = sb.read(tmp_path / "out/photometry.parquet")
    assert np.median(curves.lengths) == 8
    assert np.allclose(np.sort(curves.value), np.sort(photometry.mag))
    assert run_cli(*command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_a_chip_with_too_few_stars_is_flagged_not_guessed(field):
    detections, reference, _, _ = field
    sparse = (detections.pawprint == 0) & (detections.chip == 5)
    result = sb.calibrate(detections[~sparse | (sparse.cumsum() <= 6)], reference=reference)
    zero_points = result.zero_points.to_pandas().query("status != 'ok'")
    assert zero_points[["pawprint", "chip", "status"]].values.tolist() == [["0", "5", "too_few_stars"]]
    assert result.photometry["mag"].null_count == 6


def test_apertures_share_an_object_and_have_their_own_zero_points(field):
    detections, reference, _, truth = field
    named = detections.assign(id="star" + truth.star.astype(str), aperture=1)
    result = sb.calibrate(
        pd.concat([named, named.assign(aperture=2, mag=named.mag + 0.2)]), reference=reference
    )
    assert result.photometry["id"].to_pylist() == 2 * named.id.tolist()
    assert np.allclose(*result.photometry["mag"].to_numpy().reshape(2, -1))


def test_a_colour_term_can_be_fitted():
    detections, reference, offsets = simulate_pawprints(pawprints=3, colour_term=-0.05)
    result = sb.calibrate(detections.drop(columns="star"), reference=reference, colour_terms="fit")
    assert float(result.summary["colour_terms"].split()[1]) == pytest.approx(-0.05, abs=0.005)
    assert np.std(compute_offset_errors(result.zero_points, offsets)) < 0.005


def test_published_offsets_reproduce_the_published_magnitudes(shared):
    table = pd.read_parquet(shared / "data/infrared/vvv_pawprints.parquet")
    result = sb.calibrate(table.drop(columns=["mag_recal", "zp_correction"]), offsets=table)
    expected = table.mag_recal.where(table.zp_correction.notna())
    assert np.allclose(result.photometry["mag"].to_numpy(), expected, equal_nan=True)
    assert set(result.zero_points["status"].to_pylist()) == {"ok", "not_published"}


def test_chips_written_as_decimals_find_their_offsets(tmp_path):
    (tmp_path / "offsets.csv").write_text("pawprint,chip,offset\nv1,3.0,0.25\n")
    detections = {"id": ["a"], "pawprint": ["v1"], "chip": [3], "mag": [14.0]}
    assert sb.calibrate(detections, offsets=tmp_path / "offsets.csv").photometry["mag"].to_pylist() == [13.75]


def test_faults_are_explained(field):
    detections, reference, _, _ = field
    subset = detections[:300]
    clashing = {"pawprint": [0, 0], "chip": [1, 1], "aperture": [1, 2], "offset": [0.1, 0.2]}
    for table, options, message in [
        (subset, {}, "either --reference"),
        (subset.drop(columns="pawprint"), {"reference": reference}, "column named pawprint"),
        (subset.drop(columns="band"), {"reference": reference}, "give --band"),
        (subset, {"reference": reference.drop(columns="j_m")}, "--colour-terms none"),
        (subset, {"reference": reference.assign(dec=10.0)}, "no reference star lies within"),
        (subset, {"offsets": clashing}, "several for pawprint 0, chip 1"),
        (subset, {"offsets": {"pawprint": ["x"], "chip": [1], "offset": [0.1]}}, "no detection has"),
    ]:
        with pytest.raises(sb.InputError, match=message):
            sb.calibrate(table, **options)
