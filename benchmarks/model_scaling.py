"""How the cost of the stochastic stages grows with the points, the segments and the bands.

python benchmarks/model_scaling.py [points] [segments] [periodicity] [lags] [--quick]

Each figure is CPU time, with the period search left out. It uses the public interface alone, so it also
runs on another checkout.
"""

import sys
import time
import tracemalloc

from common import main, show

# isort: split
import numpy as np

import starbeat as sb

IS_QUICK = "--quick" in sys.argv
sys.argv = [argument for argument in sys.argv if argument != "--quick"]


def simulate_walk(point_count, **labels):
    days = np.sort(np.random.default_rng(0).uniform(0, 1000, point_count))
    walk = sb.simulate(days, "drw", sigma=0.1, tau=20, error=0.01, seed=0)
    return sb.LightCurve(days, walk.value, 0.01, **labels)


def fit_models(curve):
    for model in ("drw", "qpo", "periodic"):
        sb.fit(curve, model, trend="constant", min_period=1)
    return sb.fit_quasar(curve).tau_low


def measure_cost(function, curve):
    """Return the CPU seconds and the peak bytes of one call."""
    tracemalloc.start()
    started = time.process_time()
    function(curve)
    seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def show_growth(title, function, curves):
    """``curves`` maps each size to its curve, and each size is ten times the last."""
    previous = None
    for size, curve in curves.items():
        if size <= 10_000:
            function(curve.take(slice(None, None, max(len(curve) // 2000, 1))))
        seconds, peak = measure_cost(function, curve)
        growth = f"{seconds / previous[0]:.1f}x, {peak / previous[1]:.1f}x" if previous else ""
        show(f"{title}, {size:,}: {seconds:.3f} s, {peak / 1e6:.1f} MB", growth, growth and "<= 12x")
        previous = seconds, peak


def measure_points():
    sizes = (10**3, 10**4, 10**5) if IS_QUICK else (10**3, 10**4, 10**5, 10**6)
    show_growth("models and quasar; points", fit_models, {size: simulate_walk(size) for size in sizes})


def measure_segments():
    rows = np.arange(10_000)
    curves = {count: simulate_walk(len(rows), segment=rows * count // len(rows)) for count in (10, 100, 1000)}
    show_growth("10,000 points; consecutive segments", fit_models, curves)
    counts = (10, 100) if IS_QUICK else (10, 100, 1000)
    curves = {count: simulate_walk(len(rows), segment=rows % count) for count in counts}
    show_growth("10,000 points; interleaved segments", fit_models, curves)


def measure_periodicity():
    for point_count in (300, 10_000):
        walk = simulate_walk(point_count)
        curve = walk.with_values(value=walk.value + 0.3 * np.sin(walk.time / 3))
        sb.periodicity(curve, simulations=2)
        started = time.process_time()
        result = sb.periodicity(curve, simulations=30 if IS_QUICK else 100)
        milliseconds = (time.process_time() - started) / result.simulations * 1e3
        show(f"periodicity, {point_count:,} points: a simulation, set-up included", f"{milliseconds:.1f} ms")


def measure_lags():
    rng = np.random.default_rng(0)
    for band_count in (3, 3, 24):
        band, days = np.arange(100 * band_count) % band_count, rng.uniform(0, 600, 100 * band_count)
        walk = sb.simulate(days - 0.5 * band, "drw", sigma=0.2, tau=80, error=0.01, seed=0)
        curve = sb.LightCurve(
            days, walk.in_input_order(walk.value), 0.01, band=[f"b{index:02}" for index in band]
        )
        started = time.process_time()
        result = sb.lags(curve, band="b00")
        error = np.median([abs(result[f"b{index:02}"].lag - 0.5 * index) for index in range(1, band_count)])
        show(
            f"lags, {band_count} bands of 100 points (median error {error:.2f} d)",
            f"{time.process_time() - started:.2f} s",
        )


if __name__ == "__main__":
    main(measure_points, measure_segments, measure_periodicity, measure_lags)
