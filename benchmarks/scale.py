"""The runner at survey scale: memory, growth, threads and Dask, crashes, and a whole OGLE-sized run.

python benchmarks/scale.py [grouped] [shuffled] [csv] [points] [cores] [crashes] [ogle_sized]

``ogle_sized`` takes many minutes; STARBEAT_CURVES sets its number of curves (79,000).
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from common import DATA, main, show

import starbeat as sb
from starbeat.commands import run
from starbeat.settings import Execution
from starbeat.stages import RUN
from starbeat.survey.example import simulate_example_survey
from starbeat.survey.runner import run_stages

SHORT = 20
CHEAP_RUN = """
import re, sys, time
from starbeat.catalog import Column
from starbeat.survey.runner import run_stages
from starbeat.settings import Execution
from starbeat.stages.stage import Stage, per_object
import pyarrow; pyarrow.array([0])

stage = Stage("first", [Column("first")], per_object(lambda t: {"first": t.given.value[0]}))
started = time.perf_counter()
outcome = run_stages(sys.argv[1], sys.argv[2], [stage], execution=Execution(workers=1))
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - started, int(peak) * 1024, outcome.metadata["summary"]["statuses"]["ok"])
"""


def make_short_curves(n_objects, *, shuffle):
    rng, size = np.random.default_rng(0), n_objects * SHORT
    owner = np.repeat(np.arange(n_objects), SHORT)
    columns = {"time": rng.uniform(0, 3000, size).round(5), "mag": rng.normal(15, 0.1, size).round(3)}
    ids = 10**15 + (rng.permutation(owner) if shuffle else owner)
    return pa.table({"id": ids, **columns, "magerr": np.full(size, 0.05)})


def measure_growth(name, write, *, shuffle):
    """A cheap stage on one thread, in a process of its own so that its peak memory can be read (on Linux)."""
    seconds_per_object = []
    for n_objects in (10**5, 10**6):
        with tempfile.TemporaryDirectory() as directory:
            write(make_short_curves(n_objects, shuffle=shuffle), f"{directory}/in")
            printed = [
                subprocess.check_output(
                    [sys.executable, "-c", CHEAP_RUN, f"{directory}/in", f"{directory}/out{n}"]
                )
                for n in range(5 if n_objects < 10**6 else 1)
            ]
        seconds, peak, n_measured = np.median([list(map(float, line.split())) for line in printed], axis=0)
        assert n_measured == n_objects
        seconds_per_object.append(seconds / n_objects)
        show(
            f"{name}, {n_objects:,} curves of {SHORT} points",
            f"{seconds_per_object[-1] * 1e6:.1f} us, {peak / 1e9:.2f} GB",
            "under 1.5 GB",
        )
    show(
        f"{name}: change in time per object",
        f"{seconds_per_object[1] / seconds_per_object[0] - 1:+.1%}",
        "within 10%",
    )


def measure_grouped():
    measure_growth("Parquet grouped by object", pq.write_table, shuffle=False)


def measure_shuffled():
    measure_growth("Parquet in random order", pq.write_table, shuffle=True)


def measure_csv():
    measure_growth("CSV", pyarrow.csv.write_csv, shuffle=False)


def measure_points():
    rng, seconds_per_object = np.random.default_rng(0), {}
    run(simulate_example_survey().take([0, 50]), workers=1)
    for size, count in ((400, 200), (4000, 50), (40_000, 20)):
        curves = []
        for _ in range(count):
            days, period = np.sort(rng.uniform(0, 3000, size)), 10 ** rng.uniform(-0.5, 2)
            signal = sb.simulate(days, "qpo", sigma=0.2, tau=100 * period, period=period, seed=rng).value
            curves.append(sb.LightCurve(days, rng.normal(15 + signal, 0.03), 0.03))
        started = time.perf_counter()
        run(curves, workers=1)
        seconds_per_object[size] = (time.perf_counter() - started) / count
        ratio = (
            f", x{seconds_per_object[size] / seconds_per_object[size // 10]:.1f}"
            if size // 10 in seconds_per_object
            else ""
        )
        show(
            f"Default run, {size:,} points a curve",
            f"{seconds_per_object[size] * 1e3:.0f} ms{ratio}",
            "at most x10",
        )


def write_ogle_like(path, n_objects):
    """OGLE-III's I-band curves, in random order, repeated under new ids with a little more noise."""
    table = pq.read_table(DATA / "ogle3_lmc/photometry.parquet", filters=[("band", "=", "I")])
    rng, ids = np.random.default_rng(0), table["id"].unique()
    with pq.ParquetWriter(path, table.schema) as writer:
        for copy, first in enumerate(range(0, n_objects, len(ids))):
            rows = table.filter(
                pc.is_in(table["id"], ids.take(rng.permutation(len(ids))[: n_objects - first]))
            )
            noise = (0.3 * rows["magerr"].to_numpy() * rng.normal(size=len(rows))).astype(np.float32)
            rows = rows.set_column(0, "id", pc.replace_substring(rows["id"], "OGLE", f"COPY{copy}"))
            writer.write_table(rows.set_column(2, "mag", pc.add(rows["mag"], noise)))


