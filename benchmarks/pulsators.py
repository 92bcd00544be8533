"""Frequency tables and timings. Name the parts to run: `python benchmarks/pulsators.py measure_scaling`.

`--quick` makes `measure_scaling` ten times smaller.
"""

import sys
import time
import tracemalloc
from functools import partial
from types import SimpleNamespace

from common import DATA, cpu_time, main, show

# isort: split
import numpy as np

import starbeat as sb
from starbeat.periods.timings import measure_timings
from starbeat.training.datasets import load_dataset

HARD = DATA.parent / "hard"
IS_QUICK = "--quick" in sys.argv
sys.argv = [argument for argument in sys.argv if argument != "--quick"]


def measure_mode_recovery():
    rng, recovered, false_counts, is_covered = np.random.default_rng(1), [], [], []
    for host in list(sb.read(HARD / "simulated/multimode_delta_scuti.parquet")) * 15:
        true = np.array([8.6, 11.13, 8.91, 17.4]) + rng.uniform(-0.03, 0.03, 4)
        waves = np.sin(2 * np.pi * (np.outer(host.time, true) + rng.random(4))) @ [0.02, 0.012, 0.008, 0.004]
        table = sb.frequencies(host.with_values(value=rng.normal(12 + waves, host.error)))
        separation = np.abs(table.frequency[:, None] - true)
        is_true = separation.min(axis=1) < 0.5 / host.span
        recovered.append(np.mean(separation.min(axis=0, initial=9) < 0.5 / host.span))
        false_counts.append(np.sum(~is_true))
        is_covered += list((separation.min(axis=1) < table.column("frequency_err"))[is_true])
    show("Four modes over ten nights: found", f"{np.mean(recovered):.1%}", ">= 95%")
    show("  false ones a star", f"{np.mean(false_counts):.3f}", "< 0.15")
    show("  within one error", f"{np.mean(is_covered):.1%}", "60-80%")
    cadences = {
        "ten nights": [host.time] * 60,
        "27 days unbroken": [np.arange(0, 27, 0.0208)] * 60,
        "OGLE": [star.curve.select_band().time for star in load_dataset(DATA, "ogle3_lmc", max_count=60)],
    }
    for name, all_times in cadences.items():
        for model in ("drw", "matern32"):
            has_mode = []
            for times in all_times:
                tau = np.ptp(times) * 10 ** rng.uniform(-2.5, -0.5)
                noise = sb.simulate(times, model, sigma=0.03, tau=tau, error=0.004, seed=rng)
                has_mode.append(len(sb.frequencies(noise)) > 0)
            show(f"Red noise ({model}), {name}: stars with any mode", f"{np.mean(has_mode):.1%}", "< 5%")


def measure_many_modes():
    curve = sb.read(HARD / "real/kic11754974.parquet")
    sb.frequencies(curve, modes=2)
    for count, target in ((30, "<= 1.56 s"), (300, "< 30 s")):
        started = time.perf_counter()
        table = sb.frequencies(curve, modes=count)
        show(f"KIC 11754974, {len(table)} frequencies", f"{time.perf_counter() - started:.2f} s", target)
    print(table)


def simulate_rr_lyrae(star, rng, rate=0.0, cycle_scatter=0.0):
    """Return an OGLE star's shape on its own times. ``cycle_scatter`` is relative to the period."""
    curve = star.curve.select_band()
    shape, time = sb.fourier_fit(curve, star.period), curve.time - curve.time.mean()
    walk = np.cumsum(rng.normal(0, np.sqrt(np.diff(time, prepend=time[0]) * shape.period))) * cycle_scatter
    clock = time - rate * time**2 / (2 * shape.period) + walk
    return sb.LightCurve(curve.time, rng.normal(shape(clock), 0.03), 0.03)


def get_timings(source):
    """Return the timings of a curve or a `PeriodResult`, or empty ones if the period is not significant."""
    try:
        return measure_timings(source) if isinstance(source, sb.PeriodResult) else sb.timings(source)
    except sb.UnusableCurve:
        return SimpleNamespace(
            period_change=np.nan, period_change_err=np.nan, is_changing=False, modulation=None
        )


