"""The ``classify`` stage."""

from dataclasses import replace
from typing import Any

from starbeat.analysis import Analysis
from starbeat.catalog import Column, SideTable
from starbeat.catalog.columns import VectorColumn
from starbeat.learning.classifier import get_output_classes, load_classifier, load_context
from starbeat.learning.inference import load_network
from starbeat.settings import ALL_BANDS, Settings
from starbeat.stages.sample_classes import SAMPLE_COLUMNS, estimate_sample_classes
from starbeat.stages.stage import CatalogColumns, Stage, WholeSampleResult, WholeSampleStep, per_object


def _list_classes(settings: Settings) -> list[str]:
    return list(dict.fromkeys(get_output_classes(load_classifier(settings.model))))


def list_columns(settings: Settings) -> list[Column]:
    return [
        Column("family", "The likeliest family, or `unknown`", type=str),
        Column("class", "The likeliest class in that family, or `unknown`; `flags` then says why", type=str),
        Column("probability", "Probability of the best known class"),
        Column("family_probability", "Probability of its family"),
        *SAMPLE_COLUMNS,
        Column("subtype", "A finer kind than `class`, where that is likelier than not", type=str),
        Column("subtype_probability", "Its probability"),
        Column(
            "anomaly_score", "From 0 to 1: the share of the training's real objects that are less unusual"
        ),
        *(Column(f"p_{name}", f"Probability of `{name}`") for name in _list_classes(settings)),
    ]


def list_tables(settings: Settings) -> list[SideTable]:
    if not settings.embeddings:
        return []
    description = "With `--embeddings`: a vector in which similar objects are near each other"
    column = VectorColumn("embedding", description, size=load_network().embedding_size)
    return [SideTable("embeddings", [column], ("id", "band") if settings.band == ALL_BANDS else ("id",))]


@per_object
def measure(star: Analysis) -> dict[str, Any]:
    result = star.classification
    values = {f"p_{name}": value for name, value in result.probabilities.items()} | {
        "family": result.family,
        "class": result.label,
        "probability": result.probability,
        "family_probability": result.family_probability,
        "subtype": result.subtype,
        "subtype_probability": result.subtype_probability,
        "flags": [f"class_{result.reason}"] if result.reason else [],
    }
    if not result.probabilities:
        return values
    return values | {"anomaly_score": star.anomaly_score, "embeddings": [{"embedding": star.embedding}]}


def check_settings(settings: Settings) -> None:
    load_context(load_classifier(settings.model), settings.context)


def summarize_classes(catalog: CatalogColumns, settings: Settings) -> WholeSampleResult:
    priors = load_classifier(settings.model).metadata.get("class_priors", {})
    conclusion = estimate_sample_classes(catalog, _list_classes(settings), priors)
    return replace(conclusion, summary={**conclusion.summary, "network": load_network().metadata["id"]})


CLASSIFY = Stage(
    "classify",
    list_columns,
    measure,
    needs=("period",),
    tables=list_tables,
    whole_sample=WholeSampleStep((), summarize_classes),
    check=check_settings,
)
