"""The terms that models are sums of, as in ``SHO() + DRW()`` or ``"sho+drw"``."""

from starbeat.stochastic.terms.carma import CARMA
from starbeat.stochastic.terms.matern import Matern32
from starbeat.stochastic.terms.rotation import Rotation
from starbeat.stochastic.terms.sho import SHO
from starbeat.stochastic.terms.term import Term
from starbeat.stochastic.terms.zinn import DRW, QPO, Harmonic, Periodic, White

__all__ = ["CARMA", "DRW", "QPO", "SHO", "Harmonic", "Matern32", "Periodic", "Rotation", "Term", "White"]
