"""Several files as one survey: names, bands, segments, time systems and bad files."""

import astropy.units as u
import numpy as np
import pyarrow.parquet as pq
import pytest
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.time import Time
from astropy.utils import iers
from inputs import CHEAP, make_sine_columns, make_survey_table, write_csv, write_dat

import starbeat as sb
from starbeat import InputError, inspect, read
from starbeat.survey.runner import run_stages

BASE = make_sine_columns()
TIME, MAG, ERR = BASE.values()


def test_band_directories_join_and_other_directories_do_not(tmp_path):
    for seed, name in enumerate(["I/x.dat", "V/x.dat", "I/y.dat"]):
        write_dat(tmp_path / "ogle" / name, make_sine_columns(seed))
    (tmp_path / "ogle/README.txt").write_text("Notes")
    curves = read(tmp_path / "ogle")
    assert (curves.ids, curves.band_names, curves[0].n_segments) == (["x", "y"], [("I", "V"), ("I",)], 1)
    assert read(tmp_path / "ogle/*/x.dat", band="V").band_names == ("V",)
    for star in "ab":
        write_csv(tmp_path / "stars" / star / "lc.csv", BASE)
    assert read(tmp_path / "stars").ids == ["a/lc", "b/lc"]


def test_extensions_name_bands_or_keep_files_apart(tmp_path):
    for seed, name in enumerate(["x.I", "x.V", "y.j", "y.k2"]):
        write_dat(tmp_path / name, make_sine_columns(seed))
    (tmp_path / "loop").symlink_to(tmp_path)
    curves = read(tmp_path)
    assert (curves.ids, curves.band_names[0]) == (["x", "y.j", "y.k2"], ("I", "V"))


def test_surveys_are_distinguished_by_columns_and_not_by_paths(tmp_path):
    table = make_survey_table(1)
    for directory, time_name, n_segments in (("same", "time", 1), ("different", "t", 2)):
        (tmp_path / directory).mkdir()
        paths = [tmp_path / directory / name for name in ("old.parquet", "new.parquet")]
        pq.write_table(table[:5], paths[0])
        pq.write_table(table[5:].rename_columns({"time": time_name}), paths[1])
        assert read(paths).n_segments == read(tmp_path / directory).n_segments == n_segments
        assert read(paths, segment_column="none").n_segments == 1


@sb.stage(sb.Column("segments", type=int))
def count_segments(star):
    return {"segments": star.curve.n_segments}


@pytest.mark.parametrize("seed", range(6))
def test_a_directory_its_files_a_glob_and_one_table_give_the_same_catalogue(tmp_path, seed):
    rng, table = np.random.default_rng(seed), make_survey_table(4, seed)
    file_indices = rng.integers(rng.integers(2, 9), size=len(table))
    paths = []
    for index in np.unique(file_indices):
        path = tmp_path / "data" / rng.choice(["north", "south"][: 1 + seed % 2]) / f"night_{index}.csv"
        paths.append(write_csv(path, table.filter(file_indices == index).to_pydict()))
    sources = [table, tmp_path / "data", list(rng.permutation(paths)), tmp_path / "data/*/*.csv"]
    catalogs = [
        pq.read_table(run_stages(source, tmp_path / f"out{index}", [*CHEAP, count_segments]).catalog).sort_by(
            "id"
        )
        for index, source in enumerate(sources)
    ]
    assert all(catalog.equals(catalogs[0]) for catalog in catalogs[1:])


def test_a_file_for_each_night_is_one_segment(tmp_path):
    paths = [
        write_csv(tmp_path / f"night{n}.csv", {"id": "ab", "time": [n + 0.5] * 2, "mag": [15, 16]})
        for n in range(12)
    ]
    assert [(len(curve), curve.n_segments) for curve in read(paths)] == [(12, 1)] * 2


@pytest.mark.parametrize(
    ("ra", "dec", "scale"), [(10.0, 5.0, "utc"), (266.4, -29.0, "utc"), (80.9, -69.8, "tai")]
)
def test_barycentric_times_match_astropy(ra, dec, scale):
    mjd = np.linspace(50000.3, 60000.7, 120)
    with iers.conf.set_temp("auto_download", False):
        given = Time(mjd, format="mjd", scale=scale, location=EarthLocation.from_geocentric(0, 0, 0, u.m))
        expected = (given.tdb + given.light_travel_time(SkyCoord(ra, dec, unit="deg"))).mjd
    curve = read(
        {
            f"mjd_{scale}" if scale == "utc" else "midpointMjdTai": mjd,
            "mag": MAG,
            "ra": [ra] * 120,
            "dec": [dec] * 120,
        }
    )
    np.testing.assert_allclose(curve.time, expected, rtol=0, atol=0.01 / 86400)
    assert "uncorrected_times" not in curve.flags
    assert "uncorrected_times" in read({"mjd": mjd, "mag": MAG}).flags


def test_time_systems_are_joined(tmp_path):
    jd = TIME + 2458000
    columns = {
        "HJD-2450000": jd[:40] - 2450000,
        "hmjd": jd[40:80] - 2400000.5,
        "BTJD": jd[80:] - 2457000 + 69.184 / 86400,
    }
    tables = [
        {"id": ["a"] * 40, name: time, "mag": mag}
        for (name, time), mag in zip(columns.items(), np.split(MAG, 3), strict=True)
    ]
    curve = read(tables)
    np.testing.assert_allclose(curve.time, jd + 69.184 / 86400, rtol=0, atol=1e-8)
    assert (curve.n_segments, curve.meta["time_origin"]) == (3, 0)


def test_times_of_unknown_origin_are_not_joined_with_dates():
    tables = [BASE | {"id": ["a"] * 120}, {"id": ["a"] * 120, "hjd": TIME + 2458000, "mag": MAG, "err": ERR}]
    with pytest.raises(InputError, match="--time-origin"):
        read(tables)
    assert read(tables, time_origin=2457000).span == pytest.approx(1000 + np.ptp(TIME))
    guessed = read([tables[0] | {"time": TIME + 57000}, tables[1]])
    assert "assumed_time_origin" in guessed.flags


def test_magnitudes_and_differences_of_no_known_unit_are_not_joined():
    with pytest.raises(InputError, match="cannot be converted"):
        read([BASE | {"id": ["a"] * 120}, {"id": ["a"] * 120, "time": TIME, "flux": MAG - 15}])


def test_bad_files_among_good_ones_are_reported(tmp_path):
    write_dat(tmp_path / "I/good.dat", BASE)
    write_dat(tmp_path / "V/good.dat", {"time": [], "mag": []})
    (tmp_path / "I/junk.dat").write_bytes(bytes(range(256)))
    write_csv(tmp_path / "stars.csv", {"id": ["good"], "period": [0.57]})
    report = inspect(tmp_path)
    assert (report["n_unreadable"], report["n_skipped"], report["n_usable"]) == (2, 1, 120)
    with pytest.warns(UserWarning, match=r"junk\.dat|V/good\.dat"):
        assert read(tmp_path).flags == ("unreadable_file",)


def test_a_hats_collection_is_read_without_its_margins(tmp_path):
    (tmp_path / "collection.properties").write_text("hats_primary_table_url=main\nall_margins=margin\n")
    for name, table in (("main", make_survey_table(2)), ("margin", make_survey_table(3))):
        (directory := tmp_path / name / "dataset/Norder=0/Dir=0").mkdir(parents=True)
        pq.write_table(table, directory / "Npix=4.parquet")
        pq.write_table(table[:0], directory / "Npix=5.parquet")
    assert read(tmp_path).ids == ["00000", "00001"]
