"""Light curves, cheap stages and a command-line runner for the tests of the data path."""

import csv
import sys
import time
from unittest import mock

import numpy as np
import pyarrow as pa

from starbeat import UnusableCurve
from starbeat.catalog import INPUT_UNIT, Column
from starbeat.cli import main
from starbeat.stages.stage import Stage, WholeSampleResult, WholeSampleStep, per_object


def make_sine_columns(seed=0, size=120):
    """Return a sine of 0.3 mag and 0.57 d about 15 mag, at random times over 300 d, with 0.05 mag noise."""
    rng = np.random.default_rng(seed)
    days = np.sort(rng.uniform(0, 300, size)).round(5)
    mag = (15 + 0.3 * np.sin(2 * np.pi * days / 0.57) + rng.normal(0, 0.05, size)).round(4)
    return {"time": days, "mag": mag, "magerr": np.full(size, 0.05)}


def make_survey_table(n_objects=40, seed=0):
    """Return a long table, grouped by object, with two bands and curves of unequal length."""
    rng = np.random.default_rng(seed)
    object_indices = np.repeat(np.arange(n_objects), rng.integers(12, 60, n_objects))
    size = len(object_indices)
    return pa.table(
        {
            "id": np.char.zfill(object_indices.astype(str), 5),
            "time": rng.uniform(100, 900, size).round(5),
            "mag": rng.normal(15, 0.2, size).round(3),
            "magerr": rng.uniform(0.01, 0.1, size).round(3),
            "band": rng.choice(["g", "r"], size),
        }
    )


def write_csv(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def write_dat(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack(list(columns.values())), fmt="%.5f")
    return path


def run_cli(*arguments):
    """Run the command line in this process, and return its exit status."""
    with mock.patch.object(sys, "argv", ["starbeat", *map(str, arguments)]):
        try:
            main()
        except SystemExit as exit:
            return exit.code


def _declare_columns(settings):
    return [
        Column("mean", "Mean", INPUT_UNIT),
        Column("moment", "Depends on every point, and on their order", "d"),
        Column("draw", "A random number"),
        Column("given", "The known period", "d"),
        Column("is_bright", "The first point is brighter than 15", type=bool),
        Column("rank", "From the whole sample", type=int),
    ]


@per_object
def _measure(star):
    curve = star.given_single
    if curve.id == "refused":
        raise UnusableCurve("too_few_points", "it is refused")
    if curve.id == "broken":
        raise ZeroDivisionError("oops")
    # The tests of interruptions slow the stage down through a setting that it has no other use for.
    time.sleep(star.settings.error_floor)
    return {
        "is_bright": bool(curve.value[0] < 15),
        "mean": curve.value.mean(),
        "moment": (curve.time * curve.value / (curve.error + 1) * np.arange(len(curve))).sum(),
        "draw": np.random.default_rng(star.seed("draw")).random(),
        "given": star.known.get("period", np.nan),
    }


def _rank(columns, settings):
    mean = columns["mean"]
    rank = np.where(np.isnan(mean), np.nan, np.searchsorted(np.sort(mean), mean))
    return WholeSampleResult({"rank": rank}, {"measured": int(np.isfinite(mean).sum())})


CHEAP = (Stage("cheap", _declare_columns, _measure, whole_sample=WholeSampleStep(("mean",), _rank)),)

if __name__ == "__main__":
    import inputs

    from starbeat.stages import COMMANDS

    COMMANDS["run"] = inputs.CHEAP
    main()
