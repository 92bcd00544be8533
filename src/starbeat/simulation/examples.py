"""Labelled examples: a class, a cadence that can show it, a source and its observation."""

from typing import NamedTuple

from starbeat.lightcurve import LightCurve
from starbeat.simulation.cadence import Cadence
from starbeat.simulation.instrument import compute_signal_norm, measure_signal, sample_source
from starbeat.simulation.populations import CLASSES, draw_source, get_source_class
from starbeat.simulation.random_processes import Rng, draw_item, draw_uniform, draw_weighted
from starbeat.simulation.source import Source, add_sources
from starbeat.simulation.surveys import SURVEY_WEIGHTS, draw_cadence


class SimulatedStar(NamedTuple):
    curve: LightCurve
    source: Source
    survey: str


class Scenario(NamedTuple):
    """A combination of source, cadence and instrumental effect that is too rare to learn by chance."""

    label: str
    variant: str | None
    surveys: tuple[str, ...]
    effects: tuple[str, ...] = ()


_SPACE, _GROUND = (
    ("tess", "tess", "kepler", "k2"),
    ("monitoring", "monitoring", "ztf", "asassn", "ogle", "asas"),
)
SCENARIOS = {
    "binned_sine": Scenario("unknown", "sinusoid", ("binned",)),
    "tiny_errors": Scenario("unknown", "sinusoid", ("binned", "binned", "monitoring"), ("tiny_errors",)),
    "poisson_counts": Scenario("unknown", "sinusoid", ("xray",)),
    "ultrashort_period": Scenario("unknown", "ultrashort", _GROUND),
    "observer_offsets": Scenario("delta_scuti", None, ("observers",)),
    "nightly_zero_points": Scenario("delta_scuti", None, ("campaign",), ("zero_points",)),
    "constant_with_zero_points": Scenario("constant", None, ("campaign",), ("zero_points",)),
    "correlated_noise": Scenario("delta_scuti", "high_amplitude", ("campaign",), ("correlated_noise",)),
    "one_night": Scenario("delta_scuti", "high_amplitude", ("one_night",)),
    "multimode_campaign": Scenario("delta_scuti", "multimode", ("campaign",)),
    "above_nyquist": Scenario("delta_scuti", "fast", ("kepler_year",)),
    "rr_lyrae_campaign": Scenario("rrab", None, ("campaign",)),
    "eccentric_binary": Scenario("detached", "eccentric", _SPACE),
    "heartbeat": Scenario("ellipsoidal", "heartbeat", _SPACE),
    "transit_on_rotator": Scenario("transit", "on_rotator", _SPACE),
    "transit_on_young_star": Scenario("transit", "on_rotator", ("k2", "kepler", "tess")),
    "two_planets": Scenario("transit", "two_planets", _SPACE),
    "shifting_transits": Scenario("transit", "shifting", ("kepler", "k2", "tess")),
    "rotator_in_sectors": Scenario("rotating", "spotted", ("tess_revisit",)),
    "flaring_rotator": Scenario("rotating", "flaring", _SPACE),
    "opposite_spots": Scenario("rotating", "opposite_spots", ("kepler", "kepler", "k2")),
    "dwarf_nova_orbit": Scenario("cataclysmic", "dwarf_nova_orbit", _GROUND),
    "evolving_mira": Scenario("mira", "evolving", ("aavso",)),
    "censored_mira": Scenario("mira", "regular", _GROUND, ("faint_limit",)),
    "rv_tauri": Scenario("type2_cepheid", "rv_tauri", _GROUND),
    "saturated_cepheid": Scenario("cepheid_f", None, _GROUND, ("saturation",)),
    "steep_red_noise": Scenario("quasar", "smooth", ("monitoring", "rubin", "sdss", "catalina")),
    "moonlight": Scenario("constant", None, _GROUND, ("moonlit_noise",)),
    "sinusoid_on_a_trend": Scenario("unknown", "sinusoid", ("random", "monitoring"), ("trend",)),
    "rr_lyrae_on_a_trend": Scenario("rrab", None, ("random", "monitoring"), ("trend",)),
    "rotator_with_jumps": Scenario(
        "rotating", "spotted", ("kepler_year", "tess_revisit"), ("zero_points", "trend")
    ),
    "quiet_cataclysmic": Scenario("cataclysmic", "nova_like", ("ztf",)),
    "white_dwarf": Scenario("unknown", "irradiated", ("ztf",)),
    "occasional_quasar": Scenario("quasar", "damped", ("occasional",)),
    "eclipses_in_nightly_runs": Scenario("detached", "narrow", ("wasp",)),
    "young_star": Scenario("rotating", "stable", ("k2", "kepler")),
    "rapid_quasar": Scenario("quasar", "rapid", ("occasional", "occasional", "random", "sdss")),
    "faint_outliers": Scenario("constant", None, ("random", "monitoring", "occasional"), ("faint_outliers",)),
    "lunar_wave": Scenario("constant", None, _GROUND, ("lunar_wave",)),
    "scattered_light_in_sectors": Scenario("constant", None, ("tess_sectors",), ("scattered_light",)),
    "opposite_spots_for_a_year": Scenario("rotating", "opposite_spots", ("kepler_decimated",)),
    "sinusoid_from_observers": Scenario("unknown", "sinusoid", ("observers",)),
    "sinusoid_with_zero_points": Scenario("unknown", "sinusoid", ("campaign",), ("zero_points",)),
    "scattered_light": Scenario("constant", None, ("tess",), ("scattered_light",)),
    "momentum_dumps": Scenario("constant", None, ("tess",), ("momentum_dumps",)),
    "thruster_sawtooth": Scenario("constant", None, ("k2",), ("thruster_sawtooth",)),
    "reference_steps": Scenario("constant", None, ("atlas",), ("reference_steps", "difference")),
}
_SCENARIO_PROBABILITY = 0.0033 * len(SCENARIOS)
_BLEND_PROBABILITY = 0.02
_BLENDED_LABELS = ("contact", "rotating", "rrab", "delta_scuti", "detached")
_MAX_ATTEMPTS, _MIN_SNR, _SCENARIO_MIN_SNR = 5, 7.0, 12.0
_LABEL_WEIGHTS = {label: source_class.weight for label, source_class in CLASSES.items()}
_LABEL_WEIGHTS_BY_REGIME = {
    regime: {
        label: weight * CLASSES[label].regimes.get(regime, 0) for label, weight in _LABEL_WEIGHTS.items()
    }
    for regime in SURVEY_WEIGHTS
}


