"""The rotation model follows a star's spots, whatever its flares and red noise."""

import numpy as np
import pytest

import starbeat as sb


@pytest.mark.parametrize(
    ("name", "period"),
    [
        ("kplr009726699-2009350155506", 0.5926),
        ("kplr010002792-2009259160929", 1.16),
        ("kplr010002792-2010174085026", 1.16),
    ],
)
def test_kepler_flare_stars_get_their_rotation_period(shared, name, period):
    curve = sb.read(shared / f"hard/real/{name}_llc.fits")
    assert sb.fit(curve, "rotation").period == pytest.approx(period, rel=0.03)


def test_flares_are_left_out_of_every_model_of_a_run():
    rng, time = np.random.default_rng(0), np.arange(700) / 48
    spots = 0.01 * np.sin(2 * np.pi * time / 0.8) + 0.004 * np.sin(4 * np.pi * time / 0.8 + 1)
    age = time[:, None] - time[rng.choice(690, 8, replace=False)]
    flares = (age >= 0) * np.exp(-np.abs(age) / 0.02) @ rng.uniform(0.01, 0.1, 8)
    curve = sb.LightCurve(time, flux=rng.normal(1 + spots + flares, 3e-4), fluxerr=3e-4)
    star = sb.analyse(curve, models="rotation,drw")
    rotation = star.fit("rotation")
    assert rotation.period == pytest.approx(0.8, rel=0.005)
    assert flares[rotation.curve.row].max() < 0.002
    assert len(rotation.curve) > 600
    assert sb.preference(rotation, star.drw) < -1
