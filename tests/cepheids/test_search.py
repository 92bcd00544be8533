import numpy as np
import pandas as pd
import pytest
from astropy.timeseries import LombScargle
from cepheid_curves import KINDS, as_table, make_curve
from inputs import run_cli

import starbeat as sb
from starbeat.cepheids.bands import load_cepheid_model
from starbeat.cepheids.funnel import Cuts, measure_curves
from starbeat.cepheids.search import assign_labels, search_curves
from starbeat.cepheids.shapes import CLASSICAL, OTHER, OVERTONE, TYPE2, parse_label
from starbeat.cepheids.vetting import vet_candidates

ALL_KINDS = [make_curve(kind) for kind in KINDS]


def to_batch(curves):
    return sb.LightCurves.from_curves(curves)


def search_by_id(source, **options):
    return sb.find_cepheids(source, **options).to_pandas().set_index("id")


def test_each_kind_gets_its_class_and_the_funnel_is_counted():
    table = sb.find_cepheids(ALL_KINDS)
    assert list(table["class"]) == ["classical", "type2", "other", "other", "other"]
    assert np.allclose(table["period"][:2], [5.3, 16.1], rtol=1e-3)
    assert list(table["flags"][:2]) == ["", "type2_unvalidated"]
    summary = table.meta["whole_sample"]
    counts = list(summary["funnel"].values())
    assert (counts[0], counts[-1]) == (5, 2)
    assert counts == sorted(counts, reverse=True)
    assert "not validated on real Ks data" in summary["note"]


def test_the_period_is_the_highest_gls_peak_of_a_clear_signal():
    curves = [make_curve("classical", seed, size=50 + 20 * seed) for seed in range(3)]
    for star, fit in zip(curves, measure_curves(to_batch(curves), Cuts()).fit, strict=True):
        frequency, power = LombScargle(star.time, star.value, star.error).autopower(
            minimum_frequency=1 / 40, maximum_frequency=1 / 3.8, samples_per_peak=10
        )
        assert 1 / fit.period == pytest.approx(frequency[power.argmax()], abs=0.1 / star.span)
        assert fit.period == pytest.approx(5.3, abs=4 * fit.period_err)


def test_a_star_is_accepted_only_if_a_type_is_its_likeliest_class():
    probabilities = np.array([[0.32, 0.19, 0.49], [0.45, 0.15, 0.4], [0.1, 0.5, 0.4], [0.9, 0.05, 0.05]])
    labels, reasons = assign_labels(probabilities, np.array(["", "", "network", "alias"], object))
    assert labels.tolist() == [OTHER, CLASSICAL, TYPE2, OTHER]
    assert reasons.tolist() == ["network", "", "", "alias"]


def test_the_amplitude_cut_is_the_papers():
    star = make_curve("classical")
    weight = star.error**-2
    scatter = np.sqrt(np.cov(star.value, aweights=weight, ddof=0))
    edge = np.ptp(star.value) - scatter
    reasons = [measure_curves(to_batch([star]), Cuts(amplitude=edge + d)).reason[0] for d in (-1e-6, 1e-6)]
    assert reasons == ["", "low_amplitude"]


def test_brightness_flux_offsets_and_an_outlier_do_not_change_the_answer():
    star = make_curve("classical")
    flux, late = 10 ** (-0.4 * star.value), star.time > np.median(star.time)
    spiked = star.value + 3.0 * (np.arange(len(star)) == 9)
    variants = [
        [star, make_curve("classical", mean=5, id="bright")],
        [sb.LightCurve(star.time, flux=flux, fluxerr=flux * star.error / 1.0857362, band="K")],
        [sb.LightCurve(star.time, star.value + late, star.error, band="Ks", segment=late, id="joined")],
        [
            sb.LightCurve(star.time, spiked, star.error, band="Ks"),
            sb.LightCurve(star.time, star.value, band="Ks"),
        ],
    ]
    rows = pd.concat(map(search_by_id, variants))
    assert set(rows["class"]) == {"classical"}
    assert np.allclose(rows.period, 5.3, rtol=1e-3)
    assert np.allclose(rows.p_shape_classical[:3], rows.p_shape_classical.iloc[0], atol=1e-5)


def test_vetting_rejects_binaries_and_aliases():
    measurements = measure_curves(
        to_batch([make_curve("classical"), make_curve("binary"), make_curve("rr_lyrae", size=150)]), Cuts()
    )
    assert measurements.period[1] == pytest.approx(6.2, rel=1e-3)
    reasons, better_periods = vet_candidates(measurements, np.full(3, 0.2), "Ks")
    assert reasons.tolist() == ["", "eclipsing_binary", "alias"]
    assert better_periods[2] == pytest.approx(0.5431, rel=1e-3)


def test_noise_is_not_accepted():
    curves = [make_curve("constant", seed, error=0.06, size=40) for seed in range(400)]
    noisy = to_batch(star.with_values(error=star.error / 2) for star in curves)
    assert np.count_nonzero(search_curves(load_cepheid_model("Ks"), noisy, Cuts()).reason == "") <= 1


