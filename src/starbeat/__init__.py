"""Periods, stochastic models, coherence times and classes from survey light curves."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `starbeat --help` does not wait for Numba or Arrow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