def measure_period_changes():
    rng = np.random.default_rng(1)
    stars = [star for star in load_dataset(DATA, "ogle3_lmc") if star.truth["class"] == "rrab"][:200]
    rates = rng.choice([-1, 1], len(stars)) * rng.uniform(2e-8, 4e-8, len(stars))
    results = [
        get_timings(simulate_rr_lyrae(star, rng, rate)) for star, rate in zip(stars, rates, strict=True)
    ]
    deviations = np.abs([timings.period_change for timings in results] - rates)
    errors = np.array([timings.period_change_err for timings in results])
    show("RRab changing by 3e-8 d/d: within one error", f"{np.mean(deviations < errors):.1%}", "60-80%")
    medians = f"{np.nanmedian(errors):.1e}, {np.nanmedian(deviations):.1e}"
    show("  median error, and median deviation", medians, "< 2e-9")
    show("  said to change", f"{np.mean([timings.is_changing for timings in results]):.1%}")
    for name, cycle_scatter, target in (
        ("Steady", 0, "<= 2%"),
        ("Wandering", 3e-4, "<= 5%"),
        ("More so", 2e-3, "<= 5%"),
    ):
        results = [get_timings(simulate_rr_lyrae(star, rng, cycle_scatter=cycle_scatter)) for star in stars]
        fractions = np.mean([(timings.is_changing, bool(timings.modulation)) for timings in results], axis=0)
        show(f"{name}: said to change; said to be modulated", "{:.1%}; {:.1%}".format(*fractions), target)


def measure_real_stars():
    for name in ("t_men.txt", "hd23642.dat", "chi_cyg.csv"):
        timings = sb.timings(sb.read(HARD / "real" / name))
        print(name, timings, timings.modulation, timings.flags)
    print(sb.find_period(sb.read(HARD / "real/hd23642.dat")).eclipses)
    miras = sb.read(HARD / "simulated/mira_with_falling_period.parquet")
    ratios = np.array([sb.timings(curve).period_change for curve in miras]) / (-50 / (90 * 365.25))
    show("Falling Miras: rate over the true one", f"{ratios.min():.3f} to {ratios.max():.3f}", "within 10%")
    stars = [star for name in ("crts_north", "ztf_vsx") for star in load_dataset(DATA, name)]
    for name, label in (("Published Blazhko stars", "blazhko"), ("Other RRab", "rrab")):
        curves = [star.curve for star in stars if (star.truth["subtype"] or star.truth["class"]) == label]
        modulated_count = sum(bool(get_timings(curve).modulation) for curve in curves)
        show(f"{name} with a modulation", f"{modulated_count} of {len(curves)}")


def measure_cost():
    curves = [star.curve for star in load_dataset(DATA, "ogle3_lmc", max_count=200)]
    periods, search_time = cpu_time(sb.find_period, curves)
    timing_time = cpu_time(get_timings, [period for period in periods if period.significant])[1]
    show("Timings over the period search, on OGLE stars", f"{timing_time / search_time:.2f}", "< 1")


def simulate_dense_curve(point_count, segment_count=1, *, is_interleaved=False, has_transits=False):
    """Return two modes, or transits every 1.3 d, at a cadence of two minutes."""
    rng, index = np.random.default_rng(0), np.arange(point_count)
    days = index / 720
    segment = index % segment_count if is_interleaved else index * segment_count // point_count
    pulsation = 0.05 * np.sin(2 * np.pi * 8.6 * days) + 0.01 * np.sin(2 * np.pi * 11.13 * days)
    mag = 0.02 * ((0.05 - np.abs(days % 1.3 - 0.4)) / 0.01).clip(0, 1) if has_transits else pulsation
    offsets = rng.normal(12, 0.1, segment_count)[segment]
    return sb.LightCurve(days, rng.normal(mag + offsets, 0.005), 0.005, segment=segment)


def measure_resources(function, argument):
    """Return the CPU time in seconds, and the peak of allocated memory in MB."""
    started = time.process_time()
    function(argument)
    elapsed = time.process_time() - started
    tracemalloc.start()
    function(argument)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return elapsed, peak / 1e6


def measure_scaling():
    """The figures for `timings` include `find_period`, which weighs even a given period against others."""
    scale = 10 if IS_QUICK else 1
    sizes = {
        "points": [{"point_count": count // scale} for count in (10**5, 10**6)],
        "segments": [{"point_count": 10_000, "segment_count": count // scale} for count in (100, 1000)],
    }
    sizes["interleaved segments"] = [options | {"is_interleaved": True} for options in sizes["segments"]]
    cases = {
        "frequencies": (sb.frequencies, False),
        "timings": (partial(sb.timings, period=1 / 8.6), False),
        "timings of transits": (partial(sb.timings, period=1.3), True),
    }
    for name, (function, has_transits) in cases.items():
        function(simulate_dense_curve(5000, 2, has_transits=has_transits))
        for dimension, pair in sizes.items():
            if has_transits and dimension == "segments":
                continue  # Such segments are shorter than a transit, so their offsets absorb it.
            small, large = (
                measure_resources(function, simulate_dense_curve(**options, has_transits=has_transits))
                for options in pair
            )
            label = f"{name}, ten times the {dimension} ({large[0]:.2f} s, {large[1]:.0f} MB): time; memory"
            show(label, f"{large[0] / small[0]:.1f}; {large[1] / small[1]:.1f}", "<= 12")


if __name__ == "__main__":
    main(
        measure_mode_recovery,
        measure_many_modes,
        measure_period_changes,
        measure_real_stars,
        measure_cost,
        measure_scaling,
    )
