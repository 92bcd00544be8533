"""The stage of ``starbeat cepheids``: the search by shape. `cepheids_distances` has its whole-sample step."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.analysis import Analysis, rescale_errors
from starbeat.catalog import Column
from starbeat.cepheids.bands import choose_band, find_band, load_cepheid_model
from starbeat.cepheids.funnel import Cuts
from starbeat.cepheids.means import mean_magnitudes
from starbeat.cepheids.relations import load_relations
from starbeat.cepheids.search import SearchResult, count_survivors, search_apertures, search_curves
from starbeat.cepheids.shapes import CLASSES, OTHER, parse_label
from starbeat.disk import cache_file_contents
from starbeat.errors import InputError, UnusableCurve
from starbeat.learning.weights import Model, load_model
from starbeat.lightcurve import LightCurve, LightCurves
from starbeat.readers.labels import read_labels
from starbeat.settings import ALL_BANDS, Settings
from starbeat.stages import cepheids_distances as distances
from starbeat.stages.batch import AnalysisBatch
from starbeat.stages.stage import Stage, StageOutput, WholeSampleResult, WholeSampleStep, tabulate_objects

MARGINAL_SCORE = 5.0
MAX_OVERTONE_PROBABILITY = 0.1
_COLUMNS = (
    Column("class", "`classical`, `type2` or `other`", type=str),
    Column("reason", "Why the search did not accept the star; null if it did", type=str),
    Column("class_source", "`search`, or `known` if it came from `--classes`", type=str),
    Column("network_class", "The likeliest class by shape, before vetting; null if never fitted", type=str),
    *(Column(f"p_{name}", f"Probability of `{name}`, from all the evidence") for name in CLASSES),
    *(Column(f"p_shape_{name}", f"The network's probability of `{name}`") for name in CLASSES[:OTHER]),
    Column("p_overtone", "If the star is a classical Cepheid, the probability that it is a first overtone"),
    Column("period", "The best period in the range; null if none was found", "d"),
    Column("period_err", "Its standard error; null for a period that was given", "d"),
    Column("period_score", "Log Bayes factor of the period against white noise"),
    Column("better_period", "For an `alias`: the likelier period", "d"),
    Column("amplitude", "Peak-to-peak amplitude of the Fourier fit", "mag"),
    Column("mean", "Mean of the Fourier fit; null for fluxes", "mag"),
    Column("scatter", "Root mean square of the residuals that were not clipped", "mag"),
    Column("harmonics", "Order of the Fourier fit", type=int),
    Column("phase_coverage", "One less the largest gap in phase"),
    *distances.COLUMNS,
)
_APERTURE = Column("aperture", "The aperture used: its index, from 1, among this star's segments", type=int)
_FIT_COLUMNS = ("period_err", "amplitude", "scatter", "harmonics", "phase_coverage")


def list_columns(settings: Settings) -> tuple[Column, ...]:
    return (*_COLUMNS, _APERTURE) if settings.apertures else _COLUMNS


def build_cuts(settings: Settings, model: Model) -> Cuts:
    training_cuts = model.metadata["cuts"]
    return Cuts(
        min_period=settings.min_period or training_cuts["min_period"],
        max_period=settings.max_period or training_cuts["max_period"],
        amplitude=settings.amplitude_cut,
        score=settings.min_score,
    )


def _load_known_classes(settings: Settings) -> Mapping[str, str]:
    return _read_classes(settings.classes) if settings.classes else {}


@cache_file_contents
def _read_classes(path: Path) -> dict[str, str]:
    return read_labels(path, rejected_as="other")


def check_settings(settings: Settings) -> None:
    if settings.band == ALL_BANDS:
        raise InputError("the Cepheid search takes one band a star, so --band cannot be 'all'")
    build_cuts(settings, load_cepheid_model(settings.band or "Ks", settings.model))
    _load_known_classes(settings)
    distances.check_settings(settings)


def choose_search_band(curve: LightCurve, settings: Settings) -> str:
    model = load_model(settings.model, "cepheids") if settings.model else None
    return choose_band(curve, settings.band, model)


def _prepare_curve(star: Analysis) -> LightCurve:
    """Return the searched band in magnitudes, with the options for errors and segments applied."""
    curve = rescale_errors(star.given_single, star.settings).in_magnitudes()
    if star.settings.segments == "none" and not star.settings.apertures:
        return curve._replace(segment=np.zeros_like(curve.segment))
    return curve


def _build_row(star: Analysis, result: SearchResult, row: int, aperture: int) -> dict[str, Any]:
    measurements, settings, curve = result.measurements, star.settings, star.given
    fit, period, probabilities = measurements.fit[row], measurements.period[row], result.probabilities[row]
    if isinstance(fit, UnusableCurve):
        raise fit
    values = {
        "class": CLASSES[result.label[row]],
        "reason": result.reason[row] or None,
        "class_source": "search",
        "period": period,
        "period_score": measurements.score[row],
        "aperture": aperture + 1,
    }
    if fit:
        values |= {name: getattr(fit, name) for name in _FIT_COLUMNS}
        values |= {f"p_{name}": p for name, p in zip(CLASSES, probabilities, strict=True)}
        values |= {f"p_shape_{name}": values[f"p_{name}"] for name in CLASSES[:OTHER]}
        values["network_class"] = CLASSES[probabilities.argmax()]
        values |= {"p_overtone": result.overtone_fraction[row], "better_period": result.better_period[row]}
        values["mean"] = fit.mean if curve.kind == "mag" else None
    if label := _load_known_classes(settings).get(curve.id):
        values |= {"class": CLASSES[min(parse_label(label), OTHER)], "class_source": "known"}
    is_candidate = probabilities[OTHER] < 0.5 or values["class"] != "other"
    if is_candidate and period > 0 and values["reason"] != "alias" and curve.kind == "mag":
        if settings.apertures:
            curve = curve.take(curve.segment == np.unique(curve.segment)[aperture])
        if any(find_band(band, curve.band_names) for band in ("J", "H", "Ks")):
            means = mean_magnitudes(curve, period, relations=load_relations(settings.relations))
            for band, mean in means.items():
                values |= {band: mean.value, f"{band}_err": mean.error}
    return values


def _search_stars(stars: list[Analysis], settings: Settings) -> dict[Analysis, tuple[SearchResult, int, int]]:
    """Search stars of one band together; return each star's result, its row there, and its aperture."""
    curves = LightCurves.from_curves(map(_prepare_curve, stars))
    model = load_cepheid_model(settings.band or curves.band_names[0][0], settings.model)
    known_periods = np.array([star.known.get("period", np.nan) for star in stars])
    arguments = model, curves, build_cuts(settings, model), known_periods
    if settings.apertures:
        result, apertures = search_apertures(*arguments)
    else:
        result, apertures = search_curves(*arguments), np.zeros(len(stars), int)
    return {star: (result, row, int(apertures[row])) for row, star in enumerate(stars)}


