"""Classes under the class proportions of the sample itself, in place of those of the training set.

The proportions are estimated from the ``p_`` columns by expectation-maximisation (Saerens et al. 2002).
"""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from starbeat.catalog import Column
from starbeat.learning.labels import UNKNOWN, get_family
from starbeat.numerics.jit import Bools, Floats
from starbeat.numerics.proportions import estimate_proportions, normalize_rows
from starbeat.stages.stage import CatalogColumns, WholeSampleResult

CONSTANT = "constant"
SAMPLE_COLUMNS = (
    Column(
        "sample_class", "The likeliest class, given the class proportions estimated for this run", type=str
    ),
    Column("sample_probability", "Its probability under those proportions"),
)
_PRIOR_COUNT = 10.0
"""The weight of the training proportions, in objects, which keeps a small run close to `class`."""
_MIN_PRIOR = 1e-6
_BLOCK_ROWS = 2**14
_SIGNIFICANT_DIGITS = 7
"""Rounding removes the dependence of floating-point sums on the order of the rows."""


def _has_flag(rows: pa.RecordBatch, name: str) -> Bools:
    return pc.match_substring_regex(rows["flags"], f"(^|,){name}(,|$)").to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class _Mixture:
    """The classes, and their proportions in the training set."""

    names: list[str]
    priors: Floats

    def compute_likelihoods(self, rows: pa.RecordBatch) -> tuple[Floats, Bools]:
        """Return the likelihoods of the rows that have any, and their mask. A screened row is constant."""
        probabilities = np.zeros((len(rows), len(self.names)))
        for index, name in enumerate(self.names):
            if rows.schema.get_field_index(f"p_{name}") >= 0:
                probabilities[:, index] = rows[f"p_{name}"].to_numpy(zero_copy_only=False)
        np.nan_to_num(probabilities, copy=False)
        probabilities[_has_flag(rows, "screened"), self.names.index(CONSTANT)] = 1
        is_classified = probabilities.any(axis=1)
        return probabilities[is_classified] / self.priors, is_classified

    def classify_rows(self, proportions: Floats, rows: pa.RecordBatch) -> dict[str, NDArray[Any]]:
        """Choose the likeliest class in the likeliest family, as `class` does."""
        likelihoods, is_classified = self.compute_likelihoods(rows)
        posterior = normalize_rows(likelihoods * proportions)
        families = np.array([get_family(name) for name in self.names])
        family_posterior = np.column_stack(
            [posterior[:, families == family].sum(axis=1) for family in families]
        )
        is_best_family = family_posterior == family_posterior.max(axis=1, keepdims=True)
        codes = np.where(is_best_family, posterior, -1).argmax(axis=1)
        labels, probability = np.array(rows["class"].to_pylist(), object), np.full(len(rows), np.nan)
        labels[is_classified] = np.array(self.names, object)[codes]
        probability[is_classified] = posterior[np.arange(len(codes)), codes]
        # No change of proportions makes the probabilities of such an object trustworthy.
        is_outlier = _has_flag(rows, "class_unlike_training") & (labels != CONSTANT)
        labels[is_outlier] = UNKNOWN
        probability[is_outlier | _has_flag(rows, "screened")] = np.nan
        return {"sample_class": labels, "sample_probability": probability}


def _compute_standard_errors(likelihoods: Floats, proportions: Floats, priors: Floats) -> Floats:
    """Invert the observed information of the log proportions, under the constraint that they sum to 1."""
    information = np.diag(_PRIOR_COUNT * priors)
    for start in range(0, len(likelihoods), _BLOCK_ROWS):
        posterior = normalize_rows(likelihoods[start : start + _BLOCK_ROWS] * proportions)
        information += posterior.T @ posterior
    covariance = np.linalg.inv(information)
    constrained = covariance @ proportions
    variance = np.diag(covariance) - constrained**2 / (proportions @ constrained)
    return proportions * np.sqrt(variance.clip(0))


def _round_significant(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values])


def _fit_proportions(catalog: CatalogColumns, mixture: _Mixture) -> tuple[Floats, Floats]:
    """Return the proportions and their standard errors. The likelihoods are kept on disk."""
    with tempfile.TemporaryFile(dir=catalog.scratch_directory) as file:
        for rows in catalog.iter_batches():
            file.write(mixture.compute_likelihoods(rows)[0].tobytes())
        file.flush()
        flat = np.memmap(file, float, "r") if file.tell() else np.zeros(0)
        likelihoods = np.asarray(flat).reshape(-1, len(mixture.names))
        proportions = estimate_proportions(likelihoods, mixture.priors, prior_count=_PRIOR_COUNT)
        errors = _compute_standard_errors(likelihoods, proportions, mixture.priors)
    return _round_significant(proportions, _SIGNIFICANT_DIGITS), _round_significant(errors, 3)


def estimate_sample_classes(
    catalog: CatalogColumns, class_names: Sequence[str], training_priors: Mapping[str, float]
) -> WholeSampleResult:
    """Estimate the proportions of ``class_names``, and return `SAMPLE_COLUMNS` with their summary.

    A class that ``training_priors`` lacks has the prior ``1 / len(class_names)``.
    """
    names = list(dict.fromkeys([*class_names, CONSTANT]))
    default_priors = dict.fromkeys(class_names, 1 / len(class_names))
    priors = np.array(
        [max(training_priors.get(name, default_priors.get(name, 0)), _MIN_PRIOR) for name in names]
    )
    mixture = _Mixture(names, normalize_rows(priors))
    proportions, errors = _fit_proportions(catalog, mixture)
    compute_columns = partial(mixture.classify_rows, proportions)
    classes, counts, rated_counts = Counter[str](), Counter[str](), Counter[str]()
    probability_sums = dict.fromkeys(names, 0.0)
    for rows in catalog.iter_batches():
        classes.update(filter(None, rows["class"].to_pylist()))
        labels, probabilities = (column.tolist() for column in compute_columns(rows).values())
        counts.update(labels)
        for label, probability in zip(labels, probabilities, strict=True):
            if probability == probability:
                rated_counts[label] += 1
                probability_sums[label] += probability
    sample_classes = {
        name: {
            "count": counts[name],
            "proportion": proportion,
            "proportion_err": error,
            "purity": round(probability_sums[name] / rated_counts[name], 4) if rated_counts[name] else None,
        }
        for name, proportion, error in zip(names, proportions.tolist(), errors.tolist(), strict=True)
        if name in class_names or counts[name]
    }
    summary = {
        "sample_classes": dict(sorted(sample_classes.items(), key=lambda item: -counts[item[0]])),
        "classes": dict(sorted(classes.items(), key=lambda item: (-item[1], item[0]))),
    }
    return WholeSampleResult(summary=summary, compute_columns=compute_columns)
