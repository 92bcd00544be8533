"""Loading the real light curves, timing, and printing figures beside their targets."""

import os

# Every peer gets one thread, as starbeat does.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

import sys  # noqa: E402
import time  # noqa: E402
import timeit  # noqa: E402
from pathlib import Path  # noqa: E402

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

import starbeat as sb  # noqa: E402

DATA = Path(os.environ.get("STARBEAT_DATA", Path(__file__).resolve().parents[2] / "shared/data"))


def truth(dataset):
    return pd.read_parquet(DATA / dataset / "truth.parquet").set_index("id")


def load(dataset, ids=None, band=None):
    """The curves of a data set, by id."""
    table = pd.read_parquet(DATA / dataset / "photometry.parquet")
    if ids is not None:
        table = table[table.id.isin(list(ids))]
    if band is not None:
        table = table[table.band == band]
    return {
        name: sb.LightCurve(rows.time, rows.mag, rows.magerr, band=rows.band.to_numpy(str), id=name)
        for name, rows in table.groupby("id")
    }


def sample(items, count, seed=0):
    items = list(items)
    return [items[i] for i in np.random.default_rng(seed).permutation(len(items))[:count]]


def best_time(function, repeat=7):
    """Seconds a call, at best, after a call that warms it up."""
    function()
    started = time.perf_counter()
    function()
    number = max(1, int(0.03 / (time.perf_counter() - started)))
    return min(timeit.repeat(function, number=number, repeat=repeat)) / number


def cpu_time(function, items):
    """The results, and the mean CPU seconds an item, after one warm-up."""
    function(items[0])
    started = time.process_time()
    results = [function(item) for item in items]
    return results, (time.process_time() - started) / len(items)


def show(name, value, target=""):
    print(f"{name:<74} {value:>22}   {target}", flush=True)


def main(*parts):
    """Run the parts named on the command line, or all of them."""
    for part in parts:
        if len(sys.argv) == 1 or {part.__name__, part.__name__.removeprefix("measure_")} & set(sys.argv):
            part()