def _draw_suitable_cadence(rng: Rng, scenario: Scenario) -> Cadence:
    if scenario.surveys:
        return draw_cadence(rng, draw_item(rng, scenario.surveys))
    regime = draw_weighted(rng, get_source_class(scenario.label).regimes)
    return draw_cadence(rng, draw_weighted(rng, SURVEY_WEIGHTS[regime]))


def simulate_scenario(
    rng: Rng, scenario: Scenario, cadence: Cadence | None = None, min_snr: float = _SCENARIO_MIN_SNR
) -> SimulatedStar:
    """Simulate ``scenario``, redrawing a few times if the survey's best photometry would not detect it."""
    for _ in range(_MAX_ATTEMPTS):
        sampling = _draw_suitable_cadence(rng, scenario) if cadence is None else cadence
        source = draw_source(scenario.label, rng, sampling, variant=scenario.variant)
        if source.period > 0 and not source.second_period > 0 and rng.random() < _BLEND_PROBABILITY:
            neighbor = draw_source(draw_item(rng, _BLENDED_LABELS), rng, sampling)
            scale = draw_uniform(rng, 0.1, 0.4) * source.amplitude / neighbor.amplitude
            source = add_sources(source, neighbor, min(scale, 1))
        signal = sample_source(source, sampling)
        is_detectable = compute_signal_norm(source, signal) >= min_snr * sampling.error_range[0]
        if source.variant == "hostless":
            is_detectable = bool((signal < signal.min() + 2).sum() >= 10 and signal.min() < -6)
        if is_detectable or source.amplitude == 0:
            break
    curve = measure_signal(source, signal, sampling, rng, effects=scenario.effects, min_snr=min_snr)
    return SimulatedStar(curve, source, sampling.survey)


def simulate_star(rng: Rng, label: str | None = None, cadence: Cadence | None = None) -> SimulatedStar:
    """Simulate one labelled example. A missing ``label`` or ``cadence`` is drawn to suit the other."""
    if label is None and cadence is None and rng.random() < _SCENARIO_PROBABILITY:
        return simulate_scenario(rng, draw_item(rng, tuple(SCENARIOS.values())))
    if label is None:
        label = draw_weighted(
            rng, _LABEL_WEIGHTS if cadence is None else _LABEL_WEIGHTS_BY_REGIME[cadence.regime]
        )
    scenario = Scenario(label, None, ())
    if label == "supernova" and cadence is None and rng.random() < 0.4:
        scenario = Scenario(label, "hostless", ("ztf",))
    return simulate_scenario(rng, scenario, cadence, _MIN_SNR)
