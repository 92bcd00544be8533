"""Each survey's dialect: on its real file where there is one, and otherwise on a table in its layout."""

import json

import numpy as np
import pandas as pd
import pytest
from inputs import make_sine_columns, run_cli, write_csv

from starbeat import InputError, LightCurve, inspect, read

DIRECTORIES = """ogle3_cepheid ogle3_lpv ztf_irsa_ipac ztf_dr_parquet ztf_alerce_csv ztf_forced
ztf_nested asassn asas3 gaia_votable gaia_ecsv kepler k2varcat atlas aavso aavso_noheader eros2
sdss_s82_qso sdss_s82_rrl allwise_csv vvv hats_nested"""
DIRECTORIES_WITHOUT_BAND = ("ogle3_cepheid", "ogle3_lpv", "asas3", "vvv")
ATLAS_FAQ_QUERY = (
    "duJy < 10000 & err == 0 & 100 < x < 10460 & 100 < y < 10460 & 1.6 < maj < 5 & 1.6 < `min` < 5"
    " & -1 < apfit < -0.1 & mag5sig > 17 & Sky > 17"
)
LIGHT_TIME = 0.0066


def load_expected_entry(shared, directory):
    entries = json.loads((shared / "formats/expected.json").read_text())
    entry = next(entry for entry in entries if entry["file"].startswith(f"{directory}/"))
    return shared / "formats" / entry["file"], entry


@pytest.mark.parametrize("directory", DIRECTORIES.split())
def test_a_real_file_gives_its_expected_reading(shared, directory, capsys):
    path, expected = load_expected_entry(shared, directory)
    # The Kepler file's entry counts with every flagged cadence dropped, and gives the default's count too.
    assert directory != "kepler" or len(read(path)) == expected["also"]["finite_rows_before_quality_cut"]
    if directory == "atlas":
        # The entry counts the rows with err = 0. Twelve of them fail the other cuts of the ATLAS FAQ.
        rows = pd.read_csv(path, sep=r"\s+").query(ATLAS_FAQ_QUERY)
        bands, times = rows.groupby("F")["uJy"], rows["###MJD"]
        expected |= {"n_usable": 135, "dropped": {"quality": 12}, "usable_per_band": bands.size().to_dict()}
        expected |= {"median_value_per_band": bands.median(), "usable_time_range": [times.min(), times.max()]}
    assert run_cli("inspect", path, "--json", "--quality", "hardest") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["n_objects"], report["n_usable"]) == (
        expected["n_objects"],
        expected["n_usable"],
    )
    assert sum(report["dropped"].values()) == sum(expected["dropped"].values())
    if not expected["n_usable"]:
        return
    unnamed = {"unknown": expected["n_usable"]}
    assert report["bands"] == (
        unnamed if directory in DIRECTORIES_WITHOUT_BAND else expected["usable_per_band"]
    )
    result = read(path, quality="hardest")
    curves = [result] if isinstance(result, LightCurve) else list(result)
    assert result.kind == ("flux" if "flux" in expected["value_kind"] else "mag")
    np.testing.assert_allclose(
        [result.time.min(), result.time.max()], expected["usable_time_range"], rtol=0, atol=LIGHT_TIME
    )
    if directory not in ("sdss_s82_rrl", "eros2"):
        assert curves[0].meta["time_origin"] == expected["add_to_get_jd"]
    if directory not in ("ztf_forced", "aavso_noheader"):
        bands = np.concatenate([np.array(curve.band_names)[curve.band] for curve in curves])
        for band, median in expected["median_value_per_band"].items():
            values = result.value if directory in DIRECTORIES_WITHOUT_BAND else result.value[bands == band]
            assert np.median(values) == pytest.approx(median, rel=1e-5)


def test_a_catalogue_of_parameters_is_refused_with_its_columns(shared):
    with pytest.raises(InputError, match=r"apj326724t2\.txt.*not look like a light curve.*Num, Type, Per"):
        read(shared / "formats/mrt_catalog/apj326724t2.txt")


