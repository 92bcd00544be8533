"""Sums of terms, lags and the red-noise test.

python benchmarks/terms.py [maxima] [intervals] [lags] [steep] [understated] [segments]
"""

import time

from common import DATA, best_time, cpu_time, main, show

# isort: split
import cadences as skies
import numpy as np
from scipy.optimize import differential_evolution

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times
from starbeat.training.datasets import load_dataset

HARD = DATA.parent / "hard"


def compute_exhaustive_gain(fit):
    """Differential evolution over the fit's own bounds, which shares nothing with its search."""
    bounds = np.log([fit.bounds[name] for name in fit.free])
    best = differential_evolution(
        lambda x: -np.nan_to_num(fit.log_probability(x.T), neginf=-1e12), bounds, popsize=40,
        maxiter=150, tol=0, atol=0.01, seed=0, vectorized=True, updating="deferred", polish=False,
    )  # fmt: skip
    at_fit = fit.log_probability(
        np.log([[fit.parameters[name] for name in fit.free]]).clip(*(bounds + np.array([1e-9, -1e-9])).T)
    )
    return -best.fun - at_fit[0]


def measure_maxima():
    quasars = [item.curve for item in load_dataset(DATA, "s82_qso", partition="test", max_count=60)]
    quasars = [curve for curve in quasars if len(curve.select_band()) >= 8]
    others = [
        item.curve
        for name in ("ztf_agn", "macho_qso")
        for item in load_dataset(DATA, name, partition="test", max_count=15)
    ]
    for name, model, band in (
        ("SHO", "sho", None),
        ("CARMA(2,1)", "carma(2,1)", None),
        ("All bands", "drw", "all"),
    ):
        fits, seconds = cpu_time(
            lambda curve, model=model, band=band: sb.fit(curve, model, trend="constant", band=band), quasars
        )
        fits += [sb.fit(curve, model, trend="constant", band=band) for curve in others]
        share = np.mean([compute_exhaustive_gain(fit) < 0.5 for fit in fits])
        show(
            f"{name}: at the maximum, of {len(fits)}; time for Stripe 82",
            f"{share:.1%}; {seconds * 1e3:.1f} ms",
            ">= 98%",
        )
    posteriors, seconds = cpu_time(lambda fit: fit.sample(seed=0), fits[:10])
    show(
        "All bands: effective samples a second",
        f"{np.mean([item.ess for item in posteriors]) / seconds:,.0f}",
    )


def measure_intervals():
    rng = np.random.default_rng(3)
    for tau in (30, 300, 3000):
        curves = [
            sb.simulate(draw_seasonal_times(rng, 300, 10), "drw", sigma=0.2, tau=tau, error=0.02, seed=rng)
            for _ in range(300)
        ]
        inside = [item.tau_low < tau and not tau > item.tau_high for item in map(sb.fit_quasar, curves)]
        show(f"tau of {tau} d inside its interval", f"{np.mean(inside):.0%}", "60-78%")


def find_correlation_peak(first, second, max_lag):
    lag = np.linspace(-max_lag, max_lag, 801)
    r = np.array([
        np.corrcoef(second.value, np.interp(second.time - shift, first.time, first.value))[0, 1]
        + np.corrcoef(first.value, np.interp(first.time + shift, second.time, second.value))[0, 1]
        for shift in lag
    ])  # fmt: skip
    return lag[r.argmax()]


def measure_lags():
    rng, rows, started = np.random.default_rng(3), [], time.process_time()
    for like in list(sb.read(HARD / "simulated/six_bands.parquet")) * 6:
        true, scale = rng.uniform(-10, 10, 6), rng.uniform(0.6, 1.2, 6)
        shifted = like.time - true[like.band]
        walk = sb.simulate(np.sort(shifted), "drw", sigma=0.2, tau=200, seed=rng).value
        value = np.interp(shifted, np.sort(shifted), walk) * scale[like.band]
        result = sb.lags(like.with_values(value=rng.normal(value, like.error)), band="g")
        true -= true[like.band_names.index("g")]
        rows += [
            (item.lag - expected, item.low < expected < item.high)
            for item, expected in zip(result.bands.values(), true, strict=True)
            if expected
        ]
    error, inside = np.array(rows).T
    show(
        "Six bands: inside the interval; median miss",
        f"{inside.mean():.0%}; {np.median(abs(error)):.2f} d",
        "60-78%; < 2 d",
    )
    show("  time a lag", f"{(time.process_time() - started) / len(rows) * 1e3:.0f} ms")
    for name, max_lag in (("reverberation", 100), ("pg1115", 40)):
        curves = sb.read(HARD / f"real/{name}.parquet")
        for curve in [curves] if isinstance(curves, sb.LightCurve) else curves:
            reference, *others = sorted(curve.band_names, key=lambda band: not band.startswith("cont"))
            started = time.process_time()
            result = sb.lags(curve, band=reference)
            print(curve.id, result, f"{(time.process_time() - started) * 1e3:.0f} ms")
            print("  with smoothing:", sb.lags(curve, band=reference, smoothing=True))
            for band in others:
                peak = find_correlation_peak(curve.select_band(reference), curve.select_band(band), max_lag)
                print(f"  {band}: the cross-correlation peaks at {peak:.1f} d")


def measure_steep():
    rng = np.random.default_rng(3)
    for name, count in (("seasonal", 100), ("Kepler", 40)):
        for slope in (1.5, 2.5, 3.3, 4):
            result = []
            for _ in range(count):
                times = draw_seasonal_times(rng, 250, 8) if name == "seasonal" else np.arange(0, 270, 0.4)
                noise = 0.2 * skies.red_noise(
                    times, rng, slope, np.ptp(times) * skies.log_uniform(rng, 0.1, 1)
                )
                curve = sb.LightCurve(times, rng.normal(noise, 0.01), 0.01)
                result.append(sb.periodicity(curve, simulations=199, seed=rng).p_value < 0.01)
            show(f"Slope {slope}, {name} times: p < 0.01", f"{sum(result)} of {count}", "<= 2%")
    print("Zw 229-15", sb.periodicity(sb.read(HARD / "real/zw229.fits"), simulations=199, seed=0))


def measure_understated():
    rng = np.random.default_rng(3)
    curves = [
        sb.simulate(draw_seasonal_times(rng, 300, 10), "drw", sigma=0.2, tau=200, error=0.05, seed=rng)
        for _ in range(40)
    ]
    true, low = (
        np.median([sb.analyse(c.with_values(error=c.error / k)).drw.tau for c in curves]) for k in (1, 2.5)
    )
    show(
        "Median tau with true errors, and with errors 2.5 times too small",
        f"{true:.0f}, {low:.0f} d",
        "within 30%",
    )


def measure_segments():
    times = np.arange(8000) * 0.13
    walk = sb.simulate(times, "drw", sigma=0.1, tau=5, error=0.01, seed=0)
    curves = [sb.LightCurve(times, walk.value, 0.01, segment=np.arange(8000) * n // 8000) for n in (4, 40)]
    for model in ("drw", "qpo"):
        few, many = (
            best_time(lambda curve=curve, model=model: sb.fit(curve, model, trend="cubic"), 2)
            for curve in curves
        )
        show(f"{model}: forty segments over four", f"{many / few:.2f}", "<= 2")


if __name__ == "__main__":
    main(
        measure_maxima, measure_intervals, measure_lags, measure_steep, measure_understated, measure_segments
    )
