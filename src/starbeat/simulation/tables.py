"""Fitted tables of shapes and noise, written by `starbeat.training.simulation_tables`.

The data are from OGLE (Soszyński et al.), Sesar et al. (2010), Baeza-Villagra et al. (2025), Dékány et al.
(2021), Gaia (Mowlavi et al. 2023), CRTS and MACHO.
"""

from functools import cache
from pathlib import Path

import numpy as np

from starbeat.numerics.jit import Floats

TABLES_PATH = Path(__file__).with_name("tables.npz")
NORMAL_SCORES = np.linspace(-2.75, 2.75, 23)
"""The abscissae of the quantile functions in the ``noise`` table."""

# An exponent below 1 favours rare clusters, which other surveys and stellar populations have more of.
_COUNT_EXPONENT = 0.7


@cache
def _load_table(name: str) -> tuple[Floats, Floats]:
    with np.load(TABLES_PATH) as tables:
        table = tables[name].astype(float)
    return np.cumsum(table[:, 0] ** _COUNT_EXPONENT), table[:, 1:]


def draw_table_row(name: str, rng: np.random.Generator) -> Floats:
    """Return a random centroid of table ``name``, without its count column."""
    cumulative_weight, rows = _load_table(name)
    return rows[cumulative_weight.searchsorted(rng.random() * cumulative_weight[-1])]
