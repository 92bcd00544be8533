"""Fit the first pass of ``--variables-only``: ``python -m starbeat.training.variability DATA_DIRECTORY``."""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Bools, Floats
from starbeat.simulation import simulate_star
from starbeat.spectra.sampling import choose_min_period
from starbeat.spectra.variability import (
    MIN_POINT_COUNT,
    MODEL_PATH,
    compute_scores,
    compute_statistics,
    subtract_medians,
)
from starbeat.training.datasets import load_dataset

COMPLETENESS = 0.997
"""The fraction of the real variables of the training partition that pass the threshold."""
_CONSTANT_DATASETS = ("crts_field", "macho_nonvar")
_VARIABLE_COUNTS = {"crts_north": 1500, "ogle3_lmc": 600, "kepler_tda": 300, "s82_qso": 300} | dict.fromkeys(
    ("asas_acvs", "gaia_dr3", "gaia_eb", "gaia_qso", "macho_qso", "ogle2_microlensing", "ps1_rrlyrae",
     "tess_planets", "ztf_bts", "ztf_chen"), 200,
)  # fmt: skip
_SIMULATION_COUNT = 12_000
_REAL_CONSTANT_WEIGHT = 3.0
_FAINT_SNR_RANGE = (7.0, 12.0)
_MIN_HOST_POINT_COUNT = 100
_HIDDEN_UNITS = 20
_WEIGHT_DECAY = 2.0


def _inject_faint_sinusoid(host: LightCurve, rng: np.random.Generator) -> LightCurve:
    """Add a sinusoid that only the periodogram can reveal."""
    error = host.error if host.error.all() else np.ones(len(host))
    noise = np.std(subtract_medians(host) / error) / np.sqrt(np.sum(error**-2))
    shortest = 1.2 * choose_min_period(host, None, None)
    period = shortest * max(host.span / 5 / shortest, 1) ** rng.random()
    wave = np.sqrt(2) * np.sin(2 * np.pi * (host.time / period + rng.random()))
    return host.with_values(value=host.value + rng.uniform(*_FAINT_SNR_RANGE) * noise * wave)


def _fit_network(statistics: Floats, is_variable: Bools, weight: Floats) -> dict[str, Floats]:
    model = {"mean": statistics.mean(axis=0), "scale": statistics.std(axis=0)}
    inputs = np.column_stack([(statistics - model["mean"]) / model["scale"], np.ones(len(statistics))])

    def compute_loss(flat: Floats) -> tuple[float, Floats]:
        """The rows are the hidden layer's weights, its biases and the output weights."""
        parameters = flat.reshape(-1, _HIDDEN_UNITS)
        hidden = np.tanh(inputs @ parameters[:-1])
        score = hidden @ parameters[-1]
        residual = weight * (expit(score) - is_variable)
        gradient = np.vstack(
            [inputs.T @ (np.outer(residual, parameters[-1]) * (1 - hidden**2)), residual @ hidden]
        )
        loss = weight @ (np.logaddexp(0, score) - is_variable * score) + _WEIGHT_DECAY / 2 * flat @ flat
        return loss, gradient.ravel() + _WEIGHT_DECAY * flat

    start = np.random.default_rng(0).normal(0, 0.3, (inputs.shape[1] + 1) * _HIDDEN_UNITS)
    result = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 500})
    parameters = result.x.reshape(-1, _HIDDEN_UNITS)
    return model | {
        "hidden_weights": parameters[:-2],
        "hidden_biases": parameters[-2],
        "output_weights": parameters[-1],
    }


def train_screening_model(data_directory: Path) -> dict[str, Floats]:
    def load_curves(name: str, count: int | None = None) -> list[LightCurve]:
        return [star.curve for star in load_dataset(data_directory, name, partition="train", max_count=count)]

    def tabulate_statistics(curves: list[LightCurve]) -> Floats:
        return np.array([compute_statistics(curve) for curve in curves if len(curve) >= MIN_POINT_COUNT])

    rng = np.random.default_rng(0)
    real_constants = [curve for name in _CONSTANT_DATASETS for curve in load_curves(name)]
    real_variables = tabulate_statistics([c for item in _VARIABLE_COUNTS.items() for c in load_curves(*item)])
    stars = [simulate_star(rng, "constant" if index % 2 else None) for index in range(_SIMULATION_COUNT)]
    constants = [star.curve for star in stars if star.source.label == "constant"]
    variables = [star.curve for star in stars if star.source.label != "constant"]
    hosts = [curve for curve in (*real_constants, *constants[::3]) if len(curve) >= _MIN_HOST_POINT_COUNT]
    variables += [_inject_faint_sinusoid(host, rng) for host in hosts]
    groups = [
        tabulate_statistics(real_constants),
        tabulate_statistics(constants),
        real_variables,
        tabulate_statistics(variables),
    ]
    group = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    model = _fit_network(np.vstack(groups), group >= 2, np.where(group == 0, _REAL_CONSTANT_WEIGHT, 1.0))
    return model | {
        "threshold": np.array(np.quantile(compute_scores(model, real_variables), 1 - COMPLETENESS))
    }


if __name__ == "__main__":
    np.savez(MODEL_PATH, allow_pickle=False, **train_screening_model(Path(sys.argv[1])))
