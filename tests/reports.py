"""Quick runs for the report's tests, from a stage that returns given values."""

import json
import re

import numpy as np
from inputs import make_sine_columns

import starbeat as sb
from starbeat.catalog import Column
from starbeat.stages.stage import Stage, WholeSampleResult, WholeSampleStep, per_object
from starbeat.survey.runner import run_stages

SPECIAL_IDS = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "=1+1",
    "@SUM(A1)",
    "-12",
    "007",
    "NA",
    "#5",
    'a,"b"',
    "__proto__",
    "{{ 7 * 7 }}",
    "δ Cep",
]
CLASSES = ("rrab", "rrc", "constant")
_NUMERIC_COLUMNS = ("qpo_period", "qpo_tau", "qpo_sigma", "quasar_tau", "quasar_sigma_hat", "qpo_vs_drw")


def create_default_row(index):
    values = dict.fromkeys((*_NUMERIC_COLUMNS, *(f"p_{name}" for name in CLASSES)), 1.5 ** (index % 40))
    limit = {"coherence": 5.0, "coherence_is_limit": index % 2 == 1}
    return {"class": CLASSES[index % 3], "period": 0.57 * (1 + index)} | limit | values


def create_curves(ids, size=120):
    """Return sines of 0.57 d. Each has its own right ascension, and one row that is dropped."""
    return [
        sb.LightCurve(
            *(np.append(column, np.nan) for column in make_sine_columns(index, size).values()),
            id=object_id,
            meta={"index": index, "ra": 266.405 + index / 10, "dec": -28.936},
        )
        for index, object_id in enumerate(ids)
    ]


def write_test_report(out, curves, create_row=create_default_row, *, summary=None, tables=(), **options):
    """Run a stage whose row for each curve is ``create_row(curve.meta["index"])``, and write the report."""
    columns = [
        Column(name, name, "d" if re.search("period$|^qpo|tau", name) else "", type=type(value))
        for name, value in create_row(0).items()
        if not isinstance(value, list)
    ]

    def summarize_sample(catalog, settings):
        return WholeSampleResult(
            summary=summary or {"funnel": {"measured": len(catalog["id"]), "network": 3}}
        )

    measure = per_object(lambda star: create_row(star.curve.meta["index"]))
    stage = Stage(
        "given", columns, measure, whole_sample=WholeSampleStep(("id",), summarize_sample), tables=tables
    )
    run_stages(curves, out, [stage], **options)
    return sb.write_report(out)


def read_report_data(report):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', report.read_text())[1])