def test_units_ids_segments_and_flags_of_real_files(shared):
    def read_sample(directory, **options):
        return read(load_expected_entry(shared, directory)[0], **options)

    forced = read_sample("ztf_forced")
    assert forced.value[0] == pytest.approx(-61.0556703076874 * 10 ** (-0.4 * (26.2221 - 23.9)))
    assert (forced.unit, forced.meta["dec"]) == ("uJy", 48.90021892804878)
    gaia = read_sample("gaia_votable")
    assert gaia.id == "4057091150787104896"
    assert gaia.error.max() < 0.1
    assert read_sample("asassn").n_segments == 8
    assert read_sample("ztf_dr_parquet").time_resolution[0] == 2**-8
    assert read_sample("aavso_noheader").flags == ("no_errors", "amplitude_lower_limit", "uncorrected_times")
    for options, row in (({}, (12.253, 0.020)), ({"mag_column": "MAG_0"}, (12.299, 0.038))):
        asas = read_sample("asas3", **options)
        assert (*asas.value[asas.row == 0], *asas.error[asas.row == 0]) == row
    assert read_sample("kepler", flux_column="SAP_FLUX", quality="hardest").dropped["quality"] == 152
    merged = read_sample("ztf_irsa_ipac", match_radius=1)
    assert (merged.id, len(merged), merged.n_segments) == ("729113200002914", 333, 2)
    assert len(read_sample("ztf_irsa_ipac", match_radius=0.01)) == 2


@pytest.mark.parametrize(
    ("directory", "n_objects"), [("macho_nonvar", 213), ("debosscher", 1364), ("pg1302", 1)]
)
def test_published_data_sets_lose_no_row(shared, directory, n_objects):
    report = inspect(shared / "data" / directory)
    assert (report["n_objects"], report["dropped"], report["refused"]) == (n_objects, {}, [])


def read_rows(tmp_path, header, *rows):
    (tmp_path / "table.csv").write_text("\n".join([header, *rows]))
    return read(tmp_path / "table.csv")


def test_rubin(tmp_path):
    curve = read_rows(
        tmp_path,
        "forcedSourceId,objectId,band,expMidptMJD,psfFlux,psfFluxErr,psfDiffFlux,psfDiffFluxErr,psfFlux_flag",
        "1,611253698252788430,r,60630.1,-50,20,1,2,False",
        "2,611253698252788430,r,60631.1,900,20,1,2,True",
        "3,611253698252788430,g,60632.1,700,20,1,2,False",
    )
    assert (curve.id, curve.unit, list(curve.value)) == ("611253698252788430", "nJy", [-50, 700])


def test_crts(tmp_path):
    rows = [f"1104021004556,14.{i},0.05,196.38,-10.55,5350{i}.2,{int(i == 1)}" for i in range(3)]
    curve = read_rows(tmp_path, "MasterID,Mag,Magerr,RA,Dec,MJD,Blend", *rows)
    assert (curve.id, curve.dropped, curve.flags) == ("1104021004556", {"blended": 1}, ())


def test_macho_dump(tmp_path):
    def format_row(star, date, red):
        return ";".join(
            map(str, ["", 1, 3319, star, date, 7, "E", 300, 1.2, red, 0.01, *[0] * 13, -6.5, 0.02, *[0] * 13])
        )

    curves = read_rows(
        tmp_path, format_row(10, 48917.6, -7.1), format_row(10, 48919.6, -99), format_row(11, 48917.6, -5.0)
    )
    assert curves.ids == ["1.3319.10", "1.3319.11"]
    assert (curves[0].band_names, curves[0].dropped) == (("B", "R"), {"placeholder": 1})


