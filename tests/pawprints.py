"""Simulated VISTA pawprints and a 2MASS-like catalogue of the same stars."""

import numpy as np
import pandas as pd


def simulate_pawprints(
    *, stars_per_chip=150, pawprints=12, blended=0.2, hidden=0.0, colour_term=0.010, seed=0
):
    """Detections, the reference catalogue, and the true offsets by pawprint and chip.

    A blend's companion lies 1.2-2.8 arcseconds away with 10-100% of the flux; the share ``hidden`` of the
    companions goes undetected. Dithers move stars between chips. The field straddles right ascension 0.
    """
    rng, n = np.random.default_rng(seed), 16 * stars_per_chip
    x, y = rng.uniform(0, 4, (2, n))
    ks, colour = 14 - rng.exponential(1.0, n).clip(max=3), rng.uniform(0.4, 2.5, n)
    is_blend, share = rng.random(n) < blended, rng.uniform(0.1, 1, n)
    shift = rng.uniform(1.2, 2.8, n) / 720 * np.exp(2j * np.pi * rng.random(n))
    centroid = (
        x + 1j * y + is_blend * shift * share / (1 + share) + rng.normal(0, 0.1 / 720, 2 * n).view(complex)
    )
    total, error = ks - 2.5 * np.log10(1 + is_blend * share), 0.02 + 0.025 * 10 ** (0.4 * (ks - 14))

    def to_equatorial(position):
        dec = -29 + 0.2 * position.imag
        return {"ra": 0.2 * (position.real - 2) / np.cos(np.radians(dec)) % 360, "dec": dec}

    reference = pd.DataFrame(to_equatorial(centroid))
    for name, redder in (("j", 1), ("h", 0.3), ("k", 0)):
        reference[f"{name}_m"], reference[f"{name}_msigcom"] = (
            rng.normal(total + redder * colour, error),
            error,
        )
    is_detected = is_blend & (rng.random(n) >= hidden)
    position = np.concatenate([x + 1j * y, (x + 1j * y + shift)[is_detected]])
    true = np.concatenate([ks + colour_term * colour, (ks - 2.5 * np.log10(share))[is_detected]])
    offsets = rng.normal(0, 0.02, 16) + rng.normal(0, 0.01, (pawprints, 16)).cumsum(axis=0)
    offsets += rng.normal(0, 0.03, (pawprints, 1))
    parts, magerr = [], 0.008 + 0.015 * 10 ** (0.4 * (true - 14.5))
    for number in range(pawprints):
        moved = position + rng.uniform(0, 0.3) * (1 + 1j)
        chip = (moved.real % 4).astype(int) * 4 + (moved.imag % 4).astype(int)
        columns = to_equatorial(position + rng.normal(0, 0.08 / 720, 2 * len(position)).view(complex))
        columns |= {"pawprint": number, "chip": chip + 1, "mjd": 55300 + rng.uniform(0, 1800), "band": "Ks"}
        columns |= {"mag": rng.normal(true + offsets[number, chip], magerr), "magerr": magerr}
        parts.append(pd.DataFrame(columns | {"star": np.arange(len(position)), "true": true}))
    return pd.concat(parts, ignore_index=True), reference, offsets


def compute_offset_errors(zero_points, offsets):
    table = zero_points.to_pandas()
    return table.offset - offsets[table.pawprint.astype(int), table.chip.astype(int) - 1]
