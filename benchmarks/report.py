"""What the report costs: its share of a run's time, and its size."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import DATA, load, main, show

import starbeat as sb
from starbeat.survey import runner


def measure_overhead(name, function, source, **options):
    """Show the CPU time of writing the curves and the page, as a fraction of the whole run on one thread."""
    write_curves, write_times = runner.write_curves, []

    def write_and_time_curves(*arguments):
        started = time.process_time()
        write_curves(*arguments)
        write_times.append(time.process_time() - started)

    with (
        tempfile.TemporaryDirectory() as out,
        mock.patch.object(runner, "write_curves", write_and_time_curves),
    ):
        started = time.process_time()
        function(source, out, workers=1, report=False, **options)
        measured = time.process_time()
        size = sb.write_report(out).stat().st_size
        ended = time.process_time()
    report_time = write_times[0] + ended - measured
    show(
        f"{name}: the report's {report_time:.2f} s of {ended - started:.1f} s",
        f"{report_time / (ended - started):.1%}",
        "<= 10%",
    )
    show("  its size", f"{size / 1e6:.1f} MB", "< 20 MB")


def measure_ogle():
    measure_overhead("run, OGLE-III", sb.run, DATA / "ogle3_lmc/photometry.parquet")


def measure_cepheids():
    measure_overhead("cepheids, OGLE-III", sb.find_cepheids, DATA / "ogle3_lmc/photometry.parquet", band="I")
    measure_overhead("cepheids, a VVV field", sb.find_cepheids, DATA / "vvv_field_a/photometry.parquet")


def measure_one_star():
    (curve,) = load("ogle3_lmc", ["OGLE-LMC-RRLYR-00001"], "I").values()
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(path := Path(directory, "star.dat"), np.c_[curve.time, curve.value, curve.error])
        for option in ("--no-report", "--report"):
            command = [
                sys.executable,
                "-m",
                "starbeat",
                "run",
                path,
                "-o",
                f"{directory}/out",
                "--overwrite",
                option,
            ]
            times = []
            for _ in range(4):
                started = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                times.append(time.perf_counter() - started)
            show(f"starbeat run, one star, {option}", f"{min(times):.2f} s", "< 2 s")


def measure_million_rows():
    """Repeat the example's rows and curves under new ids, since measuring a million takes hours."""
    from starbeat.survey.curve_sample import CURVES, write_curves
    from starbeat.survey.example import simulate_example_survey
    from starbeat.survey.selection import rank_rows

    curves, size = simulate_example_survey(), 1_000_000
    with tempfile.TemporaryDirectory() as out:
        sb.run(curves, out, report=False)
        rows = pq.read_table(path := Path(out, "catalog.parquet"))
        metadata = json.loads(rows.schema.metadata[b"starbeat"])
        metadata["summary"]["n_rows"] = metadata["read"]["n_objects"] = size
        with pq.ParquetWriter(path, rows.schema.with_metadata({"starbeat": json.dumps(metadata)})) as writer:
            for numbers in np.array_split(np.arange(size), 16):
                repeated = rows.take(numbers % len(rows))
                writer.write_table(repeated.set_column(0, rows.field(0), pa.array(numbers.astype(str))))
        selected = [curves[int(row) % len(curves)] for row in rank_rows(path, 5000)]
        renamed = [
            sb.LightCurve(curve.time, curve.value, curve.error, id=str(row))
            for curve, row in zip(selected, rank_rows(path, 5000), strict=True)
        ]
        part = mock.Mock(read=lambda: mock.Mock(curves=renamed))
        started = time.process_time()
        write_curves(Path(out, CURVES), path, [part], [np.zeros(size, bool)], None, metadata["input"])
        report = sb.write_report(out)
        show("A catalogue of a million rows: CPU time", f"{time.process_time() - started:.1f} s")
        show("  size", f"{report.stat().st_size / 1e6:.1f} MB", "< 20 MB")


if __name__ == "__main__":
    main(measure_one_star, measure_cepheids, measure_ogle, measure_million_rows)
