import numpy as np
import pytest
from astropy.table import Table
from cepheid_curves import make_curve

import starbeat as sb
from starbeat.cepheids.luminosity import combine_evidence, compute_type_density
from starbeat.cepheids.relations import TYPES, load_relations

RELATIONS = load_relations()


def compute_log_odds(kind, distance, excess, *, longitude=1.0, latitude=0.5, has_colour=True, **observables):
    """Return the log odds of classical to type II for a 10-day Cepheid of ``kind`` at ``distance`` kpc."""
    ks = RELATIONS.evaluate(kind, "ks", 10) + 5 * np.log10(100 * distance) + 0.49 * excess
    j = ks + RELATIONS.evaluate(kind, "j_ks", 10) + excess if has_colour else np.nan
    stars = {"map_excess": np.nan, "map_excess_err": 0.2, "parallax": np.nan, "parallax_err": 0.02}
    stars |= {"period": 10, "ks": ks, "l": longitude, "b": latitude} | observables
    stars = {name: np.array([value], float) for name, value in stars.items()}
    distances = [sb.cepheid_distances(10, stars["ks"], j=j, kind=name) for name in TYPES]
    classical, type2 = (
        compute_type_density(*pair, stars, RELATIONS) for pair in zip(TYPES, distances, strict=True)
    )
    return np.log(classical / type2).item()


def test_a_map_separates_the_far_disc_from_the_bulge():
    assert compute_log_odds("classical", 14, 3.2, map_excess=2) > 3
    assert compute_log_odds("type2", 8.2, 2, map_excess=2) < -3
    assert np.isnan(compute_log_odds("type2", 8.2, 2))


@pytest.mark.parametrize("position", [{"longitude": 60, "latitude": 1}, {"longitude": np.nan}])
@pytest.mark.parametrize("has_colour", [True, False])
def test_a_parallax_separates_the_types(position, has_colour):
    assert compute_log_odds("classical", 3, 0.4, parallax=1 / 3, has_colour=has_colour, **position) > 2
    assert compute_log_odds("type2", 3, 0.4, parallax=1 / 3, has_colour=has_colour, **position) < -2


def test_a_cepheid_in_the_lmc_is_not_taken_for_a_halo_star():
    assert compute_log_odds("classical", 50, 0.1, longitude=280, latitude=-33, parallax=0.02) > 0


def test_probabilities_are_calibrated_when_the_proportions_are_the_reverse_of_training():
    rng, count, training = np.random.default_rng(0), 20_000, np.array([0.8, 0.2])
    is_type2 = rng.random(count) < 0.75
    shape, densities = np.exp(-0.5 * (rng.normal(1.5 * is_type2, size=(2, count))[..., None] - [0, 1.5]) ** 2)
    densities[::2] = np.nan
    shape = 0.9 * shape * training / (shape @ training)[:, None]
    arguments = np.tile(training, (count, 1)), np.full(count, "", object), densities
    probabilities = combine_evidence(np.column_stack([shape, np.full(count, 0.1)]), *arguments)
    assert np.allclose(probabilities.sum(axis=1), 1)
    for rows in (slice(0, None, 2), slice(1, None, 2)):
        type2_probability = probabilities[rows, 1] / 0.9
        errors = np.bincount((type2_probability * 5).astype(int), type2_probability - is_type2[rows])
        assert np.abs(errors).sum() / len(type2_probability) < 0.02


def test_luminosity_decides_the_class_and_its_warnings_and_keeps_the_shape_probabilities(tmp_path):
    stars = [make_curve("round", mean=12.0, id=name) for name in ("far", "bulge", "no_colour", "nearby")]
    (tmp_path / "colours.csv").write_text(
        "id,j,l,b,parallax,parallax_err\nfar,15.9,1,0.5,,\nbulge,14.4,1,0.5,,\nnearby,12.6,1,0.5,2.5,0.03\n"
    )
    Table({"l": [1, 1.1], "b": [0.5, 0.5], "ejk": [2.0, 2.0]}).write(tmp_path / "map.csv")
    catalog = sb.find_cepheids(
        stars, tmp_path / "out", colours=tmp_path / "colours.csv", reddening_map=tmp_path / "map.csv"
    )
    assert np.ptp(catalog["p_shape_classical"]) < 1e-6
    assert list(catalog["class"][:2]) == ["classical", "type2"]
    assert list(catalog["warnings"][:2]) == ["", "type2_unvalidated"]
    assert "luminosity_mismatch" in catalog["warnings"][3]
    assert catalog["luminosity_log_odds"].mask.tolist() == [False, False, True, False]
    assert catalog.meta["whole_sample"]["typed_with_luminosity"] == 3
    assert catalog.meta["flags"]["type2_unvalidated"]["count"] == np.sum(catalog["class"] == "type2")
    period_axes, _, map_axes, _ = sb.plot_catalog(tmp_path / "out")
    assert sum(patch.get_data().values.sum() for patch in period_axes.patches) == 4
    assert catalog["x"][1] in np.concatenate([line.get_ydata() for line in map_axes.lines])


def test_a_parallax_needs_its_error(tmp_path):
    (tmp_path / "colours.csv").write_text("id,parallax\nclassical,0.3\n")
    with pytest.raises(sb.InputError, match="needs parallax_err"):
        sb.find_cepheids([make_curve("classical")], colours=tmp_path / "colours.csv")
