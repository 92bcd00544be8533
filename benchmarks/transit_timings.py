"""Transit timings: `python benchmarks/transit_timings.py [measure_planets] [measure_coverage] [--quick]`."""

import sys
from pathlib import Path

from common import DATA, main, show

# isort: split
import numpy as np

import starbeat as sb
from starbeat.periods.timings import measure_timings
from starbeat.training.datasets import load_dataset

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from transits import KEPLER_CADENCE, MINUTE, compute_timing_errors, simulate_transits

IS_QUICK = "--quick" in sys.argv
sys.argv = [argument for argument in sys.argv if argument != "--quick"]
TESS = {"cadence": 10 * MINUTE, "span": 27.0, "period": 2.3371, "ingress": 20 * MINUTE}
SIMULATIONS = {
    "Kepler, 7-minute ingress, S/N 30": {},
    "The same, integrated over the exposure": {"exposure": KEPLER_CADENCE},
    "The same at S/N 300": {"exposure": KEPLER_CADENCE, "snr": 300},
    "The same at S/N 6": {"exposure": KEPLER_CADENCE, "snr": 6},
    "Kepler, O-C of 15 minutes": {"exposure": KEPLER_CADENCE, "timing_amplitude": 15 * MINUTE},
    "Kepler, O-C of an hour": {"exposure": KEPLER_CADENCE, "timing_amplitude": 60 * MINUTE},
    "Kepler, O-C of 30 minutes, 7-minute ingress": {"timing_amplitude": 30 * MINUTE},
    "TESS, S/N 20": TESS | {"snr": 20},
    "TESS, S/N 5": TESS | {"snr": 5},
    "TESS, S/N 2.5, timed by season": TESS | {"snr": 2.5, "period": 0.9137, "duration": 0.07},
    "TESS, grazing": TESS | {"snr": 20, "ingress": 0.06},
    "TESS, spots as deep as the transit": TESS | {"snr": 20, "spot_amplitude": 1},
}


def wrap_offsets(time, epoch, period):
    return (time - epoch + period / 2) % period - period / 2


def find_transit_epoch(curve, period, duration):
    """Return the epoch at which a box of the published period and duration is most significant."""
    epochs = curve.time[0] + np.arange(0, period, duration / 20)
    deficit = np.median(curve.value) - curve.value
    boxes = (np.abs(wrap_offsets(curve.time, epoch, period)) < duration / 2 for epoch in epochs)
    return epochs[np.argmax([deficit[box].sum() / np.sqrt(box.sum() + 1) for box in boxes])]


def measure_planets():
    """Count the timings that lie outside the transit, for planets whose period is found.

    A published ephemeris can be years old and hours off. Where the curve's own dip at the published period
    and duration lies elsewhere, the second count takes that dip as the transit.
    """
    counts = dict.fromkeys(["planets", "untimed", "timings", "published", "observed"], 0)
    for star in load_dataset(DATA, "tess_planets", partition="test", max_count=30 if IS_QUICK else None):
        result, duration = sb.find_period(star.curve, modes=1), star.truth["duration_hours"] / 24
        if not (result.significant and abs(result.period / star.period - 1) < 0.01):
            continue
        counts["planets"] += 1
        try:
            times = measure_timings(result).time
        except sb.UnusableCurve:
            counts["untimed"] += 1
            continue
        epochs = star.truth["epoch"], find_transit_epoch(star.curve, star.period, duration)
        published, observed = (wrap_offsets(times, epoch, star.period) / (duration / 2) for epoch in epochs)
        is_stale = abs(wrap_offsets(*epochs, star.period)) > duration / 4
        counts["timings"] += len(times)
        counts["published"] += np.sum(np.abs(published) > 1)
        counts["observed"] += np.sum(np.abs(observed if is_stale else published) > 1)
        if np.abs(published).max() > 1:
            print(f"  {star.curve.id}, in half-durations:", published.round(1), observed.round(1))
    show("Planets with the right period; of those, not timed", "{planets}; {untimed}".format(**counts))
    show(
        "  timings outside the transit of the published ephemeris",
        "{published} of {timings}".format(**counts),
    )
    show("  timings outside the transit in the curve", "{observed} of {timings}".format(**counts), "0")


def measure_coverage():
    all_scores = []
    for name, options in SIMULATIONS.items():
        scores, largest_error = [], 0.0
        for seed in range(2 if IS_QUICK else 12):
            curve, mid_times = simulate_transits(seed, **options)
            result = sb.find_period(curve, modes=1)
            if result.significant and abs(result.period / np.diff(mid_times).mean() - 1) < 0.01:
                timings = measure_timings(result)
                errors = np.abs(compute_timing_errors(timings, mid_times))
                scores += list(errors / timings.time_err)
                largest_error = max(largest_error, errors.max())
        all_scores += scores
        coverage = f"{np.mean(np.less(scores, 1)):.0%} of {len(scores)}; {largest_error / MINUTE:.1f} min"
        show(f"{name}: within one error; largest miss", coverage, "60-80%")
    show("All simulated timings: within one error", f"{np.mean(np.less(all_scores, 1)):.1%}", "60-80%")


if __name__ == "__main__":
    main(measure_planets, measure_coverage)
