"""Folds that keep all of a star's curves, and every copy made of them, on one side."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from starbeat.errors import InputError


def assign_folds(stars: ArrayLike, labels: ArrayLike, folds: int = 5, *, seed: int = 0) -> NDArray[Any]:
    """Return each row's fold, from 0, stratified by class. A star's first row gives its class."""
    _, first, star = np.unique(np.asarray(stars), return_index=True, return_inverse=True)
    if not 2 <= folds <= len(first):
        raise InputError(f"folds must be from 2 to the number of stars, {len(first)}; got {folds}")
    shuffled = np.random.default_rng(seed).permutation(len(first))
    by_class = shuffled[np.argsort(np.asarray(labels)[first][shuffled], kind="stable")]
    return (np.argsort(by_class) % folds)[star]