@contextmanager
def start_cluster(directory):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = Path(directory, "scheduler.json")
    roles = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                f"distributed.cli.dask_{role}",
                *options,
                *local,
                "--scheduler-file",
                file,
            ],
            stderr=subprocess.DEVNULL,
        )
        for role, *options in roles
    ]
    try:
        import distributed

        with distributed.Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            process.kill()


def measure_cores():
    """The best of three turns each, so this is throughput without the seconds that starting takes."""
    n_objects, rates, catalogs = 600, {}, []
    with tempfile.TemporaryDirectory() as directory, start_cluster(directory) as address:
        write_ogle_like(f"{directory}/in", n_objects)
        ways = {
            "1 thread": {"workers": 1},
            "2 threads": {"workers": 2},
            "2 Dask workers": {"scheduler": address},
        }
        run_stages(simulate_example_survey(), f"{directory}/out", RUN, execution=Execution(scheduler=address))
        for name, options in [*ways.items()] * 3:
            started = time.perf_counter()
            outcome = run_stages(
                f"{directory}/in", f"{directory}/out", RUN, execution=Execution(overwrite=True, **options)
            )
            rates[name] = max(rates.get(name, 0), n_objects / (time.perf_counter() - started))
            catalogs.append(pq.read_table(outcome.catalog))
    for name, rate in rates.items():
        show(name, f"{rate:.1f} objects/s")
    show("2 threads over 1", f"{rates['2 threads'] / rates['1 thread']:.2f}", "at least 1.8")
    show(
        "2 Dask workers over 2 threads", f"{rates['2 Dask workers'] / rates['2 threads']:.0%}", "at least 85%"
    )
    show("All the catalogues are identical", str(all(map(catalogs[0].equals, catalogs))), "True")


def start_command(source, out, *options):
    return subprocess.Popen(
        [sys.executable, "-m", "starbeat", "run", source, "-o", out, *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def measure_crashes():
    """Signals at random moments, from start-up on. A run that gets to its end is compared, and begun anew."""
    rng, kept, same, n_redone, slowest = np.random.default_rng(0), {}, [], 0, 0.0
    signals = [signal.SIGINT] * 3 + [signal.SIGKILL] * 20
    with tempfile.TemporaryDirectory() as directory:
        source, out = f"{directory}/in", Path(directory, "out")
        write_ogle_like(source, 600)
        started = time.perf_counter()
        start_command(source, f"{directory}/whole").wait()
        longest_wait = (time.perf_counter() - started) / 3
        expected = pq.read_table(f"{directory}/whole/catalog.parquet")
        while signals or out.exists():
            process = start_command(source, out, "--chunk-points", "4000")
            try:
                assert process.wait(rng.uniform(0.2, longest_wait) if signals else None) == 0
            except subprocess.TimeoutExpired:
                process.send_signal(signals.pop(0))
                sent = time.perf_counter()
                process.wait()
                slowest = max(slowest, time.perf_counter() - sent)
            if (out / "catalog.parquet").exists():
                same.append(pq.read_table(out / "catalog.parquet").equals(expected))
                shutil.rmtree(out)
                kept = {}
            now = {path: path.stat().st_mtime_ns for path in out.glob(".unfinished/*/[0-9]*.arrow")}
            n_redone += len(kept.items() - now.items())
            kept = now
    show("Catalogues that are right after 3 Ctrl-C and 20 SIGKILL", f"{sum(same)} of {len(same)}", "all")
    show("Saved chunks lost or done again", str(n_redone), "0")
    show("Longest time to stop", f"{slowest:.2f} s", "under 2 s")


def measure_ogle_sized():
    n_objects, n_cores = int(os.environ.get("STARBEAT_CURVES", 79_000)), os.cpu_count()
    with tempfile.TemporaryDirectory() as directory:
        write_ogle_like(f"{directory}/in", n_objects)
        run(simulate_example_survey().take([0, 50]))
        started = time.perf_counter()
        assert start_command(f"{directory}/in", f"{directory}/out", "--workers", str(n_cores)).wait() == 0
        seconds = time.perf_counter() - started
        n_ok = pq.read_table(f"{directory}/out/catalog.parquet")["status"].to_pylist().count("ok")
        n_points = pq.read_metadata(f"{directory}/in").num_rows
    show(
        f"{n_objects:,} curves of {n_points // n_objects} points, {n_cores} cores, {n_ok:,} ok",
        f"{seconds:.0f} s",
    )
    for power in (7, 9):
        show(
            f"Extrapolated to 10^{power} objects",
            f"{seconds * n_cores / n_objects * 10**power / 3600:,.0f} core-hours",
        )


if __name__ == "__main__":
    main(
        measure_grouped,
        measure_shuffled,
        measure_csv,
        measure_points,
        measure_cores,
        measure_crashes,
        measure_ogle_sized,
    )
