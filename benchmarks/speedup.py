"""A default run against an older checkout, and two workers against one.

    python benchmarks/speedup.py OLD_CHECKOUT [--quick] [--only datasets|workers|growth]

OLD_CHECKOUT is a checkout of commit 61e6dc1. With warm kernel caches, --quick takes under two minutes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from common import DATA, show

import starbeat as sb
from starbeat.settings import Execution
from starbeat.stages import RUN
from starbeat.survey.runner import Progress, run_stages

QUICK_STAR_COUNTS = dict.fromkeys(
    ("ogle3_lmc", "crts_field", "ztf_chen", "gaia_dr3", "ps1_rrlyrae", "s82_qso"), 60
)
QUICK_STAR_COUNTS |= {"tess_planets": 10, "kepler_tess_eb": 3}
TIMING_SCRIPT = """
import json, sys, time
import starbeat as sb

seconds = []
for path in sys.argv[1:]:
    sb.run(path, workers=1)
    started = time.process_time()
    sb.run(path, workers=1)
    seconds.append(time.process_time() - started)
print(json.dumps(seconds))
"""


def write_sample(dataset, star_count, directory):
    """Write a seeded sample of ``dataset``, and return its path and its number of stars."""
    table = pq.read_table(DATA / dataset / "photometry.parquet")
    ids = table["id"].unique()
    ids = ids.take(np.random.default_rng(0).permutation(len(ids))[:star_count])
    pq.write_table(table.filter(pc.is_in(table["id"], ids)), path := Path(directory, f"{dataset}.parquet"))
    return path, len(ids)


def measure_checkout(source_directory, paths):
    """Return the CPU seconds of a second run on each of ``paths``; the first loads the kernels."""
    environment = os.environ | {"PYTHONPATH": str(source_directory)}
    return json.loads(subprocess.check_output([sys.executable, "-c", TIMING_SCRIPT, *paths], env=environment))


def compare_datasets(old_checkout, size_factor, directory):
    samples = [
        write_sample(name, size_factor * count, directory) for name, count in QUICK_STAR_COUNTS.items()
    ]
    paths, star_counts = zip(*samples, strict=True)
    old_seconds = measure_checkout(old_checkout.resolve() / "src", paths)
    new_seconds = measure_checkout(Path(sb.__file__).parents[1], paths)
    for name, count, old, new in zip(QUICK_STAR_COUNTS, star_counts, old_seconds, new_seconds, strict=True):
        label = (
            f"{name}, {count} stars: {old / count * 1e3:.1f} ms a star before, {new / count * 1e3:.1f} now"
        )
        show(label, f"x{old / new:.2f}", "at least 2")
    show(
        "Geometric mean",
        f"x{statistics.geometric_mean(np.divide(old_seconds, new_seconds)):.2f}",
        "at least 4",
    )


class ProgressLog(Progress):
    def __init__(self):
        self.events = []

    def advance(self, n_objects):
        self.events.append((time.perf_counter(), n_objects))

    def compute_steady_rate(self):
        """Return objects a second from 25% to 90% of the run, which leaves out the start of the workers."""
        times, counts = np.array(self.events).T
        totals = counts.cumsum()
        is_steady = (totals > 0.25 * totals[-1]) & (totals < 0.9 * totals[-1])
        return np.polyfit(times[is_steady], totals[is_steady], 1)[0]


def measure_lock_fraction(path):
    """Return the fraction of a run's CPU time outside the kernels that release the GIL: an upper bound."""
    kernel_seconds = []

    def wrap_kernel(kernel):
        def call_kernel(*arguments):
            started = time.thread_time()
            result = kernel(*arguments)
            kernel_seconds.append(time.thread_time() - started)
            return result

        return call_kernel

    with ExitStack() as stack:
        for module in [module for name, module in sys.modules.items() if name.startswith("starbeat.")]:
            for name, value in list(vars(module).items()):
                if type(value).__name__ == "CPUDispatcher" and value.targetoptions.get("nogil"):
                    stack.enter_context(mock.patch.object(module, name, wrap_kernel(value)))
        started = time.process_time()
        sb.run(path, workers=1)
        return 1 - sum(kernel_seconds) / (time.process_time() - started)


def compare_workers(size_factor, directory):
    path, star_count = write_sample("ogle3_lmc", 1000 * size_factor, directory)
    sb.run(path, workers=1)
    rates = {}
    pools = {
        "1 worker": (1, False),
        "2 processes, as in a long run": (2, True),
        "2 threads, as in a short run": (2, False),
    }
    for name, (count, processes) in pools.items():
        execution = Execution(workers=count, processes=processes, chunk_points=15_000, overwrite=True)
        run_stages(path, Path(directory, "out"), RUN, execution=execution, progress=(log := ProgressLog()))
        rates[name] = log.compute_steady_rate()
        ratio = rates[name] / rates["1 worker"]
        show(
            f"{star_count} OGLE stars, {name}: {rates[name]:.0f} a second",
            f"x{ratio:.2f}",
            "at least 1.85" * (count > 1),
        )
    show("Time outside kernels that release the lock", f"{measure_lock_fraction(path):.0%}", "under 10%")


def compare_point_counts(point_count):
    """Run one star of ``point_count`` points and one of ten times as many. Memory is NumPy's and Python's."""
    rng, costs = np.random.default_rng(0), []
    for size in (point_count, point_count, 10 * point_count):
        days = np.sort(rng.uniform(0, 3000, size))
        curve = sb.LightCurve(days, rng.normal(15 + 0.2 * np.sin(days / 0.11), 0.03), 0.03)
        tracemalloc.start()
        started = time.process_time()
        sb.run(curve, workers=1)
        costs.append((time.process_time() - started, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    for name, ratio in zip(("time", "memory"), np.divide(costs[2], costs[1]), strict=True):
        show(f"{10 * point_count:,} points against {point_count:,}: {name}", f"x{ratio:.1f}", "at most 12")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old_checkout", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=["datasets", "workers", "growth"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if options.only in (None, "datasets"):
            compare_datasets(options.old_checkout, 1 if options.quick else 5, temporary)
        if options.only in (None, "workers"):
            compare_workers(1 if options.quick else 3, temporary)
        if options.only == "growth" or not (options.only or options.quick):
            compare_point_counts(10_000 if options.quick else 100_000)
