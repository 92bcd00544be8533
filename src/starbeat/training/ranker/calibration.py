"""Fitted to a trained network's outputs: temperatures, a threshold, the embedding and a reference set."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import softmax

from starbeat.learning import features
from starbeat.learning.inference import Network, Singles
from starbeat.learning.labels import APERIODIC_FAMILIES, LABELS, SUBTYPES, UNKNOWN, get_family
from starbeat.learning.neighbors import find_neighbors
from starbeat.learning.network import Weights
from starbeat.learning.novelty import NEIGHBOR_COUNT, compute_novelty
from starbeat.numerics.jit import Floats, Ints
from starbeat.periods.ranking import PeriodChoice, choose_period
from starbeat.training.ranker.targets import ExampleTable

EMBEDDING_SIZE = 64
_FALSE_ALARM_RATE = 0.007
_SAMPLE_SIZE, _CHUNK_SIZE = 20_000, 500
_UNLIKE_TRAINING_RATE = 0.004
_REFERENCE_SIZE, _COMPONENT_COUNT = 6000, 64
_SURVEY_PENALTY, _MIN_DESCRIPTOR_SCALE = 2.5, 0.25


class TableOutputs(NamedTuple):
    joint: Floats
    layers: NDArray[np.float32]
    descriptor: NDArray[np.float32]


def predict_rows(network: Network, table: ExampleTable, rows: Ints) -> TableOutputs:
    """Return `Network.compute_outputs` for ``rows`` of ``table``."""
    chunks = []
    for start in range(0, len(rows), _CHUNK_SIZE):
        candidates, mask, curve = table.get_inputs(rows[start : start + _CHUNK_SIZE])
        chunks.append(network.compute_outputs(candidates.astype(np.float32), mask, curve.astype(np.float32)))
    return TableOutputs(*(np.concatenate(parts) for parts in zip(*chunks, strict=True)))


def choose_row_period(table: ExampleTable, row: int, joint: Floats) -> PeriodChoice:
    frequency = table.frequency[row, : table.candidate_count[row]]
    return choose_period(frequency, joint[: len(frequency) + 1], table.span[row], frequency > 0)


def _fit_temperatures(
    joint: Floats, slot_likelihood: Floats, label_likelihood: Floats, weight: Floats
) -> list[float]:
    log_slots, log_joint = np.log(joint.sum(axis=2) + 1e-300), np.log(joint + 1e-300)

    def compute_loss(temperatures: Floats) -> float:
        given_slot = np.einsum("nsk,nk->ns", softmax(log_joint / temperatures[1], axis=2), label_likelihood)
        return -weight @ np.log(
            (softmax(log_slots / temperatures[0], axis=1) * given_slot * slot_likelihood).sum(axis=1)
        )

    return (
        minimize(compute_loss, np.ones(2), method="L-BFGS-B", bounds=[(0.7, 3)] * 2, tol=1e-4)
        .x.round(3)
        .tolist()
    )


def _compute_group_means(rows: Singles, codes: Ints) -> Singles:
    """Return, for each row, the mean of the rows that have its code."""
    codes = np.unique(codes, return_inverse=True)[1]
    return np.array([rows[codes == code].mean(axis=0) for code in range(codes.max() + 1)])[codes]


def _fit_components(rows: Singles, nuisance: Singles, size: int, whitening_power: float) -> Singles:
    """Return the directions in which centred ``rows`` vary most against ``nuisance``; total variance 1."""
    covariance, penalty = (values.T @ values / len(rows) for values in (rows, nuisance))
    variances, vectors = eigh(covariance, penalty + np.diag(covariance).mean() * np.eye(len(penalty)))
    components = vectors[:, : -size - 1 : -1] * variances[: -size - 1 : -1] ** -whitening_power
    return (components / np.sqrt((rows @ components).var(axis=0).sum())).astype(np.float32)


def _fit_projections(outputs: TableOutputs, datasets: NDArray[np.str_]) -> dict[str, Singles]:
    """The embedding avoids the directions in which stars of one label differ between datasets.

    It is half whitened, so that the finer distinctions count toward a distance.
    """
    labels = outputs.joint.sum(axis=1).argmax(axis=1)
    groups = labels + len(LABELS) * np.unique(datasets, return_inverse=True)[1]
    layer_mean, descriptor_mean = outputs.layers.mean(axis=0), outputs.descriptor.mean(axis=0)
    layers = outputs.layers - layer_mean
    survey_offsets = _compute_group_means(layers, groups) - _compute_group_means(layers, labels)
    scale = np.maximum(outputs.descriptor.std(axis=0), _MIN_DESCRIPTOR_SCALE)
    descriptor = (outputs.descriptor - descriptor_mean) / scale
    within_label = descriptor - _compute_group_means(descriptor, labels)
    return {
        "layer_mean": layer_mean,
        "projection": _fit_components(layers, _SURVEY_PENALTY * survey_offsets, EMBEDDING_SIZE, 0.25),
        "descriptor_mean": descriptor_mean,
        "descriptor_projection": np.divide(
            _fit_components(descriptor, within_label, _COMPONENT_COUNT, 0), scale[:, None], dtype=np.float32
        ),
    }


def compute_representations(network: Network, outputs: TableOutputs) -> Singles:
    return network.compute_representation(network.compute_embedding(outputs.layers), outputs.descriptor)


def _select_reference(
    network: Network, outputs: TableOutputs, label_likelihood: Singles, sample: Ints
) -> dict[str, Any]:
    """Keep the first distinct rows of ``sample`` whose label is known, and is given by the network."""
    probabilities = outputs.joint.sum(axis=1)
    labels = probabilities.argmax(axis=1)
    is_typical = (label_likelihood[np.arange(len(labels)), labels] > 0.1) & (labels != LABELS.index(UNKNOWN))
    distinct = np.sort(np.unique(sample, return_index=True)[1])
    rows = distinct[is_typical[distinct]][:_REFERENCE_SIZE]
    return {
        "reference": compute_representations(network, outputs)[rows].astype(np.float16),
        "reference_probabilities": probabilities[rows].astype(np.float16),
    }


def fit_novelty_scale(network: Network, outputs: TableOutputs) -> Network:
    """``outputs`` are those of real stars that neither the network nor its reference set has."""
    reference = network.arrays["reference"]
    spacing = find_neighbors(reference, reference, NEIGHBOR_COUNT + 1)[1][:, 1:].mean(axis=1)
    network = replace(network, arrays={**network.arrays, "reference_spacing": spacing.astype(np.float32)})
    isolation = network.measure_isolation(compute_representations(network, outputs))
    scales = {
        "novelty_quantiles": np.sort(compute_novelty(outputs.joint.sum(axis=1), isolation)),
        "max_outlier_factor": np.array(np.quantile(isolation.factor, 1 - _UNLIKE_TRAINING_RATE)),
    }
    return replace(network, arrays={**network.arrays, **scales})


def calibrate_network(
    members: Sequence[Weights], table: ExampleTable, training_rows: Ints, calibration_rows: Ints,
    sampling_weight: Floats, targets: tuple[NDArray[np.float32], NDArray[np.float32]], seed: int,
) -> Network:  # fmt: skip
    """Complete a network. The scales and thresholds come from ``calibration_rows``, which it never saw."""
    digest = hashlib.blake2b(b"".join(member["fold1.kernel"].tobytes() for member in members), digest_size=6)
    metadata: dict[str, Any] = {
        "id": digest.hexdigest(),
        "feature_version": features.VERSION,
        "subtypes": SUBTYPES,
    }
    network = Network(tuple(members), {}, metadata)
    slots, labels = (target[calibration_rows].astype(float) for target in targets)
    joint = predict_rows(network, table, calibration_rows).joint
    metadata["temperatures"] = _fit_temperatures(joint, slots, labels, np.full(len(joint), 1 / len(joint)))

    has_no_period = [
        get_family(label) in APERIODIC_FAMILIES for label in table.label[calibration_rows].tolist()
    ]
    null_rows = calibration_rows[has_no_period]
    choices = map(
        choose_row_period,
        [table] * len(null_rows),
        null_rows,
        predict_rows(network, table, null_rows).joint,
        strict=True,
    )
    scores = [choice.family_probability * choice.is_periodic for choice in choices]
    metadata["significance_threshold"] = max(0.5, round(float(np.quantile(scores, 1 - _FALSE_ALARM_RATE)), 3))

    share = sampling_weight[training_rows] / sampling_weight[training_rows].sum()
    sample = np.random.default_rng(seed).choice(training_rows, _SAMPLE_SIZE, p=share)
    outputs = predict_rows(network, table, sample)
    probabilities = outputs.joint.sum(axis=1)
    priors: dict[str, float] = {}
    for label, prior in zip(LABELS, probabilities.mean(axis=0).tolist(), strict=True):
        priors[SUBTYPES.get(label, label)] = round(priors.get(SUBTYPES.get(label, label), 0) + prior, 5)
    metadata["class_priors"] = priors
    arrays: dict[str, Any] = _fit_projections(outputs, table.dataset[sample])
    network = replace(network, arrays=arrays)
    arrays |= _select_reference(network, outputs, targets[1][sample], sample)
    return fit_novelty_scale(network, predict_rows(network, table, calibration_rows))
