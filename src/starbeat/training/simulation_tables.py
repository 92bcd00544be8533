"""Fit the tables of `starbeat.simulation`: ``python -m starbeat.training.simulation_tables DATA_DIRECTORY``.

Each table holds k-means centroids, which average the noise of the individual fits away. Pulsator shapes come
from OGLE and published templates only, so that ZTF and Catalina remain usable as held-out surveys.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from scipy.special import ndtri

from starbeat.lightcurve import LightCurve
from starbeat.numerics.jit import Floats
from starbeat.simulation.tables import NORMAL_SCORES, TABLES_PATH
from starbeat.training.datasets import load_dataset

type Complexes = NDArray[np.complex128]

_ORDERS = np.arange(1, 15)
_MAX_CLUSTER_COUNT = 200
_OGLE_POPULATIONS = {
    **{"CEP F": "cepheid_f", "CEP 1O": "cepheid_overtone", "CEP 2O": "cepheid_overtone"},
    **{"ACEP F": "anomalous_cepheid", "ACEP 1O": "anomalous_cepheid"},
    **{"T2CEP BLHer": "type2_cepheid", "T2CEP WVir": "type2_cepheid", "T2CEP pWVir": "type2_cepheid"},
}


def fit_centroids(rows: Floats, scale: Floats, rows_per_cluster: float) -> Floats:
    """Return the centroids of ``rows``, with each cluster's row count as the first column."""
    cluster_count = int(min(len(rows) / rows_per_cluster, _MAX_CLUSTER_COUNT))
    centroids, cluster = kmeans2(rows / scale, cluster_count, minit="points", rng=0)
    counts = np.bincount(cluster, minlength=cluster_count)
    return np.column_stack([counts.astype(np.float64), centroids * scale])[counts > 0]


def normalize_harmonics(harmonics: Complexes) -> Complexes:
    """Scale and shift the last axis so that the first coefficient is 1."""
    first = harmonics[..., :1]
    return harmonics / np.abs(first) * np.exp(-1j * np.angle(first) * _ORDERS)


def cluster_shapes(
    period: Floats, amplitude: Floats, harmonics: Complexes, rows_per_cluster: float
) -> Floats:
    """Return rows of count, ln period, ln amplitude, and the real and imaginary parts of the harmonics."""
    rows = np.column_stack([np.log(period), np.log(amplitude), harmonics.real, harmonics.imag])
    return fit_centroids(rows, np.r_[0.2, 0.3, np.full(2 * len(_ORDERS), 0.1)], rows_per_cluster)


def fit_harmonics(curve: LightCurve, period: float) -> Complexes | None:
    """Return shrunken Fourier coefficients, or None if the fold at ``period`` is noisy."""
    waves = np.exp(2j * np.pi * np.outer((curve.time - curve.time[0]) / period, _ORDERS))
    design = np.column_stack([waves.real, -waves.imag, np.ones(len(curve))])
    penalty = 0.01 * np.diag(np.r_[_ORDERS, _ORDERS, 0] ** 2)
    solution = np.linalg.solve(design.T @ design + penalty, design.T @ curve.value)
    harmonics = solution[: len(_ORDERS)] + 1j * solution[len(_ORDERS) : -1]
    noise_power = 4 * np.var(curve.value - design @ solution) / len(curve)
    if noise_power > (0.04 * abs(harmonics[0])) ** 2:
        return None
    return harmonics * (1 - 2.5 * noise_power / np.abs(harmonics) ** 2).clip(0)


def fit_cepheid_tables(data_directory: Path) -> dict[str, Floats]:
    fits: dict[str, list[tuple[float, float, Complexes]]] = defaultdict(list)
    grid = np.exp(2j * np.pi * np.outer(np.arange(128) / 128, _ORDERS))
    for star in load_dataset(data_directory, "ogle3_lmc", partition="train"):
        population = _OGLE_POPULATIONS.get(star.truth["published_type"])
        if population and star.curve.points_by_band.get("I", 0) >= 150:
            harmonics = fit_harmonics(star.curve.select_band("I"), star.period)
            if harmonics is not None:
                amplitude = float(np.ptp((grid @ harmonics).real))
                fits[population].append((star.period, amplitude, normalize_harmonics(harmonics)))
    tables = {}
    for population, rows in fits.items():
        period, amplitude_column, shapes = map(np.array, zip(*rows, strict=True))
        tables[population] = cluster_shapes(period, amplitude_column, shapes, 1.5 + len(rows) / 300)
    return tables


def read_columns(path: Path) -> dict[str, NDArray[Any]]:
    table = pq.read_table(path)
    return {name: table[name].to_numpy() for name in table.column_names}


