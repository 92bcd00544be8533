"""Today's downloads: real files where there are some, and otherwise tables in the survey's layout."""

import json
import shutil
import tarfile

import lightkurve
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from inputs import make_sine_columns, run_cli, write_csv, write_dat

import starbeat as sb
from starbeat.readers.dialects.surveys import QUALITY_MASKS

pytestmark = pytest.mark.filterwarnings("ignore")


def iter_downloads(shared):
    for entry in json.loads((shared / "downloads/expected.json").read_text()):
        if "windows_1252" not in entry["file"]:
            yield shared / "downloads" / entry["file"], entry


def test_every_download_gives_its_expected_reading(shared):
    for path, expected in iter_downloads(shared):
        report = sb.inspect(path)
        min_count, max_count = np.broadcast_to(expected.get("n_usable", 50), 2)
        assert report["n_objects"] == expected["n_objects"], path
        assert min_count <= report["n_usable"] <= max_count, path
        assert list(report["bands"]) == expected.get("bands", list(report["bands"])), path


def test_every_real_download_runs_to_a_report(shared, tmp_path):
    for number, (path, expected) in enumerate(iter_downloads(shared)):
        if "origin" in expected:
            assert run_cli("run", path, "-o", tmp_path / str(number)) == 0
            catalog = sb.open_catalog(tmp_path / str(number))
            assert len(catalog) == expected["n_objects"]
            assert "error" not in catalog["status"] and "_failed" not in "".join(catalog["flags"]), path
            assert (tmp_path / str(number) / "report.html").exists()


@pytest.mark.parametrize("directory", ["k2_lc", "k2sff", "tess_cdips", "tess_eleanor", "tess_spoc_ffi"])
def test_missions_read_as_lightkurve_reads_them(shared, directory):
    path = next((shared / "downloads" / directory).iterdir())
    options = {"quality_bitmask": QUALITY_MASKS["tess"]["default"]} if directory == "tess_spoc_ffi" else {}
    expected = lightkurve.read(path, **options).remove_nans()
    for curve in (sb.read(path), sb.read(expected)):
        np.testing.assert_allclose(curve.value, np.asarray(expected.flux.value), rtol=1e-6)
        assert curve.kind == ("mag" if directory == "tess_cdips" else "flux")


def test_quality_masks_are_lightkurves(shared):
    kepler, tess = lightkurve.KeplerQualityFlags, lightkurve.TessQualityFlags
    for name in ("none", "default", "hard"):
        assert QUALITY_MASKS["kepler"][name] == kepler.OPTIONS[name]
        kept = tess.ImpulsiveOutlier * (name == "default")
        assert QUALITY_MASKS["tess"][name] == tess.OPTIONS[name] & ~kept
    flare_star = shared / "hard/real/kplr009726699-2009350155506_llc.fits"
    assert len(sb.read(flare_star, quality="hardest")) < 0.8 * len(sb.read(flare_star))


def test_public_functions_accept_every_readable_input(tmp_path):
    columns = make_sine_columns()
    flux = lightkurve.LightCurve(time=columns["time"], flux=10 ** (-0.4 * columns["mag"]) * 1e9)
    for source in (flux, columns, write_csv(tmp_path / "star.csv", columns)):
        assert sb.find_period(source).period == pytest.approx(0.57, rel=1e-3)
        assert sb.fit(source, "periodic").period == pytest.approx(0.57, rel=1e-3)
        assert sb.periodogram(source).power.max() > 0.8
        assert sb.variability_indices(source).iqr > 0


def test_alerts_keep_their_own_detection_and_their_objects_apart(shared):
    path = shared / "downloads/rubin_alerts/rubin_sample_data_10_0.parquet"
    curves = sb.read(path)
    for alert in pq.read_table(path, columns=["diaSource"])["diaSource"].to_pylist():
        if alert["diaObjectId"]:
            curve = curves[str(alert["diaObjectId"])]
            assert curve.value[-1] == alert["scienceFlux"] and "difference_flux" not in curve.flags
    assert all("difference_flux" in flags for flags in sb.read(path, flux_column="psfFlux").flags)
    assert sb.read(pq.read_table(path)).ids == curves.ids


