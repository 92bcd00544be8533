"""The network's classes and periods on the test partition, and with a survey or a family left out of
training.

    python benchmarks/classifier.py [shipped] [surveys] [families] [differences]

Examples are cached in $STARBEAT_CACHE (default .cache/examples). Each left-out case trains a small
network of its own, which is cached there too.
"""

import os
from functools import cache
from pathlib import Path

from common import DATA, main, show

# isort: split
import numpy as np
import pandas as pd

import starbeat as sb
from starbeat.learning.classifier import choose_class
from starbeat.learning.inference import load_network
from starbeat.learning.labels import UNKNOWN, get_family
from starbeat.training.datasets import SURVEY_DATASETS, load_dataset
from starbeat.training.ranker.calibration import choose_row_period, compute_representations, predict_rows
from starbeat.training.ranker.shipped import build_examples, train_network

CACHE_DIRECTORY = Path(os.environ.get("STARBEAT_CACHE", ".cache/examples"))
SMALL_NETWORK = {"width": 64, "step_count": 1300}
GROUPS = {
    "ztf_chen": ("ztf_chen",),
    "Other newer sets": (
        "crts_north", "crts_transients", "crts_field", "ztf_vsx",
        "ztf_agn", "ztf_bts", "gaia_dr3", "gaia_qso",
        "kepler_tda", "tess_planets",
    ),
    "OGLE": ("ogle3_lmc", "ogle3_blg_lpv", "ogle2_microlensing"),
    "Older sets": ("ogle3_lmc", "ogle3_blg_lpv", "macho_qso", "macho_nonvar",
                   "s82_qso", "s82_rrlyrae", "asas_acvs", "debosscher"),
    "Catalina": SURVEY_DATASETS["Catalina"],
    "ZTF": ("ztf_vsx", "ztf_agn", "ztf_bts"),
    "Gaia": ("gaia_dr3", "gaia_qso"),
    "Kepler": ("kepler_tda",),
    "ASAS": ("asas_acvs",),
}  # fmt: skip
PERIODIC_FAMILIES = ("eclipsing", "rr_lyrae", "delta_scuti", "cepheid", "type2_cepheid")


@cache
def load_table():
    return build_examples(DATA, CACHE_DIRECTORY)


def load_network_without(name, **exclusions):
    path = CACHE_DIRECTORY / "networks" / f"without_{name.lower()}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        train_network(load_table(), **SMALL_NETWORK, **exclusions).save(path)
    return load_network(path)


def predict_real_stars(network, partitions=("test",), datasets=None):
    table = load_table()
    is_selected = (table.kind == "real") & np.isin(table.partition, partitions)
    rows = np.flatnonzero(is_selected & (np.isin(table.dataset, datasets) if datasets else True))
    outputs, records = predict_rows(network, table, rows), []
    isolation = network.measure_isolation(compute_representations(network, outputs))
    for row, joint, is_unlike in zip(rows, outputs.joint, network.is_unlike_training(isolation), strict=True):
        choice, result = (
            choose_row_period(table, row, joint),
            choose_class(network, joint.sum(axis=0), is_unlike),
        )
        ratio = table.frequency[row, choice.index] * table.periods[row, 0]
        records.append({
            "dataset": table.dataset[row], "family": get_family(table.label[row]), "predicted": result.family,
            "family_probability": result.family_probability, "has_period": np.isfinite(ratio),
            "is_right": abs(ratio - 1) < 0.001, "period_probability": choice.probabilities[choice.index],
        })  # fmt: skip
    return pd.DataFrame(records)


def compute_f1(stars):
    """Return the F1 of each family with at least ten stars. `unknown` counts as wrong."""
    stars = stars[~stars.family.isin(["", "other"])]
    counts = stars.family.value_counts()
    return {
        family: 2
        * ((stars.family == family) & (stars.predicted == family)).sum()
        / (count + (stars.predicted == family).sum())
        for family, count in counts[counts >= 10].items()
    }


def summarize_classes(stars):
    labelled = stars[~stars.family.isin(["", "other"])]
    confident = labelled[(labelled.family_probability > 0.9) & (labelled.predicted != UNKNOWN)]
    wrong = (confident.family != confident.predicted).mean()
    return (
        f"{np.mean(list(compute_f1(stars).values())):.3f}; {len(confident) / len(labelled):.0%}; {wrong:.1%}"
    )


def summarize_periods(stars):
    stars = stars[stars.has_period & stars.family.isin(PERIODIC_FAMILIES)]
    is_confident = stars.period_probability > 0.9
    excess = np.bincount(
        (stars.period_probability * 9.99).astype(int), stars.period_probability - stars.is_right
    )
    wrong = 1 - stars.is_right[is_confident].mean()
    return f"{is_confident.mean():.0%}; {wrong:.1%}; {np.abs(excess).sum() / len(stars):.3f}"


def shipped():
    stars = predict_real_stars(load_network())
    for name, datasets in GROUPS.items():
        show(
            f"{name}: family F1; answers above 0.9; of those, wrong",
            summarize_classes(stars[stars.dataset.isin(datasets)]),
        )
    for name, members in (("all surveys", stars), ("ztf_chen", stars[stars.dataset == "ztf_chen"])):
        print(
            f"F1 in {name}:",
            ", ".join(f"{family} {value:.2f}" for family, value in compute_f1(members).items()),
        )


def surveys():
    """A survey that is left out gives neither stars nor cadences, so all of its stars are scored."""
    for name in ("ZTF", "Catalina", "Gaia", "ASAS"):
        network = load_network_without(name, excluded_datasets=SURVEY_DATASETS[name])
        stars = predict_real_stars(network, ("train", "calibration", "test"), SURVEY_DATASETS[name])
        show(
            f"{name} left out: family F1; above 0.9; wrong",
            summarize_classes(stars[stars.dataset.isin(GROUPS[name])]),
        )
        if name == "ZTF":
            show("  the same for ztf_chen", summarize_classes(stars[stars.dataset == "ztf_chen"]))
        if name in ("ZTF", "Catalina"):
            show(
                "  periods above 0.9; of those, wrong; calibration error",
                summarize_periods(stars),
                ">= 70%; <= 3.5%; < 0.05",
            )


def families():
    for family in ("cataclysmic", "transient", "type2_cepheid"):
        network = load_network_without(family, excluded_families=[family])
        stars = predict_real_stars(network, ("train", "calibration", "test"))
        stars = stars[stars.family == family]
        is_wrong = (stars.family_probability > 0.9) & (stars.predicted != UNKNOWN)
        show(f"{family} left out ({len(stars)}): another family above 0.9", f"{is_wrong.mean():.0%}", "< 10%")


def differences():
    for dataset in ("ztf_agn", "s82_qso"):
        labels = []
        for star in load_dataset(DATA, dataset, partition="test", max_count=100):
            curve = star.curve
            flux = 10 ** (-0.4 * curve.value)
            reference = np.array(
                [flux[curve.band == code][:10].mean() for code in range(len(curve.band_names))]
            )
            difference = curve.with_values(
                value=flux - reference[curve.band], error=flux * curve.error / 1.0857
            )
            labels.append(
                sb.classify(difference._replace(kind="flux", unit=None, flags=("difference_flux",))).label
            )
        show(
            f"{dataset} as difference fluxes ({len(labels)}): quasar",
            f"{labels.count('quasar') / len(labels):.0%}",
            ">= 80%",
        )


if __name__ == "__main__":
    main(shipped, surveys, families, differences)
