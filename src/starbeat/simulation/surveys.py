"""Parametrised cadences of real surveys."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from starbeat.errors import InputError
from starbeat.numerics.jit import Floats, Ints
from starbeat.simulation.cadence import Cadence, Regime
from starbeat.simulation.random_processes import (
    Rng,
    draw_item,
    draw_log_uniform,
    draw_uniform,
    draw_weighted,
)

YEAR, SYNODIC_MONTH, NEW_MOON_MJD = 365.25, 29.5306, 51549.76
KEPLER_STEP, TESS_ORBIT = 0.0204340, 13.7
_MINUTE = 1 / 1440


@dataclass(frozen=True)
class GroundSurvey:
    """Ranges are (low, high). ``bands`` maps a name to its share of the visits and its relative error."""

    span: tuple[float, float]
    point_count: tuple[int, int]
    season: tuple[float, float]
    error_range: tuple[float, float]
    bands: Mapping[str, tuple[float, float]]
    visit_size: int = 1
    visit_step: float = 0.01
    has_simultaneous_bands: bool = False
    hour_angle_sigma: float = 0.06
    moon_avoidance: float = 0.3
    site_count: int = 1
    deep_drilling_probability: float = 0.0


_UGRIZ = {"u": (1, 2.5), "g": (1, 1), "r": (1, 0.9), "i": (1, 1), "z": (1, 2)}
# fmt: off
GROUND_SURVEYS = {
    "ogle": GroundSurvey((900, 4500), (120, 900), (200, 290), (0.004, 0.2), {"I": (0.9, 1), "V": (0.1, 1)}),
    "macho": GroundSurvey((2000, 2800), (200, 1000), (230, 365), (0.008, 0.2), {"V": (1, 1), "R": (1, 1)},
                          2, 0.0, has_simultaneous_bands=True, hour_angle_sigma=0.1),
    "catalina": GroundSurvey((2000, 3200), (120, 520), (150, 260), (0.012, 0.4), {"V": (1, 1)}, 4, 0.007,
                             moon_avoidance=0.9),
    "ztf": GroundSurvey((500, 2400), (170, 1400), (200, 320), (0.009, 0.2),
                        {"g": (0.42, 1.1), "r": (0.52, 1), "i": (0.06, 1)}, hour_angle_sigma=0.08,
                        deep_drilling_probability=0.25),
    "asas": GroundSurvey((1500, 3300), (120, 700), (220, 300), (0.012, 0.15), {"V": (1, 1)}),
    "asassn": GroundSurvey((1200, 3600), (150, 1000), (220, 320), (0.01, 0.2),
                           {"V": (0.35, 1), "g": (0.65, 1)}, site_count=4),
    "atlas": GroundSurvey((1200, 3000), (250, 1100), (220, 300), (0.008, 0.3),
                          {"c": (0.25, 0.8), "o": (0.75, 1)}, 4, 0.011),
    "linear": GroundSurvey((1500, 2500), (100, 500), (130, 220), (0.015, 0.2), {"V": (1, 1)}, 5, 0.013,
                           moon_avoidance=0.9),
    "wasp": GroundSurvey((100, 1500), (700, 2200), (90, 160), (0.003, 0.06), {"V": (1, 1)}, 25, 0.008,
                         hour_angle_sigma=0.03),
    "sdss": GroundSurvey((2200, 3400), (130, 380), (75, 100), (0.008, 0.12), _UGRIZ, 5, 0.00083,
                         has_simultaneous_bands=True, hour_angle_sigma=0.04, moon_avoidance=0.8),
    "ps1": GroundSurvey((1100, 1700), (20, 64), (120, 230), (0.005, 0.1),
                        {"g": (1, 1), "r": (1, 1), "i": (1.2, 1), "z": (1, 1.3), "y": (0.8, 2)}, 2, 0.012,
                        hour_angle_sigma=0.04),
    "rubin": GroundSurvey((365, 3650), (60, 900), (170, 250), (0.005, 0.2),
                          {"u": (0.07, 2), "g": (0.1, 1), "r": (0.22, 1), "i": (0.22, 1.1), "z": (0.2, 1.5),
                           "y": (0.19, 2.5)}, hour_angle_sigma=0.04),
    "vvv": GroundSurvey((1400, 3400), (45, 220), (130, 220), (0.008, 0.15), {"Ks": (1, 1)}, 2, 0.0015),
    "ukirt": GroundSurvey((150, 1100), (60, 360), (120, 240), (0.005, 0.06),
                          {"J": (1, 1), "H": (1, 1), "K": (1, 1)}, 3, 0.003, has_simultaneous_bands=True),
    "monitoring": GroundSurvey((120, 4000), (25, 700), (180, 365), (0.003, 0.1), {"V": (1, 1)},
                               hour_angle_sigma=0.09, moon_avoidance=0.0),
    "occasional": GroundSurvey((100, 3500), (12, 90), (60, 365), (0.005, 0.2), {"V": (1, 1)}),
    "aavso": GroundSurvey((1500, 36000), (200, 3000), (250, 365), (0.02, 0.35), {"V": (1, 1)}, site_count=8),
}
# fmt: on


def compute_moonlight(time: Floats) -> Floats:
    """Return the sky's brightness at MJD ``time``, from 0 at new Moon to 1 at full Moon."""
    return np.square(np.square(np.sin(np.pi / SYNODIC_MONTH * (time - NEW_MOON_MJD))))


