"""Training examples: real curves as observed or degraded, and simulated ones on real or simulated cadences.

They are built in shards, each seeded by its name and cached in a file of its own.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starbeat.disk import write_atomically
from starbeat.errors import UnusableCurve
from starbeat.learning.features import extract_features
from starbeat.learning.ranker import MAX_CANDIDATES
from starbeat.learning.views import CurveViews, convert_to_magnitudes
from starbeat.lightcurve import LightCurve
from starbeat.periods.candidates import generate_candidates
from starbeat.simulation import Cadence, Source, draw_cadence, simulate_star
from starbeat.simulation.examples import SCENARIOS, Scenario, simulate_scenario
from starbeat.simulation.random_processes import Rng, draw_item
from starbeat.spectra.sampling import require_measurable
from starbeat.spectra.spectrum import search_spectrum
from starbeat.training.datasets import SURVEY_DATASETS, LabelledStar, load_dataset
from starbeat.training.ranker.augmentation import degrade_curve, hide_band_names, thin_curve

type Shard = dict[str, NDArray[Any]]

SHARD_SIZE = 2500
DATASETS = tuple(dataset for datasets in SURVEY_DATASETS.values() for dataset in datasets)
_MAX_STARS_PER_LABEL = {"train": 700, "calibration": 100, "test": 300}
# The simulated survey whose artefacts suit each dataset's cadence, and how often that cadence is drawn.
_HOSTS = {
    "crts_north": ("catalina", 3), "crts_field": ("catalina", 2), "crts_transients": ("catalina", 1),
    "ztf_chen": ("ztf", 3), "ztf_agn": ("ztf", 1), "ztf_vsx": ("ztf", 1), "gaia_dr3": ("gaia", 2),
    "gaia_eb": ("gaia", 3), "ogle3_lmc": ("ogle", 2), "ogle4_lmc_cep": ("ogle", 1), "asas_acvs": ("asas", 2),
    "debosscher": ("hipparcos", 1), "s82_qso": ("sdss", 2),
    "ps1_rrlyrae": ("ps1", 3), "macho_nonvar": ("macho", 1),
    "tess_planets": ("tess", 1), "kepler_tda": ("kepler", 1), "asassn_rrlyrae": ("asassn", 1),
}  # fmt: skip
_HARDEST_SCENARIOS = (
    *("saturated_cepheid", "multimode_campaign") * 2,
    *("young_star", "rotator_in_sectors", "heartbeat", "evolving_mira"),
    *("rr_lyrae_on_a_trend", "eclipses_in_nightly_runs"),
    *("rr_lyrae_campaign", "sinusoid_on_a_trend", "rotator_with_jumps", "quiet_cataclysmic", "white_dwarf")
    * 2,
    *("occasional_quasar",) * 4,
)
"""The later shards of this kind have only the first five."""
_SPARSE_SCENARIOS = (
    *[Scenario("constant", None, ())] * 3,
    *[Scenario("constant", None, (), ("outliers",)), Scenario("quasar", "damped", ())] * 2,
    *[Scenario("unknown", "sinusoid", ())] * 2,
    Scenario("unknown", "red_noise", ()),
    Scenario("detached", "narrow", ()),
)


class Example(NamedTuple):
    """``periods`` are those that count as right. ``dataset`` is that of the star or of its cadence."""

    curve: LightCurve
    label: str
    periods: tuple[float, ...]
    dataset: str
    partition: str = "train"
    source: Source | None = None


def _get_label(star: LabelledStar) -> str:
    """Return the finest label that the survey gave: a subtype, a class, a family or the empty string."""
    return str(star.truth.get("subtype") or star.truth.get("class") or star.truth["family"] or "")


def _convert_star(star: LabelledStar) -> Example:
    periods = tuple(float(star.truth.get(name) or math.nan) for name in ("period", "period2", "period3"))
    return Example(star.curve, _get_label(star), periods, star.dataset, star.partition)


@cache
def _load_training_stars(data_directory: Path, dataset: str) -> list[LabelledStar]:
    return load_dataset(data_directory, dataset, partition="train")


def _generate_real(data_directory: Path, dataset: str) -> Iterator[Example]:
    counts: dict[tuple[str, str], int] = defaultdict(int)
    for star in load_dataset(data_directory, dataset):
        counts[star.partition, _get_label(star)] += 1
        if counts[star.partition, _get_label(star)] <= _MAX_STARS_PER_LABEL[star.partition]:
            yield _convert_star(star)


def _generate_degraded(data_directory: Path, rng: Rng) -> Iterator[Example]:
    """A label of a dataset is drawn in proportion to the root of its number of stars."""
    groups = defaultdict(list)
    for dataset in DATASETS:
        for star in _load_training_stars(data_directory, dataset):
            if len(star.curve) < 5000:
                groups[dataset, _get_label(star)].append(star)
    weights = np.sqrt([min(len(stars), 700) for stars in groups.values()])
    for index in rng.choice(len(groups), SHARD_SIZE, p=weights / weights.sum()).tolist():
        example = _convert_star(draw_item(rng, list(groups.values())[index]))
        yield example._replace(
            curve=degrade_curve(example.curve, rng, is_constant=example.label == "constant")
        )


def _generate_simulated(data_directory: Path, rng: Rng, *, on_real_cadence: bool) -> Iterator[Example]:
    hosts = [dataset for dataset, (_, weight) in _HOSTS.items() for _ in range(weight)]
    for _ in range(SHARD_SIZE):
        dataset, cadence = "", None
        if on_real_cadence:
            dataset = draw_item(rng, hosts)
            curve = draw_item(rng, _load_training_stars(data_directory, dataset)).curve
            cadence = Cadence.from_curve(
                thin_curve(curve, rng) if rng.random() < 0.2 else curve, _HOSTS[dataset][0]
            )
        curve, source, _ = simulate_star(rng, cadence=cadence)
        yield Example(curve, source.label, (source.period, source.second_period), dataset, source=source)


def _generate_scenarios(rng: Rng, names: Sequence[str]) -> Iterator[Example]:
    for index in range(SHARD_SIZE):
        curve, source, _ = simulate_scenario(rng, SCENARIOS[names[index % len(names)]])
        yield Example(curve, source.label, (source.period, source.second_period), "", source=source)


def _generate_sparse(rng: Rng) -> Iterator[Example]:
    """Few or irregular times, where noise most often passes for a period, so most of these have none."""
    for _ in range(SHARD_SIZE):
        cadence = draw_cadence(rng, draw_item(rng, ("random", "random", "occasional")))
        if rng.random() < 0.4:
            curve, source, _ = simulate_star(rng, cadence=cadence)
        else:
            curve, source, _ = simulate_scenario(rng, draw_item(rng, _SPARSE_SCENARIOS), cadence)
        yield Example(curve, source.label, (source.period, source.second_period), "", source=source)


def generate_examples(data_directory: Path, shard_name: str) -> Iterator[Example]:
    """``shard_name`` is ``real-DATASET``, or another kind of shard and ``-NUMBER``."""
    kind, key = shard_name.split("-")
    if kind == "real":
        yield from _generate_real(data_directory, key)
        return
    rng = np.random.default_rng(zlib.crc32(shard_name.encode()))
    generators = {
        "degraded": _generate_degraded(data_directory, rng),
        "hosted": _generate_simulated(data_directory, rng, on_real_cadence=True),
        "simulated": _generate_simulated(data_directory, rng, on_real_cadence=False),
        "sparse": _generate_sparse(rng),
        "scenarios": _generate_scenarios(rng, list(SCENARIOS)),
        "negatives": _generate_scenarios(rng, ("rapid_quasar", "rapid_quasar", "faint_outliers")),
        "hardest": _generate_scenarios(rng, _HARDEST_SCENARIOS[: None if int(key) < 4 else 5]),
    }
    for example in generators[kind]:
        yield example._replace(curve=hide_band_names(example.curve)) if rng.random() < 0.12 else example


def _measure_detectability(views: CurveViews, source: Source | None) -> float:
    """Return the t statistic of the simulated signal in the observed values; infinite for a real star."""
    if source is None or source.amplitude == 0:
        return math.inf
    curve = views.signal.curve
    model = source.evaluate(curve.time, Cadence.from_curve(curve).wavelength)
    model = model - model.mean()
    correlation = max(
        model @ values / (np.linalg.norm(model) * np.linalg.norm(values - values.mean()) + 1e-300)
        for values in (views.signal.clipped, views.flat.value)
    )
    return float(correlation * math.sqrt(len(model) / (1.001 - correlation**2)))


def build_shard(examples: Iterable[Example]) -> Shard:
    """Measure ``examples``. The candidates' rows of all of them are concatenated."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for index, example in enumerate(examples):
        try:
            require_measurable(
                example.curve, fitted=max(len(example.curve.band_names), example.curve.n_segments)
            )
            views = CurveViews(search_spectrum(convert_to_magnitudes(example.curve), None, None))
        except UnusableCurve:
            continue
        # The search for short periods is the dearest, and a fifth of the curves show what noise it returns.
        is_skipped = example.partition == "train" and index % 5 and not example.periods[0] < 0.05
        features = extract_features(
            views, generate_candidates(views, skipped="short periods" if is_skipped else "")
        )
        row = {
            "candidates": features.candidates.astype(np.float16), "curve": features.curve.astype(np.float16),
            "frequency": np.pad(features.frequency, (0, MAX_CANDIDATES - len(features.frequency))),
            "periods": (*example.periods, math.nan, math.nan)[:3],
            "label": example.label, "dataset": example.dataset,
            "partition": example.partition, "id": example.curve.id, "span": views.counted_span,
            "variant": example.source.variant if example.source else "",
            "detectability": _measure_detectability(views, example.source),
        }  # fmt: skip
        for name, value in row.items():
            columns[name].append(value)
    return {
        name: (np.concatenate if name == "candidates" else np.array)(rows) for name, rows in columns.items()
    }


def cache_shard(data_directory: Path, cache_directory: Path, shard_name: str) -> Path:
    """Build a shard unless its file exists. Empty ``cache_directory`` after changing the features."""
    path = cache_directory / f"{shard_name}.npz"
    if not path.exists():
        shard = build_shard(generate_examples(data_directory, shard_name))
        with write_atomically(path) as temporary, temporary.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **shard)
    return path
