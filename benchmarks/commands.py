"""Whole commands, timed from outside as a user meets them.

python benchmarks/commands.py [starting] [compiling] [runs] [threads] [processes] [shapes]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

from common import DATA, cpu_time, load, main, sample, show

# isort: split
import numpy as np
import pandas as pd
from peers import fit_seeded_qpo, nifty

import starbeat as sb
from starbeat.survey.example import draw_seasonal_times

SCRATCH = tempfile.TemporaryDirectory()
DIRECTORY = Path(SCRATCH.name)


def run_command(*arguments, **environment):
    """Wall and CPU seconds."""
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    line = [sys.executable, "-m", "starbeat", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def run(source, *options, **environment):
    return run_command("run", source, "-o", DIRECTORY / "out", "--overwrite", *options, **environment)


def write_ogle_file(stars):
    table = pd.read_parquet(DATA / "ogle3_lmc/photometry.parquet").query("band == 'I'")
    table[table.id.isin(sample(sorted(set(table.id)), stars))].to_parquet(
        path := DIRECTORY / f"{stars}.parquet"
    )
    return path


def measure_starting():
    show("starbeat --help", f"{min(run_command('--help')[0] for _ in range(5)):.2f} s", "< 0.3 s")
    source = write_ogle_file(1)
    show("one star, every stage and the report", f"{min(run(source)[0] for _ in range(4)):.2f} s", "< 1 s")


def measure_compiling():
    seconds = run("--example", NUMBA_CACHE_DIR=str(DIRECTORY / "cache"))[0]
    show("the example, with every kernel to compile", f"{seconds:.0f} s", "< 15 s")


def measure_runs():
    curves = sample(load("ogle3_lmc", band="I").values(), 60)
    peer, periodogram = (
        cpu_time(fit_seeded_qpo, curves)[1],
        cpu_time(lambda c: nifty(c, 1 / c.span, 25), curves)[1],
    )
    run(write_ogle_file(1))
    for stars in (100, 1500):
        source = write_ogle_file(stars)
        for name, options, peer_seconds, target in (
            ("every stage, against the seeded QPO", [], peer, ">= 25x"),
            (
                "models, 0.1-10,000 d, against the seeded QPO",
                ["--only", "models", "--min-period", 0.1, "--max-period", 1e4, "--no-report"],
                peer,
                ">= 30x",
            ),
            ("period, against a bare periodogram", ["--only", "period", "--no-report"], periodogram, ">= 2x"),
        ):
            each = run(source, "--workers", 1, *options)[1] / stars
            show(
                f"{stars} stars with start-up ({each * 1e3:.1f} ms each): {name}",
                f"{peer_seconds / each:.1f}x",
                target * (stars > 100),
            )


def measure_threads():
    """Virtual cores may share a real one at times, so trials alternate and the best of each counts."""
    curves = sb.read(write_ogle_file(800))
    for only in ("models", None):
        sb.run(curves.take(slice(50)), only=only)
        trials = [
            [timeit.timeit(partial(sb.run, curves, only=only, workers=n), number=1) for n in (1, 2)]
            for _ in range(4)
        ]
        serial_seconds, parallel_seconds = np.min(trials, axis=0)
        show(
            f"two threads against one: {only or 'every stage'}",
            f"{serial_seconds / parallel_seconds:.2f}x",
            ">= 1.85x",
        )


def measure_processes():
    source = write_ogle_file(3000)
    trials = [[run(source, *options)[0] for options in (["--workers", 1], ["--processes"])] for _ in range(2)]
    serial_seconds, parallel_seconds = np.min(trials, axis=0)
    show(
        "two processes against one thread: every stage, start-up included",
        f"{serial_seconds / parallel_seconds:.2f}x",
    )


def measure_shapes():
    """Milliseconds for each feature, on kinds of input that nothing was tuned on."""
    rng = np.random.default_rng(0)

    def simulate_star(times, **options):
        mag = 15 + 0.2 * np.sin(times / 0.11) + 0.07 * np.cos(times / 0.055) + rng.normal(0, 0.02, len(times))
        return sb.LightCurve(times, mag, np.full(len(times), 0.02), **options)

    usual = simulate_star(draw_seasonal_times(rng))
    inputs = {
        "400 points": usual,
        "20 points": simulate_star(draw_seasonal_times(rng, 20)),
        "10^5 points": simulate_star(draw_seasonal_times(rng, 100_000)),
        "six bands": simulate_star(draw_seasonal_times(rng, 900, 10), band=rng.choice(list("ugrizy"), 900)),
        "regular": simulate_star(np.arange(18_000) / 720),
        "flux": sb.LightCurve(
            usual.time, flux=10 ** (-0.4 * usual.value), fluxerr=0.0184 * 10 ** (-0.4 * usual.value)
        ),
    }
    features = {
        "nifty-ls": lambda c: nifty(
            c, 1 / c.span, sb.periodogram(c).frequency[-1] if len(c) == 18_000 else 25
        ),
        "periodogram": sb.periodogram,
        "find_period": sb.find_period,
        **{
            model: lambda c, model=model: sb.fit(c, model) for model in ("drw", "qpo", "periodic", "harmonic")
        },
        "qpo, sample": lambda c: sb.fit(c).sample(),
        "qpo, predict": lambda c: sb.fit(c).predict(),
        "coherence": sb.coherence,
        "fit_quasar": sb.fit_quasar,
        "periodicity": lambda c: sb.periodicity(c, simulations=10, min_period=c.span / 100),
        "classify": sb.classify,
    }
    table = {}
    for name, feature in features.items():
        feature(usual)
        for kind, curve in inputs.items():
            started = time.process_time()
            feature(curve)
            table.setdefault(kind, {})[name] = (time.process_time() - started) * 1e3
    print(pd.DataFrame(table).round(1).to_string())


if __name__ == "__main__":
    main(
        measure_starting, measure_compiling, measure_runs, measure_threads, measure_processes, measure_shapes
    )
