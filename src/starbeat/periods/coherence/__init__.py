"""How long an oscillation keeps its phase, free of the bias from its shape.

Zinn et al. (2017) found that a QPO's tau mostly measures how far a light curve is from a sine. Here
the model has as many harmonics as the curve does, harmonic k decays in tau / k^2 as a wandering
phase makes it, and extra white noise accounts for the remainder.
"""

from starbeat.periods.coherence.measurement import coherence, measure_coherence
from starbeat.periods.coherence.result import Coherence

__all__ = ["Coherence", "coherence", "measure_coherence"]
