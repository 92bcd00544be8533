"""Fit the templates that sparse curves are scanned with: ``python -m starbeat.training.templates DATA``."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from starbeat.periods.fourier import fourier_fit
from starbeat.spectra.evidence import TEMPLATE_ORDER
from starbeat.training.datasets import load_dataset

# Dataset, the finest label, the band, the number of period ranges, and the share of a sparse survey's
# variables.
_GROUPS = (
    ("s82_rrlyrae", "rrab", "r", 3, 0.4),
    ("s82_rrlyrae", "rrc", "r", 1, 0.15),
    ("crts_north", "delta_scuti", None, 1, 0.05),
    ("crts_north", "contact", None, 1, 0.3),
    ("ogle3_lmc", "cepheid_f", None, 2, 0.05),
    ("ogle3_lmc", "cepheid_overtone", None, 1, 0.02),
)
_MAX_STARS = 150
_PASSBAND_SCATTER = 0.2


def fit_templates(data_directory: Path) -> list[dict[str, Any]]:
    """Return each group's median harmonics, relative to the first, and the priors of `template_evidence`."""
    templates = []
    for dataset, label, band, range_count, share in _GROUPS:
        stars = load_dataset(data_directory, dataset, partition="train")
        stars = [star for star in stars if label in (star.truth["class"], star.truth.get("subtype"))]
        is_half_orbit = label == "contact"
        fits = [
            fourier_fit(star.curve.select_band(band), star.period / (1 + is_half_orbit), orders=(5, 5))
            for star in sorted(stars[:_MAX_STARS], key=lambda star: star.period)
        ]
        for indices in np.array_split(np.arange(len(fits)), range_count):
            members = [fits[index] for index in indices]
            harmonics = np.median([fit.aligned[:TEMPLATE_ORDER].view(float) for fit in members], axis=0)
            log_frequency = -np.log([fit.period for fit in members])
            log_amplitude = np.log([abs(fit.bands[fit.band].coefficients[0]) for fit in members])
            prior = [
                math.log(share / range_count), log_frequency.mean(), math.hypot(log_frequency.std(), 0.07),
                log_amplitude.mean(), math.hypot(log_amplitude.std(), _PASSBAND_SCATTER), is_half_orbit,
            ]  # fmt: skip
            templates.append(
                {
                    "label": label,
                    "harmonics": harmonics.round(3).tolist(),
                    "prior": np.round(prior, 3).tolist(),
                }
            )
    return templates


if __name__ == "__main__":
    rows = ",\n".join(map(json.dumps, fit_templates(Path(sys.argv[1]))))
    (Path(__file__).parents[1] / "spectra" / "templates.json").write_text(f"[\n{rows}\n]\n")