def test_tables_of_brokers_and_archives(tmp_path):
    days, values = [60000.1, 60001.1, 60002.1], [20.0, 20.0, 21.0]
    fink = [
        {"i:objectId": "ZTF1", "i:jd": day + 2400000.5, "i:magpsf": 18.9, "i:sigmapsf": 0.1, "i:fid": 1}
        | {"i:isdiffpos": sign, "d:tag": tag}
        for day, sign, tag in zip(days, "tft", ["valid", "valid", "badquality"], strict=True)
    ]
    (tmp_path / "fink.json").write_text(json.dumps(fink))
    lasair = {"MJD": days, "filter": ["g"] * 3, "unforced_mag": [18.9] * 3, "unforced_mag_error": [0.1] * 3}
    lasair["unforced_mag_status"] = ["positive", "negative", "limit"]
    for curve in (sb.read(tmp_path / "fink.json"), sb.read(lasair)):
        np.testing.assert_allclose(curve.value, [100, -100])
        assert curve.is_difference and curve.band_names == ("g",)
    panstarrs = {"objID": [7] * 3, "filterID": [1, 5, 5], "obsTime": days, "psfQfPerfect": [1, 1, 0.5]}
    curve = sb.read(panstarrs | {"psfFlux": [1e-4] * 3, "psfFluxErr": [1e-6] * 3})
    assert (curve.id, curve.unit, curve.points_by_band) == ("7", "Jy", {"g": 1, "y": 1})
    assert "difference_flux" in sb.read({"MJD": days, "uJy": values, "duJy": values, "F": ["o"] * 3}).flags
    forced = {"jd": days, "forcediffimflux": values, "forcediffimfluxunc": values, "zpdiff": values}
    assert len(sb.read(forced | {"procstatus": ["0", "57", "56,57"]})) == 2
    gaia = {
        "g_transit_time": days,
        "g_transit_mag": values,
        "g_transit_flux": values,
        "g_transit_flux_error": values,
    }
    assert len(sb.read(gaia | {"rejected_by_photometry": [False, True, False]})) == 2


def test_zubercal_errors_and_band(shared, tmp_path):
    curve = sb.read(
        shutil.copy(shared / "downloads/made/zubercal.parquet", tmp_path / "ztf_0600_1320_r.parquet")
    )
    assert curve.error[0] == pytest.approx(0.015) and curve.band_names == ("r",)


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize(
    "comment", ["", '"a, b"', 'an 8" lens', "cloud, then, clear", '"two\nlines"', "\xe9t\xe9"]
)
def test_aavso_comments_never_shift_a_row(tmp_path, delimiter, comment):
    rows = [
        [
            f"245400{n}.5",
            "5.3",
            "",
            "",
            "Vis.",
            "OBS",
            *[""] * 4,
            comment,
            "No",
            "",
            flag,
            "",
            "",
            "",
            "X CYG",
        ]
        + [""] * (n % 8)
        for n, flag in enumerate("GGDGGGGGG")
    ]
    (tmp_path / "aavso.txt").write_bytes("\r\n".join(map(delimiter.join, rows)).encode("cp1252"))
    curve = sb.read(tmp_path / "aavso.txt")
    assert (curve.id, len(curve), curve.dropped) == ("X CYG", 8, {"discrepant": 1})


def test_observers_and_counts(shared):
    assert sb.read(shared / "hard/simulated/aavso_observers.parquet")[0].n_segments == 3
    counts = sb.read(shared / "hard/simulated/poisson_counts.parquet")[0]
    assert not counts.dropped and (counts.value == 0).any()
    assert sb.fourier_fit(counts, 0.2, orders=(1, 1)).amplitude == pytest.approx(0.6, abs=0.12)


def test_a_survey_without_errors_joins_one_with_errors(tmp_path):
    second = make_sine_columns(1)
    del second["magerr"]
    curve = sb.read(
        [
            write_csv(tmp_path / f"{n}.csv", {"id": ["a"] * 120} | columns)
            for n, columns in enumerate([make_sine_columns(), second])
        ]
    )
    assert len(curve) == 240 and curve.error.min() > 0


@pytest.mark.parametrize(
    "units", [("uJy", "nJy"), ("mag", "nJy"), ("mag", "uJy", "electron/s"), ("electron/s", "")]
)
def test_one_star_from_sources_in_several_units(tmp_path, units):
    for seed, unit in enumerate(units):
        columns = {"id": ["a"] * 120} | make_sine_columns(seed)
        if unit != "mag":
            flux = 10 ** (-0.4 * (columns.pop("mag") - 23.9)) * {"uJy": 1, "nJy": 1e3, "": 1e-3}.get(unit, 7)
            columns |= {f"flux [{unit}]": flux, "flux_err": flux * columns.pop("magerr") / 1.0857}
        write_csv(tmp_path / f"s{seed}.csv", columns)
    curve = sb.read(sorted(tmp_path.iterdir()))
    fit = sb.fourier_fit(curve.in_magnitudes(), 0.57)
    assert len(curve) == 120 * len(units)
    assert fit.amplitude == pytest.approx(0.6, abs=0.04) and fit.scatter < 0.056


