"""The families, classes and subtypes, and how precisely each defines its period."""

import numpy as np

from starbeat.numerics.jit import Bools, Floats

UNKNOWN = "unknown"
LABELS = (
    "cepheid_f", "cepheid_overtone", "cepheid_multimode",
    "anomalous_cepheid", "type2_cepheid", "rrab", "blazhko",
    "rrc", "rrd", "mira", "srv", "osarg", "delta_scuti", "gamma_dor", "solar_like", "rotating", "cataclysmic",
    "contact", "detached", "ellipsoidal", "transit", "quasar",
    "blazar", "supernova", "microlensing", "constant", UNKNOWN,
)  # fmt: skip
"""The network's outputs, in order."""
FAMILIES = {
    "cepheid": ("cepheid_f", "cepheid_overtone", "cepheid_multimode", "anomalous_cepheid"),
    "rr_lyrae": ("rrab", "rrc", "rrd"),
    "lpv": ("mira", "srv", "osarg"),
    "transient": ("supernova", "microlensing"),
}
"""Any other class is a family of its own."""
SUBTYPES = dict.fromkeys(("contact", "detached", "ellipsoidal", "transit"), "eclipsing") | {
    "blazhko": "rrab",
    "blazar": "quasar",
}
"""The network has a label for each subtype, which counts toward its class."""
_FAMILY_BY_CLASS = {name: family for family, names in FAMILIES.items() for name in names}
_WANDERING = {
    "mira": 0.06,
    "srv": 0.08,
    "osarg": 0.04,
    "rotating": 0.03,
    "type2_cepheid": 0.003,
    UNKNOWN: 0.01,
}
PERIOD_TOLERANCES = np.array([_WANDERING.get(label, 1.5e-4) for label in LABELS])
"""The fraction by which two periods of a star with each label may differ and be the same period."""
DIP_LABELS = ("detached", "transit")
RESOLUTION_LIMITS = np.where(np.isin(LABELS, DIP_LABELS), 0.01, 0.1)
APERIODIC_FAMILIES = ("quasar", "constant", "transient", "solar_like")


def get_family(name: str) -> str:
    """Return the family of a class, or of a subtype of the shipped network."""
    name = SUBTYPES.get(name, name)
    return _FAMILY_BY_CLASS.get(name, name)


def match_periods(
    frequency: Floats, reference: Floats, span: Floats | float,
    tolerance: Floats | float, limit: Floats | float = 0.1
) -> Bools:  # fmt: skip
    """Return whether two frequencies agree within the fraction ``tolerance``, or the resolution of ``span``
    days.

    The resolution counts for at most the fraction ``limit``.
    """
    allowed = np.maximum(np.minimum(0.4 / span, limit * reference), tolerance * reference)
    return np.abs(frequency - reference) < allowed
