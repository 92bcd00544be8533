"""The published, labelled light curves of docs/data.md, and their fixed split by star."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from starbeat.lightcurve import LightCurve
from starbeat.readers.inputs import read_curves
from starbeat.readers.options import ReadOptions

type Partition = Literal["train", "calibration", "test"]

SURVEY_DATASETS = {
    "OGLE": ("ogle3_lmc", "ogle4_lmc_cep", "ogle3_blg_lpv", "ogle2_microlensing"),
    "MACHO": ("macho_qso", "macho_nonvar"),
    "Stripe 82": ("s82_qso", "s82_rrlyrae"),
    "ASAS": ("asas_acvs",),
    "Debosscher": ("debosscher",),
    "Catalina": ("crts_north", "crts_transients", "crts_field", "crts_s82"),
    "ZTF": ("ztf_chen", "ztf_vsx", "ztf_agn", "ztf_bts", "tde"),
    "Gaia": ("gaia_dr3", "gaia_qso", "gaia_eb"),
    "Kepler": ("kepler_tda", "kepler_tess_eb"),
    "TESS": ("tess_planets",),
    "Pan-STARRS": ("ps1_rrlyrae",),
    "ASAS-SN": ("asassn_rrlyrae",),
    "UKIRT": ("ukirt_yso",),
}
"""The datasets that the shipped network is trained on."""
_TEST_FRACTION, _CALIBRATION_FRACTION = 0.25, 0.08
_SKY_CELL_DEGREES = 0.1
_MIN_POINT_COUNT = 8


class LabelledStar(NamedTuple):
    """``truth`` is the star's row of ``truth.parquet``."""

    dataset: str
    curve: LightCurve
    truth: dict[str, Any]
    partition: Partition

    @property
    def period(self) -> float:
        return float(self.truth.get("period") or math.nan)


def assign_partition(truth: Mapping[str, Any]) -> Partition:
    """Hash the star's sky cell, or its id if ``truth`` has no position.

    Surveys give one star different ids, and the sky cell keeps all of its curves in one partition.
    """
    key = str(truth["id"])
    if truth.get("ra") is not None and math.isfinite(truth["ra"]):
        key = f"{truth['ra'] // _SKY_CELL_DEGREES:.0f},{truth['dec'] // _SKY_CELL_DEGREES:.0f}"
    quantile = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest()) / 2**64
    if quantile < _TEST_FRACTION:
        return "test"
    return "calibration" if quantile < _TEST_FRACTION + _CALIBRATION_FRACTION else "train"


def load_dataset(
    data_directory: Path, dataset: str, *, partition: Partition | None = None, max_count: int | None = None
) -> list[LabelledStar]:
    """Return the stars of ``dataset`` in a fixed random order: all of them, or those of ``partition``."""
    directory = data_directory / dataset
    rows = {str(row["id"]): row for row in pq.read_table(directory / "truth.parquet").to_pylist()}
    stars = [
        LabelledStar(dataset, curve, rows[curve.id], assign_partition(rows[curve.id]))
        for curve in read_curves(directory / "photometry.parquet", ReadOptions())
        if curve.id in rows and len(curve) >= _MIN_POINT_COUNT
    ]
    shuffled = [stars[index] for index in np.random.default_rng(0).permutation(len(stars)).tolist()]
    return [star for star in shuffled if partition in (None, star.partition)][:max_count]
