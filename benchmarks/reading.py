"""The share of a default run that goes on reading, and the time to start.

python benchmarks/reading.py [parquet] [csv] [dat_files]
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from common import DATA, load, main, show

from starbeat.commands import run
from starbeat.readers.inputs import Input
from starbeat.readers.options import ReadOptions
from starbeat.survey.example import simulate_example_survey

OGLE = DATA / "ogle3_lmc/photometry.parquet"
RUN_EVERY = 4


def time_reading(source):
    """Return the seconds to plan and read `source` in the partitions of a two-core run, and its curves."""
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        plan = Input(source, ReadOptions()).plan(lambda n_points: n_points // 32, Path(scratch))
        results = [part.read() for part in plan.parts]
        return time.perf_counter() - started, [curve for reading in results for curve in reading.curves]


def report_reading_share(name, source, target=""):
    """Print reading's share of a run. The stages run on every fourth object, and their time is scaled."""
    run(simulate_example_survey().take([0, 50]), workers=1)
    reading, curves = time_reading(source)
    started = time.perf_counter()
    run(curves[::RUN_EVERY], workers=1)
    stages = (time.perf_counter() - started) * RUN_EVERY
    show(
        f"{name}: {reading:.2f} s reading, {stages:.0f} s in the stages",
        f"{reading / (reading + stages):.1%}",
        target,
    )


def measure_parquet():
    report_reading_share("Parquet, OGLE-III", OGLE, "at most 10%")


def measure_csv():
    with tempfile.TemporaryDirectory() as directory:
        pyarrow.csv.write_csv(pq.read_table(OGLE), f"{directory}/all.csv")
        report_reading_share("CSV, OGLE-III", directory)


def measure_dat_files():
    curves = list(load("ogle3_lmc", band="I").values())
    with tempfile.TemporaryDirectory() as directory:
        for number in range(10_000):
            curve = curves[number % len(curves)]
            rows = np.column_stack([curve.time, curve.value, curve.error])[:: max(1, len(curve) // 100)][:100]
            np.savetxt(f"{directory}/{number}.dat", rows, fmt="%.5f %.3f %.3f")
        report_reading_share("10,000 .dat files of 100 points", directory, "at most 20%")


if __name__ == "__main__":
    main(measure_parquet, measure_csv, measure_dat_files)