def measure_cepheids(batch: AnalysisBatch) -> StageOutput:
    groups, results = defaultdict(list), dict[Analysis, tuple[SearchResult, int, int]]()
    for star in batch:
        groups[star.given_single.band_names, star.given_single.is_difference].append(star)
    for stars in groups.values():
        # The stars of a group that raises are searched one by one below, so only those at fault fail.
        with suppress(Exception):
            results |= _search_stars(stars, batch.settings)
    return tabulate_objects(
        batch,
        lambda star: _build_row(star, *(results.get(star) or _search_stars([star], batch.settings)[star])),
    )


def _append_warnings(catalog: Mapping[str, NDArray[Any]], models: Mapping[str, Model]) -> dict[str, Any]:
    """Return the columns ``flags`` and ``warnings``, extended for each Cepheid that the search accepted."""
    columns = {name: catalog[name].copy() for name in ("flags", "warnings")}
    for row in np.flatnonzero((catalog["class_source"] == "search") & (catalog["class"] != "other")):
        metadata, is_type2 = models[catalog["band"][row]].metadata, catalog["class"][row] == "type2"
        cuts, period = metadata["cuts"], catalog["period"][row]
        conditions = {
            "type2_unvalidated": is_type2 and not metadata.get("type2_validated", True),
            "maybe_overtone": not is_type2 and catalog["p_overtone"][row] > MAX_OVERTONE_PROBABILITY,
            "luminosity_mismatch": catalog["luminosity_fits"][row] is False,
            "marginal_period": catalog["period_score"][row] < MARGINAL_SCORE,
            "period_outside_training": not cuts["min_period"] / 1.1 <= period <= cuts["max_period"] * 1.1,
        }
        names = [name for name, applies in conditions.items() if applies]
        for column in columns.values():
            column[row] = ",".join(filter(None, [column[row], *names]))
    return columns


def finish_search(catalog: Mapping[str, NDArray[Any]], settings: Settings) -> WholeSampleResult:
    is_ok = catalog["status"] == "ok"
    bands = set(catalog["band"][is_ok])
    models = {band: load_cepheid_model(settings.band or band, settings.model) for band in bands}
    conclusion = distances.compute_distances(catalog, settings, models)
    catalog = {**catalog, **conclusion.columns}
    counts = Counter(catalog["class"][is_ok].tolist())
    summary: dict[str, Any] = {
        "funnel": count_survivors(catalog["reason"][is_ok].tolist()),
        "classes": {name: counts[name] for name in CLASSES},
    }
    if settings.classes:
        summary["known_classes"] = int(np.count_nonzero(catalog["class_source"] == "known"))
        others = {label for label in _load_known_classes(settings).values() if parse_label(label) >= OTHER}
        summary["labels_read_as_other"] = ", ".join(sorted(others)[:30]) or "none"
    if not all(model.metadata.get("type2_validated", True) for model in models.values()):
        summary["note"] = "type II is not validated on real Ks data; it was learned from optical curves."
    columns = {**conclusion.columns, **_append_warnings(catalog, models)}
    return WholeSampleResult(columns, {**summary, **conclusion.summary})


_READS = ("status", "flags", "warnings", "period_score", "p_overtone", *distances.READS)
CEPHEIDS = Stage(
    "cepheids",
    list_columns,
    measure_cepheids,
    whole_sample=WholeSampleStep(_READS, finish_search),
    choose_band=choose_search_band,
    check=check_settings,
    finish=distances.export_labels,
)