def fit_rr_lyrae_table(data_directory: Path, published_type: str) -> Floats:
    """Cluster OGLE's three harmonics, and take the higher ones from the nearest i-band templates."""
    templates = read_columns(data_directory / "shapes/rrlyrae_templates.parquet")
    selected = (templates["published_type"] == published_type) & (templates["band"] == "i")
    spectra = np.fft.rfft(templates["mag"][selected].reshape(-1, 100).astype(float))
    template_harmonics = normalize_harmonics(spectra[:, _ORDERS])

    stars = read_columns(data_directory / "shapes/rrlyrae_fourier.parquet")
    quarter_turn = (stars["series"] == "sin") * np.pi / 2
    harmonics = np.zeros((len(quarter_turn), len(_ORDERS)), complex)
    harmonics[:, 0] = 1
    harmonics[:, 1] = stars["R21"] * np.exp(1j * (stars["phi21"] + quarter_turn))
    harmonics[:, 2] = stars["R31"] * np.exp(1j * (stars["phi31"] + 2 * quarter_turn))
    selected = (stars["published_type"] == published_type) & (stars["band"] == "I") & (stars["amplitude"] > 0)
    harmonics = np.nan_to_num(harmonics[selected])
    table = cluster_shapes(stars["period"][selected], stars["amplitude"][selected], harmonics, 50)

    real, imaginary = np.split(table[:, 3:], 2, axis=1)
    centroids = real + 1j * imaginary
    distance = np.abs(centroids[:, None, 1:3] - template_harmonics[:, 1:3]).sum(axis=2)
    nearest = template_harmonics[distance.argmin(axis=1)]
    correction = centroids[:, 2:3] / nearest[:, 2:3]
    rotation = np.exp(0.5j * np.angle(correction) * (_ORDERS[3:] - 1))
    centroids[:, 3:] = nearest[:, 3:] * np.abs(correction).clip(max=1.1) * rotation
    return np.column_stack([table[:, :3], centroids.real, centroids.imag])


def fit_binary_tables(data_directory: Path) -> dict[str, Floats]:
    """Cluster Gaia's two-Gaussian models (Mowlavi et al. 2023).

    The columns are count, ln period, ln depth, depth ratio, ln sigma of each eclipse, the secondary's phase
    and the ellipsoidal semi-amplitude.
    """
    models = read_columns(data_directory / "shapes/eclipse_models.parquet")
    depth, sigma, center = (
        np.column_stack([models[f"geom_model_gaussian{index}_{name}"] for index in (1, 2)]).astype(float)
        for name in ("depth", "sigma", "phase")
    )
    order = np.argsort(-depth, axis=1)
    depth, sigma, center = (np.take_along_axis(column, order, 1) for column in (depth, sigma, center))
    ellipsoidal = np.nan_to_num(models["geom_model_cosine_half_period_amplitude"])
    period, separation, ratio = 1 / models["frequency"], np.diff(center)[:, 0] % 1, depth[:, 1] / depth[:, 0]
    rows = np.column_stack(
        [np.log(period), np.log(depth[:, 0]), ratio, np.log(sigma), separation, ellipsoidal]
    )
    is_valid = np.isfinite(rows).all(axis=1) & (depth[:, 0] < 2.5) & (sigma.max(axis=1) < 0.13)
    is_continuous = (sigma.mean(axis=1) > 0.06) | (ellipsoidal > 0.25 * depth[:, 0])
    is_contact = is_continuous & (period < 1.2) & (ratio > 0.5) & (np.abs(separation - 0.5) < 0.02)
    is_detached = ~is_contact & ((sigma.mean(axis=1) < 0.05) | (period > 1.2))
    scale = np.array([0.3, 0.3, 0.12, 0.25, 0.25, 0.03, 0.03])
    return {
        "contact": fit_centroids(rows[is_valid & is_contact], scale, 10),
        "detached": fit_centroids(rows[is_valid & is_detached], scale, 10),
    }


def fit_noise_table(data_directory: Path) -> Floats:
    """Cluster the quantile functions of constant stars' residuals, in units of their core width."""
    rows = []
    for dataset in ("crts_field", "macho_nonvar"):
        for star in load_dataset(data_directory, dataset, partition="train"):
            if len(star.curve) >= 150:
                residual = np.sort((star.curve.value - np.median(star.curve.value)) / star.curve.error)
                scores = ndtri((np.arange(len(residual)) + 0.5) / len(residual))
                core_width = np.ptp(np.interp([-1, 1], scores, residual)) / 2
                rows.append(np.interp(NORMAL_SCORES, scores, residual / core_width))
    table = fit_centroids(np.arcsinh(rows), np.ones(len(NORMAL_SCORES)), 12)
    return np.column_stack([table[:, 0], np.sinh(table[:, 1:])])


def fit_tables(data_directory: Path) -> dict[str, Floats]:
    return {
        **fit_cepheid_tables(data_directory),
        "rrab": fit_rr_lyrae_table(data_directory, "RRab"),
        "rrc": fit_rr_lyrae_table(data_directory, "RRc"),
        **fit_binary_tables(data_directory),
        "noise": fit_noise_table(data_directory),
    }


if __name__ == "__main__":
    fitted: dict[str, Any] = {
        name: table.astype(np.float32) for name, table in fit_tables(Path(sys.argv[1])).items()
    }
    np.savez_compressed(TABLES_PATH, **fitted)
    print({name: table.shape for name, table in fitted.items()})