def test_neowise(tmp_path):
    curve = read_rows(
        tmp_path,
        "source_id,mjd,w1mpro,w1sigmpro,w2mpro,w2sigmpro,cc_flags,qual_frame",
        "a,57000.1,12.0,0.02,11.5,0.03,0000,10",
        "b,57000.2,12.1,0.02,11.6,null,0000,10",
        "c,57000.3,12.2,0.02,11.7,0.03,H000,5",
        "d,57000.4,12.3,0.02,11.8,0.03,0000,0",
    )
    assert (curve.id, list(curve.value)) == ("table", [12.0, 11.5, 12.1, 11.7])


def test_uncorrected_ztf_alerts_become_signed_fluxes(tmp_path):
    curve = read_rows(
        tmp_path, "jd,fid,magpsf,sigmapsf,isdiffpos", "2458300.7,1,18.9,0.1,t", "2458301.7,1,18.9,0.1,f"
    )
    np.testing.assert_allclose([*curve.value, curve.error[0]], [100, -100, 9.21034], rtol=1e-6)


def test_vvv_from_the_science_archive(tmp_path):
    curve = read_rows(
        tmp_path,
        "sourceID,filterID,mjd,aperMag3,aperMag3Err,ppErrBits",
        "51,5,55300.1,13.1,0.02,16",
        "51,5,55301.1,13.2,0.02,65536",
        "51,3,55302.1,-9.999995E8,-9.999995E8,0",
    )
    assert (curve.band_names, len(curve)) == (("Ks",), 1)


def test_gaia_lists_in_a_plain_csv(tmp_path):
    columns = {
        "g_transit_time": "[1700.5,1800.5]",
        "g_transit_flux": "[100,NaN]",
        "g_transit_flux_error": "[1,1]",
        "g_transit_mag": "[20.5,NaN]",
    }
    curve = read(
        write_csv(
            tmp_path / "gaia.csv", {"source_id": [7], **{name: [cell] for name, cell in columns.items()}}
        )
    )
    assert (curve.id, curve.band_names, list(curve.value)) == ("7", ("G",), [20.5])


def test_tess_sectors_join_as_segments_of_one_star(tmp_path):
    from astropy.io import fits
    from astropy.table import Table

    for sector in (1, 2):
        days, flux, error = make_sine_columns(sector).values()
        hdu = fits.table_to_hdu(
            Table(
                {
                    "TIME": 1300 + 400 * sector + days,
                    "PDCSAP_FLUX": flux,
                    "PDCSAP_FLUX_ERR": error,
                    "QUALITY": (np.arange(120) == 0) * 128,
                }
            )
        )
        hdu.header.update(BJDREFI=2457000, BJDREFF=0.0, TIMESYS="TDB", TIMEREF="SOLARSYSTEM")
        primary = fits.PrimaryHDU(
            header=fits.Header({"TELESCOP": "TESS", "OBJECT": "TIC 9", "SECTOR": sector})
        )
        fits.HDUList([primary, hdu]).writeto(tmp_path / f"s{sector}.fits.gz")
    curve = read(tmp_path)
    assert (curve.id, len(curve), curve.n_segments, curve.band_names) == ("TIC 9", 238, 2, ("TESS",))
    assert curve.meta["time_origin"] == 2457000


@pytest.mark.filterwarnings("ignore")
def test_lightkurve_objects_give_the_flux_that_the_user_chose(shared):
    import lightkurve

    given = lightkurve.read(str(load_expected_entry(shared, "kepler")[0])).normalize()
    curve = read(given)
    assert (curve.id, curve.kind, curve.band_names) == ("KIC 2306740", "flux", ("Kp",))
    np.testing.assert_allclose(curve.value, given.remove_nans().flux.value)
    np.testing.assert_allclose(curve.time, given.remove_nans().time.value)
    assert len(read(lightkurve.LightCurveCollection([given[:500], given[500:]]))) == len(curve)
    assert len(read(lightkurve.LightCurve(time=[1.0, 2.0], flux=[1.0, 1.1]))) == 2
