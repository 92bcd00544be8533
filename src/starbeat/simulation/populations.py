"""The classes, the populations within each, and how often each is drawn."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starbeat.errors import InputError
from starbeat.simulation import accretors, binaries, giants, miscellaneous, pulsators, rotators, transients
from starbeat.simulation.cadence import Cadence, Regime
from starbeat.simulation.random_processes import Rng, draw_weighted
from starbeat.simulation.source import Source, SourceGenerator
from starbeat.simulation.surveys import draw_cadence


class SourceClass(NamedTuple):
    """``weight`` is in percent of examples. ``variants`` maps a name to its weight and its generator."""

    weight: float
    regimes: dict[Regime, float]
    variants: dict[str, tuple[float, SourceGenerator]]


_SLOW: dict[Regime, float] = {"survey": 0.97, "binned": 0.02, "space": 0.01}
_DAYS: dict[Regime, float] = {"survey": 0.95, "space": 0.05}
_HOURS: dict[Regime, float] = {"survey": 0.92, "space": 0.05, "campaign": 0.03}
_GIANT: dict[Regime, float] = {"survey": 0.87, "space": 0.12, "binned": 0.01}

CLASSES = {
    "cepheid_f": SourceClass(3.2, _DAYS, {"classical": (1, pulsators.draw_fundamental_cepheid)}),
    "cepheid_overtone": SourceClass(2, _DAYS, {"overtone": (1, pulsators.draw_overtone_cepheid)}),
    "cepheid_multimode": SourceClass(1, _DAYS, {"double_mode": (1, pulsators.draw_multimode_cepheid)}),
    "anomalous_cepheid": SourceClass(0.8, _DAYS, {"anomalous": (1, pulsators.draw_anomalous_cepheid)}),
    "type2_cepheid": SourceClass(
        2.2,
        _DAYS,
        {"w_virginis": (5, pulsators.draw_type2_cepheid), "rv_tauri": (1, pulsators.draw_rv_tauri)},
    ),
    "rrab": SourceClass(6, _HOURS, {"fundamental": (1, pulsators.draw_rrab)}),
    "blazhko": SourceClass(1.4, _DAYS, {"modulated": (1, pulsators.draw_blazhko)}),
    "rrc": SourceClass(4, _HOURS, {"overtone": (1, pulsators.draw_rrc)}),
    "rrd": SourceClass(1.4, _DAYS, {"double_mode": (1, pulsators.draw_rrd)}),
    "mira": SourceClass(
        1.6,
        {"survey": 0.97, "binned": 0.03},
        {"regular": (9, giants.draw_mira), "evolving": (1, giants.draw_evolving_mira)},
    ),
    "srv": SourceClass(2.6, _GIANT, {"semiregular": (1, giants.draw_semiregular)}),
    "osarg": SourceClass(1.6, {"survey": 0.7, "space": 0.3}, {"small_amplitude": (1, giants.draw_osarg)}),
    "delta_scuti": SourceClass(
        4.2,
        {"survey": 0.72, "space": 0.2, "campaign": 0.08},
        {
            "high_amplitude": (6, pulsators.draw_high_amplitude_delta_scuti),
            "multimode": (4, pulsators.draw_multimode_delta_scuti),
            "fast": (0.3, pulsators.draw_fast_delta_scuti),
        },
    ),
    "gamma_dor": SourceClass(
        1.3, {"survey": 0.3, "space": 0.7}, {"multimode": (1, pulsators.draw_gamma_dor)}
    ),
    "solar_like": SourceClass(1, {"space": 1}, {"red_giant": (1, pulsators.draw_solar_like)}),
    "rotating": SourceClass(
        6.5,
        {"survey": 0.77, "space": 0.23},
        {
            "spotted": (6, rotators.draw_spotted_star),
            "stable": (1.2, rotators.draw_stable_rotator),
            "opposite_spots": (0.4, rotators.draw_opposite_spots),
            "flaring": (0.8, rotators.draw_flaring_rotator),
            "young": (1.2, rotators.draw_young_rotator),
        },
    ),
    "cataclysmic": SourceClass(
        2.4,
        _HOURS,
        {
            "dwarf_nova": (4.5, accretors.draw_dwarf_nova),
            "nova": (1, accretors.draw_nova),
            "dwarf_nova_orbit": (1, accretors.draw_dwarf_nova_with_orbit),
            "nova_like": (3.5, accretors.draw_nova_like),
        },
    ),
    "contact": SourceClass(
        9,
        _HOURS,
        {"roche": (3, binaries.draw_contact_binary), "two_gaussian": (1, binaries.draw_gaia_contact_binary)},
    ),
    "detached": SourceClass(
        11.5,
        {"survey": 0.91, "space": 0.09},
        {
            "spherical": (4, binaries.draw_detached_binary),
            "two_gaussian": (1.5, binaries.draw_gaia_detached_binary),
            "semidetached": (2, binaries.draw_semidetached_binary),
            "narrow": (1.3, binaries.draw_narrow_binary),
            "eccentric": (0.4, binaries.draw_eccentric_binary),
            "compact": (0.4, binaries.draw_compact_binary),
            "active": (0.6, binaries.draw_active_binary),
        },
    ),
    "ellipsoidal": SourceClass(
        1.8,
        {"survey": 0.78, "space": 0.2, "campaign": 0.02},
        {"circular": (12, binaries.draw_ellipsoidal_binary), "heartbeat": (1, binaries.draw_heartbeat_star)},
    ),
    "transit": SourceClass(
        2.5,
        {"survey": 0.08, "space": 0.92},
        {
            "single": (7, binaries.draw_transit),
            "on_rotator": (1.5, binaries.draw_transit_on_rotator),
            "two_planets": (1, binaries.draw_two_planets),
            "shifting": (0.3, binaries.draw_shifting_transit),
        },
    ),
    "quasar": SourceClass(
        8,
        _SLOW,
        {
            "damped": (6, accretors.draw_quasar),
            "smooth": (1, accretors.draw_smooth_quasar),
            "rapid": (0.5, accretors.draw_rapid_quasar),
        },
    ),
    "blazar": SourceClass(
        1.2, {"survey": 0.8, "binned": 0.17, "space": 0.03}, {"jet": (1, accretors.draw_blazar)}
    ),
    "supernova": SourceClass(
        2.4,
        {"survey": 1},
        {"with_host": (1, transients.draw_supernova), "hostless": (1, transients.draw_hostless_supernova)},
    ),
    "microlensing": SourceClass(
        1.6, {"survey": 0.98, "space": 0.02}, {"point_lens": (1, transients.draw_microlensing)}
    ),
    "constant": SourceClass(
        14,
        {"survey": 0.84, "space": 0.08, "campaign": 0.04, "binned": 0.025, "xray": 0.015},
        {"constant": (1, miscellaneous.draw_constant)},
    ),
    "unknown": SourceClass(
        4,
        {"survey": 0.68, "space": 0.1, "campaign": 0.08, "binned": 0.05, "xray": 0.09},
        {
            "sinusoid": (1.5, miscellaneous.draw_sinusoid),
            "odd_shape": (1.5, miscellaneous.draw_odd_shape),
            "ultrashort": (1.5, miscellaneous.draw_ultrashort_variable),
            "irradiated": (0.5, miscellaneous.draw_irradiated_companion),
            "quasi_periodic": (0.7, miscellaneous.draw_quasi_periodic_oscillation),
            "red_noise": (2.5, miscellaneous.draw_aperiodic_noise),
            "dipper": (1, miscellaneous.draw_dipper),
            "outburst": (1.2, miscellaneous.draw_fading_or_outburst),
            "flares": (0.3, miscellaneous.draw_flare_star),
            "tidal_disruption": (0.3, transients.draw_tidal_disruption),
        },
    ),
}
LABELS = tuple(CLASSES)
_ECLIPSING_WEIGHTS = {label: CLASSES[label].weight for label in ("contact", "detached", "ellipsoidal")}
CLASS_NAMES = (*LABELS, "eclipsing")
"""What users may ask for: every label, and the one class of the classifier that is a mix of labels."""

_MAX_PERIOD_ATTEMPTS = 6


def get_source_class(label: str) -> SourceClass:
    if label not in CLASSES:
        raise InputError(f"the class must be one of {', '.join(LABELS)}; got {label!r}")
    return CLASSES[label]


def draw_source(
    label: str, rng: Rng, cadence: Cadence | None = None, *, variant: str | None = None
) -> Source:
    """Draw a source of class ``label``, and of the population ``variant`` or a random one.

    Events fall within the span of ``cadence`` (by default a ZTF cadence), and periods that fit into it twice
    are preferred.
    """
    variants = get_source_class(label).variants
    if variant is not None and variant not in variants:
        raise InputError(f"variant must be one of {', '.join(variants)} for {label}; got {variant!r}")
    if cadence is None:
        cadence = draw_cadence(np.random.default_rng(0), "ztf")
    weights = {name: weight for name, (weight, _) in variants.items()}
    for _ in range(_MAX_PERIOD_ATTEMPTS):
        name = variant or draw_weighted(rng, weights)
        source = variants[name][1](rng, cadence)
        # Catalogues of dense, short curves also hold giants of which less than a cycle is seen.
        if not source.period > cadence.coverage / 2 or (label == "osarg" and rng.random() < 0.5):
            break
    return replace(source, label=label, variant=name)


def require_class_name(name: str) -> str:
    if name not in CLASS_NAMES:
        raise InputError(f"the class must be one of {', '.join(sorted(CLASS_NAMES))}; got {name!r}")
    return name


def draw_unobserved_source(name: str, rng: Rng, cadence: Cadence) -> Source:
    """Draw a source of one of ``CLASS_NAMES`` for a caller that applies no detection limit."""
    label = draw_weighted(rng, _ECLIPSING_WEIGHTS) if name == "eclipsing" else name
    return draw_source(label, rng, cadence, variant="with_host" if label == "supernova" else None)
