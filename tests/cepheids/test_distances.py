import numpy as np
import pytest
from astropy import units
from astropy.coordinates import Galactocentric, SkyCoord
from cepheid_curves import make_curve

import starbeat as sb
from starbeat.cepheids import galaxy
from starbeat.cepheids.relations import load_relations
from starbeat.readers.sky import to_galactic

RELATIONS = load_relations()


def compute_magnitudes(kind, period, distance, excess, ratio=0.49):
    ks = RELATIONS.evaluate(kind, "ks", period) + 5 * np.log10(100 * distance) + ratio * excess
    h = ks + RELATIONS.evaluate(kind, "h_ks", period) + excess * 0.49 / 1.4
    return ks, ks + RELATIONS.evaluate(kind, "j_ks", period) + excess, h


@pytest.mark.parametrize("kind", ["classical", "type2"])
def test_distance_is_recovered_from_either_colour(kind):
    ks, j, h = compute_magnitudes(kind, 12.0, 9.0, 2.0)
    masked = np.ma.masked_equal([h, 0, h, 0], 0)
    result = sb.cepheid_distances(288 * units.hour, ks, j=[j, j, 99.99, np.nan], h=masked, kind=kind)
    assert np.allclose(result.distance, [9, 9, 9, np.nan], equal_nan=True)
    assert np.allclose(result.a_ks[:3], 0.98)


def test_distance_errors_match_the_scatter():
    rng, n = np.random.default_rng(0), 20_000
    ks, j, _ = compute_magnitudes("classical", 10.0, 9.0, 2.0, rng.normal(0.49, 0.03, n))
    luminosity_offset = rng.normal(0, RELATIONS["classical", "ks"]["scatter"], n)
    j = j + luminosity_offset + rng.normal(0, np.hypot(0.05, RELATIONS["classical", "j_ks"]["scatter"]), n)
    result = sb.cepheid_distances(
        10, ks + luminosity_offset + rng.normal(0, 0.04, n), j=j, j_err=0.05, ks_err=0.04
    )
    assert np.std((result.distance - 9) / result.distance_err) == pytest.approx(1, abs=0.04)


def test_extinction_ratio_is_recovered_despite_noisy_colours_and_foreground_stars():
    rng, n = np.random.default_rng(0), 2000
    period, distance = rng.uniform(4, 20, n), np.where(rng.random(n) < 0.1, 4, rng.normal(8.2, 0.5, n))
    ks, j, _ = compute_magnitudes("type2", period, distance, rng.uniform(0.3, 3, n), 0.44)
    fit = sb.fit_extinction_ratio(period, ks, rng.normal(j, 0.2), other_err=0.2)
    assert fit.ratio == pytest.approx(0.44, abs=0.015)
    assert fit.distance == pytest.approx(8.2, abs=0.2)
    with pytest.raises(sb.InputError, match="10 or more"):
        sb.fit_extinction_ratio(period[:5], ks[:5], j[:5])


def test_relations_can_be_replaced(tmp_path):
    path = tmp_path / "law.toml"
    path.write_text('[extinction.j_ks]\nratio = 0.42\nerror = 0.01\nsource = "mine"\n')
    ks, j, _ = compute_magnitudes("classical", 10.0, 9.0, 2.0, 0.42)
    assert sb.cepheid_distances(10, ks, j=j, relations=path).distance == pytest.approx(9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[extinction.jk]\nratio = 1", "no table"),
        ("[extinction.j_ks]\nratio = 0.4", "exactly ratio, error, source"),
        ("[extinction.j_ks]\nratio = '0.4'\nerror = 0\nsource = ''", "must be numbers"),
        ("ratio = 0.4", "two-part name"),
        ("format_version = 2", "upgrade"),
    ],
)
def test_faulty_relations_are_explained(tmp_path, text, message):
    (tmp_path / "law.toml").write_text(text)
    with pytest.raises(sb.InputError, match=message):
        load_relations(tmp_path / "law.toml")


def test_positions_match_astropy():
    rng = np.random.default_rng(0)
    ra, dec, distance = rng.uniform(0, 360, 20), rng.uniform(-90, 90, 20), rng.uniform(1, 20, 20)
    expected = (
        SkyCoord(ra, dec, distance, unit="deg,deg,kpc").transform_to(Galactocentric()).cartesian.xyz.value
    )
    assert np.allclose(
        galaxy.to_galactocentric(*to_galactic(ra, dec), distance, RELATIONS), expected, atol=1e-3
    )


def test_a_map_wraps_in_longitude_and_has_no_value_outside_or_at_zero():
    reddening = galaxy.ReddeningMap(
        {"l": [-0.1, 0.0, 0.1], "b": [0.0] * 3, "ejk": [1.0, 0.0, 3.0]}, RELATIONS
    )
    values = reddening.lookup(np.array([359.91, 0, 0.12, 0.5, np.nan]), np.zeros(5))[0]
    assert np.array_equal(values, [1, np.nan, 3, np.nan, np.nan], equal_nan=True)


def test_one_epoch_at_minimum_gives_the_mean():
    ks = make_curve("classical")
    faintest = ks.value.argmax()
    both = sb.LightCurve(
        np.r_[ks.time, ks.time[faintest]],
        np.r_[ks.value, ks.value[faintest] + 1],
        np.full(71, 0.015),
        band=["Ks"] * 70 + ["H"],
    )
    assert sb.mean_magnitudes(both, 5.3)["h"].value == pytest.approx(14, abs=0.04)
    assert sb.mean_magnitudes(both.take(both.time >= ks.time[faintest]).take(slice(3)), 5.3)["h"].error > 0.09


def test_two_real_epochs_give_the_mean_j(shared):
    import pandas as pd

    directory, errors = shared / "data/monson_cepheids", []
    periods = pd.read_parquet(directory / "truth.parquet").set_index("id").period
    for star in sb.read(directory / "photometry.parquet").take(slice(40)):
        if 3.8 < periods[star.id] < 40:
            full = sb.fourier_fit(star.select_band("J"), periods[star.id], refine=False).intensity_mean
            thinned = star.take(
                np.delete(np.arange(len(star)), np.flatnonzero(star.band == star.band_names.index("J"))[2:])
            )
            errors.append(sb.mean_magnitudes(thinned, periods[star.id])["j"].value - full)
    assert np.sqrt(np.mean(np.square(errors))) < 0.03