def _draw_nights(rng: Rng, survey: GroundSurvey, visit_count: int) -> tuple[Floats, Floats]:
    """Return the MJD of each visit, and its phase in the season from -0.5 to 0.5."""
    span, season = draw_uniform(rng, *survey.span), draw_uniform(rng, *survey.season)
    start, opposition = 60_500 - span - draw_uniform(rng, 0, 1200), YEAR * rng.random()
    if span < YEAR:
        opposition = start + span / 2
    night = np.floor(start + span * rng.random(int(visit_count * 2.5 * YEAR / season) + 20))
    year_index = np.rint((night - opposition) / YEAR).astype(int)
    season_phase = (night - opposition - YEAR * year_index) / season
    moonlight = compute_moonlight(night)
    year_weight = 1 - draw_uniform(rng, 0, 0.95) * rng.random(128)[year_index & 127]
    weight = year_weight * (1 - survey.moon_avoidance * moonlight) * (np.abs(season_phase) < 0.5)
    selected = np.argpartition(rng.standard_exponential(len(night)) / (weight + 1e-9), visit_count)[
        :visit_count
    ]
    return night[selected], season_phase[selected].clip(-0.5, 0.5)


def _draw_ground_cadence(name: str, rng: Rng) -> Cadence:
    survey = GROUND_SURVEYS[name]
    point_count = draw_log_uniform(rng, *survey.point_count)
    if rng.random() < 0.2:
        point_count = draw_log_uniform(rng, max(20, 6 * survey.visit_size), point_count)
    visit_count = math.ceil(point_count / survey.visit_size)
    night, season_phase = _draw_nights(rng, survey, visit_count)
    site_count = 1 + int(rng.random() * survey.site_count)
    site = (site_count * rng.random(visit_count) ** 1.5).astype(np.int64)
    hour_angle = (survey.hour_angle_sigma * rng.standard_normal(visit_count)).clip(-0.18, 0.18)
    visit_time = night + (rng.random() + 0.35 * rng.standard_normal(site_count))[site] + hour_angle
    visit_time -= draw_uniform(rng, 0.15, 0.35) * season_phase

    share, band_error = np.array(list(survey.bands.values())).T
    cumulative_share = np.cumsum(share * rng.lognormal(0, 0.3, len(share)))
    visit_band = cumulative_share.searchsorted(rng.random(visit_count) * cumulative_share[-1])
    visit, position = np.divmod(np.arange(visit_count * survey.visit_size), survey.visit_size)
    time = visit_time[visit] + position * (survey.visit_step * rng.lognormal(0, 0.2, visit_count))[visit]
    band = position if survey.has_simultaneous_bands else visit_band[visit]
    if rng.random() < survey.deep_drilling_probability:
        run_size = min(int(draw_uniform(rng, 30, 140)), len(time) // 3)
        time[:run_size] = time[0] + np.arange(run_size) * draw_log_uniform(rng, 5e-4, 2e-3)
        band[:run_size] = band[0]

    moonlight = compute_moonlight(time)
    error = band_error[band] * rng.lognormal(0, 0.3, len(share))[band]
    if rng.random() < 0.85:
        error *= rng.lognormal(0, draw_uniform(rng, 0.03, 0.35), visit_count)[visit]
        error *= (1 + rng.random() ** 2 * moonlight) * rng.lognormal(0, 0.25, site_count)[site[visit]]
    order = np.argsort(time, kind="stable")
    if len(share) > 1 and rng.random() < 0.15:
        is_kept = band[order] == np.bincount(band).argmax()
        order = order[is_kept] if np.count_nonzero(is_kept) >= 20 else order
    error = error[order] / np.exp(np.log(error[order]).mean())
    return Cadence(
        name, time[order], band[order], tuple(survey.bands), site[visit][order], error, survey.error_range
    )


def _build_single_band_cadence(
    rng: Rng, name: str, time: Floats, band_name: str, error_range: tuple[float, float], regime: Regime,
    segment: Ints | None = None, exposure: float = 0.0,
) -> Cadence:  # fmt: skip
    zeros = np.zeros(len(time), np.int64)
    error = rng.lognormal(0, draw_item(rng, (0, 0.01) if regime == "space" else (0, 0.05, 0.2)), len(time))
    segment = zeros if segment is None else segment
    return Cadence(name, time, zeros, (band_name,), segment, error, error_range, regime, exposure)


def _draw_scanning_cadence(name: str, rng: Rng) -> Cadence:
    """Two fields of view pass in turn on each spin; visits recur as the spin axis precesses."""
    is_gaia = name == "gaia"
    spin, field_delay, precession = (0.25, 0.07396, 63.12) if is_gaia else (0.0889, 0.0143, 57.0)
    span = draw_item(rng, (1000, 1000, 1000, 2000)) if is_gaia else 1200
    epochs = 56_880 + precession * rng.random() + np.arange(0, span, precession / 2)
    epochs += 9 * np.sin(math.tau * (epochs / (YEAR / 2) + rng.random())) + rng.normal(0, 3, len(epochs))
    epochs = epochs[rng.random(len(epochs)) < draw_uniform(rng, 0.55, 0.95)]
    counts = rng.geometric(0.6 if is_gaia else 0.3, len(epochs)) + (rng.random(len(epochs)) < 0.6)
    counts[int(rng.random() * len(counts))] += int(draw_log_uniform(rng, 1, 25))
    position = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    first_spin = np.rint(epochs / spin) * spin + 0.03 * np.sin(math.tau * epochs / precession)
    time = np.sort(np.repeat(first_spin, counts) + position // 2 * spin + position % 2 * field_delay)
    if not is_gaia or rng.random() < 0.55:
        error_range = (0.001, 0.06) if is_gaia else (0.004, 0.06)
        return _build_single_band_cadence(rng, name, time, "G" if is_gaia else "Hp", error_range, "survey")
    time = np.sort(np.add.outer(time, [0, 3e-4, 4e-4]).ravel())
    band = np.arange(len(time)) % 3
    error = np.array([1, *rng.uniform(1.5, 7, 2)])[band] * rng.lognormal(0, 0.3, len(time))
    return Cadence(name, time, band, ("G", "BP", "RP"), np.zeros_like(band), error, (0.001, 0.04))


def _draw_random_cadence(name: str, rng: Rng) -> Cadence:
    """Times with no rhythm of the day, as from a satellite or many telescopes; some have a dense run."""
    time = 58_000 + draw_log_uniform(rng, 30, 3500) * rng.random(int(draw_log_uniform(rng, 12, 500)))
    if rng.random() < 0.1:
        time = np.append(
            time, time[0] + np.arange(1, len(time) * rng.random()) * draw_log_uniform(rng, 3e-4, 2e-3)
        )
    return _build_single_band_cadence(rng, name, np.sort(time), "V", (0.004, 0.15), "survey")


def _draw_tess_cadence(name: str, rng: Rng) -> Cadence:
    step_minutes, sector_count = draw_weighted(
        rng, {(30, 1): 3, (10, 1): 3, (20, 1): 1, (30, 2): 3, (30, 3): 0.7}
    )
    if name == "tess_revisit":
        step_minutes, sector_count = 30, 2
    elif name == "tess_sectors":
        step_minutes, sector_count = draw_item(rng, ((30, 2), (30, 3), (30, 3), (45, 4), (60, 6)))
    step = step_minutes * _MINUTE
    sectors = np.arange(sector_count)
    if name == "tess_revisit" or (sector_count == 2 and rng.random() < 0.45):
        sectors[1] = draw_item(rng, (13, 26, 27, 27, 40, 54))
    orbit_time = np.arange(0, TESS_ORBIT - draw_uniform(rng, 0.9, 2.2), step)
    orbits = np.add.outer(2 * sectors, [0, 1]).ravel()
    orbit_start = np.rint(TESS_ORBIT * orbits / step) * step + draw_uniform(rng, 1325, 3200)
    time = np.add.outer(orbit_start, orbit_time).ravel()
    segment = np.repeat(np.arange(len(orbits)) // 2, len(orbit_time))
    gap_start = time[int(rng.random() * len(time))]
    is_kept = (rng.random(len(time)) > 0.01) & (
        (time < gap_start) | (time > gap_start + 4 * rng.random() ** 4)
    )
    return _build_single_band_cadence(
        rng, "tess", time[is_kept], "TESS", (6e-5, 0.01), "space", segment[is_kept], step
    )


def _draw_kepler_cadence(name: str, rng: Rng) -> Cadence:
    """Long cadence on barycentric times: a month or a quarter, a decimated year, or stretches of a year."""
    layout = draw_weighted(rng, {"month": 5, "quarter": 2, "decimated": 1.5, "stretches": 1})
    if name == "kepler_year" or (name == "kepler" and layout == "stretches"):
        stretch_start = np.sort(rng.choice(60, 10, replace=False)) * 300
        index = np.add.outer(stretch_start, np.arange(300)).ravel()
    elif name == "kepler_decimated" or (name == "kepler" and layout == "decimated"):
        index = np.arange(int(draw_uniform(rng, 1500, 3500))) * draw_item(rng, (2, 3, 5, 8))
    else:
        is_month = name == "kepler" and layout == "month"
        index = np.arange(int(draw_uniform(rng, 1000, 1600) if is_month else draw_uniform(rng, 2200, 3500)))
    index = index[rng.random(len(index)) > draw_uniform(rng, 0, 0.05)]
    time: Floats = np.multiply(index, KEPLER_STEP) + draw_uniform(rng, 130, 1200)
    time += draw_uniform(rng, 0.0018, 0.0032) * np.sin(math.tau * (time / 372.5 + rng.random()))
    segment = index // 4500 if rng.random() < 0.7 else None
    survey = name.partition("_")[0]
    return _build_single_band_cadence(rng, survey, time, "Kp", (2e-5, 0.002), "space", segment, KEPLER_STEP)


def _draw_campaign_cadence(name: str, rng: Rng) -> Cadence:
    night_count = 1 if name == "one_night" else draw_item(rng, (1, 2, 3, 4, 5, 5, 6, 6, 7, 8, 10, 12))
    nights = np.cumsum(rng.geometric(draw_uniform(rng, 0.18, 0.95), night_count)) + 59_000 + rng.random()
    duration = draw_uniform(rng, 0.13, 0.38) * rng.uniform(0.7, 1.1, night_count)
    step = duration.sum() / min(draw_log_uniform(rng, 50, 400) * night_count, draw_uniform(rng, 700, 1700))
    counts = (duration / step).astype(int) + 1
    night = np.repeat(np.arange(night_count), counts)
    position = np.arange(len(night)) - (np.cumsum(counts) - counts)[night]
    time = (nights + rng.normal(0, 0.03, night_count))[night] + position * step
    segment = rng.integers(0, 4, night_count)[night] if name == "observers" or rng.random() < 0.15 else None
    return _build_single_band_cadence(rng, "campaign", time, "V", (0.001, 0.05), "campaign", segment)


def _draw_binned_cadence(name: str, rng: Rng) -> Cadence:
    step = draw_item(rng, (1, 1, 3, 5, 7, 7, 7, 10, 30))
    index = np.arange(int(draw_log_uniform(rng, 70, min(900, 6000 / step))))
    index = index[rng.random(len(index)) >= draw_item(rng, (0, 0, 0.05, 0.3))]
    time = np.add(54_700 + draw_uniform(rng, 0, 500), step * index, dtype=float)
    return _build_single_band_cadence(rng, name, time, "flux", (0.01, 0.35), "binned")


def _draw_xray_cadence(name: str, rng: Rng) -> Cadence:
    step = draw_log_uniform(rng, 20, 500) / 86_400
    index = np.arange(int(draw_log_uniform(rng, 300, 2200)))
    if rng.random() < 0.25:
        index = index[index * step % 0.066 < 0.04]
    return _build_single_band_cadence(rng, name, 55_000 + step * index, "X", (0.03, 2.0), "xray")


_GENERATORS: dict[str, Callable[[Rng], Cadence]] = {
    name: partial(generator, name)
    for generator, names in (
        (_draw_ground_cadence, tuple(GROUND_SURVEYS)),
        (_draw_scanning_cadence, ("gaia", "hipparcos")),
        (_draw_tess_cadence, ("tess", "tess_revisit", "tess_sectors")),
        (_draw_kepler_cadence, ("kepler", "kepler_year", "kepler_decimated", "k2")),
        (_draw_campaign_cadence, ("campaign", "one_night", "observers")),
        (_draw_random_cadence, ("random",)),
        (_draw_binned_cadence, ("binned",)),
        (_draw_xray_cadence, ("xray",)),
    )
    for name in names
}

SURVEY_WEIGHTS: dict[Regime, dict[str, float]] = {
    "survey": {
        **{
            "ogle": 10,
            "macho": 2,
            "catalina": 14,
            "ztf": 18,
            "asas": 4,
            "asassn": 5,
            "atlas": 4,
            "linear": 3,
        },
        **{"wasp": 1, "sdss": 5, "ps1": 7, "rubin": 5, "vvv": 4, "ukirt": 1.5, "monitoring": 6, "aavso": 1},
        **{"gaia": 10, "hipparcos": 2},
    },
    "space": {"tess": 5, "kepler": 4, "k2": 1},
    "campaign": {"campaign": 1},
    "binned": {"binned": 1},
    "xray": {"xray": 1},
}
SURVEYS = tuple(name for weights in SURVEY_WEIGHTS.values() for name in weights)
_REGIME_WEIGHTS: dict[Regime, float] = {"survey": 80, "space": 12, "campaign": 5, "binned": 2, "xray": 1}


def draw_cadence(rng: Rng, survey: str | None = None) -> Cadence:
    """Draw a cadence of ``survey``, one of ``SURVEYS``, or of a random survey."""
    if survey is None:
        survey = draw_weighted(rng, SURVEY_WEIGHTS[draw_weighted(rng, _REGIME_WEIGHTS)])
    if survey not in _GENERATORS:
        raise InputError(f"survey must be one of {', '.join(SURVEYS)}; got {survey!r}")
    return _GENERATORS[survey](rng)