def test_known_periods_and_classes_override_the_search(tmp_path):
    (tmp_path / "periods.csv").write_text("id,period\nclassical,5.3\nrr_lyrae,0.5431\n")
    (tmp_path / "classes.csv").write_text("id,class\nclassical,T2CEP\ntype2,ECL\n")
    rows = search_by_id(ALL_KINDS, periods=tmp_path / "periods.csv", classes=tmp_path / "classes.csv")
    assert rows.period["classical"] == 5.3
    assert rows.reason["rr_lyrae"] == "period_out_of_range"
    assert rows["class"][:2].tolist() == ["type2", "other"]
    assert rows.network_class[:2].tolist() == ["classical", "type2"]
    assert rows.class_source[:3].tolist() == ["known", "known", "search"]


def test_catalogue_labels_are_understood():
    labels = [
        "DCEP",
        "CEP F",
        "cepheid_f",
        "T2CEP WVir",
        "type II",
        "CEP 1O",
        "cepheid_overtone",
        "ACEP",
        "ECL",
    ]
    assert list(map(parse_label, labels)) == [CLASSICAL] * 3 + [TYPE2] * 2 + [OVERTONE] * 2 + [OTHER] * 2


def test_the_best_aperture_is_used():
    table = pd.concat(
        as_table([make_curve("classical", error=e)]).assign(aper=n) for n, e in enumerate((0.04, 0.01, 0.03))
    )
    row = search_by_id(table, apertures=True, segment_column="aper").iloc[0]
    assert (row.aperture, row["class"]) == (2, "classical")
    assert row.scatter < 0.012


def test_unusable_curves_get_a_status_and_do_not_affect_others():
    star = make_curve("classical")
    flat = sb.LightCurve(star.time, np.ones(70), star.error, band="Ks", id="flat")
    rows = search_by_id(
        [star, make_curve("classical", size=5, id="few"), flat, make_curve("classical", band="V", id="v")]
    )
    assert rows.status.tolist() == ["ok", "too_few_points", "constant_values", "no_model"]
    assert rows["class"].isna().tolist() == [False, True, True, True]
    difference = sb.LightCurve(star.time, flux=star.value - 13, fluxerr=star.error, band="Ks")
    assert search_by_id([difference]).status.tolist() == ["difference_flux"]


@pytest.mark.parametrize(
    ("band", "options", "message"),
    [
        ("V", [], "no Cepheid model for the band V"),
        ("i", ["--band", "i"], "no Cepheid model for the band i"),
        (None, [], "give --band Ks or --band I"),
        ("Ks", ["--band", "all"], "cannot be 'all'"),
        ("Ks", ["--model", "absent.npz"], "absent.npz"),
        ("Ks", ["--min-period", "50"], "must be below the longest"),
    ],
)
def test_what_cannot_be_searched_is_explained(tmp_path, capsys, band, options, message):
    table = as_table([make_curve("classical", band=band or "x")])
    table.drop(columns=[] if band else "band").to_csv(tmp_path / "in.csv", index=False)
    assert run_cli("cepheids", tmp_path / "in.csv", "-o", tmp_path / "out", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_changed_model_file_is_another_run(tmp_path):
    load_cepheid_model("Ks").save(tmp_path / "model.npz")
    sb.find_cepheids(ALL_KINDS, tmp_path / "out", model=tmp_path / "model.npz")
    load_cepheid_model("I").save(tmp_path / "model.npz")
    with pytest.raises(sb.InputError, match="--model"):
        sb.find_cepheids(ALL_KINDS, tmp_path / "out", model=tmp_path / "model.npz")


def test_colours_and_a_map_select_a_cepheid_behind_the_bulge(tmp_path, capsys):
    as_table(
        [make_curve("classical", id="=far"), make_curve("type2", mean=11.25), make_curve("constant")]
    ).to_csv(tmp_path / "in.csv")
    (tmp_path / "colours.csv").write_text("id,j,j_err,l,b\n=far,17.4,0.03,1,0.5\ntype2,12.7,0.02,1,0.5\n")
    (tmp_path / "map.csv").write_text("l,b,ejk\n1,0.5,1.0\n1.1,0.5,1.1\n")
    options = [
        "--colours",
        tmp_path / "colours.csv",
        "--reddening-map",
        tmp_path / "map.csv",
        "--fit-extinction",
    ]
    assert run_cli("cepheids", tmp_path / "in.csv", "-o", tmp_path, *options) == 0
    assert "selected 1" in capsys.readouterr().out
    far, near, constant = pd.read_parquet(tmp_path / "catalog.parquet").itertuples()
    assert far.distance == pytest.approx(sb.cepheid_distances(5.3, 13, j=17.4).distance, rel=0.01)
    assert far.x > 5
    assert far.delta > 3 > abs(near.delta)
    assert near.distance == near.distance_type2 == pytest.approx(8.2, rel=0.05)
    assert np.isnan(constant.distance)
    from starbeat.readers.labels import read_labels

    assert read_labels(tmp_path / "behind_bulge.csv") == {"=far": "classical"}


def test_real_cepheids_in_ks_are_classical_and_at_their_distances(shared):
    directory = shared / "data/monson_cepheids"
    rows = search_by_id(
        directory / "photometry.parquet", periods=directory / "truth.parquet", amplitude_cut=0
    )
    real = (
        pd.read_parquet(directory / "truth.parquet")
        .set_index("id")
        .query("mode == 'F' and 3.8 < period < 40")
    )
    rows = rows.loc[real.index]
    assert set(rows.band) == {"Ks"}
    assert (rows["class"] == "classical").mean() > 0.92
    assert np.nanmedian(abs(rows.distance_classical * 1000 / real.distance_pc - 1)) < 0.035
