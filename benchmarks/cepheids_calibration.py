"""Zero points of simulated pawprints, against one plain mean a pawprint; and the published offsets."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, main, show

import starbeat as sb

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from pawprints import compute_offset_errors, simulate_pawprints


def compute_rms(values):
    return np.sqrt(np.mean(np.square(values)))


def score_simulated():
    for stars, hidden in ((150, 0), (150, 0.5), (150, 1), (60, 0), (600, 0)):
        errors, pulls, plain_errors, seconds, rows = [], [], [], 0, 0
        for seed in range(5):
            detections, reference, offsets = simulate_pawprints(
                stars_per_chip=stars, hidden=hidden, seed=seed
            )
            started = time.process_time()
            points = sb.calibrate(detections.drop(columns="star"), reference=reference).zero_points
            seconds, rows = seconds + time.process_time() - started, rows + len(detections)
            errors.append(compute_offset_errors(points, offsets))
            pulls.append(errors[-1] / points["offset_err"].to_numpy())
            matched = detections.join(reference[["j_m", "k_m"]], on="star", how="inner")
            mean = (
                (matched.mag - matched.k_m - 0.010 * (matched.j_m - matched.k_m))
                .groupby(matched.pawprint)
                .mean()
            )
            plain_errors.append(mean.to_numpy()[:, None] - offsets)
        name = f"{stars} reference stars a chip, {hidden:.0%} of the companions undetected"
        show(f"{name}: rms", f"{compute_rms(errors):.4f}", "< 0.005")
        show(
            "  a plain mean's rms over ours; rms pull",
            f"{compute_rms(plain_errors) / compute_rms(errors):.1f}; {compute_rms(pulls):.2f}",
            ">= 3",
        )
    show("Detections a second", f"{rows / seconds:,.0f}")


def check_published():
    table = pd.read_parquet(DATA / "infrared/vvv_pawprints.parquet").dropna(subset="zp_correction")
    offsets = table[["obsid", "chip", "aperture", "zp_correction", "zperr"]]
    mag = sb.calibrate(table.drop(columns=["mag_recal", "zp_correction"]), offsets=offsets).photometry["mag"]
    show(
        f"Largest difference from mag_recal in {len(table):,} rows",
        f"{np.abs(mag.to_numpy() - table.mag_recal).max():.1e}",
    )


if __name__ == "__main__":
    main(score_simulated, check_published)
