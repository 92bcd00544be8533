"""A survey of mostly constant stars: sample classes, --variables-only, --update and bands.parquet.

    python benchmarks/blind_survey.py [--quick] [mix] [proportions] [update] [bands]

Real stars come from the test partition. Times are CPU seconds on one thread. ``update`` takes hours
at its full size; STARBEAT_CURVES sets its number of objects (100,000).
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from common import DATA, main, show

import starbeat as sb
from starbeat.learning.labels import SUBTYPES
from starbeat.simulation import draw_cadence, draw_source, simulate_star
from starbeat.spectra.variability import is_constant
from starbeat.training.datasets import load_dataset

IS_QUICK = "--quick" in sys.argv
VARIABLE_FRACTION = 0.05


def run_and_time(source, *arguments, **options):
    started = time.process_time()
    catalog = sb.run(source, *arguments, workers=1, **options)
    return catalog, time.process_time() - started


def measure_mix():
    """The test partition has few field stars, so the mixes share them and each has its own variables."""
    field = [star.curve for star in load_dataset(DATA, "crts_field", partition="test")]
    mix_count, variable_count = (
        2 if IS_QUICK else 15,
        round(len(field) * VARIABLE_FRACTION / (1 - VARIABLE_FRACTION)),
    )
    stars = load_dataset(DATA, "crts_north", partition="test", max_count=mix_count * variable_count)
    sb.run([star.curve for star in stars[:30]] + field[:30], workers=1, variables_only=True)
    runs, seconds = {False: [], True: []}, {False: 0.0, True: 0.0}
    for start in range(0, len(stars), variable_count):
        curves = field + [star.curve for star in stars[start : start + variable_count]]
        for variables_only in runs:
            catalog, elapsed = run_and_time(curves, variables_only=variables_only)
            runs[variables_only].append(catalog.to_pandas())
            seconds[variables_only] += elapsed
    variables = {key: pd.concat(rows[len(field) :] for rows in tables) for key, tables in runs.items()}
    for variables_only, tables in runs.items():
        suffix = ", --variables-only" * variables_only
        constants = pd.concat(rows[: len(field)] for rows in tables)
        show(
            f"{len(field)} field stars with a variable class{suffix}",
            f"{np.mean(constants['class'] != 'constant'):.1%}",
        )
        show(
            "  with a variable sample_class",
            f"{np.mean(constants.sample_class != 'constant'):.1%}",
            "under 1.5%",
        )
        kept = np.mean(variables[variables_only].sample_class != "constant")
        show(f"  {len(stars)} variables with a variable sample_class", f"{kept:.1%}", "at least 95%")
    last = runs[False][-1][: len(field)]
    print(
        last[last.sample_class != "constant"][
            ["id", "sample_class", "sample_probability", "period", "amplitude"]
        ]
    )
    show(
        "Field stars screened", f"{runs[True][0]['flags'][: len(field)].str.contains('screened').mean():.1%}"
    )
    show("Speed-up from --variables-only", f"x{seconds[False] / seconds[True]:.2f}", "at least 4")
    stars = load_dataset(DATA, "crts_north", partition="test", max_count=200 if IS_QUICK else None)
    curves, families = [star.curve for star in stars], np.array([star.truth["family"] for star in stars])
    is_right = sb.run(curves, only="classify")["family"] == families
    is_lost = np.array([is_constant(curve) for curve in curves])[np.ma.filled(is_right, False)]
    show(
        f"Screened, of {len(is_lost)} variables whose family the full run gets right",
        f"{is_lost.mean():.2%}",
        "under 1%",
    )


def simulate_in_magnitudes(rng, label, survey, id):
    while (curve := simulate_star(rng, label, draw_cadence(rng, survey)).curve).is_difference:
        pass
    curve = curve.in_magnitudes()
    band = np.array(curve.band_names)[curve.band]
    return sb.LightCurve(
        curve.time, curve.value, curve.error, band=band, segment=curve.segment, id=id, kind="mag"
    )


def measure_proportions():
    rng, star_count = np.random.default_rng(1), 400 if IS_QUICK else 3000
    for survey, proportions in (
        ("ztf", {"constant": 0.9, "contact": 0.04, "rrab": 0.03, "quasar": 0.03}),
        ("catalina", {"constant": 0.6, "quasar": 0.2, "rrc": 0.1, "mira": 0.05, "delta_scuti": 0.05}),
    ):
        labels = rng.choice([*proportions], star_count, p=[*proportions.values()]).tolist()
        curves = [simulate_in_magnitudes(rng, label, survey, str(id)) for id, label in enumerate(labels)]
        estimates = sb.run(curves, only="classify", workers=1).meta["whole_sample"]["sample_classes"]
        for label in proportions:
            expected, figures = labels.count(label) / star_count, estimates[SUBTYPES.get(label, label)]
            is_close = abs(figures["proportion"] - expected) < max(
                0.2 * expected, 2 * figures["proportion_err"]
            )
            show(
                f"{survey}, {label}: {expected:.1%} of {star_count} simulated stars",
                f"{figures['proportion']:.1%} +- {figures['proportion_err']:.1%}",
                f"within 20% or two errors: {'yes' if is_close else 'NO'}",
            )


def measure_update():
    """Catalina field stars, repeated under new ids; then one object in a hundred gains a point."""
    object_count = 400 if IS_QUICK else int(os.environ.get("STARBEAT_CURVES", 100_000))
    curves = [star.curve for star in load_dataset(DATA, "crts_field", partition="test")]
    sb.run(curves[:50], workers=1)

    def write_survey(path, *, has_grown):
        tables = []
        for id in range(object_count):
            curve = curves[id % len(curves)]
            points = slice(None if has_grown and id % 100 == 0 else -1)
            columns = {"time": curve.time[points], "mag": curve.value[points], "magerr": curve.error[points]}
            tables.append(pa.table({"id": np.full(len(columns["time"]), id), **columns}))
        pq.write_table(pa.concat_tables(tables).combine_chunks(), path)

    with tempfile.TemporaryDirectory() as directory:
        source, updated, fresh = (Path(directory, name) for name in ("in.parquet", "updated", "fresh"))
        write_survey(source, has_grown=False)
        sb.run(source, updated)
        write_survey(source, has_grown=True)
        update_seconds, fresh_seconds = (
            run_and_time(source, updated, update=True)[1],
            run_and_time(source, fresh)[1],
        )
        is_equal = all(
            pq.read_table(path).equals(pq.read_table(updated / path.name)) for path in fresh.glob("*.parquet")
        )
    label = f"--update of {object_count:,} objects: {update_seconds:.1f} s of {fresh_seconds:.0f}"
    show(label, f"{update_seconds / fresh_seconds:.1%}", "under 5% at 100,000")
    show("Its tables equal the fresh run's", str(is_equal), "True")


def compute_true_shape(cycle):
    """Return the values of bands.parquet for one cycle of magnitudes."""
    harmonics = np.fft.rfft(cycle)[1:4]
    aligned = harmonics / abs(harmonics[0]) * np.exp(-1j * np.angle(harmonics[0]) * np.arange(1, 4))
    ratios = [part(aligned[index]) for index in (1, 2) for part in (abs, np.angle)]
    return -2.5 * np.log10(np.mean(10 ** (-0.4 * cycle))), np.ptp(cycle), *ratios


def measure_bands():
    """Strictly periodic simulated stars in Gaussian noise, where the run finds the period."""
    names, rng = ["intensity_mean", "amplitude", "r21", "phi21", "r31", "phi31"], np.random.default_rng(2)
    for survey, error in (("ogle", 0.06), ("ztf", 0.02), ("sdss", 0.03), ("gaia", 0.02)):
        curves, truths = [], {}
        for id in map(str, range(60 if IS_QUICK else 300)):
            cadence = draw_cadence(rng, survey)
            source = draw_source(rng.choice(["rrab", "rrab", "cepheid_f"]), rng, cadence)
            phase, mag = np.arange(1024) / 1024, np.empty(len(cadence.time))
            for code, band in enumerate(cadence.band_names):
                if (points := cadence.band == code).any():
                    cycle = 15 + source.evaluate(
                        phase * source.period, np.full(1024, cadence.wavelength[points][0])
                    )
                    mag[points] = np.interp(cadence.time[points] / source.period, phase, cycle, period=1)
                    truths[id, band] = (source.period, *compute_true_shape(cycle))
            band = np.array(cadence.band_names)[cadence.band]
            curves.append(sb.LightCurve(cadence.time, rng.normal(mag, error), error, band=band, id=id))
        with tempfile.TemporaryDirectory() as directory:
            catalog = sb.run(curves, directory, only="bands", report=False).to_pandas().set_index("id")
            rows = pd.read_parquet(Path(directory, "bands.parquet"))
        expected = np.array([truths[key] for key in zip(rows.id, rows.band, strict=True)])
        difference = rows[names].to_numpy() - expected[:, 1:]
        difference[:, [3, 5]] = (difference[:, [3, 5]] + np.pi) % (2 * np.pi) - np.pi
        is_right = np.abs(catalog.period[rows.id].to_numpy() / expected[:, 0] - 1) < 1e-3
        pulls = pd.DataFrame(difference / rows[[f"{name}_err" for name in names]].to_numpy())[is_right]
        coverage = (pulls.abs() < 1).sum() / pulls.count()
        show(
            f"{survey}: coverage of {', '.join(names)}",
            " ".join(f"{value:.0%}" for value in coverage),
            "60-80%",
        )


if __name__ == "__main__":
    sys.argv = [argument for argument in sys.argv if argument != "--quick"]
    main(measure_mix, measure_proportions, measure_update, measure_bands)