def test_sectors_of_different_scale_get_a_factor():
    time = np.arange(0, 60, 0.02)
    sector, shape = time // 20, 1 + 0.1 * np.sin(time * 9)
    curve = sb.read({"time": time, "flux": shape * 1000 * 3**sector, "flux_err": 3**sector, "sector": sector})
    np.testing.assert_allclose(curve.value / curve.value.mean(), shape, rtol=5e-3)


@pytest.mark.parametrize(
    ("name", "scale", "start"), [("decimal_year", 1 / 365.25, 2015), ("time_seconds", 86400, 0)]
)
def test_a_unit_in_the_name_of_the_times(name, scale, start):
    columns = make_sine_columns()
    assert sb.read({name: columns.pop("time") * scale + start} | columns).span == pytest.approx(
        np.ptp(make_sine_columns()["time"])
    )


def test_inspect_reports_assumed_units(tmp_path, capsys):
    columns = make_sine_columns()
    run_cli("inspect", write_dat(tmp_path / "a.dat", columns))
    assert "--flux-column 2" in capsys.readouterr().out
    assert sb.read(tmp_path / "a.dat", flux_column=2).kind == "flux"
    run_cli("inspect", write_csv(tmp_path / "b.csv", columns | {"time": np.arange(120) * 600.0}))
    assert "--time-unit" in capsys.readouterr().out


def test_other_encodings_and_archives_are_named(tmp_path):
    text = "# 5\xb0 north\nid,time,mag\n" + "".join(f"{{id}},{n},15.{n}\n" for n in range(9))
    (path := tmp_path / "a.csv").write_bytes(text.format(id="star").encode("cp1252"))
    assert sb.read(path).id == "star"
    for encoding, cause in (("cp1252", "Windows-1252"), ("utf-16", "UTF-16"), ("utf-16-le", "UTF-16")):
        path.write_bytes(text[11:].format(id="\xc9toile").encode(encoding))
        with pytest.raises(sb.InputError, match=cause):
            sb.read(path)
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(path)
    for archive, cause in (
        (tmp_path / "a.tar.gz", "tar"),
        (shutil.make_archive(path, "zip", tmp_path, "a.csv"), "zip"),
    ):
        with pytest.raises(sb.InputError, match=f"{cause} archive"):
            sb.read(archive)


@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
def test_ids_may_start_as_comments_do(tmp_path, delimiter):
    rows = [
        "id time mag",
        "# a remark",
        "#1 1.5 15.1",
        "#1 2.5 15.2",
        "b 1.5 15.1",
        "#b 2.5 99",
        "b 3.5 15.3",
    ]
    (tmp_path / "a.txt").write_text("\n".join(rows).replace(" ", delimiter))
    curves = sb.read(tmp_path / "a.txt")
    assert (curves.ids, curves.lengths.tolist()) == (["#1", "b"], [2, 2])


def test_a_collection_with_a_space_in_its_path(tmp_path):
    (leaf := tmp_path / "my stars/dataset/Norder=0/Dir=0").mkdir(parents=True)
    pq.write_table(
        pa.table({"id": [1], "time": [[1.0, 2.0]], "mag": [[15.0, 15.1]]}), leaf / "Npix=0.parquet"
    )
    (tmp_path / "collection.properties").write_text("hats_primary_table_url=/old/my stars\n")
    assert len(sb.read(tmp_path)) == 2


SAMPLES = [
    "id,mjd,mag,magerr,band\n" + "".join(f"s{n % 2},5800{n}.25,15.{n},0.02,g\n" for n in range(10)),
    "# HJD mag err\n" + "".join(f"245000{n}.5  15.{n}  0.02\n" for n in range(10)),
    "".join(f'245400{n}.5,5.{n},,,Vis.,OBS,,,,,"a, b",No,,G,,,,X CYG\n' for n in range(10)),
    'name;date;"V mag"\n' + "".join(f'"a b";2024-01-1{n}T03:00;15,{n}\n' for n in range(10)),
]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_mutated_file_gives_a_reading_or_a_clear_error(tmp_path, data):
    text = data.draw(st.sampled_from(SAMPLES))
    for _ in range(data.draw(st.integers(1, 3))):
        start, end = sorted(data.draw(st.integers(0, len(text))) for _ in range(2))
        replacement = data.draw(st.sampled_from(SAMPLES))[start:end]
        insertion = data.draw(
            st.sampled_from(["", replacement, f'"{text[start:end]}"', '"', "\n", "#", "\0", "[", ","])
        )
        text = text[:start] + insertion + text[end:] * data.draw(st.booleans())
    (path := tmp_path / "mutant.csv").write_text(text)
    try:
        assert np.isfinite(sb.read(path).time).all()
    except sb.InputError as error:
        assert "mutant" in str(error)
