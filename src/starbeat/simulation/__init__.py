"""The forward model: variable sources, survey cadences and instruments."""

from starbeat.simulation.cadence import Cadence
from starbeat.simulation.examples import SimulatedStar, simulate_star
from starbeat.simulation.instrument import inject_source, observe
from starbeat.simulation.populations import LABELS, draw_source
from starbeat.simulation.source import Source
from starbeat.simulation.surveys import SURVEYS, draw_cadence

__all__ = [
    "LABELS",
    "SURVEYS",
    "Cadence",
    "SimulatedStar",
    "Source",
    "draw_cadence",
    "draw_source",
    "inject_source",
    "observe",
    "simulate_star",
]
