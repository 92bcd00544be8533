from fractions import Fraction

import numba
import numpy as np
from numpy.testing import assert_allclose

from starbeat.numerics import elementary
from starbeat.numerics.lanes import WIDTH, as_lanes


@numba.njit
def apply_all(x, time, out):
    count = len(x) // WIDTH
    for j in range(count):
        lanes, results = as_lanes(x)[j], as_lanes(out) + j
        results[0] = elementary.exp(lanes)
        results[count] = elementary.log(lanes)
        results[2 * count] = elementary.decayed_fraction(lanes)
        results[3 * count], results[4 * count] = elementary.cos_sin(lanes, as_lanes(time)[j])


def test_polynomials_match_the_maths_library():
    rng = np.random.default_rng(0)
    x, time, out = 10 ** rng.uniform(-14, 2, 800), rng.uniform(-1e6, 1e6, 800), np.empty((5, 800))
    apply_all(x, time, out)
    angle = 2 * np.pi * np.array([float(Fraction(f) * Fraction(t) % 1) for f, t in zip(x, time, strict=True)])
    assert_allclose(out[0], np.exp(x), rtol=3e-14)
    assert_allclose(out[1], np.log(x), rtol=1e-15, atol=1e-15)
    assert_allclose(out[2], -np.expm1(-x * np.log(2)), rtol=5e-15)
    assert_allclose(out[3:], [np.cos(angle), np.sin(angle)], rtol=0, atol=5e-15)
